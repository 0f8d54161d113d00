// A model of a synchronous SRAM, for simulation and for an FPGA's tools to infer. Replace it with
// your own macros. A read gives the word as it was before the writes of the same edge, and the
// output holds until the next read. The ports lie side by side in each signal, port 0 lowest.
module tile_sram #(
    parameter LANE = 8,  // The bits that one write enable covers.
    parameter LANES = 4,
    parameter WORDS = 16,
    parameter ADDRESS = 4,
    parameter READS = 1,
    parameter WRITES = 1
) (
    input  wire                         clk,
    input  wire [READS-1:0]             read,
    input  wire [READS*ADDRESS-1:0]     read_address,
    output reg  [READS*LANES*LANE-1:0]  read_data,
    input  wire [WRITES*LANES-1:0]      write,
    input  wire [WRITES*ADDRESS-1:0]    write_address,
    input  wire [WRITES*LANES*LANE-1:0] write_data
);
  localparam BITS = LANES * LANE;

  reg [BITS-1:0] words[0:WORDS-1];

  genvar port;
  generate
    for (port = 0; port < READS; port = port + 1) begin : reads
      always @(posedge clk)
        if (read[port]) read_data[port*BITS+:BITS] <= words[read_address[port*ADDRESS+:ADDRESS]];
    end
    for (port = 0; port < WRITES; port = port + 1) begin : writes
      integer lane;
      always @(posedge clk)
        if (|write[port*LANES+:LANES])
          for (lane = 0; lane < LANES; lane = lane + 1)
            if (write[port*LANES+lane])
              words[write_address[port*ADDRESS+:ADDRESS]][lane*LANE+:LANE] <=
                  write_data[port*BITS+lane*LANE+:LANE];
    end
  endgenerate

`ifndef SYNTHESIS
  integer word;
  initial begin
    read_data = 0;
    for (word = 0; word < WORDS; word = word + 1) words[word] = 0;
  end
`endif
endmodule
