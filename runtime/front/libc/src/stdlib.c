#include "internal.h"
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return x < 0 ? -x : x; }
intmax_t imaxabs(intmax_t x) { return llabs(x); }
div_t div(int a, int b) { return (div_t){a / b, a % b}; }
ldiv_t ldiv(long a, long b) { return (ldiv_t){a / b, a % b}; }
lldiv_t lldiv(long long a, long long b) { return (lldiv_t){a / b, a % b}; }
imaxdiv_t imaxdiv(intmax_t a, intmax_t b) { return (imaxdiv_t){a / b, a % b}; }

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
