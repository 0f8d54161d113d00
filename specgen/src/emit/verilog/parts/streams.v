// Gives each sequencer the branch of its stream, and regroups the streams at a fork.
//
// A stream is a set of sequencers that are at the same bundle. The lowest of them branches for all.
// Forks of one cycle take effect in the order of their sequencers, and overrule other branches.
module tile_streams #(
    parameter COUNT = 2,
    parameter ADDRESS = 8
) (
    input  wire                     clk,
    input  wire                     rst,
    input  wire                     advance,
    // What each sequencer's own unit does.
    input  wire [COUNT-1:0]         taken,
    input  wire [COUNT-1:0]         is_computed,
    input  wire [COUNT-1:0]         forks,
    input  wire [COUNT*COUNT-1:0]   masks,
    input  wire [COUNT*ADDRESS-1:0] targets,
    input  wire [6*COUNT-1:0]       stalls,
    // Where each sequencer goes.
    output reg  [COUNT-1:0]         jumps,
    output reg  [COUNT-1:0]         looks_up,
    output reg  [COUNT*ADDRESS-1:0] addresses,
    output reg  [5:0]               stall  // The longest holds up the whole tile.
);
  reg [COUNT*COUNT-1:0] members, next_members;  // By sequencer, those of its stream.
  reg [COUNT-1:0] mask;
  integer own, other;

  always @* begin
    next_members = members;
    stall = 0;
    for (own = 0; own < COUNT; own = own + 1) begin
      jumps[own] = taken[own];
      looks_up[own] = is_computed[own];
      addresses[ADDRESS*own+:ADDRESS] = targets[ADDRESS*own+:ADDRESS];
      for (other = COUNT - 1; other >= 0; other = other - 1)
        if (other < own && members[COUNT*own+other]) begin
          jumps[own] = taken[other];
          looks_up[own] = is_computed[other];
          addresses[ADDRESS*own+:ADDRESS] = targets[ADDRESS*other+:ADDRESS];
        end
      for (other = 0; other < COUNT; other = other + 1) begin
        mask = forks[other] ? masks[COUNT*other+:COUNT] : {COUNT{1'b0}};
        next_members[COUNT*own+:COUNT] = mask[own] ? mask : next_members[COUNT*own+:COUNT] & ~mask;
        if (mask[own]) begin
          jumps[own] = 1;
          looks_up[own] = 0;
          addresses[ADDRESS*own+:ADDRESS] = targets[ADDRESS*other+:ADDRESS];
        end
      end
      if ((taken[own] || forks[own]) && stalls[6*own+:6] > stall) stall = stalls[6*own+:6];
    end
  end

  always @(posedge clk)
    if (rst) members <= {COUNT * COUNT{1'b1}};
    else if (advance) members <= next_members;
endmodule
