# Three ports on banks that answer on the falling edge.
name: quick-banks
isa: black-arrow-0.5
buses: 1
registers: 4
neighbours: all
width: 32
memory: 4096
code_memory: 8192
banks: {count: 2, bytes: 8}
immediates: {bits: 8}
units: [{type: BR, latency: 2}, {type: MEM, repeat: 3}, {type: ALU, without: [idiv], latencies: {imul: 2}}]
