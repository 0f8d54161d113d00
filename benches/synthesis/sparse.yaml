# Nine narrow units, each linked only to those beside it.
name: sparse
isa: black-arrow-0.5
buses: 1
registers: 4
neighbours: line
width: 32
units:
  - {type: BR, latency: 3}
  - {type: MEM, latency: 2}
  - {repeat: 3, units: [{type: ALU, without: [idiv, imul]}, SHIFT]}
  - {type: ALU, without: [idiv]}
