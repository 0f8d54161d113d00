/* Formatted input, from strings only. */
#include "internal.h"
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One conversion of a format. `to` is null if the value is to be skipped. */
struct conversion {
  const char *letter;
  size_t width;
  int bits, longs;
  void *to;
};

static const char *skip_spaces(const char *text) {
  while (isspace(*text)) text++;
  return text;
}

/* Whether the set that starts at `[` has this byte. `*end` becomes its `]`. */
static int is_in_set(const char *set, unsigned char byte, const char **end) {
  int negated = *++set == '^', found = 0;
  for (const char *first = set += negated; *set && (*set != ']' || set == first); set++) {
    unsigned char low = *set;
    if (set[1] == '-' && set[2] && set[2] != ']') set += 2;
    found |= low <= byte && byte <= (unsigned char)*set;
  }
  *end = set;
  return found != negated;
}

/* These two give how many bytes they took, 0 if nothing matched. */
static size_t scan_text(const char *text, struct conversion *it) {
  const char *start = it->letter;
  size_t length = 0, width = it->width ? it->width : *start == 'c' ? 1 : SIZE_MAX;
  for (; length < width && text[length]; length++)
    if (*start == '[' ? !is_in_set(start, text[length], &it->letter) : *start == 's' && isspace(text[length])) break;
  if (length && it->to) {
    memcpy(it->to, text, length);
    if (*start != 'c') ((char *)it->to)[length] = 0;
  }
  return length;
}

static size_t scan_number(const char *text, const struct conversion *it) {
  char field[128], *end;
  if (it->width && it->width < sizeof field) {
    field[it->width] = 0;
    text = strncpy(field, text, it->width);
  }
  int letter = *it->letter | 32, bits = it->bits;
  union { uint64_t whole; double wide; float narrow; } value;
  if (!strchr("aefg", letter))
    value.whole = strtoull(text, &end, letter == 'i' ? 0 : letter == 'o' ? 8 : letter == 'x' || letter == 'p' ? 16 : 10);
  else if (it->longs)
    value.wide = strtod(text, &end), bits = 64;
  else
    value.narrow = strtof(text, &end);
  if (end != text && it->to) memcpy(it->to, &value, bits / 8);
  return end - text;
}

static struct conversion read_conversion(const char *format, va_list *arguments) {
  struct conversion it = {.bits = 32};
  if (*format == '*') format++;
  else it.to = va_arg(*arguments, void *);
  for (; isdigit(*format); format++) it.width = it.width * 10 + *format - '0';
  for (; *format && strchr("hljLzt", *format); format++) {
    it.longs += *format == 'l' ? 1 : *format == 'j' || *format == 'L' ? 2 : 0;
    it.bits = it.longs > 1 ? 64 : it.bits >> (*format == 'h');
  }
  it.letter = format;
  return it;
}

int vsscanf(const char *start, const char *format, va_list given) {
  va_list arguments;
  va_copy(arguments, given);
  const char *text = start;
  int assigned = 0;
  for (; *format; format++) {
    if (isspace(*format)) {
      text = skip_spaces(text);
    } else if (*format != '%' || format[1] == '%') {
      if (*format == '%') text = skip_spaces(text), format++;
      if (*text != *format) break;
      text++;
    } else {
      struct conversion it = read_conversion(format + 1, &arguments);
      if (*it.letter == 'n') {
        if (it.to) memcpy(it.to, &(uint64_t){text - start}, it.bits / 8);
      } else {
        if (*it.letter != 'c' && *it.letter != '[') text = skip_spaces(text);
        size_t length = !*it.letter ? 0 : strchr("cs[", *it.letter) ? scan_text(text, &it) : scan_number(text, &it);
        if (!length) break;
        text += length;
        assigned += it.to != NULL;
      }
      if (!*(format = it.letter)) break;
    }
  }
  va_end(arguments);
  return !assigned && *format && !*text ? EOF : assigned;
}

int sscanf(const char *text, const char *format, ...) { FORWARD(vsscanf, text, format); }
