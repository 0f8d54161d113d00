# One full-width unit of each type in the DSP.
name: wide-signal
isa: dsp-1.0
buses: 2
registers: 4
neighbours: all
immediates: {bits: 16, long: 1}
units:
  - {type: BR, width: 32, without: [jr, callr]}
  - {type: MEM, latency: 2}
  - ALU
  - {type: MAC, without: [idiv, irem, divmod, cmul]}
  - SHIFT
