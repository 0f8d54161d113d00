name: accumulator
isa: accumulator-isa.yaml
buses: 2
registers: 16
units:
  - {type: BR,    neighbours: [1, 2, 3, 4]}
  - {type: MEM,   neighbours: [1, 2, 3, 4], latency: 2}
  - {type: ALU,   neighbours: [1, 2, 3, 4]}
  - {type: ALU,   neighbours: [1, 2, 3, 4]}
  - {type: SHIFT, neighbours: [1, 2, 3, 4]}
