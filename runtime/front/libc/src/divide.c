/* 64-bit division, from the tile's 32-bit division. It is also read as Kudzul-C, by src/routines. */
#include "internal.h"

static NOINLINE uint64_t divide(uint64_t a, uint64_t b) {
  if (a < b) return 0;
  uint32_t high = a >> 32, low = a, divisor = b;
  if (!high) return low / divisor; /* This and the next division fault if b is 0. */
  if (b >> 16 == 0) {
    uint32_t middle = high % divisor << 16 | low >> 16, bottom = middle % divisor << 16 | (low & 0xffff);
    return (uint64_t)(high / divisor) << 32 | middle / divisor << 16 | bottom / divisor;
  }
  /* The top 16 bits of b, rounded up, give about 15 more bits of the quotient, and never too much. */
  int b_shift = 48 - __builtin_clzll(b);
  uint32_t b_top = (uint32_t)(b >> b_shift) + 1;
  uint64_t quotient = 0;
  while (a >= b) {
    int a_shift = 32 - __builtin_clzll(a);
    if (a_shift < b_shift) a_shift = b_shift;
    uint32_t estimate = (uint32_t)(a >> a_shift) / b_top;
    uint64_t part = (uint64_t)(estimate + !estimate) << (a_shift - b_shift);
    quotient += part;
    a -= part * b;
  }
  return quotient;
}

static uint64_t magnitude(int64_t x) { return x < 0 ? -x : x; }

uint64_t __udivdi3(uint64_t a, uint64_t b) { return divide(a, b); }
uint64_t __umoddi3(uint64_t a, uint64_t b) { return a - divide(a, b) * b; }

int64_t __divdi3(int64_t a, int64_t b) {
  uint64_t quotient = divide(magnitude(a), magnitude(b));
  return (a ^ b) < 0 ? -quotient : quotient;
}

int64_t __moddi3(int64_t a, int64_t b) { return a - __divdi3(a, b) * b; }
