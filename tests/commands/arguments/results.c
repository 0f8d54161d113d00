#include <stdlib.h>
struct mixed { char tag; double weight; unsigned short counts[2]; };
struct flags { unsigned low : 3, high : 5; };
struct large { int words[257]; };
typedef short four __attribute__((vector_size(8)));

signed char narrow(int x) { return x; }
_Bool truth(long long x) { return x; }
unsigned long long wide(unsigned long long x) { return x - 1; }
double half(double x) { return x / 2; }
int *second(int *a) { return a ? a + 1 : a; }
struct mixed mixed(struct mixed *all) { return all[1]; }
_Complex float rotated(float x) { return __builtin_complex(0.0f, x); }
four lanes(short x) { return (four){x, -x, 3, 4}; }
double recursive(int n) { return n ? recursive(n - 1) * 2 - 0.25 : 1; }
float leaves(int status) { if (status) exit(status); return 0.5f; }
struct large large(void) { return (struct large){{1}}; }
int bits(struct flags *a) { return a->high; }
int old_style(c, f) char c; float f; { return c + f; }
int heap(int i, int frees) {
  volatile int *a = calloc(3, sizeof(int)), *b = aligned_alloc(64, 64);
  a = realloc((void *)a, 40);
  if (frees) free((void *)a);
  return b[15] = a[i] = 7;
}
