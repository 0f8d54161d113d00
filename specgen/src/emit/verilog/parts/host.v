// The Wishbone slave through which a host loads, starts and serves the tile.
// The manual's page on the host port gives its addresses.
module tile_host #(
    parameter ADDRESS = 8,
    parameter MEMORY = 16  // The bytes of local memory.
) (
    input  wire               clk,
    input  wire               rst,
    input  wire               wb_cyc_i,
    input  wire               wb_stb_i,
    input  wire               wb_we_i,
    input  wire [31:2]        wb_adr_i,
    input  wire [ADDRESS-1:0] size,  // The low bits of the word that is written.
    output reg  [31:0]        wb_dat_o,
    output reg                wb_ack_o,
    output wire               irq,
    // What the host does in this clock.
    output wire               memory_read,
    output wire               memory_write,
    output wire               code_write,
    output wire               directory_write,
    output wire               argument_write,
    output wire               common_write,
    output wire               start,
    output wire               answered,
    // What it has written.
    output reg  [ADDRESS-1:0] code_end,
    output reg  [ADDRESS-1:0] bundles,
    // What it can read.
    input  wire [31:0]        memory_data,
    input  wire [2:0]         status,
    input  wire [63:0]        cycles,
    input  wire [2:0]         fault,
    input  wire [31:0]        fault_address,
    input  wire [ADDRESS-1:0] pc,
    input  wire [12:0]        request,
    input  wire [127:0]       request_data
);
  localparam [2:0] IDLE = 0, RUNNING = 1, REQUEST = 2;
  localparam [3:0] STATUS = 0, CODE_END = 1, BUNDLES = 2, COMMON_BYTES = 3, CYCLES = 4, FAULT = 6;
  localparam [3:0] FAULT_ADDRESS = 7, PC = 8, ASKED = 9, ANSWER = 10, DATA = 12;

  wire       is_selected = wb_cyc_i && wb_stb_i;
  wire       writes = is_selected && wb_we_i && !wb_ack_o;
  wire       loads = writes && status == IDLE;
  wire       in_memory = {2'd0, wb_adr_i} < (MEMORY + 3) / 4;
  wire       in_registers = wb_adr_i[31:29] == 3'b110;
  wire [3:0] register = wb_adr_i[5:2];

  // A read would overwrite what a waiting tile has loaded.
  assign memory_read     = is_selected && !wb_we_i && in_memory && status != RUNNING && status != REQUEST;
  assign memory_write    = writes && in_memory && status != RUNNING;
  assign code_write      = loads && wb_adr_i[31:30] == 2'b01;
  assign directory_write = loads && wb_adr_i[31:30] == 2'b10;
  assign argument_write  = loads && wb_adr_i[31:29] == 3'b111;
  assign common_write    = loads && in_registers && register == COMMON_BYTES;
  assign start           = loads && in_registers && register == STATUS;
  assign answered        = writes && in_registers && register == ANSWER && status == REQUEST;
  assign irq             = status != IDLE && status != RUNNING;

  always @(posedge clk) begin
    wb_ack_o <= !rst && is_selected && !wb_ack_o;
    if (rst) {code_end, bundles} <= 0;
    else if (loads && in_registers && register == CODE_END) code_end <= size;
    else if (loads && in_registers && register == BUNDLES) bundles <= size;
  end

  always @* begin
    wb_dat_o = 0;
    if (memory_read) wb_dat_o = memory_data;
    else if (is_selected && in_registers)
      case (register)
        STATUS:        wb_dat_o[2:0] = status;
        CYCLES:        wb_dat_o = cycles[31:0];
        CYCLES + 1:    wb_dat_o = cycles[63:32];
        FAULT:         wb_dat_o[2:0] = fault;
        FAULT_ADDRESS: wb_dat_o = fault_address;
        PC:            wb_dat_o[ADDRESS-1:0] = pc;
        ASKED:         wb_dat_o[12:0] = request;
        DATA:          wb_dat_o = request_data[31:0];
        DATA + 1:      wb_dat_o = request_data[63:32];
        DATA + 2:      wb_dat_o = request_data[95:64];
        DATA + 3:      wb_dat_o = request_data[127:96];
        default:       ;
      endcase
  end
endmodule
