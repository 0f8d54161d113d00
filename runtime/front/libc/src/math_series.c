/* The transcendental functions of math.h, by Taylor series on a reduced argument. */
#include "math_internal.h"

/* The bits of 2/pi after the point. */
static const uint16_t TWO_OVER_PI[] = {
    0xa2f9, 0x836e, 0x4e44, 0x1529, 0xfc27, 0x57d1, 0xf534, 0xddc0, 0xdb62, 0x9599, 0x3c43, 0x9041,
    0xfe51, 0x63ab, 0xdebb, 0xc561, 0xb724, 0x6e3a, 0x424d, 0xd2e0, 0x0649, 0x2eea, 0x09d1, 0x921c,
    0xfe1d, 0xeb1c, 0xb129, 0xa73e, 0xe882, 0x35f5, 0x2ebb, 0x4484, 0xe99c, 0x7026, 0xb45f, 0x7e41,
    0x3991, 0xd639, 0x8353, 0x39f4, 0x9c84, 0x5f8b, 0xbdf9, 0x283b, 0x1ff8, 0x97ff, 0xde05, 0x980f,
    0xef2f, 0x118b, 0x5a0a, 0x6d1f, 0x6d36, 0x7ecf, 0x27cb, 0x09b7, 0x4f46, 0x3f66, 0x9e5f, 0xea2d,
    0x7527, 0xbac7, 0xebe5, 0xf17b, 0x3d07, 0x39f7, 0x8a52, 0x92ea, 0x6bfb, 0x5fb1, 0x1f8d, 0x5d08,
    0x5603, 0x3046, 0xfc7b, 0x6bab};

static const pair LN2 = {M_LN2, 0x1.abc9e3b39803fp-56}, HALF_PI = {M_PI_2, 0x1.1a62633145c07p-54};
static const pair LOG2E = {M_LOG2E, 0x1.777d0ffda0d24p-56}, LOG10E = {M_LOG10E, 0x1.95355baaafad3p-57};

static const double INVERSE_FACTORIALS[] = {
    1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320, 1. / 362880, 1. / 3628800,
    1. / 39916800, 1. / 479001600, 1. / 6227020800, 1. / 87178291200, 1. / 1307674368000, 1. / 20922789888000,
    1. / 355687428096000};

/* 1/first! + x/(first + step)! + x^2/(first + 2 step)! + ... */
static NOINLINE double factorial_series(double x, int first, int step) {
  double sum = 0;
  for (int n = 16 + first % 2; n >= first; n -= step) sum = sum * x + INVERSE_FACTORIALS[n];
  return sum;
}

/* 1/3 + x/5 + x^2/7 + ... */
static NOINLINE double odd_series(double x, int terms) {
  double sum = 0;
  while (terms--) sum = sum * x + 1. / (2 * terms + 3);
  return sum;
}

static NOINLINE double exp_of_pair(pair x) {
  if (!(fabs(x.high) < 800)) {
    double limit = x.high < 0 ? 0 : x.high + INFINITY;
    return is_infinite(x.high) ? limit : in_range(limit);
  }
  int power = lrint(x.high * M_LOG2E);
  pair whole = product(LN2, (pair){power, 0}), rest = exact_sum(x.high - whole.high, x.low - whole.low);
  double r = rest.high;
  pair sum = exact_sum(1, r);
  return ldexp(sum.high + (sum.low + rest.low * (1 + r) + r * r * factorial_series(r, 2, 1)), power);
}

/* Of a finite positive number: log m is 2 atanh((m - 1) / (m + 1)). */
static NOINLINE pair log_pair(double x) {
  int power;
  double m = frexp(x, &power);
  if (m < M_SQRT1_2) m *= 2, power--;
  double s = (m - 1) / (m + 1);
  pair back = product(exact_sum(m, 1), (pair){s, 0}), whole = product(LN2, (pair){power, 0});
  pair sum = exact_sum(whole.high, 2 * s);
  double s_low = (m - 1 - back.high - back.low) / (m + 1);
  return exact_sum(sum.high, sum.low + whole.low + 2 * (s_low + s * s * (s_low + s * odd_series(s * s, 12))));
}

