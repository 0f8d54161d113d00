// One lane of a divider. It divides the operands' magnitudes, and then gives the results their
// signs. Narrower operands and results are in the low bits.
module tile_divider_lane #(
    parameter BITS = 32,
    parameter [3:0] SIZES = 4'b0100,  // bit n: lanes of 8 << n bits are used
    parameter STAGES = 1,
    parameter ITERATIVE = 0
) (
    input wire clk,
    input wire enable,
    input wire start,
    input wire [1:0] size,
    input wire is_signed,
    input wire [BITS-1:0] a,
    input wire [BITS-1:0] b,
    output wire [BITS-1:0] y,
    output wire [BITS-1:0] z
);
  // The lanes have at least this many bits. A size that is never used is never selected.
  wire from64 = SIZES[3] && (SIZES[2:0] == 0 || size == 3);
  wire from32 = SIZES[2] ? SIZES[1:0] == 0 || size >= 2 : from64;
  wire from16 = SIZES[1] ? !SIZES[0] || size >= 1 : from32;
  localparam [BITS-1:0] ONES = {BITS{1'b1}};
  wire [BITS-1:0] mask = from64 ? ONES : from32 ? ~(ONES << 32)
                       : from16 ? ~(ONES << 16) : ~(ONES << 8);
  wire [BITS-1:0] top = mask & ~(mask >> 1);

  wire a_negative = is_signed && (a & top) != 0;
  wire b_negative = is_signed && (b & top) != 0;

  wire [BITS-1:0] quotient, remainder;
  tile_recurrence #(.BITS(BITS), .DIGITS(BITS), .STAGES(STAGES), .ITERATIVE(ITERATIVE)) division (
      .clk(clk), .enable(enable), .start(start), .head({BITS{1'b0}}),
      .digits((a_negative ? -a : a) & mask), .divisor((b_negative ? -b : b) & mask),
      .quotient(quotient), .remainder(remainder)
  );

  wire y_negative, z_negative;
  tile_delay #(.BITS(2), .CYCLES(STAGES - 1), .HOLD(ITERATIVE)) signs (
      .clk(clk), .enable(enable), .start(start),
      .d({a_negative != b_negative, a_negative}), .q({y_negative, z_negative})
  );
  assign y = y_negative ? -quotient : quotient;
  assign z = z_negative ? -remainder : remainder;

`ifdef VERILATOR
  wire unused = &{1'b0, size};
`endif
endmodule
