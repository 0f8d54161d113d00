// One lane of a float comparator. Magnitudes are ordered as integers are.
module tile_float_comparator_lane #(
    parameter MODES = 'hff0
) (
    input wire [3:0] mode,
    input wire [31:0] a,
    input wire [31:0] b,
    output reg [31:0] y
);
  localparam MIN = 4, MAX = 5, EQ = 6, NE = 7, LT = 8, LE = 9, GT = 10, GE = 11;

  // A bit for each mode, which is constant if the mode is never used or is the only one.
  localparam [11:0] USED = MODES[11:0];
  wire [11:0] is = (USED & (USED - 1)) == 0 ? USED : USED & 12'd1 << mode;

  reg a_nan, b_nan, ordered, equal, below, less, greater;
  always @* begin
    a_nan = &a[30:23] && a[22:0] != 0;
    b_nan = &b[30:23] && b[22:0] != 0;
    ordered = !a_nan && !b_nan;
    equal = ordered && a[30:0] == b[30:0] && (a[31] == b[31] || a[30:0] == 0);
    below = a[31] != b[31] ? a[31] : (a[30:0] < b[30:0]) != a[31];
    less = ordered && !equal && below;
    greater = ordered && !equal && !below;

    y = 0;
    y[0] = less && (is[LT] || is[LE]) || greater && (is[GT] || is[GE])
        || equal && (is[EQ] || is[LE] || is[GE]) || !equal && is[NE];
    if (is[MIN] || is[MAX]) begin
      if (a_nan && b_nan) y = 32'h7fc00000;
      else y = a_nan || (is[MIN] ? greater : less) ? b : a;
    end
  end

`ifdef VERILATOR
  wire unused = &{1'b0, mode, is[3:0]};
`endif
endmodule
