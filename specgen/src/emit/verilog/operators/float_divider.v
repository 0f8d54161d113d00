// Divides lanes of single-precision floats.
// Results are rounded to nearest even, subnormals are kept, and every NaN becomes 7fc00000.
//
// The inputs are given with `start`, and the result is valid after STAGES - 1 enabled clock edges.
// With ITERATIVE, starts are at least STAGES enabled cycles apart.
module tile_float_divider #(
    parameter BITS = 32,
    parameter LANES8 = 0,
    parameter LANES16 = 0,
    parameter LANES32 = 1,
    parameter LANES64 = 0,
    parameter MODES = 'h1,
    parameter STAGES = 1,
    parameter ITERATIVE = 0
) (
    input wire clk,
    input wire enable,
    input wire start,
    input wire [1:0] size,
    input wire is_signed,
    input wire [3:0] mode,
    input wire [BITS-1:0] a,
    input wire [BITS-1:0] b,
    output wire [BITS-1:0] y
);
  genvar k;
  generate
    for (k = 0; k < LANES32; k = k + 1) begin : lanes
      tile_float_divider_lane #(.STAGES(STAGES), .ITERATIVE(ITERATIVE)) lane (
          .clk(clk), .enable(enable), .start(start),
          .a(a[32*k+:32]), .b(b[32*k+:32]), .y(y[32*k+:32])
      );
    end
    if (BITS > 32 * LANES32) begin : spare
      assign y[BITS-1:32*LANES32] = 0;
    end
  endgenerate

`ifdef VERILATOR
  wire unused = &{1'b0, size, is_signed, mode, a, b, MODES != 0, LANES8 + LANES16 + LANES64 > 0};
`endif
endmodule
