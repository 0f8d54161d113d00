# Long chains of operators, and a multiplication by a constant.
name: custom
extends: black-arrow-0.5
unit_types:
  OWN: {runs: [icopy]}
operations:
  mix: {units: [OWN], types: [1u32, 2u32], operands: [a, b], meaning: "(a ^ (a >> 15)) * 1540483477 + b"}
  lerp: {units: [OWN], types: [1s16, 4s16], operands: [a, b, t], meaning: "a + (((b - a) * t) >> 7)"}
  median: {units: [OWN], types: [4u8, 8u8, 1s32], operands: [a, b, c], meaning: "max(min(a, b), min(max(a, b), c))"}
  cubic: {units: [OWN], types: [1s32], operands: [x, c], meaning: "(x * x + c) * x", latency: 4}
