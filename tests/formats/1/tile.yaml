# Format 1, with every key. Later versions of Bowyer must read this as it stands.
format: 1
name: sample
isa: isa.yaml
buses: 1
bus_holds: false
registers: 4
memory: 65536
neighbours: {rule: ring, radius: 1, also: [1], except: [4]}
units:
  - BR
  - {type: MEM, neighbours: [1, 2], latency: 2}
  - {repeat: 2, units: [ALU, {type: SHIFT, registers: 3}]}
  - {type: MAC, repeat: 2, neighbours: thesis, latencies: {imac: 3}}
