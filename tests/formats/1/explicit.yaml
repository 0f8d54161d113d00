name: sample
isa: isa.yaml
buses: 1
bus_holds: false
registers: 4
memory: 65536
units:
  - {type: BR, neighbours: [1, 7]}
  - {type: MEM, neighbours: [1, 2], latency: 2}
  - {type: ALU, neighbours: [1, 2, 3]}
  - {type: SHIFT, neighbours: [1, 2, 3], registers: 3}
  - {type: ALU, neighbours: [1, 3, 5]}
  - {type: SHIFT, neighbours: [1, 5, 6], registers: 3}
  - {type: MAC, neighbours: [5, 6, 7], latencies: {imac: 3}}
  - {type: MAC, neighbours: [6, 7], latencies: {imac: 3}}
