// Sums the partial products of a multiplier's word with a tree of 4:2 compressors and one adder,
// in up to three stages.
//
// With HIGH, the product of n-bit lane k lies at bit 2nk of `sum`. Without it only the triangle of
// the low half is built. Each narrow lane then has its own triangle in its own columns of the first
// n rows, no carry passes between lanes, and `sum` holds the low halves.
//
// All rows lie side by side in one vector, ordered by their numbers read backwards in binary. The
// four quarters of that vector are thus the inputs of a level's compressors, each of which gets
// rows of neighbouring weights.
module tile_multiplier_tree #(
    parameter BITS = 32,
    parameter [3:0] SIZES = 4'b0100,  // bit n: lanes of 8 << n bits are used
    parameter [0:0] HIGH = 1,  // the products' high halves are used
    parameter [0:0] SIGNED = 1,  // the lanes may be signed
    parameter STAGES = 1,
    parameter ROW = HIGH ? 2 * BITS : BITS
) (
    input wire clk,
    input wire enable,
    input wire [3:0] form,  // the lanes are signed; they have at least 64, 32, 16 bits
    input wire [BITS-1:0] a,
    input wire [BITS-1:0] b,
    output wire [ROW-1:0] sum
);
  localparam ORDER = $clog2(BITS), ROWS = 1 << ORDER, ALL = ROWS * ROW;
  localparam LEVELS = ORDER - 1;
  localparam [ROW-1:0] ONE = 1;

  // For lanes of n bits, the terms that are kept, or those that a sign inverts. The latter include
  // a constant 1 just above a lane's first row.
  function [ALL-1:0] terms(input integer n, input inverted);
    integer place, i, j;
    reg [ROW-1:0] ones, row;
    begin
      ones = ~({ROW{1'b1}} << n);
      for (place = 0; place < ROWS; place = place + 1) begin
        i = 0;
        for (j = 0; j < ORDER; j = j + 1) i = 2 * i + (place >> j) % 2;
        row = 0;
        if (!HIGH) for (j = 0; j < BITS; j = j + n) row = row | (ones << i & ones) << j;
        else if (i < BITS) begin
          if (!inverted) row = ones;
          else if (i % n == n - 1) row = ones >> 1;
          else row = ONE << n - 1 | (i % n == 0 ? ONE << n : 0);
          row = row << 2 * i - i % n;
        end
        terms[place*ROW+:ROW] = row;
      end
    end
  endfunction
  localparam [ALL-1:0] KEPT = terms(BITS, 0), INVERTED = terms(BITS, 1);
  localparam [ALL-1:0] KEPT32 = terms(32, 0), INVERTED32 = terms(32, 1);
  localparam [ALL-1:0] KEPT16 = terms(16, 0), INVERTED16 = terms(16, 1);
  localparam [ALL-1:0] KEPT8 = terms(8, 0), INVERTED8 = terms(8, 1);

  // The sizes that are narrower than the word, and the columns at which their lanes may start.
  localparam [2:0] NARROW = SIZES[2:0] & {BITS > 32, BITS > 16, BITS > 8};
  localparam [127:0] EVERY8 = {16{8'd1}}, EVERY16 = {8{16'd1}}, EVERY32 = {4{32'd1}};
  function [ROW-1:0] bottoms(input [2:0] from);
    if (HIGH) bottoms = ONE;
    else if (NARROW[0] && !from[0]) bottoms = EVERY8[ROW-1:0];
    else if (NARROW[1] && !from[1]) bottoms = EVERY16[ROW-1:0];
    else if (NARROW[2] && !from[2]) bottoms = EVERY32[ROW-1:0];
    else bottoms = ONE;
  endfunction

  // Row i is a << i, gated in each lane by bit i of that lane of b. The rows are made by doubling,
  // and what a shift moves into another row is not kept.
  reg [ALL-1:0] copies, gates, kept, inverted, products;
  reg [ALL+2:0] leaves;
  reg [2:0] spreads;
  integer step;
  always @* begin
    {copies, gates, kept, inverted} = 0;
    copies[BITS-1:0] = a;
    gates[BITS-1:0] = b;
    spreads = {BITS > 32, BITS > 16, BITS > 8} & (HIGH || NARROW == 0 ? 3'b111 : form[2:0]);
`ifdef __ICARUS__
    if (a === {BITS{1'bx}}) products = {ROWS{{ROW{1'bx}}}};  // idle, so not worth simulating
    else
`elsif VERILATOR
    if (a == 0 && !form[3]) products = 0;  // idle, if an x is taken as 0
    else
`endif
    begin
      for (step = 0; step < ORDER; step = step + 1) begin
        copies = copies
            | copies << ALL - (ROW << step) + (ROWS / 2 >> step) >> ALL - (2 * ROW << step);
        gates = gates | gates >> (ROWS / 2 >> step) << (ROW << step);
      end

      gates = gates & {ROWS{bottoms(form[2:0])}};
      if (HIGH) gates = gates | gates << BITS;
      if (spreads[2]) gates = gates | gates << 32;
      if (spreads[1]) gates = gates | gates << (BITS < 32 ? BITS - 16 : 16);
      if (spreads[0]) gates = gates | gates << 8;
      gates = gates | gates << 4;
      gates = gates | gates << 2;
      gates = gates | gates << 1;

      if (NARROW[0] && !form[0]) kept = KEPT8;
      else if (NARROW[1] && !form[1]) kept = KEPT16;
      else if (NARROW[2] && !form[2]) kept = KEPT32;
      else kept = KEPT;
      products = copies & gates & kept;

      if (!(HIGH && SIGNED && form[3])) inverted = 0;
      else if (NARROW[0] && !form[0]) inverted = INVERTED8;
      else if (NARROW[1] && !form[1]) inverted = INVERTED16;
      else if (NARROW[2] && !form[2]) inverted = INVERTED32;
      else inverted = INVERTED;
      if (HIGH && SIGNED) products = products ^ inverted;
    end
    leaves = {form[2:0], products};
  end

  genvar level;
  generate
    for (level = 0; level <= LEVELS; level = level + 1) begin : levels
      localparam WIDTH = ALL >> level;
      wire [WIDTH+2:0] made, passed;  // the lanes' size, and the rows

      if (level == 0) begin : first
        assign made = leaves;
      end else begin : compress
        wire [2*WIDTH+2:0] above = levels[level-1].passed;
        reg [WIDTH/2-1:0] p, q, r, s, inner, odd, carry;
        reg [2:0] lanes;
        reg [WIDTH+2:0] below;
        always @* begin
          {lanes, s, r, q, p} = above;
`ifdef VERILATOR
          {inner, odd, carry} = 0;
          below = {lanes, {WIDTH{1'b0}}};
          if (above[2*WIDTH-1:0] != 0)  // not idle
`endif
          begin
            inner = {ROWS / 2 >> level{~bottoms(lanes)}};
            odd = p ^ r;
            carry = (p & r | odd & q) << 1 & inner;
            odd = odd ^ q;
            p = odd ^ s;
            below = {lanes, (odd & s | p & carry) << 1 & inner, p ^ carry};
          end
        end
        assign made = below;
      end

      if (STAGES == 2 && level == LEVELS - 1
          || STAGES == 3 && (level == LEVELS / 2 || level == LEVELS)) begin : cut
        reg [WIDTH+2:0] held;
        always @(posedge clk) if (enable) held <= made;
        assign passed = held;
      end else begin : uncut
        assign passed = made;
      end
    end
  endgenerate

  // The lanes' top bits are left out of the addition, so that no carry leaves a lane.
  wire [2*ROW+2:0] last = levels[LEVELS].passed;
  reg [ROW-1:0] tops, total;
  always @* begin
    tops = bottoms(last[2*ROW+:3]) >> 1;
    total = (last[0+:ROW] & ~tops) + (last[ROW+:ROW] & ~tops);
    total = total ^ (last[0+:ROW] ^ last[ROW+:ROW]) & tops;
  end
  assign sum = total;

`ifdef VERILATOR
  wire unused = &{1'b0, clk, enable, form};
`endif
endmodule
