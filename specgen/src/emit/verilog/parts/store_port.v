// Holds stores until their latency has passed, and then spreads their bytes over the ways. The
// host's writes take the same path while the tile stands still.
module tile_store_port #(
    parameter BYTES = 4,
    parameter WORD = 4,
    parameter WAYS = 1,
    parameter ROW = 4,
    parameter OFFSET = 2,
    parameter LATENCY = 1
) (
    input  wire                   clk,
    input  wire                   rst,
    input  wire                   advance,
    input  wire                   stores,
    input  wire [OFFSET+ROW-1:0]  address,
    input  wire [BYTES-1:0]       mask,
    input  wire [8*BYTES-1:0]     data,
    input  wire                   host_write,
    input  wire [OFFSET+ROW-1:0]  host_address,
    input  wire [BYTES-1:0]       host_mask,
    input  wire [31:0]            host_data,
    output wire [WAYS*WORD-1:0]   writes,
    output wire [WAYS*ROW-1:0]    rows,
    output reg  [8*WAYS*WORD-1:0] words
);
  localparam SPAN = WAYS * WORD;

  wire                  lands;
  wire [OFFSET+ROW-1:0] due_address;
  wire [BYTES-1:0]      due_mask;
  wire [8*BYTES-1:0]    due_data;
  tile_flag_delay #(.CYCLES(LATENCY - 1)) flags (
      .clk(clk), .rst(rst), .enable(advance), .d(stores), .q(lands)
  );
  tile_delay #(.BITS(OFFSET + ROW + 9 * BYTES), .CYCLES(LATENCY - 1)) in_flight (
      .clk(clk), .enable(advance), .start(1'b1), .d({address, mask, data}), .q({due_address, due_mask, due_data})
  );

  wire [OFFSET+ROW-1:0] first = host_write ? host_address : due_address;
  tile_spread #(.BYTES(BYTES), .WORD(WORD), .WAYS(WAYS), .ROW(ROW), .OFFSET(OFFSET)) spread (
      .address(first),
      .mask(host_write ? host_mask : advance && lands ? due_mask : {BYTES{1'b0}}),
      .enables(writes),
      .rows(rows)
  );

  integer level;
  always @* begin
    words = 0;
    words[8*BYTES-1:0] = due_data;
    if (host_write) words[31:0] = host_data;
    for (level = 0; level < OFFSET; level = level + 1)
      words = first[level] ? words << (8 << level) | words >> 8 * SPAN - (8 << level) : words;
  end
endmodule
