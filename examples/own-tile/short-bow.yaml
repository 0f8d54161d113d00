name: short-bow
isa: black-arrow-0.5
buses: 1
registers: 8
units:
  - {type: BR,    neighbours: [2, 4]}
  - {type: MEM,   neighbours: [1, 2], latency: 2}
  - {type: ALU,   neighbours: [1, 2, 3, 4], latencies: {imul: 3}}
  - {type: SHIFT, neighbours: [2, 3, 4]}
  - {type: ALU,   neighbours: [2, 3, 4]}
