# The space of the folder `explored`.
base: explored-base.yaml
programs:
  - {file: loop.kc, arguments: [[10, -20, 70, 4, 5, 6, 7, 8, 9, 10, 11, 12], 12]}
search: {tiles: 18, budgets: [35, 60], refine: 1, effort: 1}
