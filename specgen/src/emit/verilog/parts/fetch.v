// The sequencer and code memory.
//
// Code memory lies in banks that take turns along the addresses. Each reads its next word at or
// after the address, and a rotation brings the bundle to the low end. The next address is known by
// the end of each cycle, so a branch loses no cycle unless a register follows the decoder.
//
// A computed branch gives a bundle's number, whose address the directory holds. That is read in
// the branch's first stall cycle, or on the falling edge if it has none to spare.
module tile_fetch #(
    parameter ADDRESS = 8,  // The bits of a code address.
    parameter BANKS = 2,
    parameter BANK_BYTES = 4,
    parameter ROWS = 16,
    parameter LONGEST = 5,  // The bytes of the longest bundle.
    parameter DECODE_STAGE = 0,
    parameter ENTRIES = 0,  // Those of the directory.
    parameter FALLING_EDGE = 0
) (
    input  wire                 clk,
    input  wire                 rst,
    input  wire                 start,
    input  wire                 advance,
    // The branch of the bundle that issues.
    input  wire                 taken,
    input  wire                 is_computed,
    input  wire [ADDRESS-1:0]   target,
    // The bundle that is being decoded.
    output reg  [8*LONGEST-1:0] bundle,
    input  wire [ADDRESS-1:0]   length,
    output wire                 step,  // The decoder moves on.
    output wire [ADDRESS-1:0]   pc,  // The address of the bundle that issues.
    // The host's writes, a word at a time.
    input  wire                 code_write,
    input  wire                 directory_write,
    input  wire [27:0]          host_word,
    input  wire [31:0]          host_data
);
  localparam ROW_BITS = 8 * BANKS * BANK_BYTES;
  localparam BYTE = $clog2(BANK_BYTES);
  localparam BANK = $clog2(BANKS);
  localparam ROW = ROWS > 1 ? $clog2(ROWS) : 1;
  localparam LANES = BANK_BYTES / 4;

  reg  [ADDRESS-1:0] fetched;  // The address that code memory has read.
  reg                looked_up;  // The directory answers in this cycle.
  reg                filling;  // The register after the decoder is being filled.
  wire [ADDRESS-1:0] entry;

  wire branches = taken && !filling && !looked_up;
  wire asks = ENTRIES > 0 && is_computed;
  wire asks_first = asks && FALLING_EDGE == 0;
  wire jumps = start || looked_up || advance && branches && !asks_first;
  assign step = filling || advance && !branches;

  wire [ADDRESS-1:0] next =
      start ? {ADDRESS{1'b0}} : looked_up || branches && asks ? entry : branches ? target : fetched + length;

  always @(posedge clk) begin
    looked_up <= !rst && advance && branches && asks_first;
    filling   <= !rst && DECODE_STAGE != 0 && jumps;
    if (rst) fetched <= 0;
    else if (jumps || step) fetched <= next;
  end

  wire [ROW-1:0]      row = next[BYTE+BANK+:ROW];
  wire [ROW-1:0]      next_row = row + 1'b1;
  wire [BANKS-1:0]    is_past = ~({BANKS{1'b1}} << next[BYTE+:BANK]);
  wire [ROW_BITS-1:0] words;
  wire [BANKS*LANES-1:0] writes =
      {{BANKS * LANES - 1{1'b0}}, code_write && host_word < ROWS * BANKS * LANES} << host_word[BYTE+BANK-3:0];

  genvar bank;
  generate
    for (bank = 0; bank < BANKS; bank = bank + 1) begin : banks
      tile_sram #(.LANE(32), .LANES(LANES), .WORDS(ROWS), .ADDRESS(ROW)) code (
          .clk(clk),
          .read(jumps || step),
          .read_address(is_past[bank] ? next_row : row),
          .read_data(words[8*BANK_BYTES*bank+:8*BANK_BYTES]),
          .write(writes[LANES*bank+:LANES]),
          .write_address(host_word[BYTE+BANK-2+:ROW]),
          .write_data({LANES{host_data}})
      );
    end

    if (DECODE_STAGE != 0) begin : staged
      reg [ADDRESS-1:0] decoded;
      always @(posedge clk)
        if (rst) decoded <= 0;
        else if (step) decoded <= fetched;
      assign pc = decoded;
    end else begin : direct
      assign pc = fetched;
    end

    if (ENTRIES > 0) begin : with_directory
      localparam NUMBER = $clog2(ENTRIES);
      tile_sram #(.LANE(ADDRESS), .LANES(1), .WORDS(ENTRIES), .ADDRESS(NUMBER)) directory (
          .clk(FALLING_EDGE != 0 ? !clk : clk),
          .read(is_computed),  // Waiting for `taken` would lengthen a path of half a period.
          .read_address(target[NUMBER-1:0]),
          .read_data(entry),
          .write(directory_write && host_word < ENTRIES),
          .write_address(host_word[NUMBER-1:0]),
          .write_data(host_data[ADDRESS-1:0])
      );
    end else begin : without_directory
      assign entry = 0;
`ifdef VERILATOR
      wire unused = directory_write;
`endif
    end
  endgenerate

  // The largest rotation comes first, so that the later ones need fewer bits.
  reg [ROW_BITS-1:0] rotated;
  integer level;
  always @* begin
    rotated = words;
    for (level = BYTE + BANK - 1; level >= 0; level = level - 1)
      rotated = fetched[level] ? rotated >> (8 << level) | rotated << ROW_BITS - (8 << level) : rotated;
    bundle = rotated[8*LONGEST-1:0];
  end
endmodule
