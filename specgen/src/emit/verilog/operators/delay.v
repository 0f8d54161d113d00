// Gives d as q after CYCLES enabled clock edges, which may be none.
//
// With HOLD, values come only with `start` and more than CYCLES apart, so one register is enough.
module tile_delay #(
    parameter BITS = 1,
    parameter CYCLES = 1,
    parameter HOLD = 0
) (
    input wire clk,
    input wire enable,
    input wire start,
    input wire [BITS-1:0] d,
    output wire [BITS-1:0] q
);
  generate
    if (CYCLES == 0) begin : direct
      assign q = d;
    end else if (CYCLES == 1 || HOLD != 0) begin : single
      reg [BITS-1:0] held;
      always @(posedge clk) if (enable && (start || HOLD == 0)) held <= d;
      assign q = held;
    end else begin : chain
      reg [CYCLES*BITS-1:0] line;
      always @(posedge clk) if (enable) line <= {line[(CYCLES-1)*BITS-1:0], d};
      assign q = line[(CYCLES-1)*BITS+:BITS];
    end
  endgenerate

`ifdef VERILATOR
  wire unused = &{1'b0, clk, enable, start, HOLD != 0};
`endif
endmodule
