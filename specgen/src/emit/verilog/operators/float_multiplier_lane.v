// One lane of a float multiplier: multiply the significands, add the exponents, and round.
module tile_float_multiplier_lane #(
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
  // The product has half of a pipeline's stages. A loop has all but those that rounding can use.
  localparam CUT = STAGES > 1 ? 1 : 0;
  localparam PRODUCT = STAGES < 4 ? 1 + (ITERATIVE != 0 && STAGES == 3 ? 1 : 0)
                     : ITERATIVE != 0 ? STAGES - 2 : STAGES / 2;
  localparam LOOPS = PRODUCT > 1 ? ITERATIVE : 0;

  wire a_nan, a_infinite, a_zero;
  wire [9:0] a_exponent;
  wire [23:0] a_significand;
  tile_float_unpack unpack_a (
      .a(a[30:0]), .is_nan(a_nan), .is_infinite(a_infinite), .is_zero(a_zero),
      .exponent(a_exponent), .significand(a_significand)
  );
  wire b_nan, b_infinite, b_zero;
  wire [9:0] b_exponent;
  wire [23:0] b_significand;
  tile_float_unpack unpack_b (
      .a(b[30:0]), .is_nan(b_nan), .is_infinite(b_infinite), .is_zero(b_zero),
      .exponent(b_exponent), .significand(b_significand)
  );

  wire [47:0] whole, product;
  tile_multiplier_word #(.BITS(24), .SIGNED(0), .STAGES(PRODUCT), .ITERATIVE(LOOPS)) multiply (
      .clk(clk), .enable(enable), .start(start), .size(2'd2), .is_signed(1'b0),
      .a(a_significand), .b(b_significand), .y(whole[23:0]), .z(whole[47:24])
  );
  tile_delay #(.BITS(48), .CYCLES(CUT)) multiplied (
      .clk(clk), .enable(enable), .start(start), .d(whole), .q(product)
  );

  wire invalid = a_nan || b_nan || a_infinite && b_zero || a_zero && b_infinite;
  wire is_nan, is_infinite, sign;
  wire [9:0] exponent;
  tile_delay #(.BITS(13), .CYCLES(PRODUCT - 1 + CUT), .HOLD(ITERATIVE)) beside (
      .clk(clk), .enable(enable), .start(start),
      .d({invalid, a_infinite || b_infinite, a[31] ^ b[31], a_exponent + b_exponent - 10'd126}),
      .q({is_nan, is_infinite, sign, exponent})
  );

  // Only the product of two subnormals has more than 24 leading zeros, and it underflows.
  tile_float_round #(.BITS(48), .SHIFTS(5), .STAGES(STAGES - PRODUCT + 1 - CUT)) round (
      .clk(clk), .enable(enable), .is_nan(is_nan), .is_infinite(is_infinite), .sign(sign),
      .exponent(exponent), .significand(product), .y(y)
  );
endmodule
