/* Signals come only from raise and abort: a tile has no interrupts, and a fault ends the run. */
#include "internal.h"
#include <signal.h>

enum { SIGNALS = 32 };
typedef void handler(int);
static handler *handlers[SIGNALS];

handler *signal(int number, handler *new) {
  if (number < 1 || number >= SIGNALS) return __set_errno(EINVAL), SIG_ERR;
  handler *old = handlers[number];
  handlers[number] = new;
  return old;
}

int raise(int number) {
  if (number < 0 || number >= SIGNALS) return __set_errno(EINVAL), -1;
  if (!number || handlers[number] == SIG_IGN) return 0;
  if (handlers[number] == SIG_DFL) __builtin_trap();
  handlers[number](number);
  return 0;
}

/* Stands for abort in a program that uses signal. */
void __abort_with_handler(void) {
  raise(SIGABRT);
  __builtin_trap();
}
