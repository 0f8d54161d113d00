# A unit of custom operations, beside a scalar ALU.
name: custom
isa: custom-isa.yaml
buses: 1
registers: 6
neighbours: all
width: 64
units:
  - {type: BR, latency: 2}
  - {type: MEM, latency: 2}
  - {type: ALU, without: [idiv, imul, vectors]}
  - OWN
