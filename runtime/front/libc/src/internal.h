/* What the library's files share, and what the compiler supplies to them. */
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define NOINLINE __attribute__((noinline))

/* The body of a variadic function whose last named parameter is `format`. */
#define FORWARD(function, ...)                                                                     \
  va_list arguments;                                                                               \
  va_start(arguments, format);                                                                     \
  int count = function(__VA_ARGS__, arguments);                                                    \
  va_end(arguments);                                                                               \
  return count

/* The linker gives the heap its size. */
extern char __heap[];
extern const size_t __heap_size;

void __halt(int status) __attribute__((noreturn));
void tile_printChar_s32(int byte);

/* Where formatted text goes: to the output, or else to as much of a buffer as there is room. */
struct sink {
  int prints;
  char *buffer;
  size_t room, count;
};

/* One conversion of a format. */
struct field {
  int left, zeros, alternate;
  int width, precision; /* A negative precision stands for none. */
  int letter;
  char prefix[4];
};

void __put_text(struct sink *, const char *text, int length);
void __put_copies(struct sink *, int byte, int count);
int __open_field(struct sink *, const struct field *, int length);
/* Linked only if the program passes a double to a variadic function. */
void __format_double(struct sink *, struct field *, uint32_t high, uint32_t low);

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
