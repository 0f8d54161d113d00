// One lane of a float divider: normalise the operands, find 26 bits of the quotient, and round.
module tile_float_divider_lane #(
    parameter STAGES = 1,
    parameter ITERATIVE = 0
) (
    input wire clk,
    input wire enable,
    input wire start,
    input wire [31:0] a,
    input wire [31:0] b,
    output wire [31:0] y
);
  wire a_nan, a_infinite, a_zero;
  wire [9:0] a_exponent;
  wire [23:0] a_significand;
  tile_float_unpack #(.NORMALISE(1)) unpack_a (
      .a(a[30:0]), .is_nan(a_nan), .is_infinite(a_infinite), .is_zero(a_zero),
      .exponent(a_exponent), .significand(a_significand)
  );
  wire b_nan, b_infinite, b_zero;
  wire [9:0] b_exponent;
  wire [23:0] b_significand;
  tile_float_unpack #(.NORMALISE(1)) unpack_b (
      .a(b[30:0]), .is_nan(b_nan), .is_infinite(b_infinite), .is_zero(b_zero),
      .exponent(b_exponent), .significand(b_significand)
  );

  wire [25:0] quotient;
  wire [23:0] remainder;
  tile_recurrence #(
      .BITS(24), .DIGITS(26), .FILLED(24),
      .STAGES(STAGES), .RESERVED(STAGES > 7 ? 2 : 0), .ITERATIVE(ITERATIVE)
  ) division (
      .clk(clk), .enable(enable), .start(start),
      .head(a_significand >> 1), .digits({a_significand[0], 25'd0}), .divisor(b_significand),
      .quotient(quotient), .remainder(remainder)
  );

  wire invalid = a_nan || b_nan || a_infinite && b_infinite || a_zero && b_zero;
  wire is_nan, is_infinite, is_zero, sign;
  wire [9:0] exponent;
  tile_delay #(.BITS(14), .CYCLES(STAGES - 1), .HOLD(ITERATIVE)) beside (
      .clk(clk), .enable(enable), .start(start),
      .d({invalid, a_infinite || b_zero, a_zero || b_infinite, a[31] ^ b[31],
          a_exponent - b_exponent + 10'd127}),
      .q({is_nan, is_infinite, is_zero, sign, exponent})
  );

  tile_float_round #(.BITS(27), .SHIFTS(1)) round (
      .clk(clk), .enable(enable), .is_nan(is_nan), .is_infinite(is_infinite), .sign(sign),
      .exponent(exponent), .significand(is_zero ? 27'd0 : {quotient, remainder != 0}), .y(y)
  );
endmodule
