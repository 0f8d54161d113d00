# A small tile with a pipelined floating-point unit beside its memory port.
name: fpu
isa: fpu-isa.yaml
buses: 2
registers: 16
units:
  - {type: BR,    neighbours: [2, 3, 5]}
  - {type: MEM,   neighbours: [1, 2, 3], latency: 2}
  - {type: FPU,   neighbours: [1, 2, 3], latency: 3, latencies: {fdiv: 12, icopy: 1}}
  - {type: ALU,   neighbours: [1, 2, 3, 4]}
  - {type: SHIFT, neighbours: [3, 4, 5]}
  - {type: ALU,   neighbours: [3, 4, 5]}
