# Many slots to decode, and many buses.
name: row
isa: black-arrow-0.5
buses: 4
registers: 3
neighbours: {rule: ring, radius: 3}
width: 32
units:
  - BR
  - {type: MEM, latency: 2}
  - {repeat: 5, units: [{type: ALU, without: [idiv, imul, vectors]}, {type: SHIFT, without: [vectors]}]}
