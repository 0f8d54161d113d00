# Almost nothing but fetch, decode and control.
name: least
isa: black-arrow-0.5
buses: 0
registers: 3
neighbours: all
width: 32
memory: 1024
code_memory: 1024
units:
  - {type: BR, latency: 2, only: [brz, brnz]}
  - {type: MEM, latency: 2, only: [ld, st, 1s32, 1u32]}
  - {type: ALU, only: [iadd, isub, iand, icopy, const, 1s32, 1u32]}
