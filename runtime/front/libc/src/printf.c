/* The printf family, in 32-bit arithmetic alone. */
#include "internal.h"
#include <stdio.h>

static void put(struct sink *sink, int byte) {
  if (sink->prints)
    tile_printChar_s32(byte);
  else if (sink->count < sink->room)
    sink->buffer[sink->count] = byte;
  sink->count++;
}

NOINLINE void __put_text(struct sink *sink, const char *text, int length) {
  for (int i = 0; i < length; i++) put(sink, text[i]);
}

NOINLINE void __put_copies(struct sink *sink, int byte, int count) {
  for (; count > 0; count--) put(sink, byte);
}

/* Writes what precedes a body of `length` bytes, and returns how many spaces must follow it. */
NOINLINE int __open_field(struct sink *sink, const struct field *field, int length) {
  int prefix = 0;
  while (field->prefix[prefix]) prefix++;
  int padding = field->width - prefix - length, before = field->left ? 0 : padding;
  __put_copies(sink, ' ', field->zeros ? 0 : before);
  __put_text(sink, field->prefix, prefix);
  __put_copies(sink, '0', field->zeros ? before : 0);
  return padding - before;
}

/* Writes the digits backwards from `end`, none for 0, and returns the first. */
static char *write_digits(char *end, uint32_t high, uint32_t low, unsigned base, int ten) {
  while (high | low) {
    uint32_t middle = high % base << 16 | low >> 16, bottom = middle % base << 16 | (low & 0xffff);
    int digit = bottom % base;
    high /= base;
    low = middle / base << 16 | bottom / base;
    *--end = digit + (digit < 10 ? '0' : ten - 10);
  }
  return end;
}

static const char *read_count(const char *format, int *count, va_list *arguments) {
  if (*format == '*') return *count = va_arg(*arguments, int), format + 1;
  for (*count = 0; *format >= '0' && *format <= '9'; format++) *count = *count * 10 + *format - '0';
  return format;
}

/* Reads what follows a `%`, and returns the place of its letter. `bits` is the argument's size. */
static const char *read_field(const char *format, struct field *field, int *bits, va_list *arguments) {
  for (;; format++) {
    if (*format == '-') field->left = 1;
    else if (*format == '0') field->zeros = 1;
    else if (*format == '#') field->alternate = 1;
    else if (*format == '+' || *format == ' ') field->prefix[0] |= *format; /* `+` wins: it has both bits. */
    else if (*format != '\'') break;
  }
  format = read_count(format, &field->width, arguments);
  if (field->width < 0) field->left = 1, field->width = -field->width;
  if (*format == '.') format = read_count(format + 1, &field->precision, arguments);
  for (;; format++) {
    if (*format == 'h') *bits /= 2;
    else if (*format == 'j' || *format == 'L' || (*format == 'l' && format[-1] == 'l')) *bits = 64;
    else if (*format != 'l' && *format != 'z' && *format != 't') break;
  }
  field->letter = *format;
  return format;
}

static void convert(struct sink *sink, struct field *field, int bits, va_list *arguments) {
  char digits[24], *end = digits + sizeof digits, *body = end - 1;
  int letter = field->letter, lower = letter | 32, length = 1, zeros = 0;
  int is_signed = letter == 'd' || letter == 'i';
  if (lower == 'a' || (lower >= 'e' && lower <= 'g')) {
    uint64_t number = bits_of(va_arg(*arguments, double));
    return __format_double(sink, field, number >> 32, number);
  }
  if (!is_signed) field->prefix[0] = 0;
  if (letter == 'n') {
    char *count = va_arg(*arguments, char *);
    for (int i = 0; i < bits; i += 8) *count++ = i < 32 ? sink->count >> i : 0;
    return;
  } else if (letter == 's') {
    body = va_arg(*arguments, char *);
    if (!body) body = "(null)";
    for (length = 0; length != field->precision && body[length];) length++;
  } else if (is_signed || letter == 'u' || letter == 'o' || letter == 'p' || lower == 'x') {
    uint64_t number;
    if (bits == 64) {
      number = va_arg(*arguments, uint64_t);
    } else {
      uint32_t top = va_arg(*arguments, uint32_t) << (32 - bits);
      number = is_signed ? (int64_t)((int32_t)top >> (32 - bits)) : top >> (32 - bits);
    }
    if (is_signed && (int64_t)number < 0) field->prefix[0] = '-', number = -number;
    unsigned base = letter == 'o' ? 8 : letter == 'p' || lower == 'x' ? 16 : 10;
    if (letter == 'p' || (field->alternate && base == 16 && number))
      field->prefix[0] = '0', field->prefix[1] = 'X' | (letter & 32);
    body = write_digits(end, number >> 32, number, base, 'A' | (letter & 32));
    length = end - body;
    if (field->precision >= 0) field->zeros = 0;
    zeros = (field->precision < 0 ? 1 : field->precision) - length;
    if (zeros <= 0) zeros = field->alternate && base == 8;
  } else {
    *body = letter == 'c' ? va_arg(*arguments, int) : letter;
  }
  int after = __open_field(sink, field, zeros + length);
  __put_copies(sink, '0', zeros);
  __put_text(sink, body, length);
  __put_copies(sink, ' ', after);
}

static NOINLINE int write_format(struct sink *sink, const char *format, va_list given) {
  va_list arguments;
  va_copy(arguments, given);
  for (; *format; format++) {
    if (*format != '%') {
      put(sink, *format);
      continue;
    }
    struct field field = {.precision = -1};
    int bits = 32;
    format = read_field(format + 1, &field, &bits, &arguments);
    if (!*format) break;
    convert(sink, &field, bits, &arguments);
  }
  va_end(arguments);
  return sink->count;
}

int vfprintf(FILE *file, const char *format, va_list arguments) {
  return write_format(&(struct sink){.prints = file == stdout}, format, arguments);
}

int vsnprintf(char *buffer, size_t size, const char *format, va_list arguments) {
  size_t count = write_format(&(struct sink){.buffer = buffer, .room = size}, format, arguments);
  if (size) buffer[count < size ? count : size - 1] = 0;
  return count;
}

int vprintf(const char *format, va_list arguments) { return vfprintf(stdout, format, arguments); }
int vsprintf(char *buffer, const char *format, va_list arguments) { return vsnprintf(buffer, SIZE_MAX, format, arguments); }

int printf(const char *format, ...) { FORWARD(vprintf, format); }
int fprintf(FILE *file, const char *format, ...) { FORWARD(vfprintf, file, format); }
int sprintf(char *buffer, const char *format, ...) { FORWARD(vsprintf, buffer, format); }
int snprintf(char *buffer, size_t size, const char *format, ...) { FORWARD(vsnprintf, buffer, size, format); }
