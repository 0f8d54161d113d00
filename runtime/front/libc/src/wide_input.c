/* Wide input. Streams hold UTF-8. */
#include "file.h"
#include <wchar.h>

wint_t fgetwc(FILE *file) {
  fwide(file, 1);
  mbstate_t state = {0};
  wchar_t character;
  int size = -2;
  for (int byte; size == -2 && (byte = fgetc(file)) != EOF;) size = mbrtowc(&character, &(char){byte}, 1, &state);
  if (size >= 0) return character;
  if (size == -1 || !mbsinit(&state)) __set_errno(EILSEQ), state_of(file)->failed = 1;
  return WEOF;
}

wint_t getwc(FILE *file) { return fgetwc(file); }
wint_t getwchar(void) { return fgetwc(stdin); }

wint_t ungetwc(wint_t character, FILE *file) {
  char bytes[4];
  int size = character == WEOF ? -1 : wcrtomb(bytes, character, NULL);
  if (size < 0 || state_of(file)->pushed_count + size > sizeof file->pushed) return WEOF;
  while (size--) ungetc(bytes[size] & 255, file);
  return character;
}

wchar_t *fgetws(wchar_t *line, int size, FILE *file) {
  int length = 0;
  wint_t last = 0;
  while (length < size - 1 && last != '\n' && (last = fgetwc(file)) != WEOF) line[length++] = last;
  if (size < 1 || (last == WEOF && (!length || !feof(file)))) return NULL;
  line[length] = 0;
  return line;
}

#define CHAR wchar_t
#define GET fgetwc
#define UNGET ungetwc
#include "stream_input.h"

#include "scan.h"

int vfwscanf(FILE *file, const wchar_t *format, va_list arguments) { return scan((struct input){file}, format, arguments); }
int vwscanf(const wchar_t *format, va_list arguments) { return vfwscanf(stdin, format, arguments); }
int fwscanf(FILE *file, const wchar_t *format, ...) { FORWARD(vfwscanf, file, format); }
int wscanf(const wchar_t *format, ...) { FORWARD(vwscanf, format); }
