/* setjmp and longjmp: through recursion, function pointers and nested handlers. */
#include "check.h"
#include <setjmp.h>

static jmp_buf outer, *current;

static NOINLINE int descend(int depth, int code) {
  if (depth == 0) longjmp(*current, code);
  int below = descend(depth - 1, code);
  puts("never");
  return below + 1;
}

static int (*volatile indirect)(int, int) = descend;

static NOINLINE int guarded(int code) {
  jmp_buf inner, *before = current;
  current = &inner;
  switch (setjmp(inner)) {
  case 0: return indirect(3, code);
  case 1: current = before; return 100;
  default: current = before; return descend(2, code + 1);
  }
}

int main(void) {
  volatile int rounds = 0;
  current = &outer;
  int code = setjmp(outer);
  printf("round %d code %d\n", rounds, code);
  if (++rounds == 1) printf("%d %d\n", guarded(1), guarded(0));
  if (rounds < 4) guarded(5 * rounds);
  puts("done");
}
