# Two memory ports on four banks, which answer on the falling edge.
name: banked
isa: black-arrow-0.5
buses: 2
registers: 6
neighbours: all
width: 64
memory: 32768
banks: {count: 4, bytes: 8}
units: [BR, {type: MEM, repeat: 2}, {type: ALU, without: [idiv], latencies: {imul: 2}}, SHIFT]
