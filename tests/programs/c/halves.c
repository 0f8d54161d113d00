/* The 16-bit floats. The host may lack the types, so it rounds by a slow and plain method. */
#include "check.h"
#include <float.h>
#include <math.h>

/* To nearest even, in a format with this many digits and this greatest exponent. */
static NOINLINE __attribute__((unused)) double rounded(long double x, int digits, int top) {
  int exponent;
  if (!isfinite(x)) return x;
  frexpl(x, &exponent);
  int last = (exponent > 3 - top ? exponent : 3 - top) - digits;
  x = ldexpl(rintl(ldexpl(x, -last)), last);
  return fabsl(x) >= ldexpl(1, top) ? x * INFINITY : x;
}

#ifdef __bowyer__
typedef _Float16 half;
#define HALF(x) ((half)(x))
#define STORED(x) (stored = (x), (double)stored)
static volatile __fp16 stored;
#else
typedef double half;
#define HALF(x) rounded(x, 11, 16)
#define STORED HALF
#endif

/* Where clang has no __bf16, the tile uses the host's method. */
#if defined __bowyer__ && __clang_major__ >= 17
typedef __bf16 brain;
#define BRAIN(x) ((brain)(x))
#else
typedef double brain;
#define BRAIN(x) rounded(x, 8, 128)
#endif

static NOINLINE void see(double x) {
  uint64_t bits = 1;
  if (!isnan(x)) memcpy(&bits, &x, sizeof x);
  note(bits);
}

/* Often a tie, or next to one. */
static NOINLINE double random_double(int range) {
  uint32_t shape = random32();
  double x = (int)random32() >> (19 + (shape & 3));
  if (shape & 4) x += shape & 8 ? 0x1p-35 : -0x1p-35;
  return ldexp(x, (int)(shape >> 8) % (2 * range) - range - 15);
}

static NOINLINE void operate(half x, half y, brain a, brain b) {
  see(HALF(x + y)), see(HALF(x - y)), see(HALF(x * y)), see(HALF(x / y)), see(HALF(-x));
  see(BRAIN(a + b)), see(BRAIN(a * b)), see(BRAIN(a / b)), see(BRAIN(-a)), see(HALF((float)a));
  note((x < y) + 2 * (x == y) + 4 * (a >= b) + 8 * !!isinf(x) + 16 * !!isnan(y) + 32 * !!signbit((float)x));
  if (isfinite(x)) note((int)x);
}

int main(void) {
  static volatile double edges[] = {0, -0.0, INFINITY, NAN, 65504, 65519.99, 65520, 0x1p-24, 0x1p-25, 0x1.00001p-25,
                                    0x1.ffcp-15, 0x1.fep127, 0x1.ffp127, 0x1p-133, -0x1p-134, 1e300, 1e-310};
  for (unsigned i = 0; i < sizeof edges / sizeof *edges; i++) {
    double x = edges[i];
    see(HALF(x)), see(HALF((float)x)), see(STORED(x)), see(BRAIN(x)), see(BRAIN((float)x));
    operate(HALF(x), HALF(edges[i / 2]), BRAIN(x), BRAIN(edges[i / 2]));
  }
  report("edges");
  for (int i = 0; i < 60; i++) {
    double x = random_double(22), y = random_double(22), a = random_double(140), b = random_double(8);
    see(HALF(x)), see(HALF((float)x)), see(STORED(y)), see(BRAIN(a)), see(BRAIN((float)a));
    operate(HALF(x), HALF(y), BRAIN(a), BRAIN(b));
    /* Just above a tie of bfloat16, by less than a float can hold. */
    int64_t whole = (int64_t)((int)random32() >> 22) * (1ll << i % 42) + 1;
    see(HALF(whole)), see(HALF((int)whole)), see(BRAIN(whole)), see(BRAIN((unsigned)whole));
  }
  report("random");
  printf("%d\n", FLT_ROUNDS);
}
