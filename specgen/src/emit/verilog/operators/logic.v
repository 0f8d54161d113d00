// Bitwise logic on all BITS, whatever the lanes. Modes: 0 and, 1 or, 2 xor.
module tile_logic #(
    parameter BITS = 32,
    parameter LANES8 = 0,
    parameter LANES16 = 0,
    parameter LANES32 = 1,
    parameter LANES64 = 0,
    parameter MODES = 'h7
) (
    input wire [1:0] size,
    input wire is_signed,
    input wire [3:0] mode,
    input wire [BITS-1:0] a,
    input wire [BITS-1:0] b,
    output reg [BITS-1:0] y
);
  // A bit for each mode, which is constant if the mode is never used or is the only one.
  localparam [2:0] USED = MODES[2:0];
  wire [2:0] is = (USED & (USED - 1)) == 0 ? USED : USED & 3'd1 << mode;

  // A result bit is 1 where both inputs are, or where just one is, or in either case.
  wire both = is[0] || is[1];
  wire one = is[1] || is[2];
  always @* y = (both ? a & b : 0) | (one ? (a | b) & ~(a & b) : 0);

`ifdef VERILATOR
  wire unused = &{1'b0, size, is_signed, mode, LANES8 + LANES16 + LANES32 + LANES64 > 0};
`endif
endmodule
