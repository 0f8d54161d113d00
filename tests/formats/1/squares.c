#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void finish(void) { puts("done"); }

__attribute__((noinline)) float half(float x) { return fabsf(x) / 2; }

int main(int argc, char **argv) {
  int *squares = malloc(40 * sizeof *squares), sum = 0;
  atexit(finish);
  for (int i = 0; i < 40; i++) sum += squares[i] = i * i;
  printf("%5d %.1f\n", sum, half(-sum));
  return argc;
}
