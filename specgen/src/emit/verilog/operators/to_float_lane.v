// One lane of a conversion from an integer: take its magnitude, and round that.
module tile_to_float_lane #(
    parameter BITS = 32,
    parameter STAGES = 1
) (
    input wire clk,
    input wire enable,
    input wire is_signed,
    input wire [BITS-1:0] a,
    output wire [31:0] y
);
  localparam CUT = STAGES > 2 ? 1 : 0;
  localparam EXPONENT = 127 + BITS - 1;

  wire negative = is_signed && a[BITS-1];
  wire sign;
  wire [BITS-1:0] magnitude;
  tile_delay #(.BITS(BITS + 1), .CYCLES(CUT)) negated (
      .clk(clk), .enable(enable), .start(1'b1),
      .d({negative, negative ? -a : a}), .q({sign, magnitude})
  );

  tile_float_round #(
      .BITS(BITS), .SHIFTS($clog2(BITS)), .SUBNORMAL(0), .UNDERFLOW(0), .STAGES(STAGES - CUT)
  ) round (
      .clk(clk), .enable(enable), .is_nan(1'b0), .is_infinite(1'b0), .sign(sign),
      .exponent(EXPONENT[9:0]), .significand(magnitude), .y(y)
  );
endmodule
