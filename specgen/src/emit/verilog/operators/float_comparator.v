// Compares lanes of single-precision floats.
//
// Modes: 4 min and 5 max, which pass over a NaN and give a of two zeros; 6 eq, 7 ne, 8 lt, 9 le,
// 10 gt and 11 ge, which give 1 or 0 in each lane. Only ne holds if an operand is a NaN.
module tile_float_comparator #(
    parameter BITS = 32,
    parameter LANES8 = 0,
    parameter LANES16 = 0,
    parameter LANES32 = 1,
    parameter LANES64 = 0,
    parameter MODES = 'hff0
) (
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
      tile_float_comparator_lane #(.MODES(MODES)) lane (
          .mode(mode), .a(a[32*k+:32]), .b(b[32*k+:32]), .y(y[32*k+:32])
      );
    end
    if (BITS > 32 * LANES32) begin : spare
      assign y[BITS-1:32*LANES32] = 0;
    end
  endgenerate

`ifdef VERILATOR
  wire unused = &{1'b0, size, is_signed, a, b, LANES8 + LANES16 + LANES64 > 0};
`endif
endmodule
