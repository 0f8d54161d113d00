/* The interpreter of scanf's formats. The including file defines CHAR, the type of a format's
 * characters, and then includes string_input.h or stream_input.h. */
#include "internal.h"
#include <stdio.h>
#include <wchar.h>

enum { IS_WIDE = sizeof(CHAR) > 1 };

/* The input, as read_integer.h and read_real.h want it. */
struct source {
  struct input input;
  size_t used, limit; /* The field's width ends the input when `used` reaches `limit`. */
  int accepted;
};

static int peek(struct source *source) { return source->used == source->limit ? EOF : look(&source->input, source->used); }
static void advance(struct source *source) { take(&source->input), source->used++; }
static void accept(struct source *source) { source->accepted = 1; }

#include "read_integer.h"
#include "read_real.h"

/* One conversion of a format. `to` is null if the value is to be skipped. */
struct conversion {
  const CHAR *letter;
  size_t width;
  int bits, longs;
  void *to;
};

static int code_of(CHAR character) { return IS_WIDE ? character : (unsigned char)character; }

/* Whether the set that starts at `[` has this character. `*end` becomes its `]`. */
static int is_in_set(const CHAR *set, int character, const CHAR **end) {
  int negated = *++set == '^', found = 0;
  for (const CHAR *first = set += negated; *set && (*set != ']' || set == first); set++) {
    int low = code_of(*set);
    if (set[1] == '-' && set[2] && set[2] != ']') set += 2;
    found |= low <= character && character <= code_of(*set);
  }
  *end = set;
  return found != negated;
}

/* Stores a wide character as multibyte text, or a byte as part of a wide character. Gives where the
 * next one goes, or null if it is not valid. */
static char *transcode(char *to, int character, mbstate_t *state) {
  int size = IS_WIDE ? wcrtomb(to, character, state) : mbrtowc((wchar_t *)to, &(char){character}, 1, state);
  return size == -1 ? NULL : to + (IS_WIDE ? size : size == -2 ? 0 : sizeof(wchar_t));
}

static void scan_text(struct source *source, struct conversion *it) {
  const CHAR *start = it->letter;
  int letter = *start | 32, is_wide = it->longs || *start == 'C' || *start == 'S';
  mbstate_t state = {0};
  char *to = it->to;
  if (letter == 'c' && !it->width) source->limit = source->used + 1;
  for (int character; (character = peek(source)) != EOF; advance(source), accept(source)) {
    if (*start == '[' ? !is_in_set(start, character, &it->letter) : letter == 's' && is_space(character)) break;
    if (to && is_wide == IS_WIDE) *(CHAR *)to = character, to += sizeof(CHAR);
    else if (to && !(to = transcode(to, character, &state))) return (void)(source->accepted = 0);
    /* The width counts whole characters. */
    source->limit += state.__missing && source->limit != SIZE_MAX;
  }
  if (to && source->accepted && letter != 'c') is_wide ? *(wchar_t *)to = 0 : (*to = 0);
}

static void store_number(void *to, uint64_t value, int bits) {
  if (!to) return;
  if (bits == 64) *(uint64_t *)to = value;
  else if (bits == 32) *(uint32_t *)to = value;
  else if (bits == 16) *(uint16_t *)to = value;
  else *(uint8_t *)to = value;
}

static void scan_number(struct source *source, const struct conversion *it) {
  int letter = *it->letter | 32, bits = it->bits, is_signed = letter == 'd' || letter == 'i';
  uint64_t value = 0;
  if (letter == 'a' || (letter >= 'e' && letter <= 'g')) {
    bits = it->longs ? 64 : 32;
    value = read_real(source, it->longs ? 52 : 23, it->longs ? 1023 : 127);
  } else if (is_signed || letter == 'u' || letter == 'o' || letter == 'x' || letter == 'p') {
    int base = letter == 'i' ? 0 : letter == 'o' ? 8 : letter == 'x' || letter == 'p' ? 16 : 10;
    value = read_integer(source, base, is_signed ? INT64_MAX : UINT64_MAX, is_signed);
  }
  if (source->accepted) store_number(it->to, value, bits);
}

static const CHAR *read_digits(const CHAR *format, size_t *number) {
  for (*number = 0; is_digit(*format); format++) *number = *number * 10 + *format - '0';
  return format;
}

/* Reads what follows a `%`, and takes its argument from `next`, or by its number from `first`. */
static struct conversion read_conversion(const CHAR *format, va_list *next, va_list first) {
  struct conversion it = {.bits = 32};
  size_t position;
  const CHAR *dollar = read_digits(format, &position);
  if (*dollar == '$' && position)
    for (va_copy(*next, first), format = dollar + 1; --position;) va_arg(*next, void *);
  if (*format == '*') format++;
  else it.to = va_arg(*next, void *);
  for (format = read_digits(format, &it.width);; format++) {
    if (*format == 'h') it.bits /= 2;
    else if (*format == 'l') it.longs++;
    else if (*format == 'j' || *format == 'L' || *format == 'q') it.longs = 2;
    else if (*format != 'z' && *format != 't') break;
  }
  if (it.longs > 1) it.bits = 64;
  it.letter = format;
  return it;
}

static int scan(struct input input, const CHAR *format, va_list given) {
  va_list arguments;
  va_copy(arguments, given);
  struct source source = {input};
  int assigned = 0, is_exhausted = 0;
  for (; *format; format++) {
    source.limit = SIZE_MAX, source.accepted = 0;
    struct conversion it = {.letter = format + (*format == '%')};
    int is_literal = *format != '%' || format[1] == '%';
    if (!is_literal) it = read_conversion(format + 1, &arguments, given);
    int letter = *it.letter | 32, is_text = letter == 'c' || letter == 's' || *it.letter == '[';
    if (is_literal ? *format == '%' || is_space(*format) : letter != 'c' && letter != 'n' && *it.letter != '[')
      while (is_space(peek(&source))) advance(&source);
    if (is_space(*format)) continue;
    if (!is_literal && letter == 'n') {
      store_number(it.to, source.used, it.bits);
    } else {
      int next = peek(&source);
      if (it.width) source.limit = source.used + it.width;
      if ((is_exhausted = next == EOF) || (is_literal && next != code_of(*format))) break;
      if (is_literal) advance(&source), accept(&source);
      else if (is_text) scan_text(&source, &it);
      else scan_number(&source, &it);
      if (!source.accepted) break;
      assigned += it.to != NULL;
    }
    if (!*(format = it.letter)) break;
  }
  finish(&source.input);
  return is_exhausted && !assigned ? EOF : assigned;
}
