/* Text to floating point, correctly rounded, in integer arithmetic alone. */
#define CHAR char
#include "text_source.h"

#include "read_real.h"
#include <stdlib.h>

/* Beyond so many powers of ten, nothing is in range. */
enum { FARTHEST = 1200 };

NOINLINE void __scale_up(struct whole *whole, uint32_t factor, uint32_t carry) {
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

uint64_t __nearest_real(struct whole *whole, int twos, int tens, int fraction, int bias) {
  if (!whole->count) return 0;
  for (int i = 0; i < tens && i < FARTHEST; i++) __scale_up(whole, 10, 0);
  tens = tens < -FARTHEST ? FARTHEST : -tens;
  for (int room = 0; tens > 0 && room < 64 + tens * 10 / 3; room += 16) __scale_up(whole, 65536, 0), twos -= 16;
  for (; tens > 0; tens--) scale_down(whole, 10);

  int top = 16 * whole->count + 15 - __builtin_clz(whole->limb[whole->count - 1]);
  int exponent = top + twos < 1 - bias ? 1 - bias : top + twos, lowest = exponent - twos - fraction;
  uint64_t bits = 0, infinite = (uint64_t)(2 * bias + 1) << fraction;
  if (exponent > bias) return __set_errno(ERANGE), infinite;
  for (int place = lowest + fraction; place >= lowest; place--) bits = bits << 1 | bit_at(whole, place);
  for (int place = 0; place < lowest - 1 && place <= top; place++) whole->inexact |= bit_at(whole, place);
  int half = bit_at(whole, lowest - 1);
  bits += ((uint64_t)(exponent + bias - 1) << fraction) + (half & (whole->inexact | bits));
  if (bits == infinite || (!(bits >> fraction) && (half | whole->inexact))) __set_errno(ERANGE);
  return bits;
}

static NOINLINE uint64_t parse(const char *text, char **end, int fraction, int bias) {
  struct source source = open_text(text);
  uint64_t bits = read_real(&source, fraction, bias);
  if (end) *end = (char *)source.end;
  return bits;
}

double strtod(const char *text, char **end) { return double_of(parse(text, end, 52, 1023)); }
float strtof(const char *text, char **end) { return float_of(parse(text, end, 23, 127)); }
long double strtold(const char *text, char **end) { return strtod(text, end); }
double atof(const char *text) { return strtod(text, NULL); }
