/* Seeded numbers that no compiler can foresee, and a digest of results. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

static volatile uint32_t seed = 2463534242u;
static uint32_t digest;

static NOINLINE __attribute__((unused)) uint32_t random32(void) {
  uint32_t x = seed;
  x ^= x << 13, x ^= x >> 17, x ^= x << 5;
  return seed = x;
}

/* Often short, or a run of ones, since carries and rounding go wrong there. */
static NOINLINE __attribute__((unused)) uint64_t random64(void) {
  uint64_t x = random32();
  x = x << 32 | random32();
  uint32_t shape = random32();
  if (shape & 1) x >>= shape >> 8 & 63;
  if (shape & 2) x <<= shape >> 16 & 63;
  return shape & 4 ? ~x : x;
}

static NOINLINE __attribute__((unused)) void note(uint64_t x) {
  digest = ((digest ^ digest >> 15) * 31 + (uint32_t)x) * 16777619 + (uint32_t)(x >> 32);
}

static NOINLINE __attribute__((unused)) void report(const char *what) {
  printf("%s %u\n", what, digest);
  digest = 0;
}
