// Makes the nearest float of a significand and an exponent, with ties going to even.
//
// `exponent` is the biased one that the result has if the significand's top bit is set. The value
// is shifted left until that bit is set or it is subnormal, or right if the exponent is below 1.
// Then it is rounded; a carry runs on into the exponent, as far as infinity.
module tile_float_round #(
    parameter BITS = 26,  // at least 26; the lowest bit also stands for any below it
    parameter SHIFTS = 5,  // bits of the longest shift to the left
    parameter [0:0] SUBNORMAL = 1,  // the result may be subnormal
    parameter [0:0] UNDERFLOW = 1,  // the exponent may be below 1
    parameter STAGES = 1
) (
    input wire clk,
    input wire enable,
    input wire is_nan,
    input wire is_infinite,
    input wire sign,
    input wire signed [9:0] exponent,
    input wire [BITS-1:0] significand,
    output wire [31:0] y
);
  localparam [BITS-1:0] TOP = {1'b1, {BITS - 1{1'b0}}};
  localparam FIRST_CUT = STAGES > 1 ? 1 : 0;
  localparam SECOND_CUT = UNDERFLOW && STAGES > 2 ? 1 : 0;

  // Normalise. A marker in `probe` stops the shift where the exponent reaches 1.
  reg [BITS-1:0] probe, shifted;
  reg [9:0] zeros;
  integer k;
  always @* begin
    shifted = significand;
    probe = significand;
    if (UNDERFLOW && exponent < 1) probe = probe | TOP;
    else if (SUBNORMAL && exponent[9:7] == 0) probe = probe | TOP >> exponent[6:0] << 1
        | {{BITS - 1{1'b0}}, exponent[6:0] == BITS[6:0]};
    zeros = 0;
    for (k = SHIFTS - 1; k >= 0; k = k - 1) begin
      zeros[k] = probe >> BITS - (1 << k) == 0;
      if (zeros[k]) {probe, shifted} = {probe << (1 << k), shifted << (1 << k)};
    end
  end

  // From here a value is 24 bits, a guard bit and a sticky bit.
  wire [2:0] normal_flags;
  wire signed [9:0] normal_exponent;
  wire [25:0] normal;
  tile_delay #(.BITS(39), .CYCLES(FIRST_CUT)) normalised (
      .clk(clk), .enable(enable), .start(1'b1),
      .d({is_nan, is_infinite, sign, exponent - zeros, shifted[BITS-1-:25], |shifted[BITS-26:0]}),
      .q({normal_flags, normal_exponent, normal})
  );

  // Denormalise.
  reg [25:0] scaled;
  reg [9:0] distance;
  reg overflows;
  always @* begin
    scaled = normal;
    distance = 10'd1 - normal_exponent;
    if (UNDERFLOW && normal_exponent < 1) begin
      if (distance[9:5] != 0) distance[4:0] = 31;
      scaled = normal >> distance[4:0];
      scaled[0] = scaled[0] || (normal & ~({26{1'b1}} << distance[4:0])) != 0;
    end
    overflows = normal[25] && normal_exponent > 254;
  end

  wire nan, infinite, negative, guard, sticky;
  wire [30:0] truncated;
  tile_delay #(.BITS(36), .CYCLES(SECOND_CUT)) denormalised (
      .clk(clk), .enable(enable), .start(1'b1),
      .d({normal_flags | {1'b0, overflows, 1'b0},
          scaled[25] ? normal_exponent[7:0] : 8'd0, scaled[24:0]}),
      .q({nan, infinite, negative, truncated, guard, sticky})
  );

  // Round.
  wire [30:0] rounded = truncated + {30'd0, guard && (sticky || truncated[0])};
  tile_delay #(.BITS(32), .CYCLES(STAGES - 1 - FIRST_CUT - SECOND_CUT)) rest (
      .clk(clk), .enable(enable), .start(1'b1),
      .d(nan ? 32'h7fc00000 : {negative, infinite ? 31'h7f800000 : rounded}), .q(y)
  );

`ifdef VERILATOR
  wire unused = &{1'b0, probe};
`endif
endmodule
