// Takes a float's magnitude apart. With NORMALISE, a subnormal's significand is shifted until its
// top bit is set, and its exponent goes below 1.
module tile_float_unpack #(
    parameter [0:0] NORMALISE = 0
) (
    input wire [30:0] a,
    output reg is_nan,
    output reg is_infinite,
    output reg is_zero,
    output reg [9:0] exponent,  // biased, in two's complement
    output reg [23:0] significand
);
  reg [4:0] zeros;
  integer k;
  always @* begin
    is_nan = &a[30:23] && a[22:0] != 0;
    is_infinite = &a[30:23] && a[22:0] == 0;
    is_zero = a == 0;
    significand = {a[30:23] != 0, a[22:0]};
    zeros = 0;
    for (k = NORMALISE ? 4 : -1; k >= 0; k = k - 1) begin
      zeros[k] = significand >> 24 - (1 << k) == 0;
      if (zeros[k]) significand = significand << (1 << k);
    end
    exponent = a[30:23] != 0 ? {2'b00, a[30:23]} : 10'd1 - {5'd0, zeros};
  end
endmodule
