/* C++'s `new` and `delete`, under their mangled names. A program may replace any of them, so each is
 * weak, and each calls the simpler one that the standard names. */
#include "internal.h"
#include <stdlib.h>

#define WEAK __attribute__((weak))

typedef void (*new_handler)(void);
typedef const struct nothrow *nothrow;

static new_handler handler;

/* std::nothrow, for IR that was compiled with other headers. */
const char _ZSt7nothrow = 0;

/* std::set_new_handler and std::get_new_handler */
new_handler _ZSt15set_new_handlerPFvvE(new_handler next) {
  new_handler old = handler;
  handler = next;
  return old;
}
new_handler _ZSt15get_new_handlerv(void) { return handler; }

/* Set while a nothrow form calls a plain one. There is no exception to say that memory ran out. */
static int may_fail;

/* Whether to try again after a failure. */
static int made_room(void) {
  if (handler) return handler(), 1;
  if (!may_fail) __builtin_trap();
  return 0;
}

#define ALLOCATE(call)                                                                             \
  void *pointer;                                                                                   \
  while (!(pointer = call) && made_room()) {}                                                      \
  return pointer
#define OR_NULL(call)                                                                              \
  may_fail++;                                                                                      \
  void *pointer = call;                                                                            \
  may_fail--;                                                                                      \
  return pointer

/* `nw` is new, `na` new[], `dl` delete and `da` delete[]. */
WEAK void *_Znwj(size_t size) { ALLOCATE(malloc(size)); }
WEAK void *_Znaj(size_t size) { return _Znwj(size); }
WEAK void *_ZnwjRKSt9nothrow_t(size_t size, nothrow tag) { OR_NULL(_Znwj(size)); }
WEAK void *_ZnajRKSt9nothrow_t(size_t size, nothrow tag) { OR_NULL(_Znaj(size)); }
WEAK void _ZdlPv(void *pointer) { free(pointer); }
WEAK void _ZdaPv(void *pointer) { _ZdlPv(pointer); }
WEAK void _ZdlPvj(void *pointer, size_t size) { _ZdlPv(pointer); }
WEAK void _ZdaPvj(void *pointer, size_t size) { _ZdaPv(pointer); }
WEAK void _ZdlPvRKSt9nothrow_t(void *pointer, nothrow tag) { _ZdlPv(pointer); }
WEAK void _ZdaPvRKSt9nothrow_t(void *pointer, nothrow tag) { _ZdaPv(pointer); }

/* The same for types that need more than the usual alignment. */
WEAK void *_ZnwjSt11align_val_t(size_t size, size_t align) { ALLOCATE(aligned_alloc(align, size)); }
WEAK void *_ZnajSt11align_val_t(size_t size, size_t align) { return _ZnwjSt11align_val_t(size, align); }
WEAK void *_ZnwjSt11align_val_tRKSt9nothrow_t(size_t size, size_t align, nothrow tag) { OR_NULL(_ZnwjSt11align_val_t(size, align)); }
WEAK void *_ZnajSt11align_val_tRKSt9nothrow_t(size_t size, size_t align, nothrow tag) { OR_NULL(_ZnajSt11align_val_t(size, align)); }
WEAK void _ZdlPvSt11align_val_t(void *pointer, size_t align) { free(pointer); }
WEAK void _ZdaPvSt11align_val_t(void *pointer, size_t align) { _ZdlPvSt11align_val_t(pointer, align); }
WEAK void _ZdlPvjSt11align_val_t(void *pointer, size_t size, size_t align) { _ZdlPvSt11align_val_t(pointer, align); }
WEAK void _ZdaPvjSt11align_val_t(void *pointer, size_t size, size_t align) { _ZdaPvSt11align_val_t(pointer, align); }
WEAK void _ZdlPvSt11align_val_tRKSt9nothrow_t(void *pointer, size_t align, nothrow tag) { _ZdlPvSt11align_val_t(pointer, align); }
WEAK void _ZdaPvSt11align_val_tRKSt9nothrow_t(void *pointer, size_t align, nothrow tag) { _ZdaPvSt11align_val_t(pointer, align); }
