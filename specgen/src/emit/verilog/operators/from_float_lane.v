// One lane of a conversion to an integer: shift the significand to its place, then negate or
// saturate it. A narrower result is in the low bits.
module tile_from_float_lane #(
    parameter BITS = 32,
    parameter [3:0] SIZES = 4'b0100,  // bit n: lanes of 8 << n bits are used
    parameter STAGES = 1
) (
    input wire clk,
    input wire enable,
    input wire [1:0] size,
    input wire is_signed,
    input wire [31:0] a,
    output wire [BITS-1:0] y
);
  localparam CUT = STAGES > 1 ? 1 : 0;
  localparam [BITS-1:0] ONES = {BITS{1'b1}};

  // The lanes have at least this many bits. A size that is never used is never selected.
  wire from64 = SIZES[3] && (SIZES[2:0] == 0 || size == 3);
  wire from32 = SIZES[2] ? SIZES[1:0] == 0 || size >= 2 : from64;
  wire from16 = SIZES[1] ? !SIZES[0] || size >= 1 : from32;
  wire [BITS-1:0] mask = from64 ? ONES : from32 ? ~(ONES << 32)
                       : from16 ? ~(ONES << 16) : ~(ONES << 8);
  wire [7:0] top_exponent = 8'd126 + (from64 ? 8'd64 : from32 ? 8'd32 : from16 ? 8'd16 : 8'd8);

  // A negative result is the complement of `bits`, plus 1 unless it saturates.
  reg [BITS+22:0] shifted;
  reg [BITS-1:0] bits;
  reg [7:0] distance;
  reg is_zero, saturates, negative;
  always @* begin
    is_zero = a[30:23] < 127 || &a[30:23] && a[22:0] != 0 || a[31] && !is_signed;
    saturates = a[30:23] > top_exponent || is_signed && a[30:23] == top_exponent;
    negative = a[31] && !is_zero;
    distance = a[30:23] - 8'd127;
    shifted = {{BITS - 1{1'b0}}, 1'b1, a[22:0]} << distance[$clog2(BITS)-1:0];
    bits = is_zero ? 0 : !saturates ? shifted[23+:BITS] : is_signed ? mask >> 1 : mask;
  end

  wire inverts, increments;
  wire [BITS-1:0] magnitude;
  tile_delay #(.BITS(BITS + 2), .CYCLES(CUT)) placed (
      .clk(clk), .enable(enable), .start(1'b1),
      .d({negative, negative && !saturates, bits}), .q({inverts, increments, magnitude})
  );
  tile_delay #(.BITS(BITS), .CYCLES(STAGES - 1 - CUT)) rest (
      .clk(clk), .enable(enable), .start(1'b1),
      .d((magnitude ^ {BITS{inverts}}) + {{BITS - 1{1'b0}}, increments}), .q(y)
  );

`ifdef VERILATOR
  wire unused = &{1'b0, size, shifted, distance};
`endif
endmodule
