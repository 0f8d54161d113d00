# A tile for signal processing: two memory ports, three multipliers and hardware loops.
name: dsp
isa: dsp-1.0
buses: 3
registers: 16
immediates: {bits: 16, long: 2}
units:
  - {type: BR,    neighbours: [1, 2, 3, 4, 7, 8, 10, 11, 12], width: 32}                          # unit 0
  - {type: MEM,   neighbours: [1, 2, 3, 4, 7, 8], latency: 2, latencies: {icopy: 1}}              # unit 1
  - {type: MEM,   neighbours: [1, 2, 3, 4, 10, 11], latency: 2, latencies: {icopy: 1}}            # unit 2
  - {type: ALU,   neighbours: [1, 2, 3, 4, 5, 8], without: [ishl.vectors, ishr.vectors]}          # unit 3
  - {type: ALU,   neighbours: [1, 2, 3, 4, 6, 11], without: [ishl.vectors, ishr.vectors]}         # unit 4
  - {type: MAC,   neighbours: [1, 2, 3, 5, 6, 8], without: [idiv, irem, divmod]}                  # unit 5
  - {type: MAC,   neighbours: [1, 2, 4, 5, 6, 9], without: [idiv, irem, divmod]}                  # unit 6
  - {type: ALU,   neighbours: [1, 3, 5, 7, 8, 12]}                                                # unit 7
  - {type: SHIFT, neighbours: [1, 2, 3, 5, 7, 8]}                                                 # unit 8
  - {type: MAC,   neighbours: [2, 6, 8, 9, 11, 12]}                                               # unit 9
  - {type: ALU,   neighbours: [2, 4, 6, 10, 11, 12]}                                              # unit 10
  - {type: SHIFT, neighbours: [2, 4, 6, 9, 10, 11]}                                               # unit 11
  - {type: ALU,   neighbours: [7, 8, 9, 10, 11, 12]}                                              # unit 12
