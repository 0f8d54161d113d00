/* IEEE 754 arithmetic on bit patterns, rounding to nearest even. The including file defines the
 * types `bits` and `signed_bits`, the constants WIDTH and FRACTION, and `leading_zeros` and
 * `multiply_high`.
 *
 * A working significand has its leading 1 in the second highest bit. The EXTRA bits below those
 * that will be kept decide the rounding, and the lowest says whether anything was lost.
 *
 * Each of the four operations has a short way for ordinary operands, with few branches and small enough to
 * inline, and calls a function for any others.
 *
 * This file and those that include it are also read as Kudzul-C, by src/routines. */

enum { EXTRA = WIDTH - 2 - FRACTION, TOP_EXPONENT = (1 << (WIDTH - 1 - FRACTION)) - 1, BIAS = TOP_EXPONENT / 2 };
#define SIGN ((bits)1 << (WIDTH - 1))
#define HIDDEN ((bits)1 << FRACTION)
#define INFINITE (SIGN - HIDDEN)
#define QUIET (HIDDEN / 2)
#define NOT_A_NUMBER (INFINITE | QUIET)

INLINE bits magnitude(bits x) { return x & ~SIGN; }
INLINE bits lesser(bits x, bits y) { return x < y ? x : y; }
INLINE bits greater(bits x, bits y) { return x > y ? x : y; }
INLINE int exponent_of(bits x) { return x >> FRACTION & TOP_EXPONENT; }
INLINE int is_nan(bits x) { return magnitude(x) > INFINITE; }
INLINE bits significand_of(bits normal) { return (normal & (HIDDEN - 1)) | HIDDEN; }

/* Whether both are so near 1 that their product and their quotient are normal. */
INLINE int are_moderate(bits a, bits b) {
  enum { LEAST = BIAS / 2 + 2, SPAN = BIAS - 3 };
  unsigned x = exponent_of(a) - LEAST, y = exponent_of(b) - LEAST;
  return (x > y ? x : y) < SPAN;
}

INLINE bits shift_sticky(bits x, int count) {
  if (count > WIDTH - 1) count = WIDTH - 1;
  bits kept = x >> count;
  return kept | (kept << count != x);
}

/* The leading 1 adds to the exponent, and so does a carry out of the rounding. */
INLINE bits round_normal(bits sign, int exponent, bits significand) {
  enum { HALF = 1 << (EXTRA - 1) };
  int is_even_tie = (significand & (4 * HALF - 1)) == HALF;
  return (sign | (bits)(exponent - 1) << FRACTION) + ((significand + HALF) >> EXTRA) - is_even_tie;
}

INLINE bits pack(bits sign, int exponent, bits significand) {
  if (__builtin_expect((unsigned)exponent - 1 >= TOP_EXPONENT - 1, 0)) {
    if (exponent > 0) return sign | INFINITE;
    significand = shift_sticky(significand, 1 - exponent);
    exponent = 1;
  }
  return round_normal(sign, exponent, significand);
}

/* Of a finite number other than 0, with the leading 1 at HIDDEN. */
INLINE bits unpack(bits x, int *exponent) {
  bits significand = x & (HIDDEN - 1);
  if (__builtin_expect(*exponent = exponent_of(x), 1)) return significand | HIDDEN;
  for (*exponent = 1; significand < HIDDEN; --*exponent) significand <<= 1;
  return significand;
}

static OUT_OF_LINE bits add_any(bits x, bits y) {
  int exchange = magnitude(x) < magnitude(y);
  bits a = exchange ? y : x, b = exchange ? x : y;
  int exponent = exponent_of(a), b_exponent = exponent_of(b);
  if (exponent == TOP_EXPONENT) return is_nan(a) ? a | QUIET : (a ^ b) == SIGN ? NOT_A_NUMBER : a;
  if (!magnitude(b)) return magnitude(a) ? a : a & b;
  /* One place lower than a working significand, to leave room for a carry. */
  bits large = ((a & (HIDDEN - 1)) | (bits)(exponent != 0) << FRACTION) << (EXTRA - 1);
  bits small = ((b & (HIDDEN - 1)) | (bits)(b_exponent != 0) << FRACTION) << (EXTRA - 1);
  exponent += !exponent, b_exponent += !b_exponent;
  small = shift_sticky(small, exponent - b_exponent);
  bits sum = (a ^ b) & SIGN ? large - small : large + small;
  int shift = (sum < SIGN / 2) + (sum < SIGN / 4);
  if (sum < SIGN / 8) {
    if (!sum) return 0;
    shift = leading_zeros(sum) - 1;
  }
  return pack(a & SIGN, exponent + 1 - shift, sum << shift);
}

/* Far from both ends of the range, the lesser operand needs no care: if it is 0 or subnormal, it is
 * too small to change the result whatever its leading bit. */
INLINE bits add(bits x, bits y) {
  bits a = greater(magnitude(x), magnitude(y)), b = lesser(magnitude(x), magnitude(y));
  if (__builtin_expect(a - WIDTH * HIDDEN >= INFINITE - (WIDTH + 1) * HIDDEN, 0)) return a ? add_any(x, y) : x & y;
  int exponent = a >> FRACTION, distance = exponent - (int)(b >> FRACTION);
  if (distance > WIDTH - 1) distance = WIDTH - 1;
  /* The two shifts agree exactly if bits are lost, so their sum plus 1 ends in the sticky bit. */
  bits half = significand_of(b) << (EXTRA - 2), small = (half >> distance) + ((half - 1) >> distance);
  bits opposite = (signed_bits)(x ^ y) >> (WIDTH - 1);
  bits sum = (small ^ opposite) + ((significand_of(a) << (EXTRA - 1)) + 1 + opposite);
  if (__builtin_expect(sum < SIGN / 16, 0)) return sum ? add_any(x, y) : 0;
  int shift = (sum < SIGN / 2) + (sum < SIGN / 4) + (sum < SIGN / 8);
  return round_normal((magnitude(x) < magnitude(y) ? y : x) & SIGN, exponent + 1 - shift, sum << shift);
}

