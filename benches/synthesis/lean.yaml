# A scalar tile with no multiplier, short immediates and small memories.
name: lean
isa: black-arrow-0.5
buses: 1
registers: 8
neighbours: all
width: 32
memory: 8192
code_memory: 4096
immediates: {bits: 10}
units: [BR, {type: MEM, latency: 2}, {type: ALU, without: [idiv, imul, vectors]}, {type: SHIFT, only: [icopy, ishl, ishr]}]
