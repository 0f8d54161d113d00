#include "check.h"

#define VECTOR(name, type, lanes) typedef type name __attribute__((vector_size(lanes * sizeof(type))))
VECTOR(ints, int, 4);
VECTOR(shorts, short, 4);
VECTOR(bytes, unsigned char, 16);
VECTOR(two, signed char, 2);
VECTOR(eight, int, 8);
VECTOR(longs, long long, 2);
VECTOR(floats, float, 4);

#define NOTE(vector) for (unsigned i = 0; i < sizeof(vector) / sizeof((vector)[0]); i++) note((vector)[i])
#define EXERCISE(type)                                                                             \
  static NOINLINE type mix_##type(type a, type b) {                                                \
    type less = (type)(a < b), c = ((a & less) | (~b & ~less)) * b - (a >> 2) + a / ((b & 7) + 1); \
    c[random32() & 1] = a[1];                                                                      \
    return c ^ (type)((a == b) | (a > 3));                                                         \
  }                                                                                                \
  static void on_##type(void) {                                                                    \
    type a, b;                                                                                     \
    for (unsigned i = 0; i < sizeof a / sizeof a[0]; i++) a[i] = random64(), b[i] = random64();    \
    a = mix_##type(a, b);                                                                          \
    NOTE(a);                                                                                       \
    report(#type);                                                                                 \
  }

EXERCISE(ints)
EXERCISE(shorts)
EXERCISE(bytes)
EXERCISE(two)
EXERCISE(eight)
EXERCISE(longs)

static shorts start = {1, -2, 3, -4};
static bytes letters = {'a', 'b', 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 'p'};
static struct __attribute__((packed)) { char tag; ints row; } loose = {1, {2, 3, 4, -5}};

int main(void) {
  on_ints(), on_shorts(), on_bytes(), on_two(), on_eight(), on_longs();
  start[seed & 3]++, letters[seed & 15]++;
  ints wide = __builtin_convertvector(start, ints) + (int)seed % 9;
  loose.row += wide;
  ints turned = __builtin_shufflevector(wide, loose.row, 7, 0, 5, 2);
  floats halves = __builtin_convertvector(turned, floats) * 0.5f;
  longs bits = (longs)halves + (longs)letters;
  NOTE(bits);
  note((long long)start);
  report("conversions");
}
