// One word of a bit counter: a tree whose level k joins pairs of fields of 1 << k bits, each of
// which holds its own count, and that stops at the lanes' size.
//
// Ones are simply summed. A run of zeros goes on into the second field only if it fills the first.
module tile_counter_word #(
    parameter BITS = 32,
    parameter [3:0] SIZES = 4'b0100,  // bit n: lanes of 8 << n bits are used
    parameter MODES = 'h7
) (
    input wire [1:0] size,
    input wire [3:0] mode,
    input wire [BITS-1:0] a,
    output reg [BITS-1:0] y
);
  localparam CLZ = 0, CTZ = 1, POPCOUNT = 2;

  // A bit for each mode, which is constant if the mode is never used or is the only one.
  localparam [2:0] USED = MODES[2:0];
  wire [2:0] is = (USED & (USED - 1)) == 0 ? USED : USED & 3'd1 << mode;

  // The lanes have at least this many bits. A size that is never used is never selected.
  wire from64 = SIZES[3] && (SIZES[2:0] == 0 || size == 3);
  wire from32 = SIZES[2] ? SIZES[1:0] == 0 || size >= 2 : from64;
  wire from16 = SIZES[1] ? !SIZES[0] || size >= 1 : from32;
  wire [5:0] joins = {from64, from32, from16, 3'b111};

  // For each level, the bottom bit of each pair of fields, and the bits of the lower one's count.
  localparam [6*64-1:0] PAIRS = {
    64'h1, {2{32'h1}}, {4{16'h1}}, {8{8'h1}}, {16{4'h1}}, {32{2'h1}}
  };
  localparam [6*64-1:0] COUNTS = {
    64'h3f, {2{32'h1f}}, {4{16'hf}}, {8{8'h7}}, {16{4'h3}}, {32{2'h1}}
  };

  reg [BITS-1:0] upper, lower, full, both;
  integer k, i;
  always @* begin
    y = is[POPCOUNT] ? a : ~a;
    for (k = 0; k < $clog2(BITS); k = k + 1) begin
      upper = y >> (1 << k) & COUNTS[64*k+:BITS];
      lower = y & COUNTS[64*k+:BITS];
      full = (is[CLZ] ? upper : lower) >> k & PAIRS[64*k+:BITS];
      for (i = 0; i < k; i = i + 1) full = full | full << 1;
      if (is[CLZ]) lower = lower & full;
      if (is[CTZ]) upper = upper & full;
      // Two runs' lengths share a bit only if both fields are full, so they need no adder.
      both = upper & lower & PAIRS[64*k+:BITS] << k;
      if (joins[k]) y = USED[POPCOUNT] ? upper + lower : (upper | lower) & ~both | both << 1;
    end
  end

`ifdef VERILATOR
  wire unused = &{1'b0, size, mode};
`endif
endmodule