static double scaled_log(double x, pair scale) {
  if (x > 0 && x < INFINITY) return product(log_pair(x), scale).high;
  return x == 0 ? range_error(-INFINITY) : x < 0 ? domain_error() : x;
}

double exp(double x) { return exp_of_pair((pair){x, 0}); }
double exp2(double x) { return pow(2, x); }
double log(double x) { return scaled_log(x, (pair){1, 0}); }
double log2(double x) { return scaled_log(x, LOG2E); }
double log10(double x) { return scaled_log(x, LOG10E); }

double expm1(double x) {
  if (fabs(x) < 0.5) return x == 0 ? x : x + x * x * factorial_series(x, 2, 1);
  return x < -40 ? -1 : exp(x) - 1;
}

/* The second term makes up for the rounding of 1 + x. */
double log1p(double x) {
  pair sum = exact_sum(1, x);
  return x == 0 ? x : log(sum.high) + (x > -1 && isfinite(x) ? sum.low / sum.high : 0);
}

double pow(double x, double y) {
  if (y == 0 || x == 1 || (x == -1 && isinf(y))) return 1;
  if (isnan(x) || isnan(y)) return NAN;
  int whole = trunc(y) == y, odd = whole && trunc(y / 2) != y / 2;
  if (x < 0 && isfinite(x) && !whole) return domain_error();
  double size = fabs(x), sign = odd ? x : 1;
  if (size == 1) return copysign(1, sign);
  if (size == 0 || isinf(size) || fabs(y) > 0x1p70) {
    double limit = copysign((size > 1) == (y > 0) ? INFINITY : 0, sign);
    return is_infinite(x) || is_infinite(y) || (is_zero(x) && is_zero(limit)) ? limit : range_error(limit);
  }
  return copysign(exp_of_pair(product(log_pair(size), (pair){y, 0})), sign);
}

double cbrt(double x) {
  if (x == 0 || !isfinite(x)) return x;
  return copysign(exp_of_pair(product(log_pair(fabs(x)), (pair){1. / 3, 0x1p-54 / 3})), x);
}

double hypot(double x, double y) {
  if (isinf(x) || isinf(y)) return INFINITY;
  int power;
  frexp(fmax(fabs(x), fabs(y)), &power);
  x = __scale(x, -power), y = __scale(y, -power);
  return ldexp(sqrt(x * x + y * y), power);
}

static double half_exp(double x) {
  if (x < 700) return 0.5 * exp(x);
  double root = exp(x / 2), half = 0.5 * root * root;
  return is_infinite(x) ? half : in_range(half);
}

double cosh(double x) {
  double half = half_exp(fabs(x));
  return half + 0.25 / half;
}

double sinh(double x) {
  if (fabs(x) < 1) return x + x * x * x * factorial_series(x * x, 3, 2);
  double half = half_exp(fabs(x));
  return copysign(half - 0.25 / half, x);
}

double tanh(double x) { return fabs(x) > 20 ? copysign(1, x) : sinh(x) / cosh(x); }

double asinh(double x) {
  double size = fabs(x), square = x * x;
  return copysign(size > 0x1p28 ? log(size) + M_LN2 : log1p(size + square / (1 + sqrt(1 + square))), x);
}

double acosh(double x) {
  return x < 1 ? domain_error() : x > 0x1p28 ? log(x) + M_LN2 : log1p(x - 1 + sqrt((x - 1) * (x + 1)));
}

double atanh(double x) {
  if (bits_of(fabs(x)) >= bits_of(1) && !is_nan(x)) __set_errno(bits_of(fabs(x)) == bits_of(1) ? ERANGE : EDOM);
  return copysign(0.5 * log1p(2 * fabs(x) / (1 - fabs(x))), x);
}

/* Writes x, finite and above pi/4, as a count of quarter turns and the rest. It multiplies by only
 * those limbs of 2/pi that can affect the last two bits of the count. */
