/* IEEE 754 arithmetic on bit patterns, rounding to nearest even. The including file defines the
 * types `bits` and `signed_bits`, the constants WIDTH and FRACTION, and `leading_zeros` and
 * `multiply_high`.
 *
 * A working significand has its leading 1 in the second highest bit. The EXTRA bits below those
 * that will be kept decide the rounding, and the lowest says whether anything was lost.
 *
 * This file and those that include it are also read as Kudzul-C, by src/routines. */

enum { EXTRA = WIDTH - 2 - FRACTION, TOP_EXPONENT = (1 << (WIDTH - 1 - FRACTION)) - 1, BIAS = TOP_EXPONENT / 2 };
#define SIGN ((bits)1 << (WIDTH - 1))
#define HIDDEN ((bits)1 << FRACTION)
#define INFINITE (SIGN - HIDDEN)
#define QUIET (HIDDEN / 2)
#define NOT_A_NUMBER (INFINITE | QUIET)

INLINE bits magnitude(bits x) { return x & ~SIGN; }
INLINE int exponent_of(bits x) { return x >> FRACTION & TOP_EXPONENT; }
INLINE int is_nan(bits x) { return magnitude(x) > INFINITE; }
INLINE int is_normal(bits x) { return (unsigned)exponent_of(x) - 1 < TOP_EXPONENT - 1; }

INLINE bits shift_sticky(bits x, int count) {
  if (count > WIDTH - 1) count = WIDTH - 1;
  bits kept = x >> count;
  return kept | (kept << count != x);
}

INLINE bits pack(bits sign, int exponent, bits significand) {
  if (__builtin_expect((unsigned)exponent - 1 >= TOP_EXPONENT - 1, 0)) {
    if (exponent > 0) return sign | INFINITE;
    significand = shift_sticky(significand, 1 - exponent);
    exponent = 1;
  }
  significand += (1 << (EXTRA - 1)) - 1 + (significand >> EXTRA & 1);
  /* The leading 1 adds to the exponent, and so does a carry out of the rounding. */
  return sign | (((bits)(exponent - 1) << FRACTION) + (significand >> EXTRA));
}

/* Of a finite number other than 0, with the leading 1 at HIDDEN. */
INLINE bits unpack(bits x, int *exponent) {
  bits significand = x & (HIDDEN - 1);
  if (__builtin_expect(*exponent = exponent_of(x), 1)) return significand | HIDDEN;
  for (*exponent = 1; significand < HIDDEN; --*exponent) significand <<= 1;
  return significand;
}

INLINE bits add(bits x, bits y) {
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

INLINE bits multiply(bits a, bits b) {
  bits sign = (a ^ b) & SIGN;
  if (__builtin_expect(!(is_normal(a) & is_normal(b)), 0)) {
    int zero = !magnitude(a) || !magnitude(b);
    if (is_nan(a) || is_nan(b)) return (is_nan(a) ? a : b) | QUIET;
    if (magnitude(a) == INFINITE || magnitude(b) == INFINITE) return zero ? NOT_A_NUMBER : sign | INFINITE;
    if (zero) return sign;
  }
  int a_exponent, b_exponent;
  bits product = multiply_high(unpack(a, &a_exponent), unpack(b, &b_exponent));
  int low = product < SIGN / 2;
  return pack(sign, a_exponent + b_exponent - BIAS + 1 - low, low ? product << 1 : product);
}

INLINE bits divide(bits a, bits b) {
  bits sign = (a ^ b) & SIGN;
  if (__builtin_expect(!(is_normal(a) & is_normal(b)), 0)) {
    int large = magnitude(a) == INFINITE || !magnitude(b), small = !magnitude(a) || magnitude(b) == INFINITE;
    if (is_nan(a) || is_nan(b)) return (is_nan(a) ? a : b) | QUIET;
    if (large) return small ? NOT_A_NUMBER : sign | INFINITE;
    if (small) return sign;
  }
  int a_exponent, b_exponent;
  bits rest = unpack(a, &a_exponent), divisor = unpack(b, &b_exponent), quotient = 1;
  int low = rest < divisor;
  rest = (low ? rest << 1 : rest) - divisor;
  /* Long division, by digits as wide as fit above the divisor. An estimate is at most 1 short. */
  enum { DIGIT = EXTRA + 1, DIGITS = FRACTION / DIGIT + 1 };
  for (int i = 0; i < DIGITS; i++) {
    rest <<= DIGIT;
    uint32_t digit = (uint32_t)(rest >> (WIDTH - 32)) / ((uint32_t)(divisor >> (WIDTH - 32)) + (WIDTH > 32));
    rest -= digit * divisor;
    if (WIDTH > 32 && rest >= divisor) rest -= divisor, digit++;
    quotient = quotient << DIGIT | digit;
  }
  return pack(sign, a_exponent - b_exponent + BIAS - low, quotient << (WIDTH - 2 - DIGIT * DIGITS) | (rest != 0));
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
