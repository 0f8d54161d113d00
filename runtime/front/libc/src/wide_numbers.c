/* Numbers from wide strings. */
#define CHAR wchar_t
#include "text_source.h"

#include "read_integer.h"
#include "read_real.h"
#include <inttypes.h>
#include <limits.h>
#include <wchar.h>

static NOINLINE uint64_t integer(const wchar_t *text, wchar_t **end, int base, uint64_t most, int is_signed) {
  struct source source = open_text(text);
  uint64_t value = read_integer(&source, base, most, is_signed);
  if (end) *end = (wchar_t *)source.end;
  return value;
}

static NOINLINE uint64_t real(const wchar_t *text, wchar_t **end, int fraction, int bias) {
  struct source source = open_text(text);
  uint64_t bits = read_real(&source, fraction, bias);
  if (end) *end = (wchar_t *)source.end;
  return bits;
}

long wcstol(const wchar_t *text, wchar_t **end, int base) { return integer(text, end, base, LONG_MAX, 1); }
long long wcstoll(const wchar_t *text, wchar_t **end, int base) { return integer(text, end, base, LLONG_MAX, 1); }
unsigned long wcstoul(const wchar_t *text, wchar_t **end, int base) { return integer(text, end, base, ULONG_MAX, 0); }
uint64_t wcstoull(const wchar_t *text, wchar_t **end, int base) { return integer(text, end, base, ULLONG_MAX, 0); }
intmax_t wcstoimax(const wchar_t *text, wchar_t **end, int base) { return wcstoll(text, end, base); }
uintmax_t wcstoumax(const wchar_t *text, wchar_t **end, int base) { return wcstoull(text, end, base); }
double wcstod(const wchar_t *text, wchar_t **end) { return double_of(real(text, end, 52, 1023)); }
float wcstof(const wchar_t *text, wchar_t **end) { return float_of(real(text, end, 23, 127)); }
long double wcstold(const wchar_t *text, wchar_t **end) { return wcstod(text, end); }
