#include "internal.h"
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

int __errno = 0;

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return x < 0 ? -x : x; }
div_t div(int a, int b) { return (div_t){a / b, a % b}; }
ldiv_t ldiv(long a, long b) { return (ldiv_t){a / b, a % b}; }
lldiv_t lldiv(long long a, long long b) { return (lldiv_t){a / b, a % b}; }

/* A number out of range gives `most`, or for a negative one of a signed type the least. */
static NOINLINE uint64_t parse(const char *text, char **end, unsigned base, uint64_t most, int is_signed) {
  const char *at = text;
  while (isspace(*at)) at++;
  int negative = *at == '-', overflow = 0;
  at += negative || *at == '+';
  if ((base == 0 || base == 16) && at[0] == '0' && (at[1] | 32) == 'x' && digit_value(at[2]) < 16)
    at += 2, base = 16;
  if (base == 0) base = *at == '0' ? 8 : 10;
  if (base < 2 || base > 36) errno = EINVAL, base = 0;
  uint64_t value = 0;
  for (unsigned digit; (digit = digit_value(*at)) < base; text = ++at) {
    uint64_t low = (uint64_t)(uint32_t)value * base + digit, high = (value >> 32) * base + (low >> 32);
    overflow |= high >> 32 != 0;
    value = high << 32 | (uint32_t)low;
  }
  if (end) *end = (char *)text;
  most += is_signed && negative;
  if (overflow || value > most) return errno = ERANGE, most;
  return negative ? -value : value;
}

long strtol(const char *text, char **end, int base) { return parse(text, end, base, LONG_MAX, 1); }
long long strtoll(const char *text, char **end, int base) { return parse(text, end, base, LLONG_MAX, 1); }
unsigned long strtoul(const char *text, char **end, int base) { return parse(text, end, base, ULONG_MAX, 0); }
unsigned long long strtoull(const char *text, char **end, int base) { return parse(text, end, base, ULLONG_MAX, 0); }
long long atoll(const char *text) { return strtoll(text, NULL, 10); }
long atol(const char *text) { return atoi(text); }

int atoi(const char *text) {
  while (isspace(*text)) text++;
  int negative = *text == '-', value = 0;
  for (text += negative || *text == '+'; *text >= '0' && *text <= '9'; text++) value = value * 10 + *text - '0';
  return negative ? -value : value;
}

static uint32_t random_state = 1;

void srand(unsigned seed) { random_state = seed; }

/* A counter, scrambled so that the low bits are as good as the high ones. */
int rand(void) {
  uint32_t x = random_state += 0x9e3779b9;
  x = (x ^ x >> 16) * 0x85ebca6b;
  x = (x ^ x >> 13) * 0xc2b2ae35;
  return (x ^ x >> 16) >> 1;
}

void srandom(unsigned seed) { srand(seed); }
long random(void) { return rand(); }

typedef int comparison(const void *, const void *);

static NOINLINE void exchange(char *a, char *b, size_t size) {
  if ((((uintptr_t)a | (uintptr_t)b | size) & 3) == 0) {
    for (size_t i = 0; i < size; i += 4) {
      uint32_t word = *(uint32_t *)(a + i);
      *(uint32_t *)(a + i) = *(uint32_t *)(b + i);
      *(uint32_t *)(b + i) = word;
    }
  } else {
    for (size_t i = 0; i < size; i++) {
      char byte = a[i];
      a[i] = b[i];
      b[i] = byte;
    }
  }
}

/* Heapsort, which needs neither a stack nor the heap. Positions are in bytes. */
void qsort(void *array, size_t count, size_t size, comparison *compare) {
  char *base = array;
  for (size_t start = count / 2 * size, end = count * size; end > size;) {
    if (start)
      start -= size;
    else
      exchange(base, base + (end -= size), size);
    for (size_t parent = start, child; (child = 2 * parent + size) < end; parent = child) {
      if (child + size < end && compare(base + child, base + child + size) < 0) child += size;
      if (compare(base + parent, base + child) >= 0) break;
      exchange(base + parent, base + child, size);
    }
  }
}

void *bsearch(const void *key, const void *array, size_t count, size_t size, comparison *compare) {
  for (const char *base = array; count;) {
    const char *middle = base + count / 2 * size;
    int order = compare(key, middle);
    if (order == 0) return (void *)middle;
    if (order > 0) base = middle + size, count--;
    count /= 2;
  }
  return NULL;
}
