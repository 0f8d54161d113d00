/* What C++'s objects of static and thread storage need, by the names of the Itanium C++ ABI. */
#include "internal.h"
#include <stdlib.h>

/* A destructor to call at exit. */
struct destructor {
  void (*destroy)(void *);
  void *object;
  struct destructor *next;
  struct exit_handler handler;
};

static struct destructor *of_statics, *of_thread;

static void destroy_latest(struct destructor **list) {
  struct destructor *latest = *list;
  *list = latest->next;
  latest->destroy(latest->object);
}

/* Runs once for each destructor. Those of the thread's objects are due before any other. */
static void destroy_next(void) { destroy_latest(of_thread ? &of_thread : &of_statics); }

/* There may be any number of them, so they are kept on the heap. Clang ignores a failure. */
static int add(struct destructor **list, void (*destroy)(void *), void *object) {
  struct destructor *added = malloc(sizeof *added);
  if (!added) __builtin_trap();
  *added = (struct destructor){destroy, object, *list, {destroy_next}};
  *list = added;
  __add_exit_handler(&added->handler);
  return 0;
}

int __cxa_atexit(void (*destroy)(void *), void *object, void *module) { return add(&of_statics, destroy, object); }
int __cxa_thread_atexit(void (*destroy)(void *), void *object, void *module) { return add(&of_thread, destroy, object); }

/* Only IR that was compiled for several threads guards its local statics with calls. */
int __cxa_guard_acquire(char *guard) { return !*guard; }
void __cxa_guard_release(char *guard) { *guard = 1; }
