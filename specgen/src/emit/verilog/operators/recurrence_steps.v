// STEPS steps of restoring division, or with ROOT of the square root, each of which finds one bit.
//
// The state is {remainder, digits, divisor}. Division shifts the dividend out of `digits` and the
// quotient in. The root takes two digits in a step, and grows in the divisor's place.
module tile_recurrence_steps #(
    parameter BITS = 32,
    parameter DIGITS = 32,
    parameter [0:0] ROOT = 0,
    parameter STEPS = 1,
    parameter FILLED = BITS  // bits of the remainder that may be set before; a step adds one
) (
    input wire [2*BITS+DIGITS-1:0] state,
    output reg [2*BITS+DIGITS-1:0] next
);
  localparam [BITS-1:0] ONES = {BITS{1'b1}};

  reg [BITS-1:0] remainder, divisor;
  reg [DIGITS-1:0] digits;
  reg [BITS+1:0] partial;
  reg [BITS+2:0] difference;
  reg fits;
  integer step;
  always @* begin
    {remainder, digits, divisor} = state;
    remainder = remainder & ~(ONES << FILLED);
    if (ROOT) divisor = divisor & ~(ONES << FILLED);
    {partial, difference, fits} = 0;
`ifdef __ICARUS__
    if (^digits === 1'bx) {remainder, digits, divisor} = {2 * BITS + DIGITS{1'bx}};  // idle
    else
`elsif VERILATOR
    if (state != 0)  // not idle, if an x is taken as 0
`endif
    for (step = 1; step <= STEPS; step = step + 1) begin
      partial = ROOT ? {remainder, digits[DIGITS-1-:2]} : {1'b0, remainder, digits[DIGITS-1]};
      difference = {1'b0, partial} - (ROOT ? {1'b0, divisor, 2'b01} : {3'b000, divisor});
      fits = !difference[BITS+2];
      remainder = (fits ? difference[BITS-1:0] : partial[BITS-1:0]) & ~(ONES << FILLED + step);
      digits = ROOT ? digits << 2 : {digits[DIGITS-2:0], fits};
      if (ROOT) divisor = {divisor[BITS-2:0], fits};
    end
    next = {remainder, digits, divisor};
  end

`ifdef VERILATOR
  wire unused = &{1'b0, partial, difference, fits};
`endif
endmodule
