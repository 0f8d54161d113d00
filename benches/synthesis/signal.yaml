# The DSP's instruction set at 64 bits, with two multipliers.
name: signal
isa: dsp-1.0
buses: 1
registers: 8
neighbours: all
width: 64
memory: 131072
units:
  - {type: BR, width: 32}
  - {type: MEM, latency: 2}
  - ALU
  - {type: MAC, without: [idiv, irem, divmod], repeat: 2}
