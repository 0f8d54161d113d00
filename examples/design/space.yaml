# A short search for a tile that runs match.c. docs/explore.md has the keys.
name: match
base: black-arrow
programs: [match.c]
search: {tiles: 100, refine: 0}
