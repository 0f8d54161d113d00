/* The interpreter of printf's formats, in 32-bit arithmetic alone. The including file defines CHAR, the
 * type of a format's characters, and FULL. Unless that is 1, the rare features are left out: numbered
 * arguments, wide text, %n, %b and invalid conversions. llvm/link/format.rs knows which formats need them. */
#include "file.h"
#include "sink.h"
#include <wchar.h>

enum { IS_WIDE = sizeof(CHAR) > 1 };

/* Replaced in printf_double.c, if the program passes a double to a variadic function. */
STAND_IN void __format_double(struct sink *sink, struct field *field, uint32_t high, uint32_t low) { __builtin_trap(); }

void __put_wide(struct sink *, int character);
#ifndef REPLACES_PUT_WIDE
STAND_IN void __put_wide(struct sink *sink, int character) {}
#endif

static void put(struct sink *sink, int character) {
  if (sink->file == stdout) __print_char(character);
  else if (sink->count < sink->room) sink->buffer[sink->count] = character;
  else if (sink->file == WIDE_SINK) __put_wide(sink, character);
  else if (sink->file) __write_byte(character, sink->file);
  sink->count++;
}

struct arguments {
  va_list next, first;
  const CHAR *format;
};

static const CHAR *read_digits(const CHAR *format, int *number) {
  for (*number = 0; is_digit(*format); format++) *number = *number * 10 + *format - '0';
  return format;
}

/* Reads an argument's number, as in `2$`. It is 0 if there is none. */
static const CHAR *read_position(const CHAR *format, int *position) {
  const CHAR *end = read_digits(format, position);
  return FULL && *end == '$' && *position ? end + 1 : (*position = 0, format);
}

/* Reads a length modifier into the argument's size. */
static const CHAR *read_size(const CHAR *format, int *bits) {
  if (FULL && *format == 'w') return read_digits(format + 1 + (format[1] == 'f'), bits);
  for (*bits = 32;; format++) {
    if (*format == 'h') *bits /= 2;
    else if (*format == 'j' || *format == 'L' || (FULL && *format == 'q') || (*format == 'l' && format[-1] == 'l')) *bits = 64;
    else if (*format != 'l' && *format != 'z' && *format != 't') return format;
  }
}

static int is_real(int letter) { return (letter | 32) == 'a' || ((letter | 32) >= 'e' && (letter | 32) <= 'g'); }

/* Whether the format converts the argument at this position as a double or a long long. */
static int has_64_bits(const CHAR *format, int position) {
  while (*format) {
    if (*format++ != '%') continue;
    int found, bits;
    format = read_position(format, &found);
    while (*format && *format != '%' && *format < 'A') format++;
    format = read_size(format, &bits);
    if (found == position) return is_real(*format) || (bits == 64 && *format != 'n');
    format += *format == '%';
  }
  return 0;
}

static OUT_OF_LINE void seek_argument(struct arguments *arguments, int position) {
  va_copy(arguments->next, arguments->first);
  for (int i = 1; i < position; i++)
    if (has_64_bits(arguments->format, i)) va_arg(arguments->next, uint64_t);
    else va_arg(arguments->next, int);
}

/* Reads a width or a precision. */
static const CHAR *read_count(const CHAR *format, int *count, struct arguments *arguments) {
  if (*format != '*') return read_digits(format, count);
  int position = 0;
  format = FULL ? read_position(format + 1, &position) : format + 1;
  if (position) seek_argument(arguments, position);
  *count = va_arg(arguments->next, int);
  return format;
}

