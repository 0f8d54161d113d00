# A small tile with a slow branch, banks, and units that are narrow or incomplete.
name: showcase
isa: showcase-isa.yaml
buses: 2
registers: 8
banks: {count: 2, bytes: 16}
neighbours: all
units:
  - {type: BR, latency: 3}
  - {type: MEM, latency: 2}
  - {type: ALU}
  - {type: SHIFT}
  - {type: MEM, latency: 2}
  - {type: ALU, width: 32, without: [idiv]}
  - {type: MEM, latency: 2, width: 64}
  - {type: SHIFT, width: 64}
