// Counts the turns of a bundle's accesses: it takes as many cycles as its busiest bank has accesses.
// The accesses lie side by side in each signal.
module tile_turns #(
    parameter ACCESSES = 2,
    parameter BANKS = 2,
    parameter BANK_SHIFT = 4,  // The logarithm of the bytes in a row that lie in one bank.
    parameter TURN = 2  // The bits that hold a number of accesses.
) (
    input  wire                   clk,
    input  wire                   issuing,
    input  wire                   frozen,  // Another tile of the grid has stopped this one, perhaps between two turns.
    input  wire [ACCESSES-1:0]    happens,
    input  wire [32*ACCESSES-1:0] addresses,
    input  wire [3*ACCESSES-1:0]  sizes,
    output reg  [TURN-1:0]        turn,
    output reg                    contended
);
  localparam [31:0] IN_BANK = (1 << BANK_SHIFT) - 1;

  reg [ACCESSES*BANKS-1:0] touched;
  reg [2*BANKS-1:0]        run;
  reg [31:0]               address, further;
  reg [TURN-1:0]           waiting;
  integer access, bank;
  always @* begin
    for (access = 0; access < ACCESSES; access = access + 1) begin
      address = addresses[32*access+:32];
      further = (address & IN_BANK) + ~(~32'd0 << sizes[3*access+:3]) >> BANK_SHIFT;
      run = {{BANKS{1'b0}}, ~({BANKS{1'b1}} << further[2:0] << 1)} << (address >> BANK_SHIFT & BANKS - 1);
      touched[access*BANKS+:BANKS] = happens[access] ? run[BANKS-1:0] | run[2*BANKS-1:BANKS] : {BANKS{1'b0}};
    end
    contended = 0;
    for (bank = 0; bank < BANKS; bank = bank + 1) begin
      waiting = 0;
      for (access = 0; access < ACCESSES; access = access + 1)
        waiting = waiting + {{TURN - 1{1'b0}}, touched[access*BANKS+bank]};
      contended = contended || waiting > turn + 1'b1;
    end
  end

  always @(posedge clk) if (!frozen) turn <= issuing && contended ? turn + 1'b1 : {TURN{1'b0}};

`ifdef VERILATOR
  wire unused = &further;
`endif
endmodule
