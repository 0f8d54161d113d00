// One lane of a float adder: order the operands by magnitude, align the smaller, add, and round.
module tile_float_adder_lane #(
    parameter STAGES = 1
) (
    input wire clk,
    input wire enable,
    input wire subtracts,
    input wire [31:0] a,
    input wire [31:0] b,
    output wire [31:0] y
);
  // Registers go after the sum first, then into the rounding, after the order and the alignment.
  localparam SUM_CUT = STAGES > 1 ? 1 : 0;
  localparam ORDER_CUT = STAGES > 2 ? 1 : 0;
  localparam ALIGN_CUT = STAGES > 4 ? 1 : 0;

  // Order. The flags are: not a number, infinite, negative.
  reg [30:0] larger, smaller;
  reg [2:0] flags;
  reg swaps, opposite;
  always @* begin
    swaps = a[30:0] < b[30:0];
    opposite = a[31] ^ b[31] ^ subtracts;
    {larger, smaller} = swaps ? {b[30:0], a[30:0]} : {a[30:0], b[30:0]};
    flags[1] = &larger[30:23];
    flags[2] = flags[1] && (larger[22:0] != 0 || opposite && &smaller[30:23]);
    flags[0] = opposite && a[30:0] == b[30:0] ? 1'b0 : a[31] ^ (swaps && opposite);
  end

  wire [3:0] ordered_flags;
  wire [7:0] large_field, small_field;
  wire [22:0] large_fraction, small_fraction;
  tile_delay #(.BITS(66), .CYCLES(ORDER_CUT)) ordered (
      .clk(clk), .enable(enable), .start(1'b1), .d({flags, opposite, larger, smaller}),
      .q({ordered_flags, large_field, large_fraction, small_field, small_fraction})
  );

  // Align, keeping a guard, a round and a sticky bit. A subnormal's exponent is 1.
  reg [7:0] large_exponent, distance;
  reg [26:0] whole, shifted;
  always @* begin
    large_exponent = large_field | {7'd0, large_field == 0};
    distance = large_exponent - (small_field | {7'd0, small_field == 0});
    if (distance[7:5] != 0) distance[4:0] = 31;
    whole = {small_field != 0, small_fraction, 3'b000};
    shifted = whole >> distance[4:0];
    shifted[0] = shifted[0] || (whole & ~({27{1'b1}} << distance[4:0])) != 0;
  end

  wire [2:0] aligned_flags;
  wire negates;
  wire [7:0] aligned_exponent;
  wire [23:0] augend;
  wire [26:0] addend;
  tile_delay #(.BITS(63), .CYCLES(ALIGN_CUT)) aligned (
      .clk(clk), .enable(enable), .start(1'b1),
      .d({ordered_flags, large_exponent, large_field != 0, large_fraction, shifted}),
      .q({aligned_flags, negates, aligned_exponent, augend, addend})
  );

  // Add. The sum has one more bit at the top, so its exponent is one more.
  wire [27:0] total = {1'b0, augend, 3'b000} + ({1'b0, addend} ^ {28{negates}}) + {27'd0, negates};
  wire is_nan, is_infinite, sign;
  wire [7:0] exponent;
  wire [27:0] sum;
  tile_delay #(.BITS(39), .CYCLES(SUM_CUT)) added (
      .clk(clk), .enable(enable), .start(1'b1),
      .d({aligned_flags, aligned_exponent + 8'd1, total}),
      .q({is_nan, is_infinite, sign, exponent, sum})
  );

  tile_float_round #(
      .BITS(28), .SHIFTS(5), .UNDERFLOW(0), .STAGES(STAGES - SUM_CUT - ORDER_CUT - ALIGN_CUT)
  ) round (
      .clk(clk), .enable(enable), .is_nan(is_nan), .is_infinite(is_infinite), .sign(sign),
      .exponent({2'b00, exponent}), .significand(sum), .y(y)
  );
endmodule
