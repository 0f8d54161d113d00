/* %a, %e, %f and %g, from the exact digits of the number. */
#include "sink.h"

/* The number 0.DIGITS times base^point. Zero has no digits, and no number ends in a 0. */
struct digits {
  int count, point;
  char digit[772];
};

/* A whole number in base 10000, lowest limb first. */
struct whole {
  int count;
  uint16_t limb[193];
};

static NOINLINE void multiply_add(struct whole *whole, uint32_t factor, uint32_t carry) {
  int i = 0;
  for (; i < whole->count || carry; i++) {
    if (i < whole->count) carry += whole->limb[i] * factor;
    whole->limb[i] = carry % 10000;
    carry /= 10000;
  }
  whole->count = i;
}

static void drop_zeros(struct digits *number) {
  while (number->count && !number->digit[number->count - 1]) number->count--;
}

/* m * 2^-n is m * 5^n with the point moved n places. */
static void expand(struct digits *number, uint32_t high, uint32_t low, int exponent) {
  struct whole whole;
  whole.count = 0;
  multiply_add(&whole, 0, high);
  multiply_add(&whole, 1 << 16, low >> 16);
  multiply_add(&whole, 1 << 16, low & 0xffff);
  for (int left = exponent < 0 ? -exponent : exponent; left;) {
    uint32_t factor = 1;
    for (; left && factor < 1 << 16; left--) factor *= exponent < 0 ? 5 : 2;
    multiply_add(&whole, factor, 0);
  }
  while (whole.count--)
    for (unsigned unit = 1000; unit; unit /= 10) {
      int digit = whole.limb[whole.count] / unit % 10;
      if (digit || number->count) number->digit[number->count++] = digit;
    }
  number->point = number->count + (exponent < 0 ? exponent : 0);
}

/* To nearest, ties to even. */
static NOINLINE void round_to(struct digits *number, int count, int base) {
  if (count >= number->count) return;
  int up = 0;
  if (count >= 0) {
    int odd = count && number->digit[count - 1] & 1;
    up = 2 * number->digit[count] + (odd || count + 1 < number->count) > base;
  }
  if (up) {
    while (count && number->digit[count - 1] == base - 1) count--;
    if (count) number->digit[count - 1]++;
    else number->digit[count++] = 1, number->point++;
  }
  number->count = count < 0 ? 0 : count;
  drop_zeros(number);
}

/* Writes the digits from `start` to the point and `precision` more, and then the suffix. */
static void put_number(struct sink *sink, const struct field *field, const struct digits *number, int point,
                       const char *suffix, int suffix_length) {
  int start = point > 0 ? 0 : point - 1, end = point + field->precision;
  int dot = field->precision || field->alternate;
  int after = __open_field(sink, field, end - start + dot + suffix_length);
  for (int i = start; i < end; i++) {
    int digit = i >= 0 && i < number->count ? number->digit[i] : 0;
    __put_copies(sink, digit < 10 ? '0' + digit : ('A' | (field->letter & 32)) + digit - 10, 1);
    if (i + 1 == point) __put_copies(sink, '.', dot);
  }
  __put_text(sink, suffix, suffix_length);
  __put_copies(sink, ' ', after);
}

void __format_double(struct sink *sink, struct field *field, uint32_t high, uint32_t low) {
  int style = field->letter | 32, lower_case = field->letter & 32, exponent = high >> 20 & 0x7ff;
  if (high >> 31) field->prefix[0] = '-';
  high &= 0xfffff;
  if (exponent == 0x7ff) {
    field->zeros = 0;
    int after = __open_field(sink, field, 3);
    __put_text(sink, &"INFNANinfnan"[(lower_case ? 6 : 0) + (high | low ? 3 : 0)], 3);
    return __put_copies(sink, ' ', after);
  }
  if (exponent) high |= 1 << 20;
  exponent = high | low ? exponent + !exponent - 1023 : 0;

  struct digits number;
  number.count = 0, number.point = 1;
  if (style == 'a') {
    char *prefix = field->prefix + (field->prefix[0] != 0);
    prefix[0] = '0', prefix[1] = 'X' | lower_case;
    for (int shift = 52; shift >= 0; shift -= 4)
      number.digit[number.count++] = (shift < 32 ? low : high) >> (shift & 31) & 15;
    drop_zeros(&number);
    if (field->precision < 0) field->precision = number.count - (number.count > 0);
    round_to(&number, field->precision + 1, 16);
  } else {
    if (high | low) expand(&number, high, low, exponent - 52);
    drop_zeros(&number);
    if (field->precision < 0) field->precision = 6;
    if (style == 'g' && !field->precision) field->precision = 1;
    round_to(&number, field->precision + (style == 'f' ? number.point : style == 'e'), 10);
    exponent = number.point - 1;
  }
  if (style == 'g') {
    style = exponent >= -4 && exponent < field->precision ? 'f' : 'e';
    field->precision = (field->alternate ? field->precision : number.count) - (style == 'f' ? number.point : 1);
    if (field->precision < 0) field->precision = 0;
  }

  char text[8], *end = text + sizeof text, *suffix = end;
  if (style != 'f') {
    unsigned size = exponent < 0 ? -exponent : exponent;
    for (int least = style == 'a' ? 1 : 2; size || least > 0; size /= 10, least--) *--suffix = '0' + size % 10;
    *--suffix = exponent < 0 ? '-' : '+';
    *--suffix = (style == 'a' ? 'P' : 'E') | lower_case;
  }
  put_number(sink, field, &number, style == 'f' ? number.point : 1, suffix, end - suffix);
}
