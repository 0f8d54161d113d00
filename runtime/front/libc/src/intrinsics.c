/* LLVM's intrinsics that C's library has no function for. A `float` version ends in f. */
#include "internal.h"
#include <math.h>

#define POWER(type)                                                                                \
  type product = 1;                                                                                \
  for (unsigned rest = power < 0 ? -power : power; rest; rest >>= 1, x *= x)                       \
    if (rest & 1) product *= x;                                                                    \
  return power < 0 ? 1 / product : product

double __powi(double x, int power) { POWER(double); }
float __powif(float x, int power) { POWER(float); }

double __exp10(double x) { return pow(10, x); }
float __exp10f(float x) { return pow(10, x); }

double __quiet(double x) { return isnan(x) ? x + x : x; }
float __quietf(float x) { return isnan(x) ? x + x : x; }

/* These put -0 below +0. A NaN wins, except in those that ask for a number. */
#define BELOW(x, y) (x < y || (x == y && signbit(x)))
double __minimum(double x, double y) { return isunordered(x, y) ? x + y : BELOW(x, y) ? x : y; }
double __maximum(double x, double y) { return isunordered(x, y) ? x + y : BELOW(x, y) ? y : x; }
float __minimumf(float x, float y) { return isunordered(x, y) ? x + y : BELOW(x, y) ? x : y; }
float __maximumf(float x, float y) { return isunordered(x, y) ? x + y : BELOW(x, y) ? y : x; }
double __minimum_number(double x, double y) { return __minimum(isnan(x) ? y : x, isnan(y) ? x : y); }
double __maximum_number(double x, double y) { return __maximum(isnan(x) ? y : x, isnan(y) ? x : y); }
float __minimum_numberf(float x, float y) { return __minimumf(isnan(x) ? y : x, isnan(y) ? x : y); }
float __maximum_numberf(float x, float y) { return __maximumf(isnan(x) ? y : x, isnan(y) ? x : y); }

/* x * y + z. An inexact result is the neighbour that is odd, so it can be rounded once more. */
double __fma_to_oddf(float x, float y, float z) {
  double product = (double)x * y, sum = product + z, added = sum - product;
  double error = (product - (sum - added)) + (z - added);
  if (!isfinite(sum) || error == 0) return sum;
  return double_of((bits_of(sum) - ((error < 0) != (sum < 0))) | 1);
}

/* A product without carries. */
uint64_t __clmul(uint64_t x, uint64_t y) {
  uint64_t product = 0;
  for (; y; y >>= 1, x <<= 1)
    if (y & 1) product ^= x;
  return product;
}

/* Spreads the low bits of x over the places that the mask has. */
uint64_t __pdep(uint64_t x, uint64_t mask) {
  uint64_t spread = 0;
  for (; mask; mask &= mask - 1, x >>= 1)
    if (x & 1) spread |= mask & -mask;
  return spread;
}

/* Packs the bits of x that the mask selects. */
uint64_t __pext(uint64_t x, uint64_t mask) {
  uint64_t packed = 0;
  for (uint64_t bit = 1; mask; mask &= mask - 1, bit <<= 1)
    if (x & mask & -mask) packed |= bit;
  return packed;
}
