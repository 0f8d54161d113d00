# Found by `bowyer explore`. Its estimated cost is 29.5, and it takes 225.0% of the cycles of small.
name: unweighted-a00ecad6
isa: black-arrow-0.5
buses: 1
registers: 2
memory: 1048576
units:
  - {type: BR, neighbours: []}
  - {type: MEM, neighbours: [], latency: 2}
  - {type: ALU, neighbours: []}
