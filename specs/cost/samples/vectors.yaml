# Wide units with every vector form.
name: vectors
isa: black-arrow-0.5
buses: 1
registers: 12
neighbours: thesis
units: [BR, {type: MEM, latency: 2}, {type: ALU, without: [idiv]}, DIST, {type: ALU, without: [idiv, imul]}, SHIFT]
