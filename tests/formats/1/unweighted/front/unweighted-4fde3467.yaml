# Found by `bowyer explore`. Its estimated cost is 50, and it takes 70.0% of the cycles of small.
name: unweighted-4fde3467
isa: black-arrow-0.5
buses: 2
registers: 4
memory: 1048576
units:
  - {type: BR, neighbours: [1, 2, 3], registers: 2}
  - {type: MEM, neighbours: [2, 3], registers: 2, latency: 2}
  - {type: ALU, neighbours: [2, 3]}
  - {type: ALU, neighbours: [1, 2, 3]}
