# Operations that are spelled unlike the C that must reach them.
name: spelled
extends: black-arrow-0.5
read_ports: 3

functions:
  swap: {operands: [x, mask, n], meaning: "(x & mask) << n | x >> n & mask"}
  fold: {operands: [x, mask, n], meaning: "(x & mask) + (x >> n & mask)"}
  smear: {operands: [x, n], meaning: "x | x >> n"}
  ones:
    operands: [x]
    meaning: fold(fold(fold(fold(fold(x, 0x55555555, 1), 0x33333333, 2), 0x0f0f0f0f, 4), 0x00ff00ff, 8), 0xffff, 16)

operations:
  clz: {units: [ALU], types: [1u32], operands: [a], meaning: "32 - ones(smear(smear(smear(smear(smear(a, 1), 2), 4), 8), 16))"}
  popcount: {units: [ALU], types: [1u32], operands: [a], meaning: "ones(a)"}
  brev: {units: [ALU], types: [1u32], operands: [a], meaning: "swap(swap(swap(swap(swap(a, 0x55555555, 1), 0x33333333, 2), 0x0f0f0f0f, 4), 0x00ff00ff, 8), 0xffff, 16)"}
  brev8: {units: [ALU], types: [1u32], operands: [a], meaning: "swap(swap(swap(a & 255, 0x55, 1), 0x33, 2), 0x0f, 4)"}
  ror: {units: [SHIFT], types: [1u32], operands: [a, n], meaning: "a >> n | a << 32 - n"}
  mulh: {units: [ALU], types: [1s32, 1u32], operands: [a, b], meaning: "own(s64(a) * s64(b) >> 32)"}
  mac16: {units: [ALU], types: [1s32], operands: [s16 a, s16 b, c], meaning: "s32(a) * s32(b) + c"}
  msub16: {units: [ALU], types: [1s32], operands: [s16 a, s16 b, c], meaning: "c - s32(a) * s32(b)"}
  mulq31:
    units: [ALU]
    types: [1s32]
    operands: [a, b]
    meaning: select((a == 0x80000000) & (b == a), 0x7fffffff, s32((s64(a) * s64(b) >> 30) + 1 >> 1))
  narrow: {units: [ALU], types: [1s32], operands: [a, immediate k], meaning: "max(min((a + (1 << k - 1)) >> k, 32767), -32768)"}
  ssat: {units: [ALU], types: [1s32], operands: [a, immediate n], meaning: "select(a >> n - 1 == a >> 31, a, a >> 31 ^ (1 << n - 1) - 1)"}
  field: {units: [SHIFT], types: [1s32], operands: [a, immediate at, immediate n], meaning: "a << 32 - at - n >> 32 - n"}
  absdiff: {units: [ALU], types: [1s32, 1u32, 16u8], operands: [a, b], meaning: "select(a < b, b - a, a - b)"}
  iabs: {units: [ALU], types: [1s32], operands: [a], meaning: "(a ^ a >> 31) - (a >> 31)"}
  mean: {units: [ALU], types: [1u32], operands: [a, b], meaning: "u32((u64(a) + u64(b)) / 2)"}
  avg: {units: [ALU], types: [16u8], operands: [a, b], meaning: "(a | b) - ((a ^ b) >> 1)"}
  dual: {units: [ALU], types: [2s16], operands: [a, b, scalar s32 c], meaning: "reduce_add(s32(a) * s32(b)) + c"}
  dot: {units: [ALU], types: [8s16, 16s8], operands: [a, b, scalar s32 c], meaning: "c + reduce_add(s32(a) * s32(b))"}
  sad: {units: [ALU], types: [16u8], operands: [a, b, scalar u32 c], meaning: "reduce_add(u32(abs(s32(a) - s32(b)))) + c"}
  bbit: {units: [BR], types: [1u32], operands: [a, immediate n, label to], meaning: "branch(a >> n & 1, to)"}
  bnbit: {units: [BR], types: [1u32], operands: [a, immediate n, label to], meaning: "branch(~a >> n & 1, to)"}
  ldwide: {units: [MEM], types: [8u8], operands: [address base, address offset], meaning: "u16(load(base + offset))"}
  stsat: {units: [MEM], types: [1s16], operands: [s32 a, address base, address offset], meaning: "store(base + offset, s16(min(max(a, -32768), 32767)))"}
