# Meanings of every kind, for the tests of expanding them.
name: unusual
extends: dsp-1.0
unit_types:
  ODD: {runs: [icopy]}
type_sets:
  integers: [1s8, 1u8, 1s16, 1u16, 1s32, 1u32, 1s64, 1u64, 2s8, 4u8, 4s16, 8u16, 2u32, 4s32, 2s64, 2u64]
  floats: [1f32, 2f32, 4f32]
state:
  acc: {type: s64, units: [ODD], count: 2}
  half: {type: s16, units: [ODD]}
  flag: {type: bool, units: [ODD]}
operations:
  counts: {units: [ODD], types: [integers], operands: [a], meaning: "clz(a) + 3 * ctz(a) + 7 * popcount(a)"}
  mirrors: {units: [ODD], types: [integers], operands: [a], meaning: "bit_reverse(a) - byte_swap(~a) + abs(a)"}
  turns: {units: [ODD], types: [integers], operands: [a, b], meaning: "rotate_left(a, b) - rotate_right(-a, b)"}
  shifts: {units: [ODD], types: [integers], operands: [a, b], meaning: "shr_round(a, b) + (a >> b) - (a << b)"}
  limits: {units: [ODD], types: [integers], operands: [a, b], meaning: "add_sat(a, b) ^ sub_sat(a, b)"}
  high: {units: [ODD], types: [integers], operands: [a, b], meaning: "mul_high(a, b)"}
  tests: {units: [ODD], types: [integers], operands: [a, b], meaning: "(a < b) + 2 * (a == b) + min(a + b, b) / (b | 1)"}
  safe: {units: [ODD], types: [integers], operands: [a, b], meaning: "select(b & 3, a / (b & 3) + a % (b & 3), a)"}
  parts: {units: [ODD], types: [1s32], operands: [a, b], results: [r, q], meaning: "q = a / b; r = a - a / b * b"}
  pick: {units: [ODD], types: [integers], operands: [a, b], meaning: "(a + b)[b] + a[lane + 1] + reduce_max(a) + reduce_xor(b)"}
  widest: {units: [ODD], types: [1s8, 1u16, 1s32, 1u32, 2s16, 2u32], operands: [a, b], meaning: "s64(a) * s64(b)"}
  cast: {units: [ODD], types: [1s8, 1u16, 1s32, 1s64, 4s16, 4u32], operands: [a], meaning: "s32(u8(a)) + s32(u16(s8(a)))"}
  pmadd:
    units: [ODD]
    types: [4s32]
    operands: [8s16 a, 8s16 b, c]
    meaning: s32(a[2 * lane]) * s32(b[2 * lane]) + s32(a[2 * lane + 1]) * s32(b[2 * lane + 1]) + c
  pair: {units: [ODD], types: [1s32], operands: [2s16 a], meaning: "s32(a[0]) - s32(a[1])"}
  gather: {units: [ODD], types: [4s16], operands: [scalar a, scalar b, scalar c, scalar d], meaning: "lanes(a, b, c, d)"}
  mask: {units: [ODD], types: [w], operands: [a, b], meaning: "select(a == b, a, ~a & b)"}
  farith: {units: [ODD], types: [floats], operands: [a, b], meaning: "-(a + b) * abs(a - b) / b"}
  froot: {units: [ODD], types: [floats], operands: [a], meaning: sqrt(a)}
  fpick: {units: [ODD], types: [floats], operands: [a, b], meaning: "select(a >= b, min(a, b), max(a, b))"}
  fwhole: {units: [ODD], types: [floats], operands: [a, b], meaning: "s32(a) + s32(s8(b)) + s32(u16(b)) + s32(a != b)"}
  ffrom: {units: [ODD], types: [1s32, 1u32, 1s64, 4s16], operands: [a], meaning: f32(a)}
  accumulate: {units: [ODD], types: [words], operands: [a, b], meaning: "acc = acc + s64(a) * s64(b)"}
  drain: {units: [ODD], types: [1s32], operands: [a], results: [old], meaning: "old = s32(acc >> 8) + s32(half); acc = s64(a); half = s16(a)"}
  carry: {units: [ODD], types: [1u32], operands: [a, b], results: [sum], meaning: "sum = a + b + flag; flag = a + b < a"}
  ldw: {units: [MEM], types: [8u8, 4s8], operands: [address base], meaning: "s16(load(base)) + 1"}
  ldif: {units: [MEM], types: [1s8, 1s64, 8s16, 2u64], operands: [address base, mask], meaning: "load(base) if mask & 1"}
  show: {units: [ODD], types: [1s8, 1u32, 1s64, 2u64, 4s16], operands: [a], meaning: 'print("<", each(a), ">", byte(a & 15 | 64), "\n")'}
