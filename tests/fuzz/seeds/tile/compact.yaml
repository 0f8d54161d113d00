format: 1
name: compact
isa: black-arrow-0.5
buses: 2
bus_holds: false
registers: 3
memory: 4096
neighbours: thesis
units:
  - BR
  - &port {type: MEM, latency: 2, latencies: {st: 1}}
  - {repeat: 2, units: [ALU, DIST, {type: shift, neighbours: {rule: ring, radius: 2, also: [1], except: [5]}}]}
  - {<<: *port, registers: 8}
