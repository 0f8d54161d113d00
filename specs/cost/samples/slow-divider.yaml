# Large files, and a division in one cycle.
name: slow-divider
isa: black-arrow-0.5
buses: 1
registers: 32
neighbours: line
width: 32
code_memory: 65536
units: [{type: BR, latency: 2}, {type: MEM, latency: 2}, {type: ALU, without: [vectors]}, SHIFT]
