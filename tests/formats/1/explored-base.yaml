name: small
isa: black-arrow-0.5
buses: 1
registers: 4
units:
  - {type: BR, neighbours: [2]}
  - {type: MEM, neighbours: [1, 2], latency: 2}
  - {type: ALU, neighbours: [1, 2]}
