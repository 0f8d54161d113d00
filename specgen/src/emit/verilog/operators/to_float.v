// Converts integer lanes of 32 or 64 bits to as many single-precision floats, rounded to nearest
// even. Lane k's converter serves both sizes.
//
// The inputs are given with `start`, and the result is valid after STAGES - 1 enabled clock edges.
module tile_to_float #(
    parameter BITS = 32,
    parameter LANES8 = 0,
    parameter LANES16 = 0,
    parameter LANES32 = 1,
    parameter LANES64 = 0,
    parameter MODES = 'h1,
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
    output wire [BITS-1:0] y
);
  localparam LANES = LANES32 > LANES64 ? LANES32 : LANES64;

  genvar k;
  generate
    for (k = 0; k < LANES; k = k + 1) begin : lanes
      localparam LANE = k < LANES64 ? 64 : 32;
      wire [LANE-1:0] value;
      if (k < LANES64 && k < LANES32) begin : either
        assign value = size[0] ? a[64*k+:64] : {{32{is_signed && a[32*k+31]}}, a[32*k+:32]};
      end else begin : only
        assign value = a[LANE*k+:LANE];
      end
      tile_to_float_lane #(.BITS(LANE), .STAGES(STAGES)) lane (
          .clk(clk), .enable(enable), .is_signed(is_signed), .a(value), .y(y[32*k+:32])
      );
    end
    if (BITS > 32 * LANES) begin : spare
      assign y[BITS-1:32*LANES] = 0;
    end
  endgenerate

`ifdef VERILATOR
  wire unused = &{1'b0, start, size, mode, a, MODES != 0, ITERATIVE != 0, LANES8 + LANES16 > 0};
`endif
endmodule
