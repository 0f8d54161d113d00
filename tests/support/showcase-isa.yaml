# One operation for each thing that a meaning can do, for listings that are written by hand.
name: showcase
extends: black-arrow-0.5
state:
  acc: {type: s64, units: [ALU], count: 2, latency: 1}
  lc: {type: u32, units: [ALU], shared: true}
  lr: {type: u32, units: [ALU], shared: true}
operations:
  ldpi: {units: [MEM], types: [all], operands: [address base, address step], meaning: "load(base); base = base + step"}
  stpi: {units: [MEM], types: [all], operands: [value, address base, address step], meaning: "store(base, value); base = base + step"}
  ldu: {units: [MEM], types: [1s32], operands: [address at], meaning: "unaligned load(at)"}
  ldn: {units: [MEM], types: [1s32], operands: [address at], meaning: "nonfaulting load(at)"}
  ldw: {units: [MEM], types: [4u8], operands: [address at], meaning: "u16(load(at))"}
  stif: {units: [MEM], types: [1s32, 4u8], operands: [value, address at, g], meaning: "store(at, value) if g"}
  divmod: {units: [ALU], types: [1s32], operands: [a, b], results: [q, r], meaning: "q = a / b; r = a % b", latency: 4, occupancy: 3}
  mac: {units: [ALU], types: [1s32], operands: [a, b], meaning: "acc = acc + s64(a) * s64(b)", latency: 2}
  high: {units: [ALU], types: [1s64], operands: [a], meaning: "s32(a >> 32)"}
  blt: {units: [BR], types: [1s32, 1u32], operands: [a, b, label to], meaning: "branch(a < b, to)"}
  endloop: {units: [BR], types: [none], operands: [label start], meaning: "branch(lc != 1, start); lc = lc - 1", latency: 1}
  call: {units: [BR], types: [none], operands: [label to], meaning: "branch(1, to); lr = return_address"}
  back: {units: [BR], types: [none], meaning: "branch(1, lr)"}
  jr: {units: [BR], types: [none], operands: [address to], meaning: "branch(1, to)"}
