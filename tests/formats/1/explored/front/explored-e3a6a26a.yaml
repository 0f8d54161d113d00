# Found by `bowyer explore`. Its estimated cost is 32.5, and it takes 116.2% of the cycles of small.
name: explored-e3a6a26a
isa: black-arrow-0.5
buses: 1
registers: 2
memory: 1048576
units:
  - {type: BR, neighbours: [1, 2]}
  - {type: ALU, neighbours: [1, 2]}
  - {type: MEM, neighbours: [1, 2], latency: 2}
