/* Double precision in software. */
#include "internal.h"

typedef uint64_t bits;
typedef int64_t signed_bits;
enum { WIDTH = 64, FRACTION = 52 };
#define leading_zeros __builtin_clzll

/* The top 63 bits of a 106-bit product, the last of them sticky. With limbs of 14 bits, a whole
 * column of partial products fits the 32 bits that the tile multiplies to. */
static inline bits multiply_high(bits a, bits b) {
  enum { LIMB = (1 << 14) - 1 };
  uint32_t a0 = a & LIMB, a1 = a >> 14 & LIMB, a2 = a >> 28 & LIMB, a3 = a >> 42;
  uint32_t b0 = b & LIMB, b1 = b >> 14 & LIMB, b2 = b >> 28 & LIMB, b3 = b >> 42;
  uint32_t c0 = a0 * b0;
  uint32_t c1 = a0 * b1 + a1 * b0 + (c0 >> 14);
  uint32_t c2 = a0 * b2 + a1 * b1 + a2 * b0 + (c1 >> 14);
  uint32_t c3 = a0 * b3 + a1 * b2 + a2 * b1 + a3 * b0 + (c2 >> 14);
  uint32_t c4 = a1 * b3 + a2 * b2 + a3 * b1 + (c3 >> 14);
  uint32_t c5 = a2 * b3 + a3 * b2 + (c4 >> 14);
  uint32_t c6 = a3 * b3 + (c5 >> 14);
  uint32_t lost = ((c0 | c1 | c2) & LIMB) | (c3 & 1);
  uint32_t low = c5 << 27 | (c4 & LIMB) << 13 | (c3 & LIMB) >> 1 | (lost != 0);
  return (bits)(c6 << 9 | (c5 & LIMB) >> 5) << 32 | low;
}

#include "soft_float.h"

bits __adddf3(bits a, bits b) { return add(a, b); }
bits __subdf3(bits a, bits b) { return add(a, b ^ SIGN); }
bits __muldf3(bits a, bits b) { return multiply(a, b); }
bits __divdf3(bits a, bits b) { return divide(a, b); }
int __eqdf2(bits a, bits b) { return compare(a, b); }
int __ltdf2(bits a, bits b) { return compare(a, b); }
int __ledf2(bits a, bits b) { return compare(a, b); }
bits __floatsidf(int32_t x) { return from_small_magnitude(x < 0, x < 0 ? -x : x); }
bits __floatunsidf(uint32_t x) { return from_small_magnitude(0, x); }
bits __floatdidf(int64_t x) { return from_magnitude(x < 0, x < 0 ? -x : x); }
bits __floatundidf(uint64_t x) { return from_magnitude(0, x); }
int32_t __fixdfsi(bits x) { return to_integer(x, 32, 1); }
uint32_t __fixunsdfsi(bits x) { return to_integer(x, 32, 0); }
int64_t __fixdfdi(bits x) { return to_integer(x, 64, 1); }
uint64_t __fixunsdfdi(bits x) { return to_integer(x, 64, 0); }
