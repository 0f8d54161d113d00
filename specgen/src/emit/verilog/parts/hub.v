// All that the tiles of a grid share: the host's port, the barrier, and common memory with its arbiter.
// The tiles lie side by side in each signal, tile 0 lowest.
module tile_hub #(
    parameter TILES = 4,
    parameter COMMON = 16,  // The rest are as tile_common_memory has them.
    parameter BYTES = 4,
    parameter WORD = 4,
    parameter WAYS = 2,
    parameter WORDS = 2,
    parameter ROW = 1,
    parameter OFFSET = 3,
    parameter BEAT = OFFSET + ROW + 9 * BYTES + 2
) (
    input  wire                  clk,
    input  wire                  rst,
    input  wire                  wb_cyc_i,
    input  wire                  wb_stb_i,
    input  wire                  wb_we_i,
    input  wire [31:2]           wb_adr_i,
    input  wire [3:0]            wb_sel_i,
    input  wire [31:0]           wb_dat_i,
    output reg  [31:0]           wb_dat_o,
    output wire                  wb_ack_o,
    output wire [TILES-1:0]      strobes,
    input  wire [32*TILES-1:0]   words,
    input  wire [TILES-1:0]      acks,
    // The whole grid stands still while a tile waits for the host, so that no cycle passes for any.
    input  wire [TILES-1:0]      waiting,
    output wire                  frozen,
    input  wire [TILES-1:0]      running,
    input  wire [TILES-1:0]      at_barrier,
    output wire                  released,
    output wire                  deadlock,
    // The copies that are asked for in one cycle have one round. The rounds are served in their order,
    // and the tiles that want the round that is being served go by number.
    input  wire [TILES-1:0]      asks,
    output reg  [11:0]           round,
    output reg  [11:0]           serving,
    input  wire [TILES-1:0]      wants,
    output wire [TILES-1:0]      granted,
    input  wire [TILES-1:0]      is_last,  // A turn ends with this beat.
    // Whether it reads, whether it writes, an address, a mask and data. A tile without a beat gives 0.
    input  wire [BEAT*TILES-1:0] beats,
    output wire [8*BYTES-1:0]    fetched
);
  localparam [8:0] ALL_TILES = 256, COMMON_MEMORY = 257, COUNT = TILES[8:0];
  localparam [TILES-1:0] FIRST = 1;

  assign frozen   = waiting != 0;
  assign released = &at_barrier;
  assign deadlock = at_barrier != 0 && at_barrier == running && !released;
  assign granted  = wants & -wants;

  always @(posedge clk)
    if (rst) {round, serving} <= 0;
    else if (!frozen) begin
      if (asks != 0) round <= round + 1'b1;
      if (wants == granted && (granted & is_last) != 0) serving <= serving + 1'b1;
    end

  reg [8:0] selection;
  reg       own_ack;

  wire is_selected = wb_cyc_i && wb_stb_i;
  wire in_selection = wb_adr_i[31:28] == 4'hd;
  wire in_tiles = !in_selection && (selection < COUNT || selection == ALL_TILES);
  wire in_memory = is_selected && selection == COMMON_MEMORY && {2'd0, wb_adr_i} < (COMMON + 3) / 4 && running == 0;

  assign strobes  = !wb_stb_i || !in_tiles ? 0 : selection == ALL_TILES ? {TILES{1'b1}} : FIRST << selection;
  assign wb_ack_o = own_ack || acks != 0;

  always @(posedge clk) begin
    own_ack <= !rst && is_selected && !in_tiles && !own_ack;
    if (rst) selection <= 0;
    else if (is_selected && wb_we_i && in_selection) selection <= wb_dat_i[8:0];
  end

  reg [BEAT-1:0] beat;
  integer beater, reader;
  always @* begin
    beat = 0;
    for (beater = 0; beater < TILES; beater = beater + 1) beat = beat | beats[BEAT*beater+:BEAT];
  end
  always @* begin
    wb_dat_o = in_memory ? fetched[31:0] : 32'd0;
    for (reader = 0; reader < TILES; reader = reader + 1) wb_dat_o = wb_dat_o | words[32*reader+:32];
  end

  tile_common_memory #(.BYTES(BYTES), .WORD(WORD), .WAYS(WAYS), .WORDS(WORDS), .ROW(ROW), .OFFSET(OFFSET)) common (
      .clk(clk),
      .rst(rst),
      .advance(!frozen),
      .reads(beat[0]),
      .writes(beat[1]),
      .address(beat[2+:OFFSET+ROW]),
      .mask(beat[2+OFFSET+ROW+:BYTES]),
      .data(beat[BEAT-1-:8*BYTES]),
      .host_read(in_memory && !wb_we_i),
      .host_write(in_memory && wb_we_i),
      .host_address({wb_adr_i[OFFSET+ROW-1:2], 2'd0}),
      .host_mask(wb_sel_i),
      .host_data(wb_dat_i),
      .fetched(fetched)
  );
endmodule
