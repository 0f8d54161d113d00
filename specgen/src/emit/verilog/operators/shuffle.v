// Permutes lanes: lane k of y is the lane of a whose number is in the low four bits of b's lane k.
// That number must be below the count of lanes at this size.
//
// One crossbar, of pieces as wide as the narrowest lanes, serves all sizes.
module tile_shuffle #(
    parameter BITS = 32,
    parameter LANES8 = 0,
    parameter LANES16 = 0,
    parameter LANES32 = 1,
    parameter LANES64 = 0,
    parameter MODES = 'h1
) (
    input wire [1:0] size,
    input wire is_signed,
    input wire [3:0] mode,
    input wire [BITS-1:0] a,
    input wire [BITS-1:0] b,
    output reg [BITS-1:0] y
);
  localparam [3:0] SIZES = {LANES64 > 0, LANES32 > 0, LANES16 > 0, LANES8 > 0};
  localparam PIECE = SIZES[0] ? 8 : SIZES[1] ? 16 : SIZES[2] ? 32 : 64;

  function integer larger(input integer first, input integer second);
    larger = first > second ? first : second;
  endfunction
  localparam USED = larger(larger(8 * LANES8, 16 * LANES16), larger(32 * LANES32, 64 * LANES64));
  localparam INDEX = larger(1, $clog2(USED / PIECE));

  // The lanes have at least this many bits. A size that is never used is never selected.
  wire from64 = SIZES[3] && (SIZES[2:0] == 0 || size == 3);
  wire from32 = SIZES[2] ? SIZES[1:0] == 0 || size >= 2 : from64;
  wire from16 = SIZES[1] ? !SIZES[0] || size >= 1 : from32;

  // The piece of a that goes to bit `at`, if the lanes have `bits` bits. A lane's number and the
  // place within it are separate bits of the index.
  function integer source(input [BITS-1:0] numbers, input integer at, input integer bits);
    source = {28'd0, numbers[at-at%bits+:4]} * (bits / PIECE) | at % bits / PIECE;
  endfunction

  reg [(PIECE<<INDEX)-1:0] pieces;
  integer at, index;
  always @* begin
    pieces = 0;
    pieces[USED-1:0] = a[USED-1:0];
    y = 0;
    for (at = 0; at < USED; at = at + PIECE) begin
      if (from64 && at < 64 * LANES64) index = source(b, at, 64);
      else if (from32 && at < 32 * LANES32) index = source(b, at, 32);
      else if (from16 && at < 16 * LANES16) index = source(b, at, 16);
      else index = source(b, at, PIECE);
      y[at+:PIECE] = pieces[index[INDEX-1:0]*PIECE+:PIECE];
    end
  end

`ifdef VERILATOR
  wire unused = &{1'b0, size, is_signed, mode, a, index, MODES != 0};
`endif
endmodule
