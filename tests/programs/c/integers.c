#include "check.h"

#define ARITHMETIC(type, bits)                                                                     \
  static NOINLINE void on_##type(type a, type b) {                                                 \
    type r;                                                                                        \
    note((type)(a + b)), note((type)(a * b)), note(a < b), note(a == b), note(a > b ? a : b);      \
    note((type)(a >> (b & (bits - 1)))), note((type)((uint64_t)a << (b & (bits - 1))));            \
    if (b && b != (type)-1) note((type)(a / b)), note((type)(a % b));                              \
    note(__builtin_add_overflow(a, b, &r)), note(r);                                               \
    note(__builtin_sub_overflow(a, b, &r)), note(r);                                               \
    note(__builtin_mul_overflow(a, b, &r)), note(r);                                               \
  }

ARITHMETIC(int8_t, 8)
ARITHMETIC(uint16_t, 16)
ARITHMETIC(int32_t, 32)
ARITHMETIC(int64_t, 64)
ARITHMETIC(uint64_t, 64)

static NOINLINE void idioms(uint64_t x, uint32_t y) {
  uint32_t low = x, sum = low + y, n = y & 31, triangle = 0;
  int16_t a = x, b = y;
  int64_t mixed;
  note(__builtin_popcountll(x)), note(__builtin_parity(y)), note(__builtin_ffs(y));
  if (x) note(__builtin_clzll(x)), note(__builtin_ctzll(x));
  if (low) note(__builtin_clz(low)), note(__builtin_ctz(low));
  note(__builtin_bswap64(x)), note(__builtin_bswap32(y)), note(__builtin_bswap16(y));
  note(low << n | low >> (-n & 31)), note(x >> n | x << (-n & 63)), note((uint8_t)((uint8_t)y << 3 | (uint8_t)y >> 5));
  note(sum < y ? UINT32_MAX : sum), note(low > y ? low - y : 0), note(a < 0 ? -a : a);
  note(a + b > 32767 ? 32767 : a + b < -32768 ? -32768 : a + b), note((a > b) - (a < b));
  note(__builtin_mul_overflow(x, (int)y, &mixed)), note(mixed);
  for (uint32_t i = 0; i < n; i++) triangle += i * i;
  note(triangle), note(__atomic_fetch_sub(&low, y, __ATOMIC_SEQ_CST));
  note(__sync_val_compare_and_swap(&low, x - y, 5)), note(low);
}

int main(void) {
  for (int i = 0; i < 100; i++) {
    uint64_t a = random64(), b = random64();
    on_int8_t(a, b), on_uint16_t(a, b), on_int32_t(a, b), on_int64_t(a, b), on_uint64_t(a, b);
  }
  report("arithmetic");
  for (int i = 0; i < 100; i++) {
    uint64_t x = random64();
    idioms(x, random64());
  }
  report("idioms");
}
