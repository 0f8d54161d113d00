/* The functions of math.h whose results are exact or correctly rounded. */
#include "internal.h"
#include <math.h>

static const uint64_t SIGN = 1ull << 63, HIDDEN = 1ull << 52;

static int exponent_of(double x) { return (int)(bits_of(x) >> 52 & 2047) - 1023; }
static int is_zero_or_not_finite(double x) { return !(bits_of(x) << 1) || exponent_of(x) == 1024; }

/* The magnitude of a finite number other than 0 is the result times 2^(exponent - 52). */
static NOINLINE uint64_t unpack(double x, int *exponent) {
  uint64_t significand = bits_of(x) & (HIDDEN - 1);
  if ((*exponent = exponent_of(x)) > -1023) return significand | HIDDEN;
  for (++*exponent; significand < HIDDEN; --*exponent) significand <<= 1;
  return significand;
}

double fabs(double x) { return __builtin_fabs(x); }
double copysign(double x, double sign) { return __builtin_copysign(x, sign); }
double fdim(double x, double y) { return x <= y ? 0 : x - y; }
double fmax(double x, double y) { return x < y || isnan(x) ? y : x; }
double fmin(double x, double y) { return x > y || isnan(x) ? y : x; }

double trunc(double x) {
  int exponent = exponent_of(x);
  return exponent >= 52 ? x : double_of(bits_of(x) & (exponent < 0 ? SIGN : -(HIDDEN >> exponent)));
}

double floor(double x) { return trunc(x) > x ? trunc(x) - 1 : trunc(x); }
double ceil(double x) { return -floor(-x); }
double round(double x) { return fabs(x - trunc(x)) >= 0.5 ? trunc(x) + copysign(1, x) : trunc(x); }
double rint(double x) { return exponent_of(x) >= 52 ? x : copysign(fabs(x) + 0x1p52 - 0x1p52, x); }
double nearbyint(double x) { return rint(x); }
long lrint(double x) { return rint(x); }
long lround(double x) { return round(x); }
long long llrint(double x) { return rint(x); }
long long llround(double x) { return round(x); }

double modf(double x, double *whole) {
  *whole = trunc(x);
  return copysign(isinf(x) ? 0 : x - *whole, x);
}

double frexp(double x, int *exponent) {
  if (is_zero_or_not_finite(x)) return *exponent = 0, x;
  uint64_t significand = unpack(x, exponent);
  ++*exponent;
  return copysign(double_of(significand + (1021ull << 52)), x);
}

double ldexp(double x, int power) {
  if (is_zero_or_not_finite(x)) return x;
  int exponent;
  uint64_t bits = unpack(x, &exponent) - HIDDEN + (bits_of(x) & SIGN);
  exponent += 1023 + (power > 4096 ? 4096 : power < -4096 ? -4096 : power);
  if (exponent >= 2047) return copysign(INFINITY, x);
  if (exponent > 0) return double_of(bits | (uint64_t)exponent << 52);
  /* One multiplication does all the rounding of a subnormal result. */
  return exponent < -63 ? copysign(0, x) : double_of(bits | (uint64_t)(exponent + 64) << 52) * 0x1p-64;
}

double scalbn(double x, int power) { return ldexp(x, power); }

double fmod(double x, double y) {
  if (!isfinite(x) || isnan(y) || y == 0) return NAN;
  if (fabs(x) < fabs(y)) return x;
  int exponent, y_exponent;
  uint64_t rest = unpack(x, &exponent), divisor = unpack(y, &y_exponent);
  for (;; exponent--, rest <<= 1) {
    if (rest >= divisor) rest -= divisor;
    if (exponent == y_exponent) return copysign(ldexp((int64_t)rest, exponent - 52), x);
  }
}

/* Digit by digit, to one bit more than is kept. A root is never half way between two doubles. */
double sqrt(double x) {
  if (bits_of(x) > SIGN) return NAN;
  if (is_zero_or_not_finite(x)) return x;
  int exponent;
  uint64_t rest = unpack(x, &exponent), twice_root = 0;
  rest <<= 1 + (exponent & 1);
  for (uint64_t bit = HIDDEN << 1; bit; bit >>= 1, rest <<= 1)
    if (rest >= twice_root + bit) rest -= twice_root + bit, twice_root += 2 * bit;
  return double_of(((twice_root + 2) >> 2) + ((uint64_t)((exponent >> 1) + 1022) << 52));
}

float fabsf(float x) { return __builtin_fabsf(x); }
float copysignf(float x, float sign) { return __builtin_copysignf(x, sign); }
float fdimf(float x, float y) { return x <= y ? 0 : x - y; }
float fmaxf(float x, float y) { return x < y || isnan(x) ? y : x; }
float fminf(float x, float y) { return x > y || isnan(x) ? y : x; }
float truncf(float x) { return trunc(x); }
float floorf(float x) { return floor(x); }
float ceilf(float x) { return ceil(x); }
float roundf(float x) { return round(x); }
float rintf(float x) { return rint(x); }
float nearbyintf(float x) { return rint(x); }
long lrintf(float x) { return lrint(x); }
long lroundf(float x) { return lround(x); }
long long llrintf(float x) { return llrint(x); }
long long llroundf(float x) { return llround(x); }
float scalbnf(float x, int power) { return ldexp(x, power); }
float frexpf(float x, int *exponent) { return frexp(x, exponent); }
float ldexpf(float x, int power) { return ldexp(x, power); }
float fmodf(float x, float y) { return fmod(x, y); }
float sqrtf(float x) { return sqrt(x); }

float modff(float x, float *whole) {
  double wide, fraction = modf(x, &wide);
  *whole = wide;
  return fraction;
}
