# Black Arrow with a single-precision floating-point unit, as section 9.1 of the thesis proposes.
name: black-arrow-fpu
extends: black-arrow-0.5
unit_types:
  FPU: {runs: [icopy]}
type_sets:
  floats: [1f32, 2f32, 4f32]
operations:
  fadd: {units: [FPU], types: [floats], operands: [a, b], meaning: a + b}
  fsub: {units: [FPU], types: [floats], operands: [a, b], meaning: a - b}
  fmul: {units: [FPU], types: [floats], operands: [a, b], meaning: a * b}
  fdiv: {units: [FPU], types: [floats], operands: [a, b], meaning: a / b}

  # A comparison gives the integer 1 or 0.
  fless: {units: [FPU], types: [floats], operands: [a, b], meaning: a < b}
  flessEq: {units: [FPU], types: [floats], operands: [a, b], meaning: a <= b}
  fequal: {units: [FPU], types: [floats], operands: [a, b], meaning: a == b}
  fnotEqual: {units: [FPU], types: [floats], operands: [a, b], meaning: a != b}

  # An operand or a result can have another type than the instruction.
  itof: {units: [FPU], types: [floats], operands: [s32 a], meaning: f32(a)}
  utof: {units: [FPU], types: [floats], operands: [u32 a], meaning: f32(a)}
  ftoi: {units: [FPU], types: [floats], operands: [a], meaning: s32(a)}
  ftou: {units: [FPU], types: [floats], operands: [a], meaning: u32(a)}
