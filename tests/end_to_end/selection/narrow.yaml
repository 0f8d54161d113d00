name: narrow
isa: black-arrow-0.5
width: 32
buses: 2
registers: 16
units:
  - {type: BR, neighbours: [2]}
  - {type: MEM, neighbours: [1, 2], latency: 2}
  - {type: ALU, neighbours: [1, 2], without: [imul, idiv]}
reserved: {start: 0x4000, bytes: 64}
