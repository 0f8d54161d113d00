// Multiplies integer lanes of 8 << size bits. y has the low half of each product, and in mode 1 z
// has the high half.
//
// The inputs are given with `start`, and the result is valid after STAGES - 1 enabled clock edges.
// With ITERATIVE, starts are at least STAGES enabled cycles apart.
module tile_multiplier #(
    parameter BITS = 32,
    parameter LANES8 = 0,
    parameter LANES16 = 0,
    parameter LANES32 = 1,
    parameter LANES64 = 0,
    parameter MODES = 'h3,
    parameter STAGES = 1,
    parameter ITERATIVE = 0
) (
    input wire clk,
    input wire enable,
    input wire start,
    input wire [1:0] size,
    input wire is_signed,
    input wire [3:0] mode,
    input wire [BITS-1:0] a,
    input wire [BITS-1:0] b,
    output wire [BITS-1:0] y,
    output wire [BITS-1:0] z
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
        assign z[at+:8] = 0;
      end else if (at % WORD == 0) begin : used
        tile_multiplier_word #(
            .BITS(WORD), .SIZES(SIZES), .HIGH(MODES[1]), .STAGES(STAGES), .ITERATIVE(ITERATIVE)
        ) word (
            .clk(clk), .enable(enable), .start(start), .size(size), .is_signed(is_signed),
            .a(a[at+:WORD]), .b(b[at+:WORD]), .y(y[at+:WORD]), .z(z[at+:WORD])
        );
      end
    end
  endgenerate

`ifdef VERILATOR
  wire unused = &{1'b0, mode, a, b};
`endif
endmodule
