# Black Arrow with a multiply-accumulate. Its meaning is all that the compiler needs to use it.
name: black-arrow-mac
extends: black-arrow-0.5
operations:
  imac:
    summary: Multiplies, and adds the product to a sum.
    units: [ALU]
    types: [all]
    operands: [a, b, sum]
    meaning: a * b + sum
