# The program loop fails on this tile.
# error: tile `unweighted-3d41a8a8` has no way to do `move.u32`
#  --> loop.kc:3:3
#   |
# 3 |   for (i = 0; i < n; i++) sum += a[i];
#   |   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
name: unweighted-3d41a8a8
isa: black-arrow-0.5
buses: 1
registers: 4
memory: 1048576
units:
  - {type: MEM, neighbours: [0], latency: 2}
  - {type: BR, neighbours: []}
