// As tile_delay, for a flag that says whether a stage holds anything. Only these need a reset.
module tile_flag_delay #(
    parameter CYCLES = 1
) (
    input  wire clk,
    input  wire rst,
    input  wire enable,
    input  wire d,
    output wire q
);
  generate
    if (CYCLES == 0) begin : direct
      assign q = d;
`ifdef VERILATOR
      wire unused = &{clk, rst, enable};
`endif
    end else begin : chain
      reg  [CYCLES-1:0] held;
      wire [CYCLES:0]   line = {held, d};
      always @(posedge clk)
        if (rst) held <= 0;
        else if (enable) held <= line[CYCLES-1:0];
      assign q = line[CYCLES];
    end
  endgenerate
endmodule
