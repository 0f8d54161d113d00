# The thesis's Table 2.2 at the types of its Table 2.3. docs/isa.md describes the format, and
# says which meanings are our own choice. `wreg` and `gl` belong to the datapath, not to this list.
name: black-arrow-0.5
read_ports: 2

unit_types:
  BR: {result: false}
  MEM: {stack: true}
  ALU: {arguments: true}
  DIST: {file: false, buses: false}
  SHIFT: {arguments: true}

type_sets:
  scalars: [1s8, 1s16, 1s32, 1u8, 1u16, 1u32]
  vectors: [2s8, 4s8, 8s8, 16s8, 2s16, 4s16, 8s16, 2s32, 4s32,
            2u8, 4u8, 8u8, 16u8, 2u16, 4u16, 8u16, 2u32, 4u32]
  all: [scalars, vectors]
  # Programs do narrow scalar arithmetic in 32 bits.
  computed: [1s32, 1u32, vectors]
  unsigned: [1u32, 2u8, 4u8, 8u8, 16u8, 2u16, 4u16, 8u16, 2u32, 4u32]

roles: {copy: icopy, load: ld, store: st, print: print, print_line: printLn, print_char: printChar}

# Bach passes these to every program, before its own arguments. Both are 0 on a single tile.
hidden_arguments: [local_base, self]

