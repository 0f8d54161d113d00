/* What the files of math.h share. The checks look only at bits, so they cost nothing in a program that
 * does not read errno. */
#pragma once
#include "internal.h"
#include <math.h>

static inline int is_zero(double x) { return !(bits_of(x) << 1); }
static inline int is_infinite(double x) { return bits_of(x) << 1 == 2047ull << 53; }
static inline int is_nan(double x) { return bits_of(x) << 1 > 2047ull << 53; }

static inline double domain_error(void) { return __set_errno(EDOM), NAN; }
static inline double range_error(double result) { return __set_errno(ERANGE), result; }

/* For a result whose true value is finite and not 0. */
static inline double in_range(double result) { return is_zero(result) || is_infinite(result) ? range_error(result) : result; }

/* The result of a function's float version. */
static inline float narrow(double x) {
  float result = x;
  uint32_t size = bits_of_float(result) << 1;
  if (size ? size == 255u << 24 && !is_infinite(x) : !is_zero(x)) __set_errno(ERANGE);
  return result;
}

/* As ldexp, but it leaves errno alone. */
double __scale(double x, int power);

/* A number to about twice a double's precision. */
typedef struct { double high, low; } pair;

static NOINLINE pair exact_sum(double a, double b) {
  double sum = a + b, b_part = sum - a;
  return (pair){sum, (a - (sum - b_part)) + (b - b_part)};
}

static inline double upper_half(double x) { return double_of((bits_of(x) + (1 << 26)) & -(1ull << 27)); }

static NOINLINE pair product(pair x, pair y) {
  double a = upper_half(x.high), b = x.high - a, c = upper_half(y.high), d = y.high - c, high = x.high * y.high;
  return exact_sum(high, a * c - high + a * d + b * c + b * d + (x.high * y.low + x.low * y.high));
}
