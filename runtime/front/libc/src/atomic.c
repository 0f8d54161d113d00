/* What stdatomic.h and clang call rather than do in line. A tile has one thread, so nothing locks. */
#include <stdbool.h>
#include <string.h>

void atomic_thread_fence(int order) {}
void atomic_signal_fence(int order) {}
void atomic_flag_clear(volatile bool *flag) { *flag = false; }
void atomic_flag_clear_explicit(volatile bool *flag, int order) { *flag = false; }
bool atomic_flag_test_and_set(volatile bool *flag) { return *flag ? true : (*flag = true, false); }
bool atomic_flag_test_and_set_explicit(volatile bool *flag, int order) { return atomic_flag_test_and_set(flag); }

/* C code cannot define a function that is named like a built-in, so these get their names from labels. */
bool __is_lock_free(size_t, void *) __asm__("__atomic_is_lock_free");
void __load(size_t, void *, void *, int) __asm__("__atomic_load");
void __store(size_t, void *, void *, int) __asm__("__atomic_store");
void __exchange(size_t, char *, char *, char *, int) __asm__("__atomic_exchange");
bool __compare_exchange(size_t, void *, void *, void *, int, int) __asm__("__atomic_compare_exchange");

bool __is_lock_free(size_t size, void *object) { return true; }
void __load(size_t size, void *object, void *value, int order) { memcpy(value, object, size); }
void __store(size_t size, void *object, void *value, int order) { memcpy(object, value, size); }

void __exchange(size_t size, char *object, char *new, char *old, int order) {
  for (size_t i = 0; i < size; i++) {
    char byte = object[i];
    object[i] = new[i];
    old[i] = byte;
  }
}

bool __compare_exchange(size_t size, void *object, void *expected, void *new, int success, int failure) {
  bool same = !memcmp(object, expected, size);
  memcpy(same ? object : expected, same ? new : object, size);
  return same;
}