static pair reduce(double x, int *quarters) {
  enum { LIMBS = 13 };
  int exponent = (int)(bits_of(x) >> 52) - 1075, shift = exponent & 15, first = (exponent >> 4) - 1;
  uint64_t significand = (bits_of(x) & ((1ull << 52) - 1)) | 1ull << 52;
  /* Limb 0 is the whole part, and each later one weighs 2^-16 of the one before. */
  uint16_t limb[LIMBS] = {0};
  for (int i = 0; i < 5; i++) {
    uint32_t factor = (i ? significand >> 1 >> (16 * i - shift - 1) : significand << shift) & 0xffff, carry = 0;
    for (int j = LIMBS - 1; j >= 0; j--) {
      int index = first + i + j;
      carry += limb[j] + (index < 0 ? 0 : factor * TWO_OVER_PI[index]);
      limb[j] = carry;
      carry >>= 16;
    }
  }
  int above = limb[1] >> 15;
  *quarters += limb[0] + above;
  pair sum = {0, 0};
  for (int j = LIMBS - 1; j > 0; j--) {
    pair next = exact_sum(above ? limb[j] - 0xffff : limb[j], sum.high);
    sum = (pair){next.high * 0x1p-16, (next.low + sum.low) * 0x1p-16};
  }
  return product(sum, HALF_PI);
}

/* The sine of x, which is not negative, plus some quarter turns. */
static NOINLINE double turned_sine(double x, int quarters) {
  if (!isfinite(x)) return is_nan(x) ? NAN : domain_error();
  pair rest = x > M_PI_4 ? reduce(x, &quarters) : (pair){x, 0};
  double r = rest.high, square = r * r, result;
  if (quarters & 1) {
    pair sum = exact_sum(1, -0.5 * square);
    result = sum.high + (sum.low + square * square * factorial_series(-square, 4, 2) - r * rest.low);
  } else {
    result = r + (rest.low - square * (0.5 * rest.low + r * factorial_series(-square, 3, 2)));
  }
  return quarters & 2 ? -result : result;
}

double sin(double x) { return turned_sine(fabs(x), signbit(x) ? 2 : 0); }
double cos(double x) { return turned_sine(fabs(x), 1); }
double tan(double x) { return sin(x) / cos(x); }

double atan(double x) {
  double size = fabs(x), quarters = 0;
  if (size > 1 + M_SQRT2) size = -1 / size, quarters = 1;
  else if (size > M_SQRT2 - 1) size = (size - 1) / (size + 1), quarters = 0.5;
  double tail = quarters * HALF_PI.low - size * size * size * odd_series(-size * size, 21);
  return copysign(quarters * HALF_PI.high + (size + tail), x);
}

double atan2(double y, double x) {
  if (isnan(x) || isnan(y)) return NAN;
  double angle = y == 0 ? 0 : isinf(x) && isinf(y) ? M_PI_4 : atan(fabs(y / x));
  return copysign(signbit(x) ? M_PI - (angle - 2 * HALF_PI.low) : angle, y);
}

double asin(double x) { return atan2(x, sqrt((1 - x) * (1 + x))); }
double acos(double x) { return atan2(sqrt((1 - x) * (1 + x)), x); }

float acosf(float x) { return acos(x); }
float asinf(float x) { return asin(x); }
float atanf(float x) { return atan(x); }
float acoshf(float x) { return acosh(x); }
float asinhf(float x) { return asinh(x); }
float atanhf(float x) { return atanh(x); }
float expm1f(float x) { return narrow(expm1(x)); }
float log1pf(float x) { return log1p(x); }
float cbrtf(float x) { return cbrt(x); }
float cosf(float x) { return cos(x); }
float coshf(float x) { return narrow(cosh(x)); }
float expf(float x) { return narrow(exp(x)); }
float exp2f(float x) { return narrow(exp2(x)); }
float logf(float x) { return log(x); }
float log10f(float x) { return log10(x); }
float log2f(float x) { return log2(x); }
float sinf(float x) { return sin(x); }
float sinhf(float x) { return narrow(sinh(x)); }
float tanf(float x) { return tan(x); }
float tanhf(float x) { return tanh(x); }
float atan2f(float x, float y) { return atan2(x, y); }
float hypotf(float x, float y) { return narrow(hypot(x, y)); }
float powf(float x, float y) { return narrow(pow(x, y)); }
