/* `bump` shrinks once its arguments are known, and is then inlined beside the restrict pointer. */
#include <stdio.h>
int g[4];
volatile int v = 5;
volatile long long w = 3;
void bump(int *p, int verbose) {
  if (verbose) {
#define P printf("%d %d %d\n", v, v * 3, v + p[1]);
    P P P P P P P P P P P P P P P P P P P P P P P P P P P P P P
  }
  p[0] += v;
}
__attribute__((noinline)) int f(int *restrict p) {
  p[0] = 1;
  bump(p, 0);
  int a = p[0];
  p[0] = 100;
  bump(p, 0);
  w = w + 1;
  return a + p[0];
}
int main(void) { return f(g); }
