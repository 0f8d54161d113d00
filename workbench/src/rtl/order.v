  // What a tile prints between two calls to the grid stays together, as in the simulator. Such runs go by
  // the cycle in which they start, and then by tile. So a character waits in a sorted list until none can pass it.
  wire [64*TILES-1:0] starts;

  for (number = 0; number < TILES; number = number + 1) begin : runs
    reg [63:0] start = 0;
    assign starts[64*number+:64] = start * TILES + number;
    always @(posedge clk) if (!rst && `TILE.copier.pending != 0) start <= cycles;
  end

  longint keys[];
  int characters[], links[];
  int nodes = 1, emitted = 0;  // Node 0 stands before the first, and a link to it ends the list.
  int latest[0:TILES-1];

  initial begin
    keys = new[2];
    characters = new[2];
    links = new[2];
  end

  task hold(input [7:0] character);
    int at, after;
    longint own;
    begin
      if (nodes == links.size()) begin
        keys = new[2*nodes] (keys);
        characters = new[2*nodes] (characters);
        links = new[2*nodes] (links);
      end
      own = &has_ended ? 64'h7fff_ffff_ffff_ffff : starts[64*current+:64];
      at = latest[current];
      for (after = links[at]; after != 0 && keys[after] <= own; after = links[at]) at = after;
      keys[nodes] = own;
      characters[nodes] = character;
      links[nodes] = after;
      links[at] = nodes;
      latest[current] = nodes;
      nodes = nodes + 1;
    end
  endtask

  task emit_held(input all);
    int tile, after;
    longint least;
    begin
      least = 64'h7fff_ffff_ffff_ffff;
      for (tile = 0; tile < TILES && !all; tile = tile + 1)
        if (!has_ended[tile] && starts[64*tile+:64] < least) least = starts[64*tile+:64];
      for (after = links[emitted]; after != 0 && keys[after] <= least; after = links[emitted]) begin
        emitted = after;
        emit(characters[after]);
      end
    end
  endtask

