# Memory on the falling edge, with no register after the decoder.
name: quick-memory
isa: black-arrow-0.5
buses: 1
registers: 6
neighbours: all
width: 32
memory: 16384
units: [BR, MEM, {type: ALU, without: [idiv, imul]}, SHIFT]
