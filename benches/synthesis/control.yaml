# The scalar part of the DSP's instruction set, with calls and large files.
name: control
isa: dsp-1.0
buses: 2
registers: 20
neighbours: {rule: ring, radius: 2}
width: 32
units:
  - {type: BR, latency: 3, without: [endloop]}
  - {type: MEM, latency: 2, without: [vectors]}
  - {type: ALU, without: [vectors], repeat: 2}
  - {type: SHIFT, without: [vectors]}
