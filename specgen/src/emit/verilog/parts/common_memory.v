// Common memory, in ways as local memory is. It reads or writes one beat in a cycle, at any address.
module tile_common_memory #(
    parameter BYTES = 4,
    parameter WORD = 4,
    parameter WAYS = 2,
    parameter WORDS = 2,  // Those of a way.
    parameter ROW = 1,
    parameter OFFSET = 3
) (
    input  wire                  clk,
    input  wire                  rst,
    input  wire                  advance,
    input  wire                  reads,
    input  wire                  writes,
    input  wire [OFFSET+ROW-1:0] address,
    input  wire [BYTES-1:0]      mask,
    input  wire [8*BYTES-1:0]    data,
    input  wire                  host_read,
    input  wire                  host_write,
    input  wire [OFFSET+ROW-1:0] host_address,
    input  wire [3:0]            host_mask,
    input  wire [31:0]           host_data,
    output wire [8*BYTES-1:0]    fetched  // In the next cycle.
);
  wire [WAYS-1:0]        way_reads;
  wire [WAYS*WORD-1:0]   way_writes;
  wire [WAYS*ROW-1:0]    read_rows, write_rows;
  wire [8*WAYS*WORD-1:0] read_words, write_words;

  reg [BYTES-1:0] wide_mask;
  always @* begin
    wide_mask = 0;
    wide_mask[3:0] = host_mask;
  end

  tile_load_port #(.BYTES(BYTES), .WORD(WORD), .WAYS(WAYS), .ROW(ROW), .OFFSET(OFFSET)) load_port (
      .clk(clk), .advance(advance), .loads(host_read || advance && reads), .address(host_read ? host_address : address),
      .size(3'd4), .reads(way_reads), .rows(read_rows), .words(read_words), .loaded(fetched)
  );
  tile_store_port #(.BYTES(BYTES), .WORD(WORD), .WAYS(WAYS), .ROW(ROW), .OFFSET(OFFSET)) store_port (
      .clk(clk), .rst(rst), .advance(advance), .stores(writes), .address(address), .mask(mask), .data(data),
      .host_write(host_write), .host_address(host_address), .host_mask(wide_mask), .host_data(host_data),
      .writes(way_writes), .rows(write_rows), .words(write_words)
  );

  genvar way;
  generate
    for (way = 0; way < WAYS; way = way + 1) begin : ways
      tile_sram #(.LANES(WORD), .WORDS(WORDS), .ADDRESS(ROW)) sram (
          .clk(clk),
          .read(way_reads[way]),
          .read_address(read_rows[way*ROW+:ROW]),
          .read_data(read_words[8*WORD*way+:8*WORD]),
          .write(way_writes[WORD*way+:WORD]),
          .write_address(write_rows[way*ROW+:ROW]),
          .write_data(write_words[8*WORD*way+:8*WORD])
      );
    end
  endgenerate
endmodule
