// One word of a multiplier: a single array of partial products that serves all sizes and signs.
//
// Row i of the array is a, if bit i of b is set, at weight i. Narrow lanes keep only their squares
// on the diagonal, so the product of n-bit lane k lies at bit 2nk, and no carry leaves it. Signed
// lanes use Baugh and Wooley's form, which inverts the terms that have one sign bit.
//
// The rows are summed by a Wallace tree, with registers between its levels. With ITERATIVE they are
// summed by Horner's rule instead, a few in each cycle.
module tile_multiplier_word #(
    parameter BITS = 32,
    parameter [3:0] SIZES = 4'b0100,  // bit n: lanes of 8 << n bits are used
    parameter [0:0] HIGH = 1,  // z is used
    parameter [0:0] SIGNED = 1,  // is_signed is used
    parameter STAGES = 1,
    parameter ITERATIVE = 0
) (
    input wire clk,
    input wire enable,
    input wire start,
    input wire [1:0] size,
    input wire is_signed,
    input wire [BITS-1:0] a,
    input wire [BITS-1:0] b,
    output wire [BITS-1:0] y,
    output wire [BITS-1:0] z
);
  localparam ROW = BITS + 1, WIDE = 2 * BITS;
  localparam [ROW-1:0] ONE = 1;

  // For lanes of n bits, the terms of each row that are kept, or those that a sign inverts. The
  // latter include the constant 1 just above a lane's first row.
  function [BITS*ROW-1:0] terms(input integer lane_bits, input inverted);
    integer n, i;
    reg [ROW-1:0] lane, row;
    begin
      n = lane_bits < BITS ? lane_bits : BITS;
      lane = (ONE << n) - ONE;
      for (i = 0; i < BITS; i = i + 1) begin
        if (!inverted) row = HIGH ? lane : lane >> i % n;
        else if (i % n == n - 1) row = lane >> 1;
        else row = ONE << n - 1 | (i % n == 0 ? ONE << n : 0);
        terms[i*ROW+:ROW] = row << i - i % n;
      end
    end
  endfunction
  localparam [BITS*ROW-1:0] KEPT8 = terms(8, 0), INVERTED8 = terms(8, 1);
  localparam [BITS*ROW-1:0] KEPT16 = terms(16, 0), INVERTED16 = terms(16, 1);
  localparam [BITS*ROW-1:0] KEPT32 = terms(32, 0), INVERTED32 = terms(32, 1);
  localparam [BITS*ROW-1:0] KEPT64 = terms(64, 0), INVERTED64 = terms(64, 1);

  // Each level of the tree makes two rows of three.
  function integer rows_at(input integer level);
    integer i;
    begin
      rows_at = BITS;
      for (i = 0; i < level; i = i + 1) rows_at = rows_at - rows_at / 3;
    end
  endfunction
  localparam LEVELS = BITS > 32 ? 10 : BITS > 24 ? 8 : BITS > 16 ? 7 : BITS > 8 ? 6 : 4;

  // The last adder takes as long as five levels, so more than three stages would gain nothing.
  localparam DEPTH = ITERATIVE != 0 || STAGES < 3 ? STAGES : 3;

  // The size and sign as the inputs, the array and the sum have them.
  wire [2:0] form_in = {size, is_signed};
  wire [2:0] form_array, form_sum;
  tile_delay #(.BITS(3), .CYCLES(DEPTH - 1), .HOLD(ITERATIVE)) form (
      .clk(clk), .enable(enable), .start(start), .d(form_in), .q(form_sum)
  );
  assign form_array = ITERATIVE == 0 || start ? form_in : form_sum;

  // Whether lanes have at least 64, 32 and 16 bits. A size that is never used is never selected.
  function [2:0] spans(input [1:0] lane_size);
    begin
      spans[2] = SIZES[3] && (SIZES[2:0] == 0 || lane_size == 3);
      spans[1] = SIZES[2] ? SIZES[1:0] == 0 || lane_size >= 2 : spans[2];
      spans[0] = SIZES[1] ? !SIZES[0] || lane_size >= 1 : spans[1];
    end
  endfunction
  wire [2:0] from = spans(form_array[2:1]);
  wire [BITS*ROW-1:0] kept = from[2] ? KEPT64 : from[1] ? KEPT32 : from[0] ? KEPT16 : KEPT8;
  wire [BITS*ROW-1:0] inverted = !(HIGH && SIGNED && form_array[0]) ? 0
      : from[2] ? INVERTED64 : from[1] ? INVERTED32 : from[0] ? INVERTED16 : INVERTED8;

  wire [WIDE-1:0] sum;
  genvar level;
  generate
    if (ITERATIVE != 0) begin : horner
      localparam DIGIT = (BITS + STAGES - 1) / STAGES;  // rows in a cycle
      localparam CYCLES = (BITS + DIGIT - 1) / DIGIT;
      localparam COUNT = $clog2(CYCLES), LAST = CYCLES - 1;

      reg [BITS-1:0] held_a, held_b;
      reg [WIDE-1:0] total, next;
      reg [COUNT-1:0] done;  // the digit that was added last
      wire [COUNT-1:0] digit = start ? LAST[COUNT-1:0] : done - 1'b1;
      wire [BITS-1:0] x = start ? a : held_a;
      wire [BITS-1:0] bits = start ? b : held_b;

      reg [ROW-1:0] keep, invert;
      integer i, at;
      always @* begin
        next = start ? 0 : total << DIGIT;
        for (i = 0; i < DIGIT; i = i + 1) begin
          {keep, invert} = 0;
          for (at = 0; at < CYCLES; at = at + 1)
            if (at * DIGIT + i < BITS && digit == at[COUNT-1:0]) begin
              keep = kept[(at*DIGIT+i)%BITS*ROW+:ROW] & {ROW{bits[(at*DIGIT+i)%BITS]}};
              invert = inverted[(at*DIGIT+i)%BITS*ROW+:ROW];
            end
          next = next + ({{BITS - 1{1'b0}}, {1'b0, x} & keep ^ invert} << i);
        end
      end
      always @(posedge clk)
        if (enable && (start || done != 0)) {held_a, held_b, total, done} <= {x, bits, next, digit};
      assign sum = CYCLES < STAGES ? total : next;
    end else begin : wallace
      for (level = 0; level <= LEVELS; level = level + 1) begin : levels
        localparam ROWS = rows_at(level);
        reg  [ROWS*WIDE-1:0] made;
        wire [ROWS*WIDE-1:0] rows;
        integer i;

        if (level == 0) begin : products
          reg [ROW-1:0] row;
          always @*
            for (i = 0; i < BITS; i = i + 1) begin
              row = {1'b0, a & {BITS{b[i]}}} & kept[i*ROW+:ROW];
              if (HIGH && SIGNED) row = row ^ inverted[i*ROW+:ROW];
              made[i*WIDE+:WIDE] = {{BITS - 1{1'b0}}, row} << i;
            end
        end else begin : adders
          localparam ABOVE = rows_at(level - 1), ADDERS = ABOVE / 3;
          wire [ABOVE*WIDE-1:0] above = levels[level-1].rows;
          reg [WIDE-1:0] p, q, r, odd;
          always @* begin
            made = above[ABOVE*WIDE-1-:ROWS*WIDE];  // for the rows that are left over
            for (i = 0; i < ADDERS; i = i + 1) begin
              {r, q, p} = above[3*i*WIDE+:3*WIDE];
              odd = p ^ q;
              made[2*i*WIDE+:2*WIDE] = {(p & q | odd & r) << 1, odd ^ r};
            end
          end
        end

        if (DEPTH == 2 && level == LEVELS - 2
            || DEPTH == 3 && (level == LEVELS / 2 - 1 || level == LEVELS)) begin : cut
          reg [ROWS*WIDE-1:0] held;
          always @(posedge clk) if (enable) held <= made;
          assign rows = held;
        end else begin : uncut
          assign rows = made;
        end
      end
      assign sum = levels[LEVELS].rows[0+:WIDE] + levels[LEVELS].rows[WIDE+:WIDE];
    end
  endgenerate

  // The halves of the products of n-bit lanes. The form's last constant inverts each top bit.
  function [WIDE-1:0] halves(input [WIDE-1:0] products, input signs, input integer n);
    integer first;
    reg [WIDE-1:0] lane;
    begin
      lane = ~({WIDE{1'b1}} << n);
      halves = 0;
      for (first = 0; first < BITS; first = first + n) begin
        halves = halves | (products >> 2 * first & lane) << first;
        if (HIGH)
          halves = halves | (products >> 2 * first + n & lane ^ {{WIDE - 1{1'b0}}, signs} << n - 1)
              << BITS + first;
      end
    end
  endfunction

  wire [2:0] to = spans(form_sum[2:1]);
  wire signs = SIGNED && form_sum[0];
  reg [WIDE-1:0] result;
  always @*
    if (to[2] || to[1] && BITS <= 32) result = halves(sum, signs, BITS);
    else if (to[1]) result = halves(sum, signs, 32);
    else if (to[0]) result = halves(sum, signs, 16);
    else result = halves(sum, signs, 8);

  tile_delay #(.BITS(BITS), .CYCLES(STAGES - DEPTH)) low (
      .clk(clk), .enable(enable), .start(start), .d(result[0+:BITS]), .q(y)
  );
  tile_delay #(.BITS(BITS), .CYCLES(HIGH ? STAGES - DEPTH : 0)) high (
      .clk(clk), .enable(enable), .start(start), .d(result[BITS+:BITS]), .q(z)
  );
endmodule
