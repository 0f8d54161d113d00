// Decides in each clock whether a bundle issues, and counts the cycles.
//
// Every register of the datapath waits for `advance`, so a stall freezes all that is in flight.
// A bundle issues once the host has answered its requests and its accesses have had their turns.
module tile_control #(
    parameter ADDRESS = 8,
    parameter DECODE_STAGE = 0,
    parameter REQUESTERS = 1,
    parameter ITEM = 1  // The bits that number the requests of one instruction.
) (
    input  wire                  clk,
    input  wire                  rst,
    input  wire                  start,
    input  wire [ADDRESS-1:0]    pc,
    input  wire                  at_end,
    input  wire                  taken,
    input  wire [5:0]            stall,  // The cycles that a taken branch stalls for.
    input  wire                  contended,  // Some access needs another turn.
    input  wire [2:0]            fault,
    input  wire [31:0]           fault_address,
    // These are 0 unless the tile is part of a grid.
    input  wire                  grid_frozen,
    input  wire                  blocked,  // By a call to the grid, or at the end by a copy.
    input  wire [2:0]            copy_fault,
    input  wire [31:0]           copy_fault_address,
    // The lowest requester that has not been served goes first.
    input  wire [REQUESTERS-1:0] requests,
    output wire [REQUESTERS-1:0] serving,
    output reg  [ITEM-1:0]       item,
    input  wire                  is_last_item,
    input  wire                  answered,
    output wire                  waiting,  // For the host.
    output wire                  is_live,
    output wire                  is_free,  // Of a branch's stall.
    output wire                  issuing,
    output wire                  advance,
    output wire                  counting,
    // For the host to read.
    output wire [2:0]            status,
    output reg  [63:0]           cycles,
    output reg  [2:0]            first_fault,
    output reg  [31:0]           first_fault_address,
    output wire [ADDRESS-1:0]    shown_pc
);
  localparam [2:0] IDLE = 0, RUNNING = 1, REQUEST = 2, FINISHED = 3, FAULTED = 4;

  reg [2:0]            state;
  reg                  starting;  // The first bundle is being decoded.
  reg [5:0]            stalls_left;
  reg [REQUESTERS-1:0] served;
  reg [ADDRESS-1:0]    issued_pc;

  wire                  is_ready = is_free && !blocked;
  wire                  stands_still = waiting || grid_frozen;
  wire [REQUESTERS-1:0] pending = requests & ~served;
  wire                  finishes = is_ready && !stands_still && at_end;

  assign is_live  = state == RUNNING && !starting;
  assign is_free  = is_live && stalls_left == 0;
  assign serving  = pending & -pending;
  assign waiting  = is_ready && pending != 0;
  assign issuing  = is_ready && !stands_still && !at_end;
  assign advance  = issuing && !contended;
  assign counting = is_live && !stands_still && !finishes && copy_fault == 0;
  assign status   = waiting ? REQUEST : state;
  assign shown_pc = state == FAULTED ? issued_pc : pc;

  always @(posedge clk) begin
    starting <= start && DECODE_STAGE != 0;
    if (counting) cycles <= cycles + 1'b1;
    if (advance) begin
      stalls_left <= taken ? stall : 6'd0;
      served <= 0;
      issued_pc <= pc;
      first_fault <= fault;
      first_fault_address <= fault == 0 ? 32'd0 : fault_address;
      if (fault != 0) state <= FAULTED;
    end else if (stalls_left != 0 && !grid_frozen) stalls_left <= stalls_left - 1'b1;
    if (copy_fault != 0) {state, first_fault, first_fault_address} <= {FAULTED, copy_fault, copy_fault_address};
    if (answered) begin
      item <= is_last_item ? {ITEM{1'b0}} : item + 1'b1;
      if (is_last_item) served <= served | serving;
    end
    if (start) state <= RUNNING;
    if (finishes) state <= FINISHED;
    if (rst) begin
      state <= IDLE;
      cycles <= 0;
      stalls_left <= 0;
      served <= 0;
      item <= 0;
      first_fault <= 0;
      first_fault_address <= 0;
    end
  end
endmodule
