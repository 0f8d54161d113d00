#include "internal.h"
#include <stdlib.h>

static struct exit_handler *latest;

void __add_exit_handler(struct exit_handler *handler) {
  handler->earlier = latest;
  latest = handler;
}

int atexit(void (*run)(void)) {
  static struct exit_handler handlers[32];
  static int count;
  if (count == sizeof handlers / sizeof *handlers) return -1;
  handlers[count].run = run;
  __add_exit_handler(&handlers[count++]);
  return 0;
}

/* Runs when the entry point returns, in a program that has handlers or destructors. */
void __run_exit_handlers(void) {
  for (struct exit_handler *due; (due = latest); due->run()) latest = due->earlier;
}

/* Stands for exit in a program that has handlers or destructors. */
void __exit_with_handlers(int status) {
  __run_exit_handlers();
  __halt(status);
}

static void (*quick_handlers[32])(void);
static int quick_handler_count;

int at_quick_exit(void (*handler)(void)) {
  if (quick_handler_count == sizeof quick_handlers / sizeof *quick_handlers) return -1;
  quick_handlers[quick_handler_count++] = handler;
  return 0;
}

void quick_exit(int status) {
  while (quick_handler_count) quick_handlers[--quick_handler_count]();
  __halt(status);
}

void _Exit(int status) { __halt(status); }
void abort(void) { __builtin_trap(); }
