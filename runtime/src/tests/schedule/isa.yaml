# Operations that are hard to schedule. The tests append the states, with their sizes.
name: constrained
read_ports: 2
unit_types: {BR: {result: false}, MEM: {stack: true}, ALU: {arguments: true}, MAC: {}}
roles: {copy: icopy, load: ld, store: st, print_line: printLn}
operations:
  jump: {units: [BR], types: [none], operands: [label to], meaning: "branch(1, to)"}
  brnz: {units: [BR], types: [1s32], operands: [a, label to], meaning: "branch(a != 0, to)"}
  brne: {units: [BR], types: [1s32], operands: [a, b, label to], meaning: "branch(a != b, to)", latency: 1}
  brf: {units: [BR], types: [none], operands: [label to], meaning: "branch(flag, to)"}
  endloop: {units: [BR], types: [none], operands: [label to], meaning: "branch(lc != 1, to); lc = lc - 1", latency: 1}
  ld: {units: [MEM], types: [1s32, 1u32, 2u32, 4s32, w], operands: [address base, address offset], meaning: "load(base + offset)"}
  st: {units: [MEM], types: [1s32, 1u32, 2u32, 4s32, w], operands: [v, address base, address offset], meaning: "store(base + offset, v)"}
  ldpi: {units: [MEM], types: [1s32], operands: [address base, address step], meaning: "load(base); base = base + step"}
  stpi: {units: [MEM], types: [1s32], operands: [v, address base, address step], meaning: "store(base, v); base = base + step"}
  icopy: {units: [ALU, MAC], types: [1u32, w], operands: [a], meaning: a}
  const: {units: [ALU], types: [1s32, 4s32], operands: [a], meaning: a}
  iadd: {units: [ALU], types: [1s32, 4s32], operands: [a, b], meaning: a + b}
  divmod: {units: [ALU], types: [1s32], operands: [a, b], results: [q, r], meaning: "q = a / b; r = a % b", latency: 5, occupancy: all}
  less: {units: [ALU], types: [1s32], operands: [a, b], meaning: "flag = a < b"}
  pick: {units: [ALU], types: [1s32], operands: [a, b], meaning: "select(flag, a, b)"}
  sum: {units: [ALU], types: [4s32], operands: [a], meaning: "a[0] + a[3]"}
  printLn: {units: [ALU], types: [1s32], operands: [a], meaning: 'print(a, "\n")'}
  wide: {units: [MAC], types: [1s32], operands: [a], meaning: "s64(a)"}
  mul: {units: [MAC], types: [1s32], operands: [a, b], meaning: "acc = s64(a) * s64(b)"}
  mac: {units: [MAC], types: [1s32], operands: [a, b], meaning: "acc = acc + s64(a) * s64(b)"}
  fold: {units: [MAC], types: [1s64], operands: [a], meaning: "s32(a ^ a >> 32)"}
