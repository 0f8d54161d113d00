# A scalar tile with a register after the decoder, and iterative multiplication and division.
name: pipelined
isa: black-arrow-0.5
buses: 2
registers: 24
neighbours: all
width: 32
units:
  - {type: BR, latency: 2}
  - {type: MEM, latency: 3}
  - {type: ALU, without: [vectors], latencies: {imul: 6, idiv: 12}, occupancies: {imul: all, idiv: all}}
  - {type: SHIFT, without: [vectors]}
