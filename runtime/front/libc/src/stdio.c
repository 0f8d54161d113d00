#include "internal.h"
#include <stdio.h>

int putchar(int byte) {
  tile_printChar_s32(byte);
  return byte & 255;
}

int fputc(int byte, FILE *file) { return file == stdout ? putchar(byte) : byte & 255; }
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
  if (file == stdout) __print_string(text);
  return 1;
}

size_t fwrite(const void *data, size_t size, size_t count, FILE *file) {
  for (size_t i = 0; i < size * count; i++) fputc(((const char *)data)[i], file);
  return size ? count : 0;
}

/* It writes to stderr. */
void perror(const char *text) {}

/* Nothing is buffered. */
int fflush(FILE *file) { return 0; }
void setbuf(FILE *file, char *buffer) {}
int setvbuf(FILE *file, char *buffer, int mode, size_t size) { return 0; }

void __print_long(long long x) { printf("%lld", x); }
void __print_unsigned_long(unsigned long long x) { printf("%llu", x); }
void __print_double(double x) { printf("%g", x); }
void __printLn_long(long long x) { printf("%lld\n", x); }
void __printLn_unsigned_long(unsigned long long x) { printf("%llu\n", x); }
void __printLn_double(double x) { printf("%g\n", x); }
