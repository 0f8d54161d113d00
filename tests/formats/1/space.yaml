format: 1
name: stored
base: explicit.yaml
programs:
  - {file: loop.kc, arguments: [[10, -20, 70], 3], weight: 2, name: total, entry: total}
limits: {units: {MEM: [1, 2], MAC: [0, 2]}, buses: [1, 3], registers: [2, 16], neighbours: 8, reach: 7}
costs: {units: {MAC: 14}, bus: 4, link: 0.5, register: 0.25}
search: {seed: 1, tiles: 0, budgets: [90], walks: 1, refine: 0, effort: 10}