operations:
  brz:
    summary: Branches if the operand is zero.
    units: [BR]
    types: [1s32, 1u32, w]
    operands: [a, label target]
    meaning: branch(a == 0, target)
  brnz:
    summary: Branches if the operand is not zero.
    units: [BR]
    types: [1s32, 1u32]
    operands: [a, label target]
    meaning: branch(a != 0, target)
  brlz:
    summary: Branches if the operand is negative.
    units: [BR]
    types: [1s32, 1u32]
    operands: [a, label target]
    meaning: branch(a < 0, target)
  brlez:
    summary: Branches if the operand is negative or zero.
    units: [BR]
    types: [1s32, 1u32]
    operands: [a, label target]
    meaning: branch(a <= 0, target)
  brgz:
    summary: Branches if the operand is positive.
    units: [BR]
    types: [1s32, 1u32]
    operands: [a, label target]
    meaning: branch(a > 0, target)
  brgez:
    summary: Branches if the operand is positive or zero.
    units: [BR]
    types: [1s32, 1u32]
    operands: [a, label target]
    meaning: branch(a >= 0, target)
  brgout:
    summary: Branches while a fetch from common memory is in flight.
    units: [BR]
    types: [none]
    operands: [label target]
    meaning: branch(fetching, target)
  cmGetD:
    summary: Copies bytes from common memory to local memory.
    units: [MEM]
    types: [none]
    operands: [address local, address common, address bytes]
    meaning: fetch(local, common, bytes)
  ld:
    summary: Loads from local memory.
    units: [MEM]
    types: [all, w]
    operands: [address base, address offset]
    meaning: load(base + offset)
  st:
    summary: Stores to local memory.
    units: [MEM]
    types: [all, w]
    operands: [value, address base, address offset]
    meaning: store(base + offset, value)
  const:
    summary: Makes a constant.
    units: [ALU]
    types: [all]
    operands: [a]
    meaning: a
  iadd:
    summary: Adds.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a + b
  isub:
    summary: Subtracts.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a - b
  idtx:
    summary: Subtracts, as Bach does to count a loop down.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a - b
    listings_only: true
  imul:
    summary: Multiplies.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a * b
  idiv:
    summary: Divides, truncating.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a / b
  iadds:
    summary: Adds, saturating.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: add_sat(a, b)
  isubs:
    summary: Subtracts, saturating.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: sub_sat(a, b)
  imin:
    summary: Gives the lesser operand.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: min(a, b)
  imax:
    summary: Gives the greater operand.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: max(a, b)
  imask:
    summary: Keeps the lanes whose mask is not zero.
    units: [ALU]
    types: [all]
    operands: [a, mask]
    meaning: select(mask, a, 0)
  imaxr:
    summary: Gives the greatest lane, as a scalar.
    units: [ALU]
    types: [all]
    operands: [a]
    meaning: reduce_max(a)
  iminr:
    summary: Gives the least lane, as a scalar.
    units: [ALU]
    types: [all]
    operands: [a]
    meaning: reduce_min(a)
  iand:
    summary: Bitwise and.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a & b
  ior:
    summary: Bitwise or.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a | b
  ixor:
    summary: Bitwise exclusive or.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a ^ b
  inot:
    summary: Bitwise not.
    units: [ALU]
    types: [all]
    operands: [a]
    meaning: ~a
  iless:
    summary: Gives 1 if less, else 0.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a < b
  ilessEq:
    summary: Gives 1 if less or equal, else 0.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a <= b
  igtr:
    summary: Gives 1 if greater, else 0.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a > b
  igtrEq:
    summary: Gives 1 if greater or equal, else 0.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a >= b
  iequal:
    summary: Gives 1 if equal, else 0.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a == b
  inotEqual:
    summary: Gives 1 if not equal, else 0.
    units: [ALU]
    types: [all]
    operands: [a, b]
    meaning: a != b
  print:
    summary: Prints lane 0 in decimal.
    units: [ALU]
    types: [all]
    operands: [a]
    meaning: print(a)
  printLn:
    summary: Prints lane 0 in decimal, and a newline.
    units: [ALU]
    types: [all]
    operands: [a]
    meaning: print(a, "\n")
  printChar:
    summary: Prints the low byte.
    units: [ALU]
    types: [scalars]
    operands: [a]
    meaning: print(byte(a))
  vprint:
    summary: Prints every lane in decimal, with spaces between.
    units: [ALU]
    types: [all]
    operands: [a]
    meaning: print(each(a))
  vprintLn:
    summary: Prints every lane in decimal, and a newline.
    units: [ALU]
    types: [all]
    operands: [a]
    meaning: print(each(a), "\n")
  printSep:
    summary: Prints a space.
    units: [ALU]
    types: [none]
    meaning: print(" ")
  printEol:
    summary: Prints a newline.
    units: [ALU]
    types: [none]
    meaning: print("\n")
  printCyc:
    summary: Prints the number of the current cycle, counted from 0.
    units: [ALU]
    types: [none]
    meaning: print(cycle)
  constVec:
    summary: Makes a vector of eight constants, lane 0 first.
    units: [ALU]
    types: [8u16]
    operands: [immediate scalar a, immediate scalar b, immediate scalar c, immediate scalar d,
               immediate scalar e, immediate scalar f, immediate scalar g, immediate scalar h]
    meaning: lanes(a, b, c, d, e, f, g, h)
  blend:
    summary: Takes each lane from one of two operands.
    units: [ALU, SHIFT]
    types: [all]
    operands: [condition, a, b]
    meaning: select(condition, a, b)
  icopy:
    summary: Copies.
    units: [ALU, SHIFT]
    types: [w, scalars]
    operands: [a]
    meaning: a
  dist:
    summary: Puts a scalar in the lanes whose bit of the mask is set, and 0 in the others.
    units: [DIST]
    types: [all]
    operands: [scalar value, immediate scalar u32 mask]
    meaning: select(mask >> lane & 1, value, 0)
  shuffle:
    summary: Gives each lane the lane of a vector that its index names.
    units: [SHIFT]
    types: [all]
    operands: [a, index]
    meaning: a[index]
  ishr:
    summary: Shifts right, arithmetically on signed types.
    units: [SHIFT]
    types: [all]
    operands: [a, count]
    meaning: a >> count
  ishl:
    summary: Shifts left.
    units: [SHIFT]
    types: [all]
    operands: [a, count]
    meaning: a << count
  hostCall:
    summary: Sends the host a request about standard error, input or a file, and gives its answer.
    units: [ALU]
    types: [1u32]
    operands: [request, argument]
    meaning: host(request, argument)

