# Each unit and each file is a slot that the decoder must find in a bundle, and on an FPGA that costs
# more than arithmetic does. So the ALU also shifts, and the branch unit has no file.
name: ice40
extends: black-arrow-0.5
unit_types:
  BR: {result: false, file: false}
  ALU: {arguments: true, runs: [ishl, ishr]}
