# Eight units with every link, five buses and a pipelined divider.
name: meshed
isa: black-arrow-0.5
buses: 5
registers: 10
neighbours: all
width: 64
units:
  - BR
  - {type: MEM, latency: 2}
  - {type: ALU, without: [idiv, imul], repeat: 3}
  - {type: ALU, without: [vectors], latencies: {idiv: 5}}
  - DIST
  - SHIFT
