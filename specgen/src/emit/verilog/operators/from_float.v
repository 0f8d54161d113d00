// Converts lanes of single-precision floats to as many integers of 8 << size bits, truncated and
// saturated. A NaN gives 0. Lane k's converter serves all sizes.
//
// The inputs are given with `start`, and the result is valid after STAGES - 1 enabled clock edges.
module tile_from_float #(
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
    output reg [BITS-1:0] y
);
  localparam [3:0] USED = {LANES64 > 0, LANES32 > 0, LANES16 > 0, LANES8 > 0};

  function integer larger(input integer first, input integer second);
    larger = first > second ? first : second;
  endfunction
  localparam LANES = larger(larger(LANES8, LANES16), larger(LANES32, LANES64));

  wire [64*LANES-1:0] results;
  genvar k;
  generate
    for (k = 0; k < LANES; k = k + 1) begin : lanes
      localparam [3:0] SIZES = {k < LANES64, k < LANES32, k < LANES16, k < LANES8};
      localparam LANE = SIZES[3] ? 64 : SIZES[2] ? 32 : SIZES[1] ? 16 : 8;
      tile_from_float_lane #(.BITS(LANE), .SIZES(SIZES), .STAGES(STAGES)) lane (
          .clk(clk), .enable(enable), .size(size), .is_signed(is_signed),
          .a(a[32*k+:32]), .y(results[64*k+:LANE])
      );
      if (LANE < 64) begin : spare
        assign results[64*k+LANE+:64-LANE] = 0;
      end
    end
  endgenerate

  wire [1:0] size_out;
  tile_delay #(.BITS(2), .CYCLES(STAGES - 1)) sizes (
      .clk(clk), .enable(enable), .start(start), .d(size), .q(size_out)
  );

  // Each size overwrites the narrower ones, and the narrowest needs no test.
  integer i;
  always @* begin
    y = 0;
    for (i = 0; i < LANES8; i = i + 1) y[8*i+:8] = results[64*i+:8];
    for (i = 0; i < LANES16; i = i + 1)
      if (!USED[0] || size_out == 1) y[16*i+:16] = results[64*i+:16];
    for (i = 0; i < LANES32; i = i + 1)
      if (USED[1:0] == 0 || size_out == 2) y[32*i+:32] = results[64*i+:32];
    for (i = 0; i < 2 * LANES64; i = i + 1)
      if (USED[2:0] == 0 || size_out == 3) y[32*i+:32] = results[32*i+:32];
  end

`ifdef VERILATOR
  wire unused = &{1'b0, mode, size_out, a, results, MODES != 0, ITERATIVE != 0};
`endif
endmodule
