# Found by `bowyer explore`. Its estimated cost is 31.5, and it takes 118.9% of the cycles of small.
name: explored-fd7a5099
isa: black-arrow-0.5
buses: 1
registers: 2
memory: 1048576
units:
  - {type: BR, neighbours: [2]}
  - {type: MEM, neighbours: [2], latency: 2}
  - {type: ALU, neighbours: [1, 2]}
