/* The functions of math.h whose results are exact or correctly rounded. */
#include "math_internal.h"
#include <limits.h>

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
double nan(const char *tag) { return NAN; }
double fmax(double x, double y) { return x < y || isnan(x) ? y : x; }
double fmin(double x, double y) { return x > y || isnan(x) ? y : x; }

double fdim(double x, double y) {
  if (x <= y) return 0;
  return is_infinite(x) || is_infinite(y) ? x - y : in_range(x - y);
}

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

double __scale(double x, int power) {
  if (is_zero_or_not_finite(x)) return x;
  int exponent;
  uint64_t bits = unpack(x, &exponent) - HIDDEN + (bits_of(x) & SIGN);
  exponent += 1023 + (power > 4096 ? 4096 : power < -4096 ? -4096 : power);
  if (exponent >= 2047) return copysign(INFINITY, x);
  if (exponent > 0) return double_of(bits | (uint64_t)exponent << 52);
  /* One multiplication does all the rounding of a subnormal result. */
  return exponent < -63 ? copysign(0, x) : double_of(bits | (uint64_t)(exponent + 64) << 52) * 0x1p-64;
}

double ldexp(double x, int power) {
  double result = __scale(x, power);
  return is_zero_or_not_finite(x) ? result : in_range(result);
}

double scalbn(double x, int power) { return ldexp(x, power); }
double scalbln(double x, long power) { return ldexp(x, power); }

int ilogb(double x) {
  if (is_zero_or_not_finite(x)) return __set_errno(EDOM), is_infinite(x) ? INT_MAX : FP_ILOGB0;
  int exponent;
  unpack(x, &exponent);
  return exponent;
}

double logb(double x) { return is_zero(x) ? -INFINITY : is_zero_or_not_finite(x) ? fabs(x) : ilogb(x); }

/* Neighbouring numbers of one sign have neighbouring bits. */
double nextafter(double x, double y) {
  if (is_nan(x) || is_nan(y) || x == y) return is_nan(x) ? x : y;
  if (is_zero(x)) return copysign(0x1p-1074, y);
  double next = double_of(bits_of(x) + ((x < y) == (x > 0) ? 1 : -1));
  return isnormal(next) ? next : range_error(next);
}

float nexttowardf(float x, long double y) {
  if (isnan(x) || is_nan(y) || x == y) return isnan(x) ? x : y;
  if (x == 0) return y < 0 ? -0x1p-149f : 0x1p-149f;
  float next = float_of(bits_of_float(x) + ((x < y) == (x > 0) ? 1 : -1));
  if (!isnormal(next)) __set_errno(ERANGE);
  return next;
}

double nexttoward(double x, long double y) { return nextafter(x, y); }

/* The remainder of a division towards zero. `*quotient` gets the lowest bits of the quotient's magnitude. */
static inline __attribute__((always_inline)) double divide(double x, double y, unsigned *quotient) {
  *quotient = 0;
  if (!isfinite(x) || isnan(y) || y == 0) return is_nan(x) || is_nan(y) ? NAN : domain_error();
  if (fabs(x) < fabs(y)) return x;
  int exponent, y_exponent;
  uint64_t rest = unpack(x, &exponent), divisor = unpack(y, &y_exponent);
  for (;; exponent--, rest <<= 1, *quotient <<= 1) {
    if (rest >= divisor) rest -= divisor, ++*quotient;
    if (exponent == y_exponent) return copysign(__scale((int64_t)rest, exponent - 52), x);
  }
}

double fmod(double x, double y) { return divide(x, y, &(unsigned){0}); }
double remainder(double x, double y) { return remquo(x, y, &(int){0}); }

double remquo(double x, double y, int *quotient) {
  unsigned count;
  double rest = divide(x, y, &count), beyond = fabs(y) - fabs(rest);
  if (beyond < fabs(rest) || (beyond == fabs(rest) && count & 1)) rest = -copysign(beyond, x), count++;
  *quotient = (bits_of(x) ^ bits_of(y)) & SIGN ? -(count & 7) : count & 7;
  return rest;
}

/* Digit by digit, to one bit more than is kept. A root is never half way between two doubles. */
double sqrt(double x) {
  if (bits_of(x) > SIGN) return is_nan(x) ? NAN : domain_error();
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
float scalbnf(float x, int power) { return narrow(ldexp(x, power)); }
float scalblnf(float x, long power) { return scalbnf(x, power); }
float frexpf(float x, int *exponent) { return frexp(x, exponent); }
float ldexpf(float x, int power) { return scalbnf(x, power); }
int ilogbf(float x) { return ilogb(x); }
float logbf(float x) { return logb(x); }
float nanf(const char *tag) { return NAN; }
float nextafterf(float x, float y) { return nexttowardf(x, y); }
float remainderf(float x, float y) { return remainder(x, y); }
float remquof(float x, float y, int *quotient) { return remquo(x, y, quotient); }
float fmodf(float x, float y) { return fmod(x, y); }
float sqrtf(float x) { return sqrt(x); }

float modff(float x, float *whole) {
  double wide, fraction = modf(x, &wide);
  *whole = wide;
  return fraction;
}
