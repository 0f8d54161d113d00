# The thesis's tile, for running on a grid around a common memory.
name: grid
isa: grid-1.0
common_memory: {bytes: 16777216, latency: 20, bandwidth: 32}
buses: 2
registers: 16
units:
  - {type: BR,    neighbours: [1, 2, 4, 5, 7, 9, 10, 12]}
  - {type: MEM,   neighbours: [1, 2, 4], latency: 2}
  - {type: ALU,   neighbours: [1, 2, 4]}
  - {type: DIST,  neighbours: [2, 4, 5]}
  - {type: ALU,   neighbours: [1, 2, 3, 4, 5]}
  - {type: SHIFT, neighbours: [4, 5, 7]}
  - {type: DIST,  neighbours: [5, 7, 9]}
  - {type: ALU,   neighbours: [5, 6, 7, 9]}
  - {type: DIST,  neighbours: [7, 9, 10]}
  - {type: ALU,   neighbours: [7, 8, 9, 10]}
  - {type: SHIFT, neighbours: [9, 10, 12]}
  - {type: DIST,  neighbours: [10, 12]}
  - {type: ALU,   neighbours: [10, 11, 12]}
