# The twelve signal programs, on dsp.
base: dsp
programs:
  - ../../tests/programs/signal/blur.c
  - ../../tests/programs/signal/cascade.c
  - ../../tests/programs/signal/correlate.c
  - ../../tests/programs/signal/dense.c
  - ../../tests/programs/signal/fft.c
  - ../../tests/programs/signal/fir.c
  - ../../tests/programs/signal/grey.c
  - ../../tests/programs/signal/matmul.c
  - ../../tests/programs/signal/mixer.c
  - ../../tests/programs/signal/motion.c
  - ../../tests/programs/signal/stream.c
  - ../../tests/programs/signal/trellis.c
