// One lane of a float square root: normalise the operand, make its exponent even, find 25 bits of
// the root, and round.
module tile_float_root_lane #(
    parameter STAGES = 1,
    parameter ITERATIVE = 0
) (
    input wire clk,
    input wire enable,
    input wire start,
    input wire [31:0] a,
    output wire [31:0] y
);
  wire a_nan, a_infinite, a_zero;
  wire [9:0] a_exponent;
  wire [23:0] a_significand;
  tile_float_unpack #(.NORMALISE(1)) unpack_a (
      .a(a[30:0]), .is_nan(a_nan), .is_infinite(a_infinite), .is_zero(a_zero),
      .exponent(a_exponent), .significand(a_significand)
  );

  wire [24:0] root;
  wire [25:0] remainder;
  tile_recurrence #(
      .BITS(26), .DIGITS(25), .ROOT(1), .FILLED(1),
      .STAGES(STAGES), .RESERVED(STAGES > 7 ? 2 : 0), .ITERATIVE(ITERATIVE)
  ) extraction (
      .clk(clk), .enable(enable), .start(start), .head(26'd0), .divisor(26'd0),
      .digits(a_exponent[0] ? {1'b0, a_significand} : {a_significand, 1'b0}),
      .quotient(root), .remainder(remainder)
  );

  wire [9:0] doubled = a_exponent + 10'd127;
  wire is_nan, is_infinite, sign;
  wire [7:0] exponent;
  tile_delay #(.BITS(11), .CYCLES(STAGES - 1), .HOLD(ITERATIVE)) beside (
      .clk(clk), .enable(enable), .start(start),
      .d({a_nan || a[31] && !a_zero, a_infinite, a[31], doubled[8:1]}),
      .q({is_nan, is_infinite, sign, exponent})
  );

  tile_float_round #(.BITS(26), .SHIFTS(0), .SUBNORMAL(0), .UNDERFLOW(0)) round (
      .clk(clk), .enable(enable), .is_nan(is_nan), .is_infinite(is_infinite), .sign(sign),
      .exponent({2'b00, exponent}), .significand({root, remainder != 0}), .y(y)
  );

`ifdef VERILATOR
  wire unused = &{1'b0, doubled};
`endif
endmodule
