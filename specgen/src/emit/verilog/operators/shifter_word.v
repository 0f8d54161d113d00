// One word of a shifter: a logarithmic right shifter that is cut into lanes.
//
// Step k moves the lanes whose count has bit k set, and fills their tops with zeros, their signs or
// the bits that fell out. For a move to the left the word is mirrored before and after. Rounding
// adds the last bit that fell out.
module tile_shifter_word #(
    parameter BITS = 32,
    parameter [3:0] SIZES = 4'b0100,  // bit n: lanes of 8 << n bits are used
    parameter MODES = 'h1f
) (
    input wire [1:0] size,
    input wire is_signed,
    input wire [3:0] mode,
    input wire [BITS-1:0] a,
    input wire [BITS-1:0] b,
    output reg [BITS-1:0] y
);
  localparam SHL = 0, SHR = 1, ROTATE_LEFT = 2, ROTATE_RIGHT = 3, SHR_ROUND = 4;

  // A bit for each mode, which is constant if the mode is never used or is the only one.
  localparam [4:0] USED = MODES[4:0];
  wire [4:0] is = (USED & (USED - 1)) == 0 ? USED : USED & 5'd1 << mode;
  wire left = is[SHL] || is[ROTATE_LEFT];
  wire rotates = is[ROTATE_LEFT] || is[ROTATE_RIGHT];
  wire extends_sign = is_signed && (is[SHR] || is[SHR_ROUND]);

  // The lanes have at least this many bits. A size that is never used is never selected.
  wire from64 = SIZES[3] && (SIZES[2:0] == 0 || size == 3);
  wire from32 = SIZES[2] ? SIZES[1:0] == 0 || size >= 2 : from64;
  wire from16 = SIZES[1] ? !SIZES[0] || size >= 1 : from32;
  localparam [63:0] EVERY8 = {8{8'd1}}, EVERY16 = {4{16'd1}}, EVERY32 = {2{32'd1}}, EVERY64 = 1;
  wire [BITS-1:0] bottoms = from64 ? EVERY64[BITS-1:0] : from32 ? EVERY32[BITS-1:0]
                          : from16 ? EVERY16[BITS-1:0] : EVERY8[BITS-1:0];
  wire [BITS-1:0] tops = {1'b1, bottoms[BITS-1:1]};
  wire [5:0] count_mask = {from64, from32, from16, 3'b111};

  function [BITS-1:0] swap_bytes(input [BITS-1:0] value);
    integer low;
    for (low = 0; low < BITS; low = low + 8) swap_bytes[low+:8] = value[BITS-8-low+:8];
  endfunction

  function [BITS-1:0] mirror(input [BITS-1:0] value);
    begin
      mirror = swap_bytes(value);
      mirror = (mirror & {BITS / 8{8'h0f}}) << 4 | mirror >> 4 & {BITS / 8{8'h0f}};
      mirror = (mirror & {BITS / 8{8'h33}}) << 2 | mirror >> 2 & {BITS / 8{8'h33}};
      mirror = (mirror & {BITS / 8{8'h55}}) << 1 | mirror >> 1 & {BITS / 8{8'h55}};
    end
  endfunction

  reg [BITS-1:0] counts;  // in each byte, its lane's count
  reg [BITS-1:0] vacated;  // the bits that this step fills
  reg [BITS-1:0] signs, moving, fill, fallen;
  integer k;
  always @* begin
    counts = bottoms | bottoms << 1 | bottoms << 2;
    counts = b & (counts | counts << 3);
    if (from64) counts = counts | counts << 32;
    if (from32) counts = counts | counts << 16;
    if (from16) counts = counts | counts << 8;
    y = a;
    if (left) begin
      y = mirror(a);
      counts = swap_bytes(counts);
    end

    vacated = tops;
    signs = extends_sign ? a & tops : 0;
    fallen = 0;
`ifdef __ICARUS__
    if (a === {BITS{1'bx}}) y = a;  // idle, so not worth simulating
    else
`endif
    for (k = 0; k < $clog2(BITS); k = k + 1) begin
      moving = count_mask[k] ? counts >> k & EVERY8[BITS-1:0] : 0;
      moving = moving | moving << 1;
      moving = moving | moving << 2;
      moving = moving | moving << 4;
      if (!rotates) fill = signs;
      else if (from64) fill = y << 64 - (1 << k);
      else if (from32) fill = y << 32 - (1 << k);
      else if (from16) fill = y << 16 - (1 << k);
      else fill = y << 8 - (1 << k);
      if (USED[SHR_ROUND]) fallen = fallen & ~moving | y >> (1 << k) - 1 & moving;
      y = y & ~moving | (y >> (1 << k) & ~vacated | fill & vacated) & moving;
      vacated = vacated | vacated >> (1 << k);
      signs = signs | signs >> (1 << k);
    end

    // The top bits are left out of the sum, so that no carry leaves a lane.
    if (is[SHR_ROUND]) y = (y & ~tops) + (fallen & bottoms) ^ y & tops;
    if (left) y = mirror(y);
  end

`ifdef VERILATOR
  wire unused = &{1'b0, size, mode};
`endif
endmodule
