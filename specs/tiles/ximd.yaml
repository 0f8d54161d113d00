# Four sequencers. Each BR unit sequences the units that follow it.
name: ximd
isa: ximd-1.0
buses: 4
registers: 16
neighbours: {radius: 4}
units:
  - {repeat: 4, units: [BR, {type: MEM, latency: 2}, ALU, ALU, SHIFT]}
