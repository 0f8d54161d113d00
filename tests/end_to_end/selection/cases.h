/* The comment above each CASE lists, for some tiles, the instructions that it must be selected as.
   `2*a` asks for two of `a`, and `0*a` for none. The test joins this file to each program. */
#include <stdint.h>

#define CASE __attribute__((noinline))
#define CLAMP(x, low, high) ((x) > (high) ? (high) : (x) < (low) ? (low) : (x))

static uint32_t seed = 1;

/* Limits and small numbers turn up often. */
CASE uint32_t any(void) {
    static const uint32_t corners[] = {0, 1, -1, 0x7fffffff, 0x80000000, 0x7fff, 0xffff8000, 0x80008000};
    seed = seed * 1664525 + 1013904223;
    return seed >> 30 == 0 ? corners[seed >> 12 & 7] : (int32_t)(seed * 2654435761u) >> (seed >> 29 & 1 ? 0 : seed >> 20 & 31);
}

CASE void show(uint32_t sum) { printLn(sum); }

/* `a`, `b` and `c` take many values. */
#define TRY(...) \
    do { \
        uint32_t sum = 0; \
        for (int trial = 0; trial < 40; trial++) { \
            uint32_t a = any(), b = any(), c = any(); \
            sum = sum * 31 + (uint32_t)(__VA_ARGS__); \
        } \
        show(sum); \
    } while (0)
