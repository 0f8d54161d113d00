// One word of a select. Each lane of a is ored into its bottom bit, which is then spread over the
// lane as a mask.
module tile_select_word #(
    parameter BITS = 32,
    parameter [3:0] SIZES = 4'b0100  // bit n: lanes of 8 << n bits are used
) (
    input wire [1:0] size,
    input wire [BITS-1:0] a,
    input wire [BITS-1:0] b,
    input wire [BITS-1:0] c,
    output reg [BITS-1:0] y
);
  // The lanes have at least this many bits. A size that is never used is never selected.
  wire from64 = SIZES[3] && (SIZES[2:0] == 0 || size == 3);
  wire from32 = SIZES[2] ? SIZES[1:0] == 0 || size >= 2 : from64;
  wire from16 = SIZES[1] ? !SIZES[0] || size >= 1 : from32;
  localparam [63:0] EVERY8 = {8{8'd1}}, EVERY16 = {4{16'd1}}, EVERY32 = {2{32'd1}}, EVERY64 = 1;
  wire [BITS-1:0] bottoms = from64 ? EVERY64[BITS-1:0] : from32 ? EVERY32[BITS-1:0]
                          : from16 ? EVERY16[BITS-1:0] : EVERY8[BITS-1:0];

  reg [BITS-1:0] mask;
  always @* begin
    mask = a | a >> 1;
    mask = mask | mask >> 2;
    mask = mask | mask >> 4;
    if (from16) mask = mask | mask >> 8;
    if (from32) mask = mask | mask >> 16;
    if (from64) mask = mask | mask >> 32;
    mask = mask & bottoms;
    if (from64) mask = mask | mask << 32;
    if (from32) mask = mask | mask << 16;
    if (from16) mask = mask | mask << 8;
    mask = mask | mask << 4;
    mask = mask | mask << 2;
    mask = mask | mask << 1;
    y = b & mask | c & ~mask;
  end

`ifdef VERILATOR
  wire unused = &{1'b0, size};
`endif
endmodule
