/* Reads a floating-point number from a source such as that of text_source.h. A floating-point format
 * is given by its bits of `fraction` and the `bias` of its exponent. */

/* Later digits can only break a tie. */
enum { MOST_DIGITS = 800 };

/* A whole number in base 65536, lowest limb first, and whether a fraction was dropped from it. */
struct whole {
  int count, inexact;
  uint16_t limb[440];
};

/* Multiplies by `factor`, and adds `carry`. */
void __scale_up(struct whole *, uint32_t factor, uint32_t carry);
/* The bits of the number that is nearest to whole * 2^twos * 10^tens. */
uint64_t __nearest_real(struct whole *, int twos, int tens, int fraction, int bias);

/* Whether the sign is a minus. */
static int read_sign(struct source *source) {
  int sign = peek(source);
  if (sign == '-' || sign == '+') advance(source);
  return sign == '-';
}

static int read_exponent(struct source *source, int letter) {
  if ((peek(source) | 32) != letter) return 0;
  advance(source);
  int negative = read_sign(source), exponent = 0;
  for (; is_digit(peek(source)); advance(source), accept(source))
    if (exponent < 100000000) exponent = exponent * 10 + peek(source) - '0';
  return negative ? -exponent : exponent;
}

/* Gives 0 and leaves `bits` alone if there is no digit. */
static int read_finite(struct source *source, uint64_t *bits, int fraction, int bias) {
  int base = 10, any = 0, kept = 0, after_point = 0, places = 0;
  if (peek(source) == '0') {
    advance(source), accept(source), any = 1, *bits = 0;
    if ((peek(source) | 32) == 'x') advance(source), base = 16, any = 0;
  }
  struct whole whole;
  whole.count = whole.inexact = 0;
  for (int c; ((c = peek(source)) == '.' && !after_point) || digit_value(c) < base;) {
    advance(source);
    if (c == '.') {
      after_point = 1;
    } else {
      any = 1;
      places -= after_point;
      if (kept == MOST_DIGITS) places++, whole.inexact |= c != '0';
      else __scale_up(&whole, base, digit_value(c)), kept += whole.count != 0;
    }
    if (any) accept(source);
  }
  /* "0x" without digits is the number 0. */
  if (!any) return base == 16;
  int is_hex = base == 16, exponent = read_exponent(source, is_hex ? 'p' : 'e');
  *bits = __nearest_real(&whole, is_hex ? exponent + 4 * places : 0, is_hex ? 0 : exponent + places, fraction, bias);
  return 1;
}

/* Gives the number's bits, or 0 if there is none. */
static uint64_t read_real(struct source *source, int fraction, int bias) {
  uint64_t bits = (uint64_t)(2 * bias + 1) << fraction;
  uint64_t sign = read_sign(source) ? (uint64_t)(2 * bias + 2) << fraction : 0;
  int letter = peek(source) | 32;
  if (letter != 'i' && letter != 'n') return read_finite(source, &bits, fraction, bias) ? sign | bits : 0;
  const char *word = letter == 'i' ? "infinity" : "nan";
  int length = 0;
  while (word[length] && (peek(source) | 32) == word[length]) {
    advance(source);
    if (++length == 3 || length == 8) accept(source);
  }
  if (length < 3) return 0;
  if (letter == 'i') return sign | bits;
  if (peek(source) == '(') {
    do advance(source);
    while (digit_value(peek(source)) < 36 || peek(source) == '_');
    if (peek(source) == ')') advance(source), accept(source);
  }
  return sign | bits | bits >> 1;
}
