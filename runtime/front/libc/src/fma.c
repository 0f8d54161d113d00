/* x * y + z with one rounding. */
#include "internal.h"

typedef uint64_t bits;
typedef int64_t signed_bits;
enum { WIDTH = 64, FRACTION = 52 };
#define leading_zeros __builtin_clzll
static bits multiply_high(bits a, bits b); /* Only unpacking and packing are used here. */
#include "soft_float.h"

/* The magnitude (high * 2^64 + low) * 2^exponent, whose lowest bit is sticky. */
struct term {
  bits sign, high, low;
  int exponent;
};

static int is_finite(bits x) { return magnitude(x) < INFINITE; }

static struct term exact_product(bits x, bits y) {
  int x_exponent, y_exponent;
  bits a = unpack(x, &x_exponent) << 10, b = unpack(y, &y_exponent) << 10;
  bits a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
  bits bottom = a0 * b0, middle = a0 * b1 + a1 * b0 + (bottom >> 32);
  return (struct term){(x ^ y) & SIGN, a1 * b1 + (middle >> 32), middle << 32 | (uint32_t)bottom,
                       x_exponent + y_exponent - 2 * (BIAS + 62)};
}

static NOINLINE void raise_exponent(struct term *term, int exponent) {
  int count = exponent - term->exponent;
  if (count <= 0) return;
  term->exponent = exponent;
  if (count >= 64) {
    term->low = shift_sticky(term->high, count - 64) | (term->low != 0);
    term->high = 0;
  } else {
    term->low = term->high << (64 - count) | shift_sticky(term->low, count);
    term->high >>= count;
  }
}

/* Both terms start near bit 124 and end in at least 20 zeros. So bits are lost only from a term that is
 * far too small to cancel the other. */
static bits rounded_sum(struct term a, struct term b) {
  raise_exponent(&a, b.exponent), raise_exponent(&b, a.exponent);
  int is_less = a.high != b.high ? a.high < b.high : a.low < b.low;
  struct term sum = is_less ? b : a, other = is_less ? a : b;
  if (a.sign != b.sign) other.high = ~other.high + !other.low, other.low = -other.low;
  sum.low += other.low;
  sum.high += other.high + (sum.low < other.low);
  if (!(sum.high | sum.low)) return 0;
  for (; sum.high < SIGN / 2; sum.exponent--) sum.high = sum.high << 1 | sum.low >> 63, sum.low <<= 1;
  return pack(sum.sign, sum.exponent + 126 + BIAS, sum.high | (sum.low != 0));
}

double fma(double x, double y, double z) {
  bits a = bits_of(x), b = bits_of(y), c = bits_of(z);
  if (!is_finite(a) || !is_finite(b) || !magnitude(a) || !magnitude(b)) return x * y + z;
  if (!is_finite(c)) return z;
  if (!magnitude(c)) return x * y;
  int exponent;
  bits significand = unpack(c, &exponent) << 8;
  return double_of(rounded_sum(exact_product(a, b), (struct term){c & SIGN, significand, 0, exponent - BIAS - 124}));
}

/* The product is exact as a double. An inexact sum is made odd, so that rounding it again is harmless. */
float fmaf(float x, float y, float z) {
  double product = (double)x * y, sum = product + z, z_part = sum - product;
  bits result = bits_of(sum), error = bits_of((product - (sum - z_part)) + (z - z_part));
  if (is_finite(result) && magnitude(error) && !(result & 1)) result += (result ^ error) & SIGN ? -1 : 1;
  return double_of(result);
}
