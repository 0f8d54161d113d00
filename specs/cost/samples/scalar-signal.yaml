# The DSP's scalar operations, with states and a directory.
name: scalar-signal
isa: dsp-1.0
buses: 1
registers: 8
neighbours: all
width: 32
memory: 32768
code_memory: 32768
immediates: {bits: 12}
units: [BR, {type: MEM, latency: 2}, {type: ALU, without: [vectors]}, {type: MAC, without: [vectors]}]
