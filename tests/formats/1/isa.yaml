# Format 1, with every key. Later versions of Bowyer must read this as it stands.
format: 1
name: sample-isa
extends: black-arrow-0.5
read_ports: 2
unit_types:
  MAC: {result: true, file: true, buses: true, arguments: false, stack: false, runs: [icopy]}
type_sets:
  words: [1s32, 1u32]
roles: {copy: icopy, load: ld, store: st}
operations:
  imac:
    summary: Multiplies, and adds the product to a sum.
    units: [MAC]
    types: [words]
    operands: [a, b, immediate sum]
    meaning: a * b + sum
    listings_only: false
rules:
  - {types: [words], operands: [a], pattern: a * 3, replacement: a + a + a}
