# Found by `bowyer explore`. Its estimated cost is 33.5, and it takes 100.0% of the cycles of small.
name: small
isa: black-arrow-0.5
buses: 1
registers: 4
memory: 1048576
units:
  - {type: BR, neighbours: [2]}
  - {type: MEM, neighbours: [1, 2], latency: 2}
  - {type: ALU, neighbours: [1, 2]}
