#include "check.h"
#include <stdarg.h>
#include <stdlib.h>

struct pair { int a, b; };
struct bytes { char c[3]; };
struct large { short tag; long long wide; int row[20]; };

static NOINLINE struct pair swap(struct pair p) { return (struct pair){p.b, p.a}; }
static NOINLINE struct bytes rotate(struct bytes b) { return (struct bytes){{b.c[1], b.c[2], b.c[0]}}; }

static NOINLINE struct large spoil(struct large l, int depth) {
  l.row[depth] += l.tag++;
  l.wide *= 3;
  return depth ? spoil(l, depth - 1) : l;
}

static NOINLINE long long total(const char *kinds, ...) {
  va_list list, again;
  long long sum = 0;
  va_start(list, kinds);
  va_copy(again, list);
  for (; *kinds; kinds++) {
    if (*kinds == 'i') sum += va_arg(list, int);
    if (*kinds == 'l') sum += va_arg(list, long long);
    if (*kinds == 'p') sum += va_arg(list, struct pair).b;
    if (*kinds == 'b') sum += va_arg(list, struct bytes).c[2];
    if (*kinds == 'L') sum += va_arg(list, struct large).row[19];
  }
  sum += va_arg(again, int);
  va_end(again);
  va_end(list);
  return sum;
}

static int odd(unsigned n);
static int even(unsigned n) { return n ? odd(n - 1) : 1; }
static int odd(unsigned n) { return n ? even(n - 1) : 0; }
static int ackermann(int m, int n) { return !m ? n + 1 : ackermann(m - 1, n ? ackermann(m, n - 1) : 1); }
static signed char narrow(signed char x, unsigned short y) { return x * y; }
static int (*volatile table[])(unsigned) = {even, odd, 0};
static long long (*volatile summing)(const char *, ...) = total;
static signed char (*volatile narrowing)(signed char, unsigned short) = narrow;

static NOINLINE int squares(int n) {
  int sum = 0;
  for (int round = 1; round < 4; round++) {
    int row[n * round];
    for (int i = 0; i < n * round; i++) row[i] = i * i;
    sum += row[random32() % (n * round)] + (n > 1 ? squares(n - 1) : 0);
  }
  return sum;
}

static NOINLINE int interpret(const unsigned char *code) {
  static void *const actions[] = {&&stop, &&increase, &&twice};
  int value = 1;
  goto *actions[*code++];
increase:
  value++;
  goto *actions[*code++];
twice:
  value *= 2;
  goto *actions[*code++];
stop:
  return value;
}

static NOINLINE int classify(long long x) {
  int steps = 0;
  switch (x) {
  case -1: steps++;
  case 0: steps++; break;
  case 1ll << 40: return 40;
  case 5 ... 8: goto inside;
  default:
    for (; x > 0; x /= 2) {
      steps += 3;
    inside:
      steps++;
    }
  }
  return steps;
}

static int started;
static __attribute__((constructor)) void start(void) { started = 7; }
static void farewell(void) { puts("farewell"); }

int main(int argc, char **argv) {
  struct pair p = swap((struct pair){seed & 255, -2});
  struct bytes b = rotate((struct bytes){{1, -2, seed & 63}});
  struct large l = {3, 1ll << 33, {[19] = 9}}, m = spoil(l, 4);
  atexit(farewell);
  printf("%d %d %d\n", argc, argv[1] == NULL, started);
  printf("%d %d %d %d %d\n", p.a, p.b, b.c[0], b.c[1], b.c[2]);
  printf("%d %d %d %d\n", l.tag, l.row[2], m.tag, m.row[2]);
  note(m.wide), note(total("ilpbL", 1, -(1ll << 35), p, b, l)), note(summing("il", 2, 1ll << 32));
  report("variadic");
  printf("%d %d %d %d\n", table[0](11), table[1](11), table[2] == NULL, ackermann(2, seed & 3));
  printf("%d %d %d\n", narrowing(-3, 65500), squares(3), interpret((const unsigned char *)"\1\2\2\1"));
  for (volatile int i = -2; i < 10; i++) note(classify(i == 9 ? 1ll << 40 : i));
  report("switch");
  exit(0);
}
