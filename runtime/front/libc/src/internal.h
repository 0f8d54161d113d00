/* What the library's files share, and what the compiler supplies to them. */
#pragma once
#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
/* Clang must not inline it. Bowyer still may, as it sees the whole program. */
#define NOINLINE __attribute__((noinline))
/* Nothing inlines it, since its size matters more than its speed. */
#define OUT_OF_LINE __attribute__((cold, noinline))

/* A cheap version of a function. The linker replaces it if the program needs the file that has the
 * full version, so that small programs stay small. See llvm/link/library.rs. */
#define STAND_IN __attribute__((weak))

/* The body of a variadic function whose last named parameter is `format`. */
#define FORWARD(function, ...)                                                                     \
  va_list arguments;                                                                               \
  va_start(arguments, format);                                                                     \
  int count = function(__VA_ARGS__, arguments);                                                    \
  va_end(arguments);                                                                               \
  return count

/* A function to call at exit, in the reverse order of adding. The caller provides the storage. */
struct exit_handler {
  void (*run)(void);
  struct exit_handler *earlier;
};
void __add_exit_handler(struct exit_handler *);

/* The linker gives the heap its size. */
extern char __heap[];
extern const size_t __heap_size;

void __halt(int status) __attribute__((noreturn));
void __print_char(int byte);

/* Replaced in errno.c, so a program that never reads errno does not pay for it. */
#ifndef REPLACES_SET_ERRNO
STAND_IN void __set_errno(int number) {}
#endif

/* In any base up to 36. It is 36 for what is no digit. */
static inline unsigned digit_value(int c) {
  unsigned digit = c - '0', letter = (c | 32) - 'a';
  return digit < 10 ? digit : letter < 26 ? letter + 10 : 36;
}

static inline uint64_t bits_of(double x) {
  return (union { double number; uint64_t bits; }){.number = x}.bits;
}

static inline double double_of(uint64_t bits) {
  return (union { double number; uint64_t bits; }){.bits = bits}.number;
}

static inline uint32_t bits_of_float(float x) {
  return (union { float number; uint32_t bits; }){.number = x}.bits;
}

static inline float float_of(uint32_t bits) {
  return (union { float number; uint32_t bits; }){.bits = bits}.number;
}

static inline int is_space(int c) { return c == ' ' || (unsigned)c - '\t' <= '\r' - '\t'; }
static inline int is_digit(int c) { return (unsigned)c - '0' < 10; }
