/* Text to floating point, correctly rounded, in integer arithmetic alone. */
#include "internal.h"
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

/* Later digits can only break a tie. Beyond FARTHEST powers of ten, nothing is in range. */
enum { MOST_DIGITS = 800, FARTHEST = 1200 };

/* A whole number in base 65536, lowest limb first, and whether a fraction was dropped from it. */
struct whole {
  int count, inexact;
  uint16_t limb[440];
};

static NOINLINE void scale_up(struct whole *whole, uint32_t factor, uint32_t carry) {
  for (int i = 0; i < whole->count; i++, carry >>= 16) whole->limb[i] = carry += whole->limb[i] * factor;
  if (carry) whole->limb[whole->count++] = carry;
}

static NOINLINE void scale_down(struct whole *whole, uint32_t divisor) {
  uint32_t rest = 0;
  for (int i = whole->count; i--; rest %= divisor) whole->limb[i] = (rest = rest << 16 | whole->limb[i]) / divisor;
  whole->inexact |= rest != 0;
  while (whole->count && !whole->limb[whole->count - 1]) whole->count--;
}

static int bit_at(const struct whole *whole, int place) {
  return place >= 0 && place >> 4 < whole->count && whole->limb[place >> 4] >> (place & 15) & 1;
}

/* The bits of whole * 2^twos * 10^tens, in a format with so many bits of fraction and such a bias. */
static uint64_t nearest(struct whole *whole, int twos, int tens, int fraction, int bias) {
  if (!whole->count) return 0;
  for (int i = 0; i < tens && i < FARTHEST; i++) scale_up(whole, 10, 0);
  tens = tens < -FARTHEST ? FARTHEST : -tens;
  for (int room = 0; tens > 0 && room < 64 + tens * 10 / 3; room += 16) scale_up(whole, 65536, 0), twos -= 16;
  for (; tens > 0; tens--) scale_down(whole, 10);

  int top = 16 * whole->count + 15 - __builtin_clz(whole->limb[whole->count - 1]);
  int exponent = top + twos < 1 - bias ? 1 - bias : top + twos, lowest = exponent - twos - fraction;
  uint64_t bits = 0, infinite = (uint64_t)(2 * bias + 1) << fraction;
  if (exponent > bias) return errno = ERANGE, infinite;
  for (int place = lowest + fraction; place >= lowest; place--) bits = bits << 1 | bit_at(whole, place);
  for (int place = 0; place < lowest - 1 && place <= top; place++) whole->inexact |= bit_at(whole, place);
  int half = bit_at(whole, lowest - 1);
  bits += ((uint64_t)(exponent + bias - 1) << fraction) + (half & (whole->inexact | bits));
  if (bits == infinite || (!(bits >> fraction) && (half | whole->inexact))) errno = ERANGE;
  return bits;
}

/* Reads a signed decimal exponent after its letter, if there is one. */
static const char *read_exponent(const char *at, int letter, int *exponent) {
  *exponent = 0;
  if ((*at | 32) != letter) return at;
  const char *digit = at + 1 + (at[1] == '-' || at[1] == '+');
  if (!isdigit(*digit)) return at;
  for (; isdigit(*digit); digit++)
    if (*exponent < 100000000) *exponent = *exponent * 10 + *digit - '0';
  if (at[1] == '-') *exponent = -*exponent;
  return digit;
}

/* Gives the end of the number, or null if there is none. */
static const char *read_number(const char *at, uint64_t *bits, int fraction, int bias) {
  int is_hex = at[0] == '0' && (at[1] | 32) == 'x' && isxdigit(at[2 + (at[2] == '.')]);
  int base = is_hex ? 16 : 10, any = 0, kept = 0, after_point = 0, places = 0, exponent;
  struct whole whole;
  whole.count = whole.inexact = 0;
  for (at += 2 * is_hex; (*at == '.' && !after_point) || digit_value(*at) < base; at++) {
    if (*at == '.') {
      after_point = 1;
      continue;
    }
    any = 1;
    places -= after_point;
    if (kept == MOST_DIGITS) places++, whole.inexact |= *at != '0';
    else scale_up(&whole, base, digit_value(*at)), kept += whole.count != 0;
  }
  if (!any) return NULL;
  at = read_exponent(at, is_hex ? 'p' : 'e', &exponent);
  *bits = nearest(&whole, is_hex ? exponent + 4 * places : 0, is_hex ? 0 : exponent + places, fraction, bias);
  return at;
}

static NOINLINE uint64_t parse(const char *text, char **end, int fraction, int bias) {
  const char *at = text;
  while (isspace(*at)) at++;
  int negative = *at == '-';
  at += negative || *at == '+';
  uint64_t bits = (uint64_t)(2 * bias + 1) << fraction, sign = (uint64_t)(2 * bias + 2) << fraction;
  if (!strncasecmp(at, "inf", 3)) at += strncasecmp(at, "infinity", 8) ? 3 : 8;
  else if (!strncasecmp(at, "nan", 3)) at += 3, bits |= bits >> 1;
  else at = read_number(at, &bits, fraction, bias);
  if (end) *end = (char *)(at ? at : text);
  return at ? bits | (negative ? sign : 0) : 0;
}

double strtod(const char *text, char **end) { return double_of(parse(text, end, 52, 1023)); }
long double strtold(const char *text, char **end) { return strtod(text, end); }
double atof(const char *text) { return strtod(text, NULL); }

float strtof(const char *text, char **end) {
  return (union { uint32_t bits; float number; }){parse(text, end, 23, 127)}.number;
}
