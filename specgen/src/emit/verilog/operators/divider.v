// Divides integer lanes of 8 << size bits. y has the quotients, truncated, and z the remainders.
// A divisor of 0 gives some value.
//
// Where lanes of several sizes start at the same bit, the divider of the widest serves them all.
//
// The inputs are given with `start`, and the result is valid after STAGES - 1 enabled clock edges.
// With ITERATIVE, starts are at least STAGES enabled cycles apart.
module tile_divider #(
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
    input wire [BITS-1:0] b,
    output wire [BITS-1:0] y,
    output wire [BITS-1:0] z
);
  wire [1:0] size_out;
  tile_delay #(.BITS(2), .CYCLES(STAGES - 1), .HOLD(ITERATIVE)) sizes (
      .clk(clk), .enable(enable), .start(start), .d(size), .q(size_out)
  );

  genvar k;
  generate
    for (k = 0; k < BITS / 8; k = k + 1) begin : bytes
      // The sizes whose lanes cover this byte, and those whose lanes start at it.
      localparam [3:0] COVER = {k < 8 * LANES64, k < 4 * LANES32, k < 2 * LANES16, k < LANES8};
      localparam [3:0] SIZES = COVER & {k % 8 == 0, k % 4 == 0, k % 2 == 0, 1'b1};
      localparam LANE = SIZES[3] ? 64 : SIZES[2] ? 32 : SIZES[1] ? 16 : 8;

      wire [LANE-1:0] quotient, remainder;
      if (SIZES == 0) begin : none
        assign {quotient, remainder} = 0;
      end else begin : used
        tile_divider_lane #(
            .BITS(LANE), .SIZES(SIZES), .STAGES(STAGES), .ITERATIVE(ITERATIVE)
        ) lane (
            .clk(clk), .enable(enable), .start(start), .size(size), .is_signed(is_signed),
            .a(a[8*k+:LANE]), .b(b[8*k+:LANE]), .y(quotient), .z(remainder)
        );
      end

      // This byte's place in its lane of each size.
      localparam IN64 = COVER[3] ? k % 8 : 0, IN32 = COVER[2] ? k % 4 : 0;
      localparam IN16 = COVER[1] ? k % 2 : 0;
      assign {z[8*k+:8], y[8*k+:8]} =
          COVER[3] && (COVER[2:0] == 0 || size_out == 3) ?
            {bytes[k-IN64].remainder[8*IN64+:8], bytes[k-IN64].quotient[8*IN64+:8]}
          : COVER[2] && (COVER[1:0] == 0 || size_out == 2) ?
            {bytes[k-IN32].remainder[8*IN32+:8], bytes[k-IN32].quotient[8*IN32+:8]}
          : COVER[1] && (!COVER[0] || size_out == 1) ?
            {bytes[k-IN16].remainder[8*IN16+:8], bytes[k-IN16].quotient[8*IN16+:8]}
          : {remainder[7:0], quotient[7:0]};
    end
  endgenerate

`ifdef VERILATOR
  wire unused = &{1'b0, mode, size_out, a, b, MODES != 0};
`endif
endmodule
