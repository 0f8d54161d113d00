#define CHAR char
#include "text_source.h"

#include "read_integer.h"
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

static NOINLINE uint64_t parse(const char *text, char **end, int base, uint64_t most, int is_signed) {
  struct source source = open_text(text);
  uint64_t value = read_integer(&source, base, most, is_signed);
  if (end) *end = (char *)source.end;
  return value;
}

long strtol(const char *text, char **end, int base) { return parse(text, end, base, LONG_MAX, 1); }
long long strtoll(const char *text, char **end, int base) { return parse(text, end, base, LLONG_MAX, 1); }
unsigned long strtoul(const char *text, char **end, int base) { return parse(text, end, base, ULONG_MAX, 0); }
unsigned long long strtoull(const char *text, char **end, int base) { return parse(text, end, base, ULLONG_MAX, 0); }
intmax_t strtoimax(const char *text, char **end, int base) { return strtoll(text, end, base); }
uintmax_t strtoumax(const char *text, char **end, int base) { return strtoull(text, end, base); }
long long atoll(const char *text) { return strtoll(text, NULL, 10); }
