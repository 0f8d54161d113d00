// A host for the module `tile` or `tile_grid`, written by Bowyer. It loads a program through the Wishbone port,
// starts it, serves its requests, and prints its cycles and its result. All that depends on the program comes
// from the files beside this one, so one build runs any program for the same tiles.
//
//   iverilog -g2012 tile.v testbench.v && vvp -n a.out
//
// With COMPARE defined, standard output is instead a trace for `bowyer run --rtl`.

/* verilator lint_off WIDTH */
module testbench;
// <constants>
  localparam [31:0] STDIN = 32'h8000_0000, STDOUT = 32'h8000_0001, STDERR = 32'h8000_0002;
  localparam [31:0] LOCAL = 32'h0000_0000, CODE = 32'h4000_0000, DIRECTORY = 32'h8000_0000;
  localparam [31:0] STATUS = 32'hc000_0000, ARGUMENTS = 32'he000_0000;
  localparam [31:0] CODE_END = STATUS + 4, BUNDLES = STATUS + 8, COMMON_BYTES = STATUS + 12;
  localparam [31:0] CYCLES = STATUS + 16, FAULT = STATUS + 24, FAULT_ADDRESS = STATUS + 28, PC = STATUS + 32;
  localparam [31:0] REQUEST = STATUS + 36, ANSWER = STATUS + 40, DATA = STATUS + 48;
  localparam [31:0] SELECT = 32'hd000_0000, ALL_TILES = 256, COMMON_MEMORY = 257;
  localparam RUNNING = 1, ASKING = 2, FINISHED = 3, FAULTED = 4;

  reg clk = 0, rst = 1;
  reg strobe = 0, writes = 0;
  reg [31:2] bus_address = 0;
  reg [3:0] bus_bytes = 0;
  reg [31:0] to_tile = 0;
  wire [31:0] from_tile;
  wire ack, deadlock;
  wire [TILES-1:0] irq;
  reg [TILES-1:0] has_ended = 0;
  integer current = 0;  // The tile that the host is serving.

`ifdef GRID
  `define TILE dut.tiles[number].it
  tile_grid #(.TILES(TILES)) dut (
      .deadlock(deadlock),
