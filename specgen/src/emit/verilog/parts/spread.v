// Maps the bytes of an access to the ways of local memory, which take turns along the addresses.
module tile_spread #(
    parameter BYTES = 4,  // Those of the widest access.
    parameter WORD = 4,  // The bytes of a way.
    parameter WAYS = 1,
    parameter ROW = 4,  // The bits that number a way's words.
    parameter OFFSET = 2  // The logarithm of WAYS * WORD.
) (
    input  wire [OFFSET+ROW-1:0] address,
    input  wire [BYTES-1:0]      mask,  // A bit for each byte from the address up.
    output reg  [WAYS*WORD-1:0]  enables,
    output reg  [WAYS*ROW-1:0]   rows
);
  localparam SPAN = WAYS * WORD;

  wire [OFFSET-1:0] offset = address[OFFSET-1:0];
  wire [ROW-1:0]    row = address[OFFSET+:ROW];
  wire [WAYS-1:0]   is_past = ~({WAYS{1'b1}} << (offset >> $clog2(WORD)));

  reg [2*SPAN-1:0] shifted;
  integer way;
  always @* begin
    shifted = 0;
    shifted[BYTES-1:0] = mask;
    // An idle port has no address.
    shifted = mask == 0 ? shifted : shifted << offset;
    enables = shifted[SPAN-1:0] | shifted[2*SPAN-1:SPAN];
    for (way = 0; way < WAYS; way = way + 1) rows[way*ROW+:ROW] = is_past[way] ? row + 1'b1 : row;
  end
endmodule
