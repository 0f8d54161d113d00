// One word of a multiplier, whose partial products serve all sizes and signs.
//
// Row i of the partial products is a, if bit i of b is set, at weight i. Narrow lanes keep only
// their squares on the diagonal, so the product of n-bit lane k lies at bit 2nk, and no carry
// leaves it. Signed lanes use Baugh and Wooley's form, which inverts the terms with one sign bit.
// This module has the rows summed, and sorts the products' halves into y and z.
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
  // A tree's last adder is a third of its delay, so further stages only wait.
  localparam DEPTH = ITERATIVE != 0 || STAGES < 3 ? STAGES : 3;
  localparam SUM = HIGH || ITERATIVE != 0 ? 2 * BITS : BITS;

  // The lanes have at least this many bits. A size that is never used is never selected.
  wire from64 = SIZES[3] && (SIZES[2:0] == 0 || size == 3);
  wire from32 = SIZES[2] ? SIZES[1:0] == 0 || size >= 2 : from64;
  wire from16 = SIZES[1] ? !SIZES[0] || size >= 1 : from32;

  // The form of the operation, when it starts and when its sum is complete.
`ifdef VERILATOR
  // A product of 0 is the same without signs, and the tree then passes over it.
  wire [3:0] form = {HIGH && SIGNED && is_signed && a != 0, from64, from32, from16};
`else
  wire [3:0] form = {HIGH && SIGNED && is_signed, from64, from32, from16};
`endif
  wire [3:0] sum_form;
  tile_delay #(.BITS(4), .CYCLES(DEPTH - 1), .HOLD(ITERATIVE)) forms (
      .clk(clk), .enable(enable), .start(start), .d(form), .q(sum_form)
  );

  wire [SUM-1:0] sum;
  wire [BITS-1:0] low, high;
  generate
    if (ITERATIVE != 0) begin : loop
      tile_multiplier_loop #(
          .BITS(BITS), .SIZES(SIZES), .HIGH(HIGH), .SIGNED(SIGNED), .STAGES(STAGES)
      ) horner (
          .clk(clk), .enable(enable), .start(start),
          .form(start ? form : sum_form), .a(a), .b(b), .sum(sum)
      );
    end else begin : tree
      tile_multiplier_tree #(
          .BITS(BITS), .SIZES(SIZES), .HIGH(HIGH), .SIGNED(SIGNED), .STAGES(DEPTH)
      ) compressors (
          .clk(clk), .enable(enable), .form(form), .a(a), .b(b), .sum(sum)
      );
    end

    if (SUM == BITS) begin : packed_already
      assign low = sum;
      assign high = 0;
    end else begin : sorted
      // The last constant of Baugh and Wooley's form inverts each product's top bit.
      wire signs = SIGNED && sum_form[3];
      reg [BITS-1:0] lows, highs;
      localparam N16 = BITS > 16 && BITS % 16 == 0 ? 16 : BITS, N32 = BITS > 32 ? 32 : BITS;
      integer at;
      always @* begin
        {highs, lows} = sum ^ {signs, {SUM - 1{1'b0}}};
        if (SIZES[2] && BITS > 32 && !sum_form[2])
          for (at = 0; at < BITS; at = at + N32)
            {highs[at+:N32], lows[at+:N32]} = sum[2*at+:2*N32] ^ {signs, {2 * N32 - 1{1'b0}}};
        if (SIZES[1] && BITS > 16 && !sum_form[1])
          for (at = 0; at < BITS; at = at + N16)
            {highs[at+:N16], lows[at+:N16]} = sum[2*at+:2*N16] ^ {signs, {2 * N16 - 1{1'b0}}};
        if (SIZES[0] && BITS > 8 && !sum_form[0])
          for (at = 0; at < BITS; at = at + 8)
            {highs[at+:8], lows[at+:8]} = sum[2*at+:2*8] ^ {signs, {2 * 8 - 1{1'b0}}};
      end
      assign low = lows;
      assign high = HIGH ? highs : 0;
    end
  endgenerate

  tile_delay #(.BITS(BITS), .CYCLES(STAGES - DEPTH)) low_rest (
      .clk(clk), .enable(enable), .start(start), .d(low), .q(y)
  );
  tile_delay #(.BITS(BITS), .CYCLES(HIGH ? STAGES - DEPTH : 0)) high_rest (
      .clk(clk), .enable(enable), .start(start), .d(high), .q(z)
  );

`ifdef VERILATOR
  wire unused = &{1'b0, size, sum_form};
`endif
endmodule
