/* Loops over 32-bit samples whose intermediate values take 64 bits. */
#include "check.h"

#define COUNT 44
static int32_t a[COUNT + 8], b[COUNT + 8], out[COUNT];

static int32_t saturated(int64_t x) { return x > INT32_MAX ? INT32_MAX : x < INT32_MIN ? INT32_MIN : x; }

#define MAP(name, value)                      \
  static NOINLINE void name(int32_t g, int n) { \
    for (int i = 0; i < n; i++) {             \
      int64_t x = a[i], y = b[i];             \
      out[i] = value;                         \
    }                                         \
  }
MAP(rounded, (x * y + 0x40000000) >> 31)
MAP(clamped, saturated((x * g - y * 65536) >> 29))
MAP(unsigned_product, (uint64_t)(uint32_t)x * (uint32_t)y >> 7)
MAP(mixed_product, x * (uint32_t)y >> 35)
MAP(compared, (x * y <= x * g) + 2 * ((uint64_t)(x * 9) > (uint64_t)(y * g)) + 4 * (x * 4 != y * 4))

static NOINLINE uint64_t dot(int n) {
  uint64_t sum = 5;
  for (int i = 0; i < n; i++) sum += (int64_t)a[i] * b[i] >> 14;
  return sum;
}

static NOINLINE uint64_t difference(int n) {
  uint64_t sum = 0;
  for (int i = 0; i < n; i++) sum += (int64_t)a[i] * a[i], sum -= (uint64_t)(uint32_t)b[i] << 19;
  return sum;
}

static NOINLINE void filter(int taps, int n) {
  for (int i = 0; i < n; i++) {
    uint64_t sum = 0;
    for (int k = 0; k < taps; k++) sum += (int64_t)a[i + k] * b[k];
    out[i] = sum >> 31;
  }
}

static NOINLINE void note_out(void) {
  for (int i = 0; i < COUNT; i++) note(out[i]);
}

int main(void) {
  for (int round = 0; round < 8; round++) {
    for (int i = 0; i < COUNT + 8; i++) a[i] = random64(), b[i] = i % 5 ? (int32_t)random64() : a[i];
    int32_t g = random64();
    int n = COUNT - random32() % 20;
    rounded(g, n), note_out();
    clamped(g, n), note_out();
    unsigned_product(g, n), note_out();
    mixed_product(g, n), note_out();
    compared(g, n), note_out();
    filter(1 + random32() % 8, n), note_out();
    note(dot(n)), note(difference(n));
    report("round");
  }
}
