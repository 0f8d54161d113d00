// Sums the partial products of a multiplier's word by Horner's rule, a few rows in each cycle and
// the highest first. The product of n-bit lane k lies at bit 2nk of `sum`.
module tile_multiplier_loop #(
    parameter BITS = 32,
    parameter [3:0] SIZES = 4'b0100,  // bit n: lanes of 8 << n bits are used
    parameter [0:0] HIGH = 1,  // the products' high halves are used
    parameter [0:0] SIGNED = 1,  // the lanes may be signed
    parameter STAGES = 2
) (
    input wire clk,
    input wire enable,
    input wire start,
    input wire [3:0] form,  // the lanes are signed; they have at least 64, 32, 16 bits
    input wire [BITS-1:0] a,
    input wire [BITS-1:0] b,
    output wire [2*BITS-1:0] sum
);
  localparam DIGIT = (BITS + STAGES - 1) / STAGES;  // rows in a cycle
  localparam CYCLES = (BITS + DIGIT - 1) / DIGIT;
  localparam COUNT = $clog2(CYCLES), LAST = CYCLES - 1;
  localparam [BITS:0] ONE = 1;

  // Which terms of row i are inverted for signed lanes of n bits, and which are kept. The former
  // include a constant 1 just above a lane's first row.
  function [2*BITS+1:0] terms(input integer i, input integer n);
    reg [BITS:0] ones, flipped;
    begin
      ones = (ONE << n) - ONE;
      flipped = i % n == n - 1 ? ones >> 1 : ONE << n - 1 | (i % n == 0 ? ONE << n : 0);
      terms = {flipped << i - i % n, ones << i - i % n};
    end
  endfunction

  reg [BITS-1:0] held_a;
  reg [CYCLES*DIGIT-1:0] held_b, bits;
  reg [2*BITS-1:0] total, next;
  reg [COUNT-1:0] done;  // the digit of b that was added last
  wire [COUNT-1:0] digit = start ? LAST[COUNT-1:0] : done - 1'b1;
  wire [BITS-1:0] factor = start ? a : held_a;

  reg [BITS:0] kept, inverted, row;
  integer i, at;
  always @* begin
    bits = 0;
    bits[BITS-1:0] = b;
    if (!start) bits = held_b;
    next = start ? 0 : total << DIGIT;
    for (i = 0; i < DIGIT; i = i + 1) begin
      {inverted, kept} = 0;
      for (at = 0; at < CYCLES; at = at + 1)
        if (digit == at[COUNT-1:0] && at * DIGIT + i < BITS) begin
          {inverted, kept} = terms(at * DIGIT + i, BITS);
          if (SIZES[2] && BITS > 32 && !form[2]) {inverted, kept} = terms(at * DIGIT + i, 32);
          if (SIZES[1] && BITS > 16 && !form[1]) {inverted, kept} = terms(at * DIGIT + i, 16);
          if (SIZES[0] && BITS > 8 && !form[0]) {inverted, kept} = terms(at * DIGIT + i, 8);
        end
      // A word of one lane keeps every term, since the rows above its last are 0.
      if ((SIZES & (SIZES - 1)) == 0) kept = {BITS + 1{1'b1}};
      row = bits[LAST*DIGIT+i] ? {1'b0, factor} & kept : 0;
      if (HIGH && SIGNED && form[3]) row = row ^ inverted;
      next = next + ({{BITS - 1{1'b0}}, row} << i);
    end
  end

  always @(posedge clk)
    if (enable && (start || done != 0))
      {held_a, held_b, total, done} <= {factor, bits << DIGIT, next, digit};
  assign sum = CYCLES < STAGES ? total : next;

`ifdef VERILATOR
  wire unused = &{1'b0, form};
`endif
endmodule
