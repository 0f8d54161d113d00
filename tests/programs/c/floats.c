/* Every operation of the software floating point, bit for bit. */
#include "check.h"
#include <math.h>

#ifndef ROUNDS
#define ROUNDS 400
#endif

/* Near each other in size, or at the ends of the range, as often as anywhere. */
#define EXERCISE(type, word, fraction, top)                                                        \
  static NOINLINE type random_##type(void) {                                                       \
    uint32_t shape = random32(), spread = shape >> 8;                                              \
    word exponent = shape % 4 == 0 ? spread % (top + 1) : shape % 4 == 1 ? (spread % 5 - 2) & top  \
                                                       : top / 2 - 8 + spread % 72;                \
    word bits = shape & 0x70 ? random64() & (((word)1 << fraction) - 1) : 0;                       \
    bits |= exponent << fraction | (word)(shape >> 7) << (8 * sizeof bits - 1);                    \
    return (union { word bits; type x; }){bits}.x;                                                 \
  }                                                                                                \
  static NOINLINE void note_##type(type x) { note(x != x ? 1 : (union { type x; word bits; }){x}.bits); } \
  static NOINLINE void on_##type(void) {                                                           \
    type a = random_##type(), b = random32() % 8 ? random_##type() : a * (type)-1.0000001;         \
    uint64_t n = random64();                                                                       \
    note_##type(a + b), note_##type(a - b), note_##type(a * b), note_##type(a / b), note_##type(-a); \
    note(a < b), note(a <= b), note(a == b), note(!(a >= b)), note(__builtin_islessgreater(a, b)); \
    note_##type(n), note_##type((int64_t)n), note_##type((uint32_t)n), note_##type((int32_t)n);    \
    note_float(a), note_double(a), note(isinf(a) != 0), note(isnormal(a) != 0), note(isfinite(b) != 0); \
    if (a > -2e9 && a < 2e9) note((int32_t)a);                                                     \
    if (a > -1 && a < 4e9) note((uint32_t)a);                                                      \
    if (a > -9e18 && a < 9e18) note((int64_t)a);                                                   \
    if (a > -1 && a < 18e18) note((uint64_t)a);                                                    \
  }

static void note_double(double);
EXERCISE(float, uint32_t, 23, 255)
EXERCISE(double, uint64_t, 52, 2047)

int main(void) {
  for (int i = 0; i < ROUNDS; i++) on_float();
  report("float");
  for (int i = 0; i < ROUNDS; i++) on_double();
  report("double");
  for (int i = 0; i < ROUNDS / 10; i++) {
    double x = random_double(), y = random_double();
    int power;
    note_double(sqrt(x)), note_double(floor(x)), note_double(round(x)), note_double(rint(x));
    note_double(fmod(x, y)), note_double(ldexp(x, (int)(random32() % 200) - 100)), note_double(frexp(x, &power));
  }
  report("exact functions");
}
