# The DSP's vector operations, in stages.
name: staged-signal
isa: dsp-1.0
buses: 2
registers: 4
neighbours: all
width: 64
banks: {count: 4}
units:
  - {type: BR, latency: 2, without: [endloop]}
  - {type: MEM, latency: 3, repeat: 2}
  - {type: ALU, latency: 2}
  - {type: SHIFT, latency: 2}
