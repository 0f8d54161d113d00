// So many tiles round a hub, behind one Wishbone port. The manual's page on the host port describes it.
module tile_grid #(
    parameter TILES = 4
) (
    input  wire             clk,
    input  wire             rst,
    input  wire             wb_cyc_i,
    input  wire             wb_stb_i,
    input  wire             wb_we_i,
    input  wire [31:2]      wb_adr_i,
    input  wire [3:0]       wb_sel_i,
    input  wire [31:0]      wb_dat_i,
    output wire [31:0]      wb_dat_o,
    output wire             wb_ack_o,
    output wire [TILES-1:0] irq,
    output wire             deadlock
);
// <constants>
  localparam BEAT = OFFSET + ROW + 9 * BYTES + 2;

  wire                  frozen, released;
  wire [11:0]           round, serving;
  wire [TILES-1:0]      strobes, acks, waiting, running, at_barrier, asks, wants, granted, is_last;
  wire [32*TILES-1:0]   words;
  wire [BEAT*TILES-1:0] beats;
  wire [8*BYTES-1:0]    fetched;

  tile_hub #(
      .TILES(TILES), .COMMON(COMMON), .BYTES(BYTES), .WORD(WORD), .WAYS(WAYS), .WORDS(WORDS), .ROW(ROW), .OFFSET(OFFSET)
  ) hub (
      .clk(clk), .rst(rst), .wb_cyc_i(wb_cyc_i), .wb_stb_i(wb_stb_i), .wb_we_i(wb_we_i), .wb_adr_i(wb_adr_i),
      .wb_sel_i(wb_sel_i), .wb_dat_i(wb_dat_i), .wb_dat_o(wb_dat_o), .wb_ack_o(wb_ack_o), .strobes(strobes),
      .words(words), .acks(acks), .waiting(waiting), .frozen(frozen), .running(running), .at_barrier(at_barrier),
      .released(released), .deadlock(deadlock), .asks(asks), .round(round), .serving(serving), .wants(wants),
      .granted(granted), .is_last(is_last), .beats(beats), .fetched(fetched)
  );

  genvar number;
  generate
    for (number = 0; number < TILES; number = number + 1) begin : tiles
      tile it (
          .clk(clk), .rst(rst), .wb_cyc_i(wb_cyc_i), .wb_stb_i(strobes[number]), .wb_we_i(wb_we_i),
          .wb_adr_i(wb_adr_i), .wb_sel_i(wb_sel_i), .wb_dat_i(wb_dat_i), .wb_dat_o(words[32*number+:32]),
          .wb_ack_o(acks[number]), .irq(irq[number]), .grid_waiting(waiting[number]), .grid_frozen(frozen),
          .grid_running(running[number]), .grid_at_barrier(at_barrier[number]), .grid_released(released),
          .grid_asks(asks[number]), .grid_round(round), .grid_serving(serving), .grid_wants(wants[number]),
          .grid_granted(granted[number]), .grid_is_last(is_last[number]), .grid_beat(beats[BEAT*number+:BEAT]),
          .grid_fetched(fetched)
      );
    end
  endgenerate
endmodule