`else
  `define TILE dut
  assign deadlock = 0;
  tile dut (
`endif
      .clk(clk),
      .rst(rst),
      .wb_cyc_i(strobe),
      .wb_stb_i(strobe),
      .wb_we_i(writes),
      .wb_adr_i(bus_address),
      .wb_sel_i(bus_bytes),
      .wb_dat_i(to_tile),
      .wb_dat_o(from_tile),
      .wb_ack_o(ack),
      .irq(irq)
  );

  always #5 clk = !clk;

  // Ends the simulation with an exit status. The standard has no way to do that.
  task stop(input failed);
    begin
`ifdef VERILATOR
      $c("std::exit(", failed, ");");
`elsif __ICARUS__
      $finish_and_return(failed);
`else
      if (failed) $fatal(1);
      else $finish(0);
`endif
    end
  endtask

  // ---- The clock's own count of cycles ----

  reg [63:0] cycles = 0, max_cycles = 0;
  reg [9:0] silence = 0;
  wire [TILES-1:0] counting;
  wire [64*TILES-1:0] tile_cycles;

  genvar number;
  for (number = 0; number < TILES; number = number + 1) begin : clocks
    reg [63:0] count = 0;
    assign counting[number] = `TILE.counting;
    assign tile_cycles[64*number+:64] = count;
    always @(posedge clk) if (!rst && counting[number]) count <= count + 1;
  end

  task check_limit;
    if (cycles >= max_cycles) begin
      end_output;
      $fdisplay(STDERR, "error: the program is still running at the cycle limit of %0d", max_cycles);
      stop(1);
    end
  endtask

  always @(posedge clk)
    if (!rst && counting != 0) begin
      if (cycles >= max_cycles) check_limit;
      cycles <= cycles + 1;
      silence <= 0;
    end else if (ack) silence <= 0;
    else if (&silence) begin
      $fdisplay(STDERR, "error: after %0d cycles the tile neither runs nor answers", cycles);
      stop(1);
    end else silence <= silence + 1;

  // ---- The Wishbone port. The host acts just after a rising edge, and so races with nothing. ----

  reg acknowledged = 0;
  reg [31:0] word = 0;  // What the last access has read.

  always @(posedge clk)
    if (strobe) begin
      acknowledged <= ack === 1;
      word <= from_tile;
    end

  task transfer(input is_write, input [31:0] address, input [3:0] bytes, input [31:0] data);
    begin
      {strobe, writes, bus_address, bus_bytes, to_tile} = {1'b1, is_write, address[31:2], bytes, data};
      while (strobe) begin
        @(posedge clk);
        #1 strobe = !acknowledged;
      end
    end
  endtask

  task write(input [31:0] address, input [31:0] data);
    transfer(1, address, 4'hf, data);
  endtask

  task read(input [31:0] address);
    transfer(0, address, 4'hf, 0);
  endtask

  task select(input integer which);
    begin
`ifdef GRID
      if (which != current) write(SELECT, which);
`endif
      current = which;
    end
  endtask

  // Reads up to 16 bytes, from any address.
  task read_bytes(input [31:0] address, input integer count, output [127:0] value);
    reg [159:0] words;
    integer index;
    begin
      words = 0;
      for (index = 0; 4 * index < address[1:0] + count; index = index + 1) begin
        read(address + 4 * index);
        words[32*index+:32] = word;
      end
      value = words >> 8 * address[1:0] & ~({160{1'b1}} << 8 * count);
    end
  endtask

  // ---- The program's files ----

  integer settings, common;
  reg [8*16-1:0] key;  // The name on the last line that was read from `settings`.
  reg [63:0] setting;

  task open(input [8*16-1:0] name, output integer file);
    begin
      file = $fopen(name, "r");
      if (file == 0) begin
        $fdisplay(STDERR, "error: cannot read %0s; run this in the folder that `bowyer rtl` wrote", name);
        stop(1);
      end
    end
  endtask

  task spoilt;
    begin
      $fdisplay(STDERR, "error: a .hex file or run.txt is not as `bowyer rtl` wrote it");
      stop(1);
    end
  endtask

  task read_setting;
    if ($fscanf(settings, "%s %d", key, setting) != 2) spoilt;
  endtask

  task read_word(input integer file, output [31:0] value);
    if ($fscanf(file, "%h", value) != 1) spoilt;
  endtask

  // Writes the words of a file to the tile. A line that starts with `@` gives the next word's number.
  task load(input [8*16-1:0] name, input [31:0] base);
    integer file, first;
    reg [31:0] index, value;
    begin
      open(name, file);
      index = 0;
      for (first = $fgetc(file); first >= 0; first = $fgetc(file))
        if (first > " ") begin
          if (first != "@") if ($ungetc(first, file) < 0) spoilt;
          read_word(file, value);
          if (first != "@") write(base + 4 * index, value);
          index = first == "@" ? value : index + 1;
        end
      $fclose(file);
    end
  endtask

  // ---- Standard output ----

  reg [7:0] last_printed = "\n";

  task emit(input [7:0] character);
    begin
      last_printed = character;
`ifndef COMPARE
`ifdef VERILATOR
      $c("std::putchar(", character, ");");  // Its $write drops a zero byte.
`else
      $write("%c", character);
`endif
`endif
    end
  endtask

// <order>
  task put(input [7:0] character);
    begin
`ifdef COMPARE
      $display("o %0h %h", current, character);
`endif
`ifdef GRID
      hold(character);
      emit_held(0);
`else
      emit(character);
`endif
    end
  endtask

  task end_output;
    begin
`ifdef GRID
      emit_held(1);
`endif
      $fflush(STDOUT);
    end
  endtask

// <decimal>

  // ---- Requests ----

  localparam TILE_NUMBER = 12, TILE_COUNT = 13;

  task print(input [2:0] kind, input integer bits, input integer count, input [127:0] lanes);
    reg [127:0] lane;
    integer index;
    for (index = 0; index < count; index = index + 1) begin
      lane = lanes >> index * bits;
      if (kind != 0 && index != 0) put(" ");
      if (kind == 0) put(lane[7:0]);
      else if (kind == 3) put_float(lane[31:0], 0, 0);
      else put_integer(lane, bits, kind == 2);
    end
  endtask

`ifdef COMPARE
  // The file starts with the line at which each tile's answers start, and that at which they all end.
  integer answers, place;
  reg [31:0] next_answer[0:TILES], last_answer[0:TILES];
  initial begin
    open("answers.hex", answers);
    for (place = 0; place <= TILES; place = place + 1) begin
      read_word(answers, next_answer[place]);
      if (place > 0) last_answer[place-1] = next_answer[place] - 1;
    end
  end

  // The simulator's run has had the effects already, and has left the answers.
  task call(input [23:0] stream, input [7:0] kind, input [31:0] argument, output [31:0] answer);
    begin
      // Each tile numbers its own files.
      $display("h %0h %h %h", current, {stream, kind} | (stream > 2 ? current << 24 : 0), argument);
      answer = 0;
      // A tile may get further than in the simulator, if another has faulted there.
      if (next_answer[current] <= last_answer[current]) begin
        if ($fseek(answers, 9 * next_answer[current], 0) != 0) spoilt;
        read_word(answers, answer);
        next_answer[current] = next_answer[current] + 1;
      end
    end
  endtask
`else
  localparam END_OF_FILE = 256, EBADF = 9, EACCES = 13, ESPIPE = 29, ENOSYS = 38;

  // The three standard streams are served, and files are refused.
  task call(input [23:0] stream, input [7:0] kind, input [31:0] argument, output [31:0] answer);
    begin
      answer = 0;
      if (kind != 1 || stream != 1) $fflush(STDOUT);
      case (kind)
        1:
        if (stream == 1) put(argument[7:0]);
        else if (stream == 2) begin
`ifdef VERILATOR
          $c("std::fputc(", argument[7:0], ", stderr);");
`else
          $fwrite(STDERR, "%c", argument[7:0]);
`endif
        end
        2:
        if (stream != 0) answer = -EBADF;
        else begin
          answer = $fgetc(STDIN);
          if (answer[31]) answer = END_OF_FILE;
        end
        3, 4: answer = stream <= 2 ? 0 : -EBADF;
        5, 6, 7: answer = stream <= 2 ? -ESPIPE : -EBADF;
        8, TILE_NUMBER: answer = 0;
        TILE_COUNT: answer = 1;
        9, 10, 11: answer = -EACCES;
        default: answer = -ENOSYS;
      endcase
    end
  endtask
`endif

  // Each word of common memory is a line of 9 bytes in its file.
  task fetch(input [31:0] to, input [31:0] from, input [31:0] count);
    reg [31:0] done, address, source, data;
    reg [3:0] bytes;
    begin
      {bytes, data} = 0;
      for (done = 0; done < count; done = done + 1) begin
        address = from + done;
        if (done == 0 || address[1:0] == 0) begin
          if ($fseek(common, 9 * address[31:2], 0) != 0) spoilt;
          read_word(common, source);
        end
        data[8*((to+done)%4)+:8] = source[8*address[1:0]+:8];
        address = to + done;
        bytes[address[1:0]] = 1;
        if (address[1:0] == 3 || done == count - 1) begin
          transfer(1, LOCAL + address, bytes, data);
          bytes = 0;
        end
      end
    end
  endtask

  task serve;
    reg [31:0] request, answer;
    reg [127:0] data;
    begin
      read(REQUEST);
      request = word;
      answer = 0;
      read_bytes(DATA, request[2:0] == 4 ? 8 : request[2:0] == 5 ? 12 : request[12:8] << request[6:4], data);
      if (request[2:0] == 5) fetch(data[31:0], data[63:32], data[95:64]);
      else begin
        check_limit;
        if (request[2:0] != 4) print(request[2:0], 8 << request[6:4], request[12:8], data);
        else if (TILES > 1 && data[31:0] == TILE_NUMBER) answer = current;
        else if (TILES > 1 && data[31:0] == TILE_COUNT) answer = TILES;
        else call(data[31:8], data[7:0], data[63:32], answer);
      end
      write(ANSWER, answer);
    end
  endtask

  // ---- The trace ----

`ifdef COMPARE
  // Each line of it names its tile. Common memory counts as the tile after the last.
  task automatic trace(input [7:0] letter, input [31:0] tile, input [63:0] first, input [127:0] second);
`ifdef VERILATOR
    // Its $display would take longer than the tile.
    if (second[127:64] == 0) $c("std::printf(\"%c %x %\" PRIx64 \" %\" PRIx64 \"\\n\",", letter, ", unsigned(", tile, "), QData(", first, "), QData(", second[63:0], "));");
    else $display("%c %0h %0h %h", letter, tile, first, second);
`else
    $display("%c %0h %0h %0h", letter, tile, first, second);
`endif
  endtask

  `define TRACE(REGISTER, PATH) \
    if (PATH !== traced[REGISTER]) begin \
      traced[REGISTER] = PATH; \
      trace("r", number, REGISTER, PATH); \
    end

  // The port would take far longer to read all of memory.
  `define TRACE_MEMORY(OWNER, PATH, WORDS, ADDRESS) \
    for (index = 0; index < WORDS; index = index + 1) \
      if (PATH[index] !== 0) $display("m %0h %0h %h", OWNER, ADDRESS, PATH[index]);

  reg has_finished = 0;

  for (number = 0; number < TILES; number = number + 1) begin : traces
    reg [127:0] traced[0:REGISTERS-1];
    reg [31:0] index;
    initial for (index = 0; index < REGISTERS; index = index + 1) traced[index] = 0;

    wire is_over = has_finished && current == number;

    // Before each bundle issues, and once at the end: the registers that have changed, the cycle and the address.
    always @(posedge clk)
      if (!rst && `TILE.advance || is_over) begin
// <registers>
        trace("t", number, tile_cycles[64*number+:64], `TILE.pc);
        if (is_over) begin
// <memory>
          $display("e %0h", number);
        end
      end
  end

  task trace_ending(input [31:0] status);
    reg [31:0] cause;
    begin
      if (status == FAULTED) begin
        read(FAULT);
        cause = word;
        read(FAULT_ADDRESS);
        $display("f %0h %h %h", current, cause, word);
      end else begin
        has_finished = 1;
        @(posedge clk);
        #1 has_finished = 0;
      end
    end
  endtask

  task trace_common;
    reg [31:0] index;
    begin
// <common>
      $display("e %0h", TILES);
    end
  endtask
`endif

  // ---- The end of a run ----

  task report_fault;
    reg [31:0] cause;
    begin
      read(FAULT);
      cause = word;
      read(FAULT_ADDRESS);
      end_output;
      $fwrite(STDERR, "error: ");
      if (TILES > 1) $fwrite(STDERR, "on tile %0d, ", current);
      case (cause)
        1: $fwrite(STDERR, "division by zero");
        2:
        case (word)
// <faults>
          default: $fwrite(STDERR, "the access at address %0d is misaligned", word);
        endcase
        3: $fwrite(STDERR, "the access at address %0d reaches outside local memory", word);
        4: $fwrite(STDERR, "the access at address %0d reaches outside common memory", word);
        5: $fwrite(STDERR, "the branch to bundle %0d leaves the program", word);
        default: $fwrite(STDERR, "fault %0d", cause);
      endcase
      read(PC);
      $fdisplay(STDERR, ", in cycle %0d, at code address %0d", tile_cycles[64*current+:64] - 1, word);
      stop(1);
    end
  endtask

  // Prints the number of this type, as a listing spells types, that lies at this address.
  task put_number(input [8*4-1:0] type_name, input [31:0] address);
    reg [127:0] value;
    integer bytes;
    begin
      case (type_name[15:0])
        "s8", "u8", "ol": bytes = 1;
        "16": bytes = 2;
        "64": bytes = 8;
        default: bytes = 4;
      endcase
      read_bytes(LOCAL + address, bytes, value);
      case (type_name)
        "bool": value = value != 0;
        "f16": value = half_to_float(value[15:0]);
        "bf16": value = value << 16;
        default: ;
      endcase
      if (type_name[23:16] == "f") put_float(value[63:0], bytes == 8, 1);
      else put_integer(value, 8 * bytes, type_name[23:16] == "s" || type_name == "s8");
    end
  endtask

  // If the flag of `exit` is set, its status takes the result's place.
  task put_result;
    reg [31:0] result, count, index;
    reg [127:0] has_exited;
    begin
      read_setting;
      result = setting;
      read_setting;
      has_exited = 0;
      if (setting != 0) read_bytes(LOCAL + setting, 4, has_exited);
      read_setting;
      count = has_exited != 0 ? 1 : setting;
      if (count > 0) put_text(" returned=");
      if (count > 1) put("{");
      for (index = 0; index < count; index = index + 1) begin
        read_setting;
        if (index > 0) put_text(", ");
        put_number(has_exited != 0 ? "s32" : key, has_exited != 0 ? result : setting);
      end
      if (count > 1) put("}");
    end
  endtask

  // ---- The run ----

  task end_tile(input [31:0] status);
    reg [127:0] counted;
    begin
      has_ended[current] = 1;
      read_bytes(CYCLES, 8, counted);
      if (counted !== tile_cycles[64*current+:64]) begin
        $fdisplay(STDERR, "error: the tile has counted %0d cycles, but its clock gave %0d", counted, tile_cycles[64*current+:64]);
        stop(1);
      end
`ifdef COMPARE
      // The others go on, since the simulator may have met their faults first.
      trace_ending(status);
`else
      if (status !== FINISHED) report_fault;
`endif
    end
  endtask

  integer lowest;

  initial begin
    repeat (2) @(posedge clk);
    #1 rst = 0;
`ifdef GRID
    select(COMMON_MEMORY);
    load("common.hex", 0);
`endif
    select(ALL_TILES);
    load("code.hex", CODE);
    load("directory.hex", DIRECTORY);
    load("local.hex", LOCAL);
    load("arguments.hex", ARGUMENTS);
    open("common.hex", common);
    open("run.txt", settings);
    read_setting;
    if (setting != TILES) begin
      $fdisplay(STDERR, "error: the program is for %0d tiles, but this testbench has %0d", setting, TILES);
      stop(1);
    end
    read_setting;
    write(CODE_END, setting);
    read_setting;
    write(BUNDLES, setting);
    read_setting;
    write(COMMON_BYTES, setting);
    read_setting;
    max_cycles = setting;
    write(STATUS, RUNNING);

    while (!(&has_ended)) begin
      wait ((irq & ~has_ended) != 0 || deadlock);
      @(posedge clk);
      #1;
      lowest = 0;
      while (lowest < TILES && (has_ended[lowest] || !irq[lowest])) lowest = lowest + 1;
      if (lowest < TILES) begin
        select(lowest);
        read(STATUS);
        if (word == ASKING) serve;
        else if (word != RUNNING) end_tile(word);
      end else if (deadlock) begin
        end_output;
        $fdisplay(STDERR, "error: deadlock: a tile waits at the barrier, but another has ended");
        stop(1);
      end
    end

`ifdef COMPARE
    trace_common;
`endif
    select(0);
    end_output;
    if (last_printed != "\n") put("\n");
    put_text("cycles=");
    put_integer(cycles, 64, 0);
    put_result;
    put("\n");
    stop(0);
  end
endmodule
