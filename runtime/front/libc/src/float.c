/* Single precision in software. */
#include "internal.h"

typedef uint32_t bits;
typedef int32_t signed_bits;
enum { WIDTH = 32, FRACTION = 23 };
#define leading_zeros __builtin_clz

/* The top 31 bits of a 48-bit product, the last of them sticky. */
static inline bits multiply_high(bits a, bits b) {
  bits middle = (a >> 8 & 0xff) * b + ((a & 0xff) * b >> 8);
  return ((a >> 16) * b + (middle >> 8)) >> 1 | ((a * b & 0x1ffff) != 0);
}

#include "soft_float.h"

bits __addsf3(bits a, bits b) { return add(a, b); }
bits __subsf3(bits a, bits b) { return add(a, b ^ SIGN); }
bits __mulsf3(bits a, bits b) { return multiply(a, b); }
bits __divsf3(bits a, bits b) { return divide(a, b); }
int __eqsf2(bits a, bits b) { return compare(a, b); }
int __ltsf2(bits a, bits b) { return compare(a, b); }
int __lesf2(bits a, bits b) { return compare(a, b); }
bits __floatsisf(int32_t x) { return from_small_magnitude(x < 0, x < 0 ? -x : x); }
bits __floatunsisf(uint32_t x) { return from_small_magnitude(0, x); }
bits __floatdisf(int64_t x) { return from_magnitude(x < 0, x < 0 ? -x : x); }
bits __floatundisf(uint64_t x) { return from_magnitude(0, x); }
int32_t __fixsfsi(bits x) { return to_integer(x, 32, 1); }
uint32_t __fixunssfsi(bits x) { return to_integer(x, 32, 0); }
int64_t __fixsfdi(bits x) { return to_integer(x, 64, 1); }
uint64_t __fixunssfdi(bits x) { return to_integer(x, 64, 0); }

uint64_t __extendsfdf2(bits x) {
  uint64_t sign = (uint64_t)(x & SIGN) << 32;
  if (!magnitude(x)) return sign;
  int exponent;
  bits fraction = unpack(x, &exponent) - HIDDEN;
  if (is_nan(x)) fraction |= QUIET;
  return sign | (uint64_t)(exponent == TOP_EXPONENT ? 2047 : exponent - BIAS + 1023) << 52 | (uint64_t)fraction << 29;
}

bits __truncdfsf2(uint64_t x) {
  bits sign = x >> 32 & SIGN, significand = (x >> 22 & (SIGN / 2 - 1)) | ((x & 0x3fffff) != 0);
  int exponent = x >> 52 & 2047;
  if (exponent == 2047 && significand) return sign | NOT_A_NUMBER | significand >> EXTRA;
  return pack(sign, exponent - 1023 + BIAS, significand | SIGN / 2);
}