# Equalities that instruction selection may use from left to right; see docs/internals/selection.md.
rules:
  # What no operation does by itself.
  - {types: [computed], operands: [a, b], pattern: a % b, replacement: a - a / b * b}
  - {types: [unsigned], operands: [a, immediate k], pattern: a % (1 << k), replacement: a & (1 << k) - 1}

  # The same result from another kind of unit.
  - {types: [computed], operands: [a, immediate k], pattern: a * (1 << k), replacement: a << k}
  - {types: [computed], operands: [a, immediate k], pattern: a << k, replacement: a * (1 << k)}
  - {types: [computed], operands: [a], pattern: a * 2, replacement: a + a}
  - {types: [computed], operands: [a], pattern: a + a, replacement: a << 1}
  - {types: [unsigned], operands: [a, immediate k], pattern: a / (1 << k), replacement: a >> k}
  - {types: [unsigned], operands: [a, immediate k], pattern: a >> k, replacement: a / (1 << k)}

  # Offsets, gathered so that an address can take them.
  - {types: [1u32], operands: [a, immediate k], pattern: a - k, replacement: a + -k}
  - {types: [1u32], operands: [a, immediate j, immediate k], pattern: a + j + k, replacement: a + (j + k)}

  # Conditions, brought to the forms that branches test.
  - {types: [computed], operands: [a, b], pattern: (a < b) == 0, replacement: a >= b}
  - {types: [computed], operands: [a, b], pattern: (a <= b) == 0, replacement: a > b}
  - {types: [computed], operands: [a, b], pattern: (a == b) == 0, replacement: a != b}
  - {types: [computed], operands: [a, b], pattern: (a != b) == 0, replacement: a == b}
  - {types: [1s32, 1u32], operands: [a], pattern: a < 1, replacement: a <= 0}
  - {types: [1s32, 1u32], operands: [a], pattern: a >= 1, replacement: a > 0}
  - {types: [1s32], operands: [a], pattern: a > -1, replacement: a >= 0}
  - {types: [1s32], operands: [a], pattern: a <= -1, replacement: a < 0}

  # Choices that one operation makes.
  - {types: [computed], operands: [c, a, b], pattern: "select(c != 0, a, b)", replacement: "select(c, a, b)"}
  - {types: [computed], operands: [c, a, b], pattern: "select(c == 0, a, b)", replacement: "select(c, b, a)"}
  - {types: [computed], operands: [a, b], pattern: "select(a < b, a, b)", replacement: "min(a, b)"}
  - {types: [computed], operands: [a, b], pattern: "select(a <= b, a, b)", replacement: "min(a, b)"}
  - {types: [computed], operands: [a, b], pattern: "select(a < b, b, a)", replacement: "max(a, b)"}
  - {types: [computed], operands: [a, b], pattern: "select(a <= b, b, a)", replacement: "max(a, b)"}
  - {types: [computed], operands: [a, x, y], pattern: a & -(x < y), replacement: "select(x < y, a, 0)"}
  - {types: [unsigned], operands: [a, b], pattern: "select(a + b < a, -1, a + b)", replacement: "add_sat(a, b)"}
  - {types: [unsigned], operands: [a, b], pattern: "min(a, ~b) + b", replacement: "add_sat(a, b)"}
  - {types: [unsigned], operands: [a, b], pattern: "select(a < b, 0, a - b)", replacement: "sub_sat(a, b)"}
  - {types: [unsigned], operands: [a, b], pattern: "select(a > b, a - b, 0)", replacement: "sub_sat(a, b)"}
  - {types: [unsigned], operands: [a, b], pattern: "max(a, b) - b", replacement: "sub_sat(a, b)"}
  - {types: [unsigned], operands: [a, b], pattern: "select(a - b > a, 0, a - b)", replacement: "sub_sat(a, b)"}
  - types: [1s32]
    operands: [a, b]
    pattern: select((a + b < a) ^ (b < 0), (a >> 31) ^ 0x7fffffff, a + b)
    replacement: add_sat(a, b)
  - types: [1s32]
    operands: [a, b]
    pattern: select((a - b < a) ^ (b > 0), (a >> 31) ^ 0x7fffffff, a - b)
    replacement: sub_sat(a, b)

  # For an instruction set that takes these operations away.
  - {types: [computed], operands: [a, b], pattern: "min(a, b)", replacement: "select(a < b, a, b)"}
  - {types: [computed], operands: [a, b], pattern: "max(a, b)", replacement: "select(a < b, b, a)"}
  - {types: [computed], operands: [c, a, b], pattern: "select(c, a, b)", replacement: b ^ (a ^ b) & -(c != 0)}

  # Shifts on a tile with no SHIFT unit.
  - {types: [1u32], operands: [a, b], pattern: a << b, replacement: a * (1 << b)}
  - {types: [1u32], operands: [a, b], pattern: a >> b, replacement: a / (1 << b)}
  - {types: [1s32], operands: [a, b], pattern: a >> b, replacement: s32(u32(a ^ -(a < 0)) >> u32(b)) ^ -(a < 0)}
  - types: [1u32]
    operands: [b]
    pattern: 1 << b
    replacement: ((b & 1) + 1) * select(b & 2, 4, 1) * select(b & 4, 16, 1)
      * (select(b & 8, 256, 1) * select(b & 16, 65536, 1))
