/* Conversions of the 16-bit floats: IEEE 754's binary16, and bfloat16. All work on bit patterns,
 * and only the low 16 bits of an argument count. */
#include "internal.h"

/* The bits of fraction in each format. */
enum { HALF = 10, BRAIN = 7 };

uint32_t __extendhfsf2(uint32_t x) {
  uint32_t sign = (x & 0x8000) << 16, rest = (x & 0x7fff) << 13;
  if (rest >= 31 << 23) return sign | 255 << 23 | rest | (rest > 31 << 23) << 22;
  if (!rest) return sign;
  int exponent = 127 - 15;
  for (; rest < 1 << 23; rest <<= 1) exponent--;
  return sign | (rest + (exponent << 23));
}

/* Rounds significand * 2^(exponent - 30) to nearest even. The leading 1 is in bit 30, and bit 0 is
 * set if any lower bit was. */
static inline uint32_t round_to(int fraction, int exponent, uint32_t significand) {
  int infinite = (1 << (15 - fraction)) - 1, dropped = 30 - fraction;
  exponent += infinite / 2;
  if (exponent >= infinite) return infinite << fraction;
  if (exponent < 1) dropped += 1 - exponent, exponent = 1;
  if (dropped > 31) return 0;
  significand += (1u << (dropped - 1)) - 1 + (significand >> dropped & 1);
  /* The leading 1 adds to the exponent, and so does a carry out of the rounding. */
  return ((exponent - 1) << fraction) + (significand >> dropped);
}

static inline uint32_t from_double(int fraction, uint64_t x) {
  uint32_t sign = x >> 48 & 0x8000, significand = (x >> 22 & 0x3fffffff) | ((x & 0x3fffff) != 0);
  int exponent = x >> 52 & 2047;
  if (exponent == 2047 && significand) return sign | (0x7fff & -(1 << (fraction - 1))) | significand >> (30 - fraction);
  return sign | round_to(fraction, exponent - 1023, significand | 1 << 30);
}

uint32_t __truncdfhf2(uint64_t x) { return from_double(HALF, x); }
uint32_t __truncdfbf2(uint64_t x) { return from_double(BRAIN, x); }

uint32_t __truncsfhf2(uint32_t x) {
  uint32_t sign = x >> 16 & 0x8000;
  if (x << 1 > 255u << 24) return sign | 0x7e00 | (x >> 13 & 0x3ff);
  return sign | round_to(HALF, (int)(x >> 23 & 255) - 127, (x & 0x7fffff) << 7 | 1 << 30);
}

uint32_t __truncsfbf2(uint32_t x) {
  return x << 1 > 255u << 24 ? x >> 16 | 0x40 : (x + 0x7fff + (x >> 16 & 1)) >> 16;
}

uint32_t __floatundibf(uint64_t x) {
  if (!x) return 0;
  int shift = __builtin_clzll(x);
  x <<= shift;
  return round_to(BRAIN, 63 - shift, x >> 33 | (x << 31 != 0));
}

uint32_t __floatdibf(int64_t x) { return (x < 0) << 15 | __floatundibf(x < 0 ? -x : x); }