static OUT_OF_LINE bits multiply_any(bits a, bits b) {
  bits sign = (a ^ b) & SIGN;
  int zero = !magnitude(a) || !magnitude(b);
  if (is_nan(a) || is_nan(b)) return (is_nan(a) ? a : b) | QUIET;
  if (magnitude(a) == INFINITE || magnitude(b) == INFINITE) return zero ? NOT_A_NUMBER : sign | INFINITE;
  if (zero) return sign;
  int a_exponent, b_exponent;
  bits product = multiply_high(unpack(a, &a_exponent), unpack(b, &b_exponent));
  int low = product < SIGN / 2;
  return pack(sign, a_exponent + b_exponent - BIAS + 1 - low, low ? product << 1 : product);
}

INLINE bits multiply(bits a, bits b) {
  bits sign = (a ^ b) & SIGN;
  if (__builtin_expect(!are_moderate(a, b), 0)) {
    int is_zero = !lesser(magnitude(a), magnitude(b)) & (greater(magnitude(a), magnitude(b)) < INFINITE);
    return is_zero ? sign : multiply_any(a, b);
  }
  bits product = multiply_high(significand_of(a), significand_of(b));
  int low = product < SIGN / 2;
  return round_normal(sign, exponent_of(a) + exponent_of(b) - BIAS + 1 - low, product << low);
}

/* A working significand, of two whose quotient is from 1 up to 2. Long division, by digits as wide as
 * fit above the divisor. An estimate is at most 1 short. */
INLINE bits long_quotient(bits dividend, bits divisor) {
  enum { DIGIT = EXTRA + 1, DIGITS = FRACTION / DIGIT + 1 };
  bits rest = dividend - divisor, quotient = 1;
  for (int i = 0; i < DIGITS; i++) {
    rest <<= DIGIT;
    uint32_t digit = (uint32_t)(rest >> (WIDTH - 32)) / ((uint32_t)(divisor >> (WIDTH - 32)) + (WIDTH > 32));
    rest -= digit * divisor;
    if (WIDTH > 32 && rest >= divisor) rest -= divisor, digit++;
    quotient = quotient << DIGIT | digit;
  }
  return quotient << (WIDTH - 2 - DIGIT * DIGITS) | (rest != 0);
}

static OUT_OF_LINE bits divide_any(bits a, bits b) {
  bits sign = (a ^ b) & SIGN;
  int large = magnitude(a) == INFINITE || !magnitude(b), small = !magnitude(a) || magnitude(b) == INFINITE;
  if (is_nan(a) || is_nan(b)) return (is_nan(a) ? a : b) | QUIET;
  if (large) return small ? NOT_A_NUMBER : sign | INFINITE;
  if (small) return sign;
  int a_exponent, b_exponent;
  bits dividend = unpack(a, &a_exponent), divisor = unpack(b, &b_exponent);
  int low = dividend < divisor;
  return pack(sign, a_exponent - b_exponent + BIAS - low, long_quotient(dividend << low, divisor));
}

INLINE bits divide(bits a, bits b) {
  if (__builtin_expect(!are_moderate(a, b), 0)) return divide_any(a, b);
  int low = significand_of(a) < significand_of(b);
  bits quotient = long_quotient(significand_of(a) << low, significand_of(b));
  return round_normal((a ^ b) & SIGN, exponent_of(a) - exponent_of(b) + BIAS - low, quotient);
}

/* -1, 0 or 1. A NaN gives 1, so that it is neither less nor equal. */
INLINE int compare(bits a, bits b) {
  signed_bits x = a & SIGN ? -magnitude(a) : a, y = b & SIGN ? -magnitude(b) : b;
  return is_nan(a) | is_nan(b) ? 1 : (x > y) - (x < y);
}

INLINE bits from_magnitude(int negative, uint64_t x) {
  if (!x) return 0;
  int shift = __builtin_clzll(x);
  x <<= shift;
  return pack(negative ? SIGN : 0, BIAS + 63 - shift, x >> (65 - WIDTH) | (x << (WIDTH - 1) != 0));
}

INLINE bits from_small_magnitude(int negative, uint32_t x) {
  if (!x) return 0;
  int shift = __builtin_clz(x);
  bits top = (bits)(x << shift) << (WIDTH - 32);
  return pack(negative ? SIGN : 0, BIAS + 31 - shift, top >> 1 | (top & 1));
}

/* Towards zero. Out of range it gives the nearest integer of the type, and for a NaN 0. */
INLINE uint64_t to_integer(bits x, int width, int is_signed) {
  int exponent = exponent_of(x) - BIAS, negative = (x & SIGN) != 0;
  if (exponent < 0 || is_nan(x) || (negative && !is_signed)) return 0;
  if (exponent >= width - is_signed) return (UINT64_MAX >> (64 - width + is_signed)) + negative;
  uint64_t top = (uint64_t)(x << (EXTRA + 1) | SIGN) << (64 - WIDTH);
  uint64_t whole = width == 32 ? (uint32_t)(top >> 32) >> (31 - exponent) : top >> (63 - exponent);
  return negative ? -whole : whole;
}
