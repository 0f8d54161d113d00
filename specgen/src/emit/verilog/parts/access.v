// Checks one unit's access to local memory.
module tile_access #(
    parameter MEMORY = 16  // Its bytes.
) (
    input  wire        wanted,
    input  wire [31:0] address,
    input  wire [2:0]  size,  // The logarithm of the access's bytes.
    input  wire        any_address,
    input  wire        never_faults,
    output wire        happens,
    output wire        misaligned,
    output wire        outside
);
  localparam [31:0] LAST = MEMORY - 1;

  wire [3:0] extent = ~(4'hf << size);
  wire       is_aligned = any_address || (address[3:0] & extent) == 0;
  wire       is_inside = address <= LAST - {28'd0, extent};

  assign happens    = wanted && is_aligned && is_inside;
  assign misaligned = wanted && !never_faults && !is_aligned;
  assign outside    = wanted && !never_faults && !is_inside;
endmodule
