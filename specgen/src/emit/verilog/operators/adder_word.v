// One word of an adder: a single carry chain that is cut into lanes, and serves every mode.
//
// The top bit of each lane is replaced, in both addends, by the carry that the next lane needs. The
// sum there is then the carry into that bit, from which follow the true bit, overflow and order.
module tile_adder_word #(
    parameter BITS = 32,
    parameter [3:0] SIZES = 4'b0100,  // bit n: lanes of 8 << n bits are used
    parameter MODES = 'h1fff
) (
    input wire [1:0] size,
    input wire is_signed,
    input wire [3:0] mode,
    input wire [BITS-1:0] a,
    input wire [BITS-1:0] b,
    output reg [BITS-1:0] y
);
  localparam ADD = 0, SUB = 1, ADD_SAT = 2, SUB_SAT = 3, MIN = 4, MAX = 5;
  localparam EQ = 6, NE = 7, LT = 8, LE = 9, GT = 10, GE = 11, ABS = 12;

  // A bit for each mode, which is constant if the mode is never used or is the only one.
  localparam [12:0] USED = MODES[12:0];
  wire [12:0] is = (USED & (USED - 1)) == 0 ? USED : USED & 13'd1 << mode;
  wire subtracts = !(is[ADD] || is[ADD_SAT]) && (USED & ~(13'd1 << ADD | 13'd1 << ADD_SAT)) != 0;
  wire saturates = is[ADD_SAT] || is[SUB_SAT];
  wire chooses = is[MIN] || is[MAX];
  wire compares = is[GE:EQ] != 0 || USED[ABS] == 0 && USED[MAX:ADD] == 0;

  // The lanes have at least this many bits. A size that is never used is never selected.
  wire from64 = SIZES[3] && (SIZES[2:0] == 0 || size == 3);
  wire from32 = SIZES[2] ? SIZES[1:0] == 0 || size >= 2 : from64;
  wire from16 = SIZES[1] ? !SIZES[0] || size >= 1 : from32;
  wire [2:0] from = {from64, from32, from16};
  localparam [63:0] EVERY8 = {8{8'd1}}, EVERY16 = {4{16'd1}}, EVERY32 = {2{32'd1}}, EVERY64 = 1;
  wire [BITS-1:0] bottoms = from64 ? EVERY64[BITS-1:0] : from32 ? EVERY32[BITS-1:0]
                          : from16 ? EVERY16[BITS-1:0] : EVERY8[BITS-1:0];
  wire [BITS-1:0] tops = {1'b1, bottoms[BITS-1:1]};

  // Ors each bit into those below it, as far as a lane is wide. This takes a flag in a lane's top
  // bit to the whole lane, and leaves in a lane's bottom bit whether any of its bits was set.
  function [BITS-1:0] smear(input [BITS-1:0] flags, input [2:0] spans);
    begin
      smear = flags | flags >> 1;
      smear = smear | smear >> 2;
      smear = smear | smear >> 4;
      if (spans[0]) smear = smear | smear >> 8;
      if (spans[1]) smear = smear | smear >> 16;
      if (spans[2]) smear = smear | smear >> 32;
    end
  endfunction

  reg [BITS-1:0] addend, carries, sum, differ, less, unequal, replaced, other;
  always @* begin
    addend = subtracts ? ~b : b;
    carries = subtracts ? tops : 0;
    sum = (a & ~tops | carries) + (addend & ~tops | carries) + {{BITS - 1{1'b0}}, subtracts};
    carries = sum & tops;
    differ = a ^ addend;
    y = sum ^ differ & tops;

    // These flags are in the lanes' top bits. If those of a and b are alike, the carry decides.
    less = tops & (differ & ~carries | ~differ & (is_signed ? a : b));
    {unequal, replaced, other} = 0;
    if (compares) begin
      less = smear(less, from);
      unequal = smear(subtracts ? ~differ : differ, from);
      y = bottoms & ((is[LT] || is[LE] ? less : 0) | (is[GE] ? ~less : 0)
                   | (is[EQ] || is[LE] ? ~unequal : 0) | (is[NE] ? unequal : 0)
                   | (is[GT] ? unequal & ~less : 0));
    end else if (saturates || chooses || is[ABS]) begin
      if (saturates) begin
        if (is_signed) replaced = ~differ & (a ^ carries);
        else replaced = (differ & carries | ~differ & a) ^ {BITS{subtracts}};
        other = is_signed ? smear(~a & tops, from) ^ tops : {BITS{!subtracts}};
      end
      if (chooses) begin
        y = a;
        replaced = is[MIN] ? ~less : less;
      end
      if (is[ABS]) replaced = is_signed ? ~b : tops;
      if (!saturates) other = b;
      replaced = smear(replaced & tops, from);
      y = y & ~replaced | other & replaced;
    end
  end

`ifdef VERILATOR
  wire unused = &{1'b0, size, mode, is[SUB]};
`endif
endmodule
