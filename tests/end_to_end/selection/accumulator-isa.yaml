# 64-bit sums lie only in a state.
name: accumulator
extends: black-arrow-0.5
state:
  acc: {type: s64, units: [ALU], count: 2, latency: 1}
operations:
  mula: {units: [ALU], types: [1s32], operands: [a, b], meaning: "acc = s64(a) * s64(b)"}
  maca: {units: [ALU], types: [1s32], operands: [a, b], meaning: "acc = acc + s64(a) * s64(b)"}
  msuba: {units: [ALU], types: [1s32], operands: [a, b], meaning: "acc = acc - s64(a) * s64(b)"}
  round: {units: [ALU], types: [1s32], operands: [immediate s64 k], meaning: "s32(acc >> k)"}
