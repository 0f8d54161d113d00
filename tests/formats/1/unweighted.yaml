# The space of the folder `unweighted`. It gives neither `costs` nor `budgets`.
base: explored-base.yaml
programs:
  - {file: loop.kc, arguments: [[10, -20, 70], 3]}
search: {tiles: 6, refine: 0}
