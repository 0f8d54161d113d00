/* Multiplies interleaved complex Q15 vectors, and gives the power of each product. */
#include "../signal/bench.h"

KERNEL void complex_multiply(const int16_t *a, const int16_t *b, int16_t *out, uint32_t count) {
    while (count > 0u) {
        int16_t ar = *a++, ai = *a++, br = *b++, bi = *b++;
        *out++ = (int16_t)((ar * br >> 17) - (ai * bi >> 17));
        *out++ = (int16_t)((ar * bi >> 17) + (ai * br >> 17));
        count--;
    }
}

KERNEL void power(const int16_t *z, int32_t *out, uint32_t count) {
    for (uint32_t n = 0; n < count; n++) out[n] = z[2 * n] * z[2 * n] + z[2 * n + 1] * z[2 * n + 1];
}

enum { BINS = 129 };
static int16_t spectrum[2 * BINS], response[2 * BINS], filtered[2 * BINS];
static int32_t powers[BINS];

int main(void) {
    uint32_t sum = 0;
    FILL(spectrum, next());
    FILL(response, next());
    for (int round = 0; round < 250; round++) {
        complex_multiply(spectrum, response, filtered, BINS);
        power(filtered, powers, BINS);
        spectrum[round] = (int16_t)powers[round / 2];
    }
    ADD_UP(sum, powers);
    return sum;
}
