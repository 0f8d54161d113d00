// Spreads the DIGITS steps of a division or a square root over STAGES cycles, in a pipeline or,
// with ITERATIVE, in a loop. The result is valid after STAGES - 1 enabled clock edges.
//
// The first cycle does the odd steps, and each of the next LOOPS cycles does STEPS. Cycles that are
// left over let the caller's logic after the last step start from a register.
module tile_recurrence #(
    parameter BITS = 32,  // of the divisor and the remainder
    parameter DIGITS = 32,  // of the dividend and the quotient
    parameter [0:0] ROOT = 0,
    parameter FILLED = 0,  // bits of `head` that may be set
    parameter STAGES = 1,
    parameter RESERVED = 0,  // cycles to leave to the caller's logic
    parameter ITERATIVE = 0
) (
    input wire clk,
    input wire enable,
    input wire start,
    input wire [BITS-1:0] head,  // the dividend's bits above `digits`; less than the divisor
    input wire [DIGITS-1:0] digits,
    input wire [BITS-1:0] divisor,  // 0 for a root
    output wire [DIGITS-1:0] quotient,
    output wire [BITS-1:0] remainder
);
  localparam STATE = 2 * BITS + DIGITS;
  localparam STEPS = (DIGITS + STAGES - RESERVED - 1) / (STAGES - RESERVED);
  localparam LOOPS = DIGITS / STEPS < STAGES ? DIGITS / STEPS : STAGES - 1;
  localparam FIRST = DIGITS - LOOPS * STEPS;
  localparam SPARE = STAGES - 1 - LOOPS;

  wire [STATE-1:0] given = {head, digits, divisor};
  wire [STATE-1:0] last;
  genvar k;
  generate
    if (ITERATIVE != 0) begin : loop
      localparam COUNT = $clog2(LOOPS + 1);
      reg [STATE-1:0] state;
      reg [COUNT-1:0] left;
      wire [STATE-1:0] middle, next;

      // New operands enter part of the way along the steps.
      tile_recurrence_steps #(
          .BITS(BITS), .DIGITS(DIGITS), .ROOT(ROOT), .STEPS(STEPS - FIRST)
      ) early (.state(state), .next(middle));
      tile_recurrence_steps #(
          .BITS(BITS), .DIGITS(DIGITS), .ROOT(ROOT), .STEPS(FIRST)
      ) late (.state(start ? given : middle), .next(next));
      always @(posedge clk)
        if (enable && (start || left != 0)) begin
          state <= next;
          left <= start ? LOOPS[COUNT-1:0] : left - 1'b1;
        end
      assign last = SPARE > 0 ? state : FIRST == 0 ? middle : next;
      assign {remainder, quotient} = {last[STATE-1-:BITS], last[(ROOT ? 0 : BITS)+:DIGITS]};
    end else begin : pipeline
      for (k = 0; k <= LOOPS; k = k + 1) begin : stages
        wire [STATE-1:0] state, next;
        if (k == 0) begin : first
          assign state = given;
        end else begin : later
          tile_delay #(.BITS(STATE)) cut (
              .clk(clk), .enable(enable), .start(start), .d(stages[k-1].next), .q(state)
          );
        end
        tile_recurrence_steps #(
            .BITS(BITS), .DIGITS(DIGITS), .ROOT(ROOT), .STEPS(k == 0 ? FIRST : STEPS),
            .FILLED(FILLED >= BITS || k == 0 ? FILLED : FILLED + FIRST + (k - 1) * STEPS)
        ) steps (.state(state), .next(next));
      end
      assign last = stages[LOOPS].next;
      tile_delay #(.BITS(BITS + DIGITS), .CYCLES(SPARE)) rest (
          .clk(clk), .enable(enable), .start(start),
          .d({last[STATE-1-:BITS], last[(ROOT ? 0 : BITS)+:DIGITS]}), .q({remainder, quotient})
      );
    end
  endgenerate

`ifdef VERILATOR
  wire unused = &{1'b0, last, FILLED > 0};
`endif
endmodule
