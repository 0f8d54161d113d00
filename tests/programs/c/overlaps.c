/* Arrays that overlap just as far as a test at run time, or a promise, allows. */
#include "check.h"

static unsigned shared[400] __attribute__((aligned(16))), flags[256], out[256];
static volatile int zero;

/* Long enough for a pipeline to have several iterations in flight. */
static unsigned stir(unsigned x) {
  x = (x ^ x >> 3) + 7, x = (x ^ x << 5) + 9;
  return (x ^ x >> 7) + 1;
}

static NOINLINE void backwards(unsigned *to) {
  for (int i = 0; i < 200; i++) to[-i] = stir(stir(stir(stir(shared[301 - i]))));
}

static NOINLINE unsigned looks_ahead(unsigned *to) {
  unsigned sum = 0;
#pragma omp simd simdlen(1) safelen(3)
  for (int i = 0; i < 200; i++) {
    unsigned x = shared[i];
    if (flags[i]) sum += shared[i + 1];
    to[i] = stir(x);
  }
  return sum;
}

/* No element is reached through both pointers. */
static void either(unsigned *restrict a, unsigned *restrict b, const unsigned *restrict which) {
  for (int i = 0; i < 256; i++) {
    if (which[i] & 1) a[i] += 1;
    if (!(which[i] & 5)) b[i] *= 3;
  }
}

static unsigned *written;
static int position, last;

static int store_and_test(void) {
  written[position] = position * 3 + 1;
  return position != last;
}

static NOINLINE void test_stores(const unsigned *read) {
#pragma GCC ivdep
  while (store_and_test()) out[position] = read[position] + 1, position++;
}

static NOINLINE void refill(void) {
  for (int i = 0; i < 400; i++) note(shared[i]), shared[i] = i * 77 + zero;
}

int main(void) {
  refill();
  for (int gap = 20; gap <= 40; gap += 4) backwards(shared + 301 - gap + zero), refill();
  report("backwards");
  for (int i = 0; i < 256; i++) flags[i] = zero;
  note(looks_ahead(shared + 3 + zero)), refill();
  report("ahead");
  for (int i = 0; i < 256; i++) flags[i] = (i * 7 + 1 + zero) >> 1;
  either(shared, shared + (zero & 4), flags), refill();
  report("either");
  written = shared + zero, last = 200 + zero;
  test_stores(shared + zero);
  for (int i = 0; i < 256; i++) note(out[i]);
  report("test");
}
