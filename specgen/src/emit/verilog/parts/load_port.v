// Asks the ways for a load's words, and brings its first byte to the low end. That is in the next
// cycle, or in the same one if memory runs on the falling edge. Without a load it gives 0.
module tile_load_port #(
    parameter BYTES = 4,
    parameter WORD = 4,
    parameter WAYS = 1,
    parameter ROW = 4,
    parameter OFFSET = 2,
    parameter FALLING_EDGE = 0
) (
    input  wire                   clk,
    input  wire                   advance,
    input  wire                   loads,
    input  wire [OFFSET+ROW-1:0]  address,
    input  wire [2:0]             size,
    output wire [WAYS-1:0]        reads,
    output wire [WAYS*ROW-1:0]    rows,
    input  wire [8*WAYS*WORD-1:0] words,
    output reg  [8*BYTES-1:0]     loaded
);
  localparam SPAN = WAYS * WORD;

  // Only copies have a port of more than 16 bytes, and they read all of it.
  wire [BYTES-1:0] mask = !loads ? {BYTES{1'b0}} : BYTES > 16 ? {BYTES{1'b1}} : ~({BYTES{1'b1}} << (5'd1 << size));
  wire [SPAN-1:0]  enables;
  tile_spread #(.BYTES(BYTES), .WORD(WORD), .WAYS(WAYS), .ROW(ROW), .OFFSET(OFFSET)) spread (
      .address(address), .mask(mask), .enables(enables), .rows(rows)
  );

  genvar way;
  generate
    for (way = 0; way < WAYS; way = way + 1) begin : ways
      assign reads[way] = |enables[way*WORD+:WORD];
    end
  endgenerate

  wire              has_loaded;
  wire [OFFSET-1:0] offset;
  tile_delay #(.BITS(1 + OFFSET), .CYCLES(FALLING_EDGE != 0 ? 0 : 1)) wait_for_words (
      .clk(clk), .enable(advance), .start(1'b1), .d({loads, address[OFFSET-1:0]}), .q({has_loaded, offset})
  );

  reg [8*SPAN-1:0] rotated;
  integer level;
  always @* begin
    rotated = words;
    for (level = OFFSET - 1; level >= 0; level = level - 1)
      rotated = offset[level] ? rotated >> (8 << level) | rotated << 8 * SPAN - (8 << level) : rotated;
    loaded = has_loaded ? rotated[8*BYTES-1:0] : {8 * BYTES{1'b0}};
  end
endmodule
