// Serves a tile's calls to the grid, one in a cycle, and moves the bytes of its copies.
//
// A copy waits in a queue until the hub grants it its turn. Each cycle of the turn starts a beat, in three
// stages: it reads local memory, then reads or writes common memory, and then writes local memory.
module tile_copier #(
    parameter CALLERS = 1,  // The units that call the grid.
    parameter LOCAL = 16,  // The bytes of each memory, and the bits of its addresses.
    parameter LOCAL_BITS = 4,
    parameter COMMON = 16,
    parameter COMMON_BITS = 4,
    parameter LATENCY = 3,
    parameter BANDWIDTH = 4,
    parameter BYTES = 4,  // Those of a memory's port, which may be wider than a beat.
    parameter FALLING_EDGE = 0
) (
    input  wire                           clk,
    input  wire                           rst,
    // The calls of the bundle that issues. Each has its action in two bits, and then three operands.
    input  wire                           advance,
    input  wire [CALLERS-1:0]             calls,
    input  wire [98*CALLERS-1:0]          operands,
    // Control.
    input  wire                           is_free,
    input  wire                           at_end,
    output wire                           blocked,
    output wire [2:0]                     copy_fault,
    output wire [31:0]                    copy_fault_address,
    // Local memory.
    output wire                           copy_loads,
    output wire [LOCAL_BITS-1:0]          copy_source,
    input  wire [8*BYTES-1:0]             copy_loaded,
    output reg                            copy_stores,
    output reg  [LOCAL_BITS-1:0]          copy_target,
    output reg  [BYTES-1:0]               copy_mask,
    // The hub, which describes these.
    input  wire                           grid_frozen,
    output wire                           grid_at_barrier,
    input  wire                           grid_released,
    output wire                           grid_asks,
    input  wire [11:0]                    grid_round,
    input  wire [11:0]                    grid_serving,
    output wire                           grid_wants,
    input  wire                           grid_granted,
    output wire                           grid_is_last,
    output wire [COMMON_BITS+9*BYTES+1:0] grid_beat
);
  localparam [1:0] COPY_OUT = 1, AWAIT = 2, BARRIER = 3;
  localparam [2:0] OUTSIDE_LOCAL = 3, OUTSIDE_COMMON = 4;
  localparam TIME = $clog2(LATENCY);
  localparam [31:0] STEP = BANDWIDTH, WAIT = LATENCY - 1, LOCAL_END = LOCAL, COMMON_END = COMMON;
  localparam [BYTES-1:0] WHOLE = ~({BYTES{1'b1}} << BANDWIDTH);

  // ---- The queue. From `oldest` to `next` the copies have had their turns, and up to `free` they wait. ----

  reg [3:0]             oldest, next, free;
  reg                   outwards[0:7];
  reg [LOCAL_BITS-1:0]  locals[0:7];
  reg [COMMON_BITS-1:0] commons[0:7];
  reg [LOCAL_BITS:0]    sizes[0:7];
  reg [11:0]            rounds[0:7];
  reg [TIME-1:0]        ends[0:7];
  reg [TIME-1:0]        now;

  wire [3:0] in_flight = free - oldest;

  // ---- The calls of the last bundle, the lowest unit's first. The next bundle issues as the last one passes. ----

  reg  [CALLERS-1:0]    pending;
  reg  [98*CALLERS-1:0] held;
  wire [CALLERS-1:0]    later = pending & pending - 1'b1;

  reg [97:0] call;
  integer caller;
  always @* begin
    call = 0;
    for (caller = CALLERS - 1; caller >= 0; caller = caller - 1) if (pending[caller]) call = held[98*caller+:98];
  end

  wire [1:0]  action = call[1:0];
  wire [31:0] first = call[33:2], common = call[65:34], size = call[97:66];
  wire        has_call = is_free && pending != 0;
  wire        copies = has_call && action <= COPY_OUT && !in_flight[3];
  wire        leaves_common = {1'b0, common} + {1'b0, size} > {1'b0, COMMON_END};
  wire        leaves_local = {1'b0, first} + {1'b0, size} > {1'b0, LOCAL_END};
  wire        has_waited = has_call && action == AWAIT && {28'd0, in_flight} <= first;
  wire        passes = grid_asks || has_waited || grid_at_barrier && grid_released;

  assign grid_asks          = copies && !leaves_common && !leaves_local;
  assign grid_at_barrier    = has_call && action == BARRIER && in_flight == 0;
  assign copy_fault         = !copies || grid_asks ? 3'd0 : leaves_common ? OUTSIDE_COMMON : OUTSIDE_LOCAL;
  assign copy_fault_address = leaves_common ? common : first;
  assign blocked            = (passes ? later : pending) != 0 || at_end && (grid_asks || in_flight != 0);

  // ---- The beats ----

  reg                   is_under_way;
  reg [LOCAL_BITS-1:0]  next_local;
  reg [COMMON_BITS-1:0] next_common;
  reg [LOCAL_BITS:0]    next_size;

  wire                   is_outward = outwards[next[2:0]];
  wire [COMMON_BITS-1:0] beat_common = is_under_way ? next_common : commons[next[2:0]];
  wire [LOCAL_BITS:0]    left = is_under_way ? next_size : sizes[next[2:0]];

  assign grid_wants   = next != free && rounds[next[2:0]] == grid_serving;
  assign grid_is_last = left <= STEP[LOCAL_BITS:0];
  assign copy_source  = is_under_way ? next_local : locals[next[2:0]];
  assign copy_loads   = grid_granted && is_outward && !grid_frozen;

  reg                   reads, writes;
  reg [LOCAL_BITS-1:0]  local_address;
  reg [COMMON_BITS-1:0] common_address;
  reg [BYTES-1:0]       mask;
  wire [8*BYTES-1:0]    data;
  tile_delay #(.BITS(8 * BYTES), .CYCLES(FALLING_EDGE)) early_data (
      .clk(clk), .enable(!grid_frozen), .start(1'b1), .d(copy_loaded), .q(data)
  );
  assign grid_beat = reads || writes ? {data, mask, common_address, writes, reads} : 0;

  always @(posedge clk) begin
    if (!grid_frozen) begin
      now <= now + 1'b1;
      if (passes) pending <= later;
      if (advance) pending <= calls;
      if (advance && calls != 0) held <= operands;
      if (grid_asks) begin
        outwards[free[2:0]] <= action == COPY_OUT;
        locals[free[2:0]] <= first[LOCAL_BITS-1:0];
        commons[free[2:0]] <= common[COMMON_BITS-1:0];
        sizes[free[2:0]] <= size[LOCAL_BITS:0];
        rounds[free[2:0]] <= grid_round;
        free <= free + 1'b1;
      end
      if (grid_granted) begin
        is_under_way <= !grid_is_last;
        next_local <= copy_source + STEP[LOCAL_BITS-1:0];
        next_common <= beat_common + STEP[COMMON_BITS-1:0];
        next_size <= left - STEP[LOCAL_BITS:0];
        {local_address, common_address} <= {copy_source, beat_common};
        mask <= grid_is_last ? ~({BYTES{1'b1}} << left[$clog2(BYTES+1)-1:0]) : WHOLE;
        if (grid_is_last) begin
          ends[next[2:0]] <= now + WAIT[TIME-1:0];
          next <= next + 1'b1;
        end
      end
      {reads, writes} <= {grid_granted && !is_outward, grid_granted && is_outward};
      {copy_stores, copy_target, copy_mask} <= {reads, local_address, mask};
      if (oldest != next && ends[oldest[2:0]] == now) oldest <= oldest + 1'b1;
    end
    if (rst) {oldest, next, free, now, pending, is_under_way, reads, writes, copy_stores} <= 0;
  end
endmodule
