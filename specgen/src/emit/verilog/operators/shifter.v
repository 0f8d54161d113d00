// Shifts or rotates each lane of a by that lane of b, modulo the lane's 8 << size bits.
//
// Modes: 0 shl, 1 shr, 2 rotate_left, 3 rotate_right, 4 shr_round.
module tile_shifter #(
    parameter BITS = 32,
    parameter LANES8 = 0,
    parameter LANES16 = 0,
    parameter LANES32 = 1,
    parameter LANES64 = 0,
    parameter MODES = 'h1f
) (
    input wire [1:0] size,
    input wire is_signed,
    input wire [3:0] mode,
    input wire [BITS-1:0] a,
    input wire [BITS-1:0] b,
    output wire [BITS-1:0] y
);
  genvar at;
  generate
    for (at = 0; at < BITS; at = at + 8) begin : bits
      // The sizes whose lanes reach this far. A word is a lane of the widest.
      localparam [3:0] SIZES = {
        at < 64 * LANES64, at < 32 * LANES32, at < 16 * LANES16, at < 8 * LANES8
      };
      localparam WORD = SIZES[3] ? 64 : SIZES[2] ? 32 : SIZES[1] ? 16 : 8;
      if (SIZES == 0) begin : spare
        assign y[at+:8] = 0;
      end else if (at % WORD == 0) begin : used
        tile_shifter_word #(.BITS(WORD), .SIZES(SIZES), .MODES(MODES)) word (
            .size(size), .is_signed(is_signed), .mode(mode),
            .a(a[at+:WORD]), .b(b[at+:WORD]), .y(y[at+:WORD])
        );
      end
    end
  endgenerate

`ifdef VERILATOR
  wire unused = &{1'b0, a, b};
`endif
endmodule