/* Reads what follows a `%`, and returns the place of its letter. `bits` is the argument's size. */
static const CHAR *read_field(const CHAR *format, struct field *field, int *bits, struct arguments *arguments) {
  int position = 0;
  if (FULL) format = read_position(format, &position);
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
  format = read_size(format, bits);
  field->letter = *format;
  if (position) seek_argument(arguments, position);
  return format;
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

/* 0 if the letter converts no integer. */
static unsigned base_of(int letter) {
  if (letter == 'd' || letter == 'i' || letter == 'u') return 10;
  return letter == 'o' ? 8 : letter == 'p' || (letter | 32) == 'x' ? 16 : FULL && (letter | 32) == 'b' ? 2 : 0;
}

/* Converts an integer, a double, a character or a string of bytes. */
static void convert(struct sink *sink, struct field *field, int bits, va_list *arguments) {
  char digits[FULL ? 64 : 24], *end = digits + sizeof digits, *body = end - 1;
  int letter = field->letter, length = 1, zeros = 0, is_signed = letter == 'd' || letter == 'i';
  if (is_real(letter)) {
    uint64_t number = bits_of(va_arg(*arguments, double));
    return __format_double(sink, field, number >> 32, number);
  }
  if (!is_signed) field->prefix[0] = 0;
  if (letter == 's') {
    body = va_arg(*arguments, char *);
    if (!body) body = "(null)";
    for (length = 0; length != field->precision && body[length];) length++;
  } else if (letter == 'c' || letter == '%') {
    *body = letter == 'c' ? va_arg(*arguments, int) : letter;
  } else {
    uint64_t number;
    if (bits == 64) {
      number = va_arg(*arguments, uint64_t);
    } else {
      uint32_t top = va_arg(*arguments, uint32_t) << (32 - bits);
      number = is_signed ? (int64_t)((int32_t)top >> (32 - bits)) : top >> (32 - bits);
    }
    if (is_signed && (int64_t)number < 0) field->prefix[0] = '-', number = -number;
    unsigned base = base_of(letter);
    if (letter == 'p' || (field->alternate && (base == 16 || base == 2) && number))
      field->prefix[0] = '0', field->prefix[1] = letter == 'p' ? 'x' : letter;
    body = write_digits(end, number >> 32, number, base, 'A' | (letter & 32));
    length = end - body;
    if (field->precision >= 0) field->zeros = 0;
    zeros = (field->precision < 0 ? 1 : field->precision) - length;
    if (zeros <= 0) zeros = field->alternate && base == 8;
  }
  int after = __open_field(sink, field, zeros + length);
  __put_copies(sink, '0', zeros);
  __put_text(sink, body, length);
  __put_copies(sink, ' ', after);
}

/* Keeps the rare conversions small. */
static OUT_OF_LINE void put_rare(struct sink *sink, int character) { put(sink, character); }

/* Writes a string in the sink's encoding, in at most `limit` of the sink's characters. Gives their
 * number, or -1 if the string is not valid. */
static OUT_OF_LINE int transcode(struct sink *sink, const void *text, int text_is_wide, unsigned limit) {
  for (unsigned length = 0;;) {
    if (length == limit) return length;
    wchar_t character = 0;
    int used = sizeof character;
    if (text_is_wide || !IS_WIDE) character = *(const wchar_t *)text;
    else if ((used = mbrtowc(&character, text, 4, &(mbstate_t){0})) < 0) return -1;
    text = (const char *)text + used;
    char bytes[4];
    int size = IS_WIDE ? 1 : wcrtomb(bytes, character, NULL);
    if (size < 0) return -1;
    if (!character || size > limit - length) return length;
    for (int i = 0; i < size; i++) put_rare(sink, IS_WIDE ? character : bytes[i]);
    length += size;
  }
}

/* Converts a character or a string where it or the sink is wide. Gives 0 if it is not valid. */
static OUT_OF_LINE int convert_wide(struct sink *sink, struct field *field, int is_wide, va_list *arguments) {
  wchar_t one[2] = {0};
  const void *text = one;
  int is_nul = 0;
  if ((field->letter | 32) == 'c') {
    is_nul = !(*one = va_arg(*arguments, int));
    if (!is_wide && btowc(*one) == WEOF) return __set_errno(EILSEQ), 0;
    is_wide = 1, field->precision = -1;
  } else if (!(text = va_arg(*arguments, void *))) {
    text = L"(null)", is_wide = 1;
  }
  int length = transcode(&(struct sink){0}, text, is_wide, field->precision);
  if (length < 0) return 0;
  int padding = field->width - length - is_nul;
  for (; !field->left && padding > 0; padding--) put_rare(sink, ' ');
  transcode(sink, text, is_wide, length);
  if (is_nul) put_rare(sink, 0);
  for (; padding > 0; padding--) put_rare(sink, ' ');
  return 1;
}

/* Gives the sink's count, or -1 if a string is not valid. */
static int write_format(struct sink *sink, const CHAR *format, va_list given) {
  struct arguments arguments;
  va_copy(arguments.next, given);
  if (FULL) va_copy(arguments.first, given), arguments.format = format;
  for (; *format; format++) {
    if (*format != '%') {
      put(sink, *format);
      continue;
    }
    struct field field = {.precision = -1};
    const CHAR *start = format;
    int bits;
    format = read_field(format + 1, &field, &bits, &arguments);
    int letter = field.letter, is_text = (letter | 32) == 'c' || (letter | 32) == 's';
    int is_wide = format[-1] == 'l' || letter < 'a';
    if (FULL && is_text && (is_wide || IS_WIDE)) {
      if (!convert_wide(sink, &field, is_wide, &arguments.next)) return -1;
    } else if (!FULL || is_text || is_real(letter) || (base_of(letter) && bits && bits <= 64)) {
      convert(sink, &field, bits, &arguments.next);
    } else if (letter == 'n') {
      char *count = va_arg(arguments.next, char *);
      for (int i = 0; i < bits; i += 8) *count++ = i < 32 ? sink->count >> i : 0;
    } else {
      /* An invalid conversion is copied as it stands. */
      format -= !letter;
      for (start = letter == '%' ? format : start; start <= format; start++) put_rare(sink, *start);
    }
  }
  return sink->count;
}
