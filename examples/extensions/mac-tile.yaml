# Two memory ports feed one ALU, so arithmetic is what limits a dot product.
name: mac
isa: mac-isa.yaml
buses: 2
registers: 8
units:
  - {type: BR,    neighbours: [3]}
  - {type: MEM,   neighbours: [1, 3, 4], latency: 2}
  - {type: MEM,   neighbours: [2, 3, 4], latency: 2}
  - {type: ALU,   neighbours: [1, 2, 3, 4]}
  - {type: SHIFT, neighbours: [3, 4]}
