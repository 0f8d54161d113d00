# The program loop fails on this tile.
# error: tile `unweighted-ba06b854` has no way to do `move.u32`
#  --> loop.kc:3:3
#   |
# 3 |   for (i = 0; i < n; i++) sum += a[i];
#   |   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
name: unweighted-ba06b854
isa: black-arrow-0.5
buses: 2
registers: 4
memory: 1048576
units:
  - {type: MEM, neighbours: [0], latency: 2}
  - {type: BR, neighbours: []}
