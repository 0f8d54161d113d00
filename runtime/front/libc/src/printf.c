/* The printf family. */
#define CHAR char
#define FULL 0
#include "format.h"

NOINLINE void __put_text(struct sink *sink, const char *text, int length) {
  for (int i = 0; i < length; i++) put(sink, text[i]);
}

NOINLINE void __put_copies(struct sink *sink, int character, int count) {
  for (; count > 0; count--) put(sink, character);
}

NOINLINE int __open_field(struct sink *sink, const struct field *field, int length) {
  int prefix = 0;
  while (field->prefix[prefix]) prefix++;
  int padding = field->width - prefix - length, before = field->left ? 0 : padding;
  __put_copies(sink, ' ', field->zeros ? 0 : before);
  __put_text(sink, field->prefix, prefix);
  __put_copies(sink, '0', field->zeros ? before : 0);
  return padding - before;
}

/* Replaced in printf_full.c, unless the compiler sees that no format has a rare feature. */
STAND_IN int __write_format(struct sink *sink, const char *format, va_list given) { return write_format(sink, format, given); }

int vfprintf(FILE *file, const char *format, va_list arguments) {
  if (file != stdout && !__can_write(file)) return EOF;
  return __write_format(&(struct sink){.file = file}, format, arguments);
}

int vsnprintf(char *buffer, size_t size, const char *format, va_list arguments) {
  struct sink sink = {.buffer = buffer, .room = size};
  int result = __write_format(&sink, format, arguments);
  if (size) buffer[sink.count < size ? sink.count : size - 1] = 0;
  return result;
}

int vprintf(const char *format, va_list arguments) { return vfprintf(stdout, format, arguments); }
int vsprintf(char *buffer, const char *format, va_list arguments) { return vsnprintf(buffer, SIZE_MAX, format, arguments); }

int printf(const char *format, ...) { FORWARD(vprintf, format); }
int fprintf(FILE *file, const char *format, ...) { FORWARD(vfprintf, file, format); }
int sprintf(char *buffer, const char *format, ...) { FORWARD(vsprintf, buffer, format); }
int snprintf(char *buffer, size_t size, const char *format, ...) { FORWARD(vsnprintf, buffer, size, format); }
