// A way of local memory whose banks have one read port each. Of the loads that meet in a bank, the
// lowest port has turn 0, the next turn 1, and so on. The bundle issues with the last turn, so each
// port keeps its word until then. Stores land later, in any cycle, and so keep their own ports.
// So do a grid's copies, whose read port comes after the others.
module tile_banked_way #(
    parameter WORD = 4,
    parameter ROW = 4,
    parameter LOW = 0,  // The bits of a row's number below those that choose the bank.
    parameter BANK = 1,  // The bits that choose it.
    parameter WORDS = 8,  // Those of a bank.
    parameter READS = 2,
    parameter COPIES = 0,
    parameter WRITES = 2,
    parameter TURN = 2,
    parameter FALLING_EDGE = 0
) (
    input  wire                             clk,
    input  wire                             advance,
    input  wire [TURN-1:0]                  turn,
    input  wire [READS+COPIES-1:0]          read,
    input  wire [(READS+COPIES)*ROW-1:0]    read_address,
    output wire [(READS+COPIES)*8*WORD-1:0] read_data,
    input  wire [WRITES*WORD-1:0]           write,
    input  wire [WRITES*ROW-1:0]            write_address,
    input  wire [WRITES*8*WORD-1:0]         write_data
);
  localparam BITS = 8 * WORD;
  localparam BANKS = 1 << BANK;
  localparam INNER = WORDS > 1 ? $clog2(WORDS) : 1;
  localparam [ROW-1:0] BANK_MASK = BANKS - 1;
  localparam [ROW-1:0] LOW_MASK = (1 << LOW) - 1;

  function [ROW-1:0] bank_of(input [ROW-1:0] row);
    bank_of = row >> LOW & BANK_MASK;
  endfunction

  function [INNER-1:0] within_bank(input [ROW-1:0] row);
    // verilator lint_off UNUSEDSIGNAL
    reg [ROW-1:0] joined;
    // verilator lint_on UNUSEDSIGNAL
    begin
      joined = row >> BANK & ~LOW_MASK | row & LOW_MASK;
      within_bank = joined[INNER-1:0];
    end
  endfunction

  localparam PORTS = 1 + COPIES;
  localparam LAST = READS + COPIES - 1;

  wire [READS-1:0]            served;
  wire [BANKS*PORTS*BITS-1:0] words;

  genvar bank, port;
  generate
    for (bank = 0; bank < BANKS; bank = bank + 1) begin : banks
      localparam [ROW-1:0] NUMBER = bank;
      reg  [PORTS-1:0]        reads;
      reg  [PORTS*INNER-1:0]  address;
      wire [WRITES*WORD-1:0]  writes;
      wire [WRITES*INNER-1:0] addresses;
      integer each;
      always @* begin
        reads = {PORTS{read[LAST] && bank_of(read_address[LAST*ROW+:ROW]) == NUMBER}};
        address = {PORTS{within_bank(read_address[LAST*ROW+:ROW])}};
        reads[0] = 0;
        address[INNER-1:0] = within_bank(read_address[ROW-1:0]);
        for (each = 0; each < READS; each = each + 1)
          if (served[each] && bank_of(read_address[each*ROW+:ROW]) == NUMBER) begin
            reads[0] = 1;
            address[INNER-1:0] = within_bank(read_address[each*ROW+:ROW]);
          end
      end
      for (port = 0; port < WRITES; port = port + 1) begin : stores
        wire [ROW-1:0] row = write_address[port*ROW+:ROW];
        assign writes[port*WORD+:WORD] = write[port*WORD+:WORD] & {WORD{bank_of(row) == NUMBER}};
        assign addresses[port*INNER+:INNER] = within_bank(row);
      end
      tile_sram #(.LANES(WORD), .WORDS(WORDS), .ADDRESS(INNER), .READS(PORTS), .WRITES(WRITES)) sram (
          .clk(FALLING_EDGE != 0 ? !clk : clk),
          .read(reads),
          .read_address(address),
          .read_data(words[bank*PORTS*BITS+:PORTS*BITS]),
          .write(writes),
          .write_address(addresses),
          .write_data(write_data)
      );
    end

    if (COPIES != 0) begin : copies
      wire [ROW-1:0] source;
      tile_delay #(.BITS(ROW), .CYCLES(FALLING_EDGE != 0 ? 0 : 1)) wait_for_word (
          .clk(clk), .enable(read[LAST]), .start(1'b1), .d(bank_of(read_address[LAST*ROW+:ROW])), .q(source)
      );
      assign read_data[LAST*BITS+:BITS] = words[source*PORTS*BITS+BITS+:BITS];
    end

    for (port = 0; port < READS; port = port + 1) begin : loads
      wire [ROW-1:0]  own = bank_of(read_address[port*ROW+:ROW]);
      reg  [TURN-1:0] ahead;
      integer other;
      always @* begin
        ahead = 0;
        for (other = 0; other < READS; other = other + 1)
          if (other < port && read[other] && bank_of(read_address[other*ROW+:ROW]) == own) ahead = ahead + 1'b1;
      end
      assign served[port] = read[port] && ahead == turn;

      // `latest` is the last word that this port has read.
      wire            arrives;
      wire [ROW-1:0]  source;
      reg  [BITS-1:0] kept;
      tile_delay #(.BITS(1 + ROW), .CYCLES(FALLING_EDGE != 0 ? 0 : 1)) wait_for_word (
          .clk(clk), .enable(1'b1), .start(1'b1), .d({served[port], own}), .q({arrives, source})
      );
      wire [BITS-1:0] latest = arrives ? words[source*PORTS*BITS+:BITS] : kept;
      always @(posedge clk) kept <= latest;
`ifndef SYNTHESIS
      initial kept = 0;
`endif

      if (FALLING_EDGE != 0) begin : at_once
        assign read_data[port*BITS+:BITS] = latest;
`ifdef VERILATOR
        wire unused = advance;
`endif
      end else begin : next_cycle
        // The turns of the next bundle must not replace the word that the unit is still to take.
        reg            has_advanced;
        reg [BITS-1:0] held;
        always @(posedge clk) {has_advanced, held} <= {advance, read_data[port*BITS+:BITS]};
        assign read_data[port*BITS+:BITS] = has_advanced ? latest : held;
      end
    end
  endgenerate
endmodule
