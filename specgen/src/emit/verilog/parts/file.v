// A register file, read within the cycle. The ports lie side by side in each signal, port 0 lowest.
module tile_file #(
    parameter BITS = 32,
    parameter REGISTERS = 2,
    parameter ADDRESS = 1,
    parameter READS = 1,
    parameter WRITES = 1
) (
    input  wire                      clk,
    input  wire [READS*ADDRESS-1:0]  read_address,
    output wire [READS*BITS-1:0]     read_data,
    input  wire [WRITES-1:0]         write,
    input  wire [WRITES*ADDRESS-1:0] write_address,
    input  wire [WRITES*BITS-1:0]    write_data
);
  reg [BITS-1:0] r[0:REGISTERS-1];

  genvar port;
  generate
    for (port = 0; port < READS; port = port + 1) begin : reads
      assign read_data[port*BITS+:BITS] = r[read_address[port*ADDRESS+:ADDRESS]];
    end
    for (port = 0; port < WRITES; port = port + 1) begin : writes
      always @(posedge clk)
        if (write[port]) r[write_address[port*ADDRESS+:ADDRESS]] <= write_data[port*BITS+:BITS];
    end
  endgenerate

`ifndef SYNTHESIS
  integer index;
  initial for (index = 0; index < REGISTERS; index = index + 1) r[index] = 0;
`endif
endmodule
