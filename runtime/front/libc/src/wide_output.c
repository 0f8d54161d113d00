/* Wide output. Streams hold UTF-8. */
#define CHAR wchar_t
#define FULL 1
#define REPLACES_PUT_WIDE
#include "format.h"

int fwide(FILE *file, int mode) {
  file = state_of(file);
  if (!file->orientation) file->orientation = (mode > 0) - (mode < 0);
  return file->orientation;
}

wint_t fputwc(wchar_t character, FILE *file) {
  char bytes[4];
  fwide(file, 1);
  int size = wcrtomb(bytes, character, NULL);
  return size > 0 && fwrite(bytes, size, 1, file) ? character : WEOF;
}

wint_t putwc(wchar_t character, FILE *file) { return fputwc(character, file); }
wint_t putwchar(wchar_t character) { return fputwc(character, stdout); }

int fputws(const wchar_t *text, FILE *file) {
  for (; *text; text++)
    if (fputwc(*text, file) == WEOF) return EOF;
  return 1;
}

/* Its plain sink has no room, so every character reaches __put_wide. */
struct wide_sink {
  struct sink plain;
  FILE *file;
  wchar_t *buffer;
  size_t room;
  int failed;
};

void __put_wide(struct sink *plain, int character) {
  struct wide_sink *sink = (struct wide_sink *)plain;
  if (sink->file) sink->failed |= fputwc(character, sink->file) == WEOF;
  else if (plain->count < sink->room) sink->buffer[plain->count] = character;
}

int vfwprintf(FILE *file, const wchar_t *format, va_list arguments) {
  struct wide_sink sink = {.plain.file = WIDE_SINK, .file = file};
  int result = write_format(&sink.plain, format, arguments);
  return sink.failed ? -1 : result;
}

int vswprintf(wchar_t *buffer, size_t size, const wchar_t *format, va_list arguments) {
  struct wide_sink sink = {.plain.file = WIDE_SINK, .buffer = buffer, .room = size};
  int result = write_format(&sink.plain, format, arguments), fits = sink.plain.count < size;
  if (size) buffer[fits ? sink.plain.count : size - 1] = 0;
  return fits ? result : -1;
}

int vwprintf(const wchar_t *format, va_list arguments) { return vfwprintf(stdout, format, arguments); }
int wprintf(const wchar_t *format, ...) { FORWARD(vwprintf, format); }
int fwprintf(FILE *file, const wchar_t *format, ...) { FORWARD(vfwprintf, file, format); }
int swprintf(wchar_t *buffer, size_t size, const wchar_t *format, ...) { FORWARD(vswprintf, buffer, size, format); }
