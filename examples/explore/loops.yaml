# The ten loop kernels. Run it with: bowyer explore examples/explore/loops.yaml -o loops
format: 1
base: black-arrow
programs:
  - {file: ../../tests/programs/loops/axpy.kc, arguments: [&signal "@../../tests/programs/loops/signal.txt", *signal, 240]}
  - {file: ../../tests/programs/loops/biquad.kc, arguments: [*signal, *signal, 240]}
  - {file: ../../tests/programs/loops/clip.kc, arguments: [*signal, *signal, 240]}
  - {file: ../../tests/programs/loops/dot.kc, arguments: [*signal, *signal, 240]}
  - {file: ../../tests/programs/loops/echo.kc, arguments: [*signal, 240]}
  - {file: ../../tests/programs/loops/evens.kc, arguments: [*signal, 240]}
  - {file: ../../tests/programs/loops/fib.kc, arguments: [240]}
  - {file: ../../tests/programs/loops/fir4.kc, arguments: [*signal, *signal, 240]}
  - {file: ../../tests/programs/loops/hydro.kc, arguments: [*signal, *signal, 240]}
  - {file: ../../tests/programs/loops/prefix.kc, arguments: [*signal, 240]}
limits:
  units: {MEM: [1, 4], ALU: [1, 10], SHIFT: [1, 3], DIST: [0, 4]}
  buses: [1, 4]
  registers: [2, 16]
search:
  seed: 1
  tiles: 400
