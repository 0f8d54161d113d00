# A scalar tile that fits an iCE40 HX8K. docs/fpga.md gives the commands, its size and its clock.
name: ice40
isa: ice40-isa.yaml
width: 32
buses: 0
registers: 8
memory: 4096
code_memory: 8192
immediates: {bits: 8}
neighbours: all
units:
  # With latencies of 2, a register follows the decoder, and memory has a whole cycle.
  - {type: BR, latency: 2, only: [brz, brnz, brlz, brgez]}
  - {type: MEM, latency: 2, registers: 4, only: [ld, st, scalars]}
  # Products and quotients are left to the compiler's routines.
  - type: ALU
    only: [icopy, iadd, isub, iand, ior, ixor, ishl, ishr, iless, iequal, printChar, hostCall, 1s32, 1u32]
