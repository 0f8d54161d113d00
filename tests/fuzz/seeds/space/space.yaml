format: 1
name: sums
base: black-arrow
programs:
  - {file: sum.kc, arguments: [[1, 2, 3], 3], weight: 3, name: three, entry: sum}
  - {file: [sum.kc], arguments: [[7], 1], include: headers, define: [FAST, N=64]}
limits: {units: {MEM: [1, 2], DIST: 0}, buses: [1, 4], registers: 8, neighbours: 5, reach: 3}
costs: {units: {ALU: 14}, bus: 3, link: 0.8, register: 0.1}
search: {seed: 1, tiles: 400, budgets: [50, 90], walks: 4, refine: 2, effort: 10}
