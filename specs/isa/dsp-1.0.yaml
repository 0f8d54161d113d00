# A general DSP instruction set, for the built-in tile `dsp`. docs/dsp.md describes both.
name: dsp-1.0
extends: black-arrow-0.5
read_ports: 3

unit_types:
  MEM: {stack: true, runs: [icopy]}
  ALU: {arguments: true, runs: [dist]}
  MAC: {runs: [icopy]}

type_sets:
  words: [1s32, 1u32]
  doubles: [1s64, 1u64]
  signed: [1s32, 2s8, 4s8, 8s8, 16s8, 2s16, 4s16, 8s16, 2s32, 4s32]
  full: [16s8, 16u8, 8s16, 8u16, 4s32, 4u32]
  narrow: [16s8, 16u8, 8s16, 8u16]

functions:
  clamp: {operands: [x, low, high], meaning: "min(max(x, low), high)"}
  distance: {operands: [a, b], meaning: "max(a, b) - min(a, b)"}
  # Lane i of the 2 * n that a and then b have.
  joined: {operands: [a, b, n, i], meaning: "select(i < n, a[i % n], b[i % n])"}

state:
  lc: {type: u32, units: [ALU], shared: true, count: 2}
  lr: {type: u32, units: [ALU], shared: true}

operations:
  # Control.
  beq:
    summary: Branches if equal.
    units: [BR]
    types: [words]
    operands: [a, b, label target]
    meaning: branch(a == b, target)
  bne:
    summary: Branches if not equal.
    units: [BR]
    types: [words]
    operands: [a, b, label target]
    meaning: branch(a != b, target)
  blt:
    summary: Branches if less.
    units: [BR]
    types: [words]
    operands: [a, b, label target]
    meaning: branch(a < b, target)
  bge:
    summary: Branches if greater or equal.
    units: [BR]
    types: [words]
    operands: [a, b, label target]
    meaning: branch(a >= b, target)
  endloop:
    summary: Ends an iteration of a hardware loop, and repeats it unless it was the last.
    units: [BR]
    types: [none]
    operands: [label start]
    meaning: branch(lc != 1, start); lc = lc - 1
    latency: 1
  jr:
    summary: Jumps to the address in a register.
    units: [BR]
    types: [none]
    operands: [address target]
    meaning: branch(1, target)
  call:
    summary: Calls a function.
    units: [BR]
    types: [none]
    operands: [label target]
    meaning: branch(1, target); lr = return_address
  callr:
    summary: Calls the function whose address is in a register.
    units: [BR]
    types: [none]
    operands: [address target]
    meaning: branch(1, target); lr = return_address
  return:
    summary: Returns from a function.
    units: [BR]
    types: [none]
    meaning: branch(1, lr)

  # Memory.
  ldpi:
    summary: Loads, and then steps the address.
    units: [MEM]
    types: [all, w]
    operands: [address base, address step]
    meaning: load(base); base = base + step
  stpi:
    summary: Stores, and then steps the address.
    units: [MEM]
    types: [all, w]
    operands: [value, address base, address step]
    meaning: store(base, value); base = base + step
  ldu:
    summary: Loads from any address.
    units: [MEM]
    types: [all, w]
    operands: [address base, address offset]
    meaning: unaligned load(base + offset)
  stu:
    summary: Stores to any address.
    units: [MEM]
    types: [all, w]
    operands: [value, address base, address offset]
    meaning: unaligned store(base + offset, value)
  ldupi:
    summary: Loads from any address, and then steps it.
    units: [MEM]
    types: [all, w]
    operands: [address base, address step]
    meaning: unaligned load(base); base = base + step
  ldnf:
    summary: Loads, or gives 0 if the address is bad.
    units: [MEM]
    types: [all, w]
    operands: [address base, address offset]
    meaning: nonfaulting load(base + offset)
  stif:
    summary: Stores if the guard is not 0.
    units: [MEM]
    types: [all, w]
    operands: [value, address base, address offset, scalar u32 guard]
    meaning: store(base + offset, value) if guard
  stm:
    summary: Stores the lanes whose mask is not 0, to any address.
    units: [MEM]
    types: [vectors]
    operands: [value, address base, address offset, mask]
    meaning: unaligned store(base + offset, value) if mask

  # Arithmetic.
  iadd:
    summary: Adds.
    units: [ALU, MAC]
    types: [all, doubles]
    operands: [a, b]
    meaning: a + b
  isub:
    summary: Subtracts.
    units: [ALU, MAC]
    types: [all, doubles]
    operands: [a, b]
    meaning: a - b
  addsl:
    summary: Adds an operand that is shifted left.
    units: [ALU]
    types: [words]
    operands: [a, b, immediate count]
    meaning: a + (b << count)
  iabs:
    summary: Gives the magnitude.
    units: [ALU]
    types: [signed]
    operands: [a]
    meaning: abs(a)
  absdiff:
    summary: Gives the magnitude of the difference.
    units: [ALU]
    types: [computed]
    operands: [a, b]
    meaning: distance(a, b)
  avg:
    summary: Gives the mean, rounded up.
    units: [ALU]
    types: [narrow]
    operands: [a, b]
    meaning: own((s32(a) + s32(b) + 1) >> 1)
  clamp:
    summary: Limits a value to a range.
    units: [ALU]
    types: [computed]
    operands: [a, low, high]
    meaning: clamp(a, low, high)
  sum:
    summary: Adds up the lanes, as a scalar.
    units: [ALU]
    types: [full]
    operands: [a]
    meaning: reduce_add(s32(a))
  sad:
    summary: Adds the absolute differences of bytes to a scalar.
    units: [ALU]
    types: [16u8, 8u8]
    operands: [a, b, scalar u32 sum]
    meaning: reduce_add(u32(distance(a, b))) + sum
  sext:
    summary: Extends a word to 64 bits, by its sign if it has one.
    units: [ALU]
    types: [words]
    operands: [a]
    meaning: s64(a)
  combine:
    summary: Joins two words into 64 bits.
    units: [ALU]
    types: [1u32]
    operands: [low, high]
    meaning: u64(high) << 32 | u64(low)

  # Multiplication and division.
  imul:
    summary: Multiplies.
    units: [MAC]
    types: [all]
    operands: [a, b]
    meaning: a * b
    latency: 2
  mac:
    summary: Adds a product.
    units: [MAC]
    types: [computed]
    operands: [a, b, sum]
    meaning: sum + a * b
    latency: 2
  msub:
    summary: Subtracts a product.
    units: [MAC]
    types: [computed]
    operands: [a, b, sum]
    meaning: sum - a * b
    latency: 2
  mulh:
    summary: Gives the upper half of the product.
    units: [MAC]
    types: [words, 8s16, 8u16, 4s32, 4u32]
    operands: [a, b]
    meaning: mul_high(a, b)
    latency: 2
  mulw:
    summary: Gives all 64 bits of the product.
    units: [MAC]
    types: [words]
    operands: [a, b]
    meaning: s64(a) * s64(b)
    latency: 2
  macw:
    summary: Adds a product to a 64-bit sum.
    units: [MAC]
    types: [words]
    operands: [a, b, s64 sum]
    meaning: sum + s64(a) * s64(b)
    latency: 2
  msubw:
    summary: Subtracts a product from a 64-bit sum.
    units: [MAC]
    types: [words]
    operands: [a, b, s64 sum]
    meaning: sum - s64(a) * s64(b)
    latency: 2
  mulq15:
    summary: Multiplies Q15 fractions, rounding and saturating.
    units: [MAC]
    types: [1s16, 8s16]
    operands: [a, b]
    meaning: s16(min((s32(a) * s32(b) + 0x4000) >> 15, 0x7fff))
    latency: 2
  mulq31:
    summary: Multiplies Q31 fractions, rounding and saturating.
    units: [MAC]
    types: [1s32, 4s32]
    operands: [a, b]
    meaning: s32(min((s64(a) * s64(b) + 0x40000000) >> 31, 0x7fffffff))
    latency: 2
  dot2:
    summary: Adds the products of each two pairs of 16-bit lanes to a 32-bit lane.
    units: [MAC]
    types: [4s32]
    operands: [8s16 a, 8s16 b, sum]
    meaning: |
      let products = s32(a) * s32(b)
      sum + products[2 * lane] + products[2 * lane + 1]
    latency: 2
  dot4:
    summary: Adds the products of each four pairs of bytes to a 32-bit lane.
    units: [MAC]
    types: [16s8, 16u8]
    operands: [a, b, 4s32 sum]
    results: [4s32 total]
    meaning: |
      let products = s32(a) * s32(b)
      let first = 4 * lane
      sum + products[first] + products[first + 1] + products[first + 2] + products[first + 3]
    latency: 2
  cmul:
    summary: Multiplies complex Q15 fractions, each a real lane and then an imaginary one, rounding.
    units: [MAC]
    types: [2s16, 8s16]
    operands: [a, b]
    meaning: |
      let real = s32(a) * s32(b) - s32(a[lane ^ 1]) * s32(b[lane ^ 1])
      let imaginary = s32(a[lane ^ 1]) * s32(b) + s32(a) * s32(b[lane ^ 1])
      s16((select(lane & 1, imaginary, real) + 0x4000) >> 15)
    latency: 2
  idiv:
    summary: Divides, truncating, two bits a cycle.
    units: [MAC]
    types: [words]
    operands: [a, b]
    meaning: a / b
    latency: 16
    occupancy: all
  divmod:
    summary: Gives the quotient, and the remainder in the file.
    units: [MAC]
    types: [words]
    operands: [a, b]
    results: [quotient, remainder]
    meaning: quotient = a / b; remainder = a % b
    latency: 16
    occupancy: all
  irem:
    summary: Gives the remainder.
    units: [MAC]
    types: [words]
    operands: [a, b]
    meaning: a % b
    latency: 16
    occupancy: all

  # Shifts, bits and lanes.
  ishl:
    summary: Shifts left.
    units: [SHIFT, ALU]
    types: [all, doubles]
    operands: [a, count]
    meaning: a << count
  ishr:
    summary: Shifts right, arithmetically on signed types.
    units: [SHIFT, ALU]
    types: [all, doubles]
    operands: [a, count]
    meaning: a >> count
  shrn:
    summary: Shifts 64 bits right, and keeps the low 32.
    units: [SHIFT, MAC]
    types: [doubles]
    operands: [a, u32 count]
    meaning: u32(a >> own(count))
  shrr:
    summary: Shifts right, rounding.
    units: [SHIFT]
    types: [computed]
    operands: [a, count]
    meaning: shr_round(a, count)
  narrow:
    summary: Shifts right by a constant, rounding, and saturates to 16 bits.
    units: [SHIFT]
    types: [1s32, 4s32]
    operands: [a, immediate count]
    meaning: clamp((a + (1 << count - 1)) >> count, -0x8000, 0x7fff)
  rol:
    summary: Rotates left.
    units: [SHIFT]
    types: [1u32, 4u32]
    operands: [a, count]
    meaning: rotate_left(a, count)
  clz:
    summary: Counts leading zeros.
    units: [SHIFT]
    types: [1u32, 4u32, 8u16]
    operands: [a]
    meaning: clz(a)
  popcount:
    summary: Counts the bits that are set.
    units: [SHIFT]
    types: [1u32, 4u32, 16u8]
    operands: [a]
    meaning: popcount(a)
  brev:
    summary: Reverses the bits.
    units: [SHIFT]
    types: [1u32]
    operands: [a]
    meaning: bit_reverse(a)
  bswap:
    summary: Reverses the bytes.
    units: [SHIFT]
    types: [1u32]
    operands: [a]
    meaning: byte_swap(a)
  widen8:
    summary: Extends eight bytes, from the given one on, to 16 bits.
    units: [SHIFT, ALU]
    types: [16s8, 16u8]
    operands: [a, immediate scalar u8 first]
    results: [8s16 wide]
    meaning: s16(a[first + lane])
  widen16:
    summary: Extends four 16-bit lanes, from the given one on, to 32 bits.
    units: [SHIFT, ALU]
    types: [8s16, 8u16]
    operands: [a, immediate scalar u8 first]
    results: [4s32 wide]
    meaning: s32(a[first + lane])
  pack16:
    summary: Truncates the lanes of two vectors from 32 bits to 16.
    units: [SHIFT]
    types: [4s32]
    operands: [a, b]
    results: [8s16 packed]
    meaning: s16(joined(a, b, 4, lane))
  pack8:
    summary: Truncates the lanes of two vectors from 16 bits to 8.
    units: [SHIFT]
    types: [8s16]
    operands: [a, b]
    results: [16s8 packed]
    meaning: s8(joined(a, b, 8, lane))
  packs16:
    summary: Saturates the lanes of two vectors from 32 bits to 16.
    units: [SHIFT]
    types: [4s32]
    operands: [a, b]
    results: [8s16 packed]
    meaning: s16(clamp(joined(a, b, 4, lane), -0x8000, 0x7fff))
  packus8:
    summary: Saturates the lanes of two vectors from 16 bits to unsigned bytes.
    units: [SHIFT]
    types: [8s16]
    operands: [a, b]
    results: [16u8 packed]
    meaning: u8(clamp(joined(a, b, 8, lane), 0, 0xff))
  shuffle2:
    summary: Gives each byte the one of two vectors that its index names.
    units: [SHIFT]
    types: [16u8]
    operands: [a, b, index]
    meaning: joined(a, b, 16, index & 31)
