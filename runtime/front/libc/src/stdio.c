/* Unformatted output, and the other parts of stdio.h that standard output can use without the host. */
#include "file.h"

FILE __stdout = {.number = 1, .mode = WRITE};

int putchar(int byte) {
  __print_char(byte);
  return byte & 255;
}

int fputc(int byte, FILE *file) {
  if (file == stdout) return putchar(byte);
  return __can_write(file) ? __write_byte(byte, file), byte & 255 : EOF;
}

int putc(int byte, FILE *file) { return fputc(byte, file); }

/* The compiler also calls this for the text of a format that it takes apart. */
void __print_string(const char *text) {
  while (*text) putchar(*text++);
}

int puts(const char *text) {
  __print_string(text);
  return putchar('\n');
}

int fputs(const char *text, FILE *file) {
  if (file == stdout) return __print_string(text), 1;
  if (!__can_write(file)) return EOF;
  while (*text) __write_byte(*text++, file);
  return 1;
}

size_t fwrite(const void *data, size_t size, size_t count, FILE *file) {
  if (!size || (file != stdout && !__can_write(file))) return 0;
  for (const char *at = data, *end = at + size * count; at != end; at++)
    if (file == stdout) putchar(*at);
    else __write_byte(*at, file);
  return count;
}

int fflush(FILE *file) { return __flush(file); }
int feof(FILE *file) { return state_of(file)->at_end; }
int ferror(FILE *file) { return state_of(file)->failed; }
void clearerr(FILE *file) { state_of(file)->at_end = state_of(file)->failed = 0; }

/* The host does the buffering. */
void setbuf(FILE *file, char *buffer) {}
int setvbuf(FILE *file, char *buffer, int mode, size_t size) { return mode < _IOFBF || mode > _IONBF; }

void __print_long(long long x) { printf("%lld", x); }
void __print_unsigned_long(unsigned long long x) { printf("%llu", x); }
void __print_double(double x) { printf("%g", x); }
void __printLn_long(long long x) { printf("%lld\n", x); }
void __printLn_unsigned_long(unsigned long long x) { printf("%llu\n", x); }
void __printLn_double(double x) { printf("%g\n", x); }
