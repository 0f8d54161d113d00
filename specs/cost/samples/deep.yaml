# Long latencies, and many banks.
name: deep
isa: black-arrow-0.5
buses: 2
registers: 5
neighbours: all
width: 64
memory: 65536
banks: {count: 8, bytes: 4}
units:
  - {type: BR, latency: 3}
  - {type: MEM, latency: 4, repeat: 2}
  - {type: ALU, latency: 3, latencies: {idiv: 20}, occupancies: {idiv: all}}
  - {type: SHIFT, latency: 2}
