/* Multiplies Q15 vectors element by element, unrolled by hand four times with a remainder loop. */
#include "../signal/bench.h"

static inline int16_t product(int16_t a, int16_t b) { return clamp((a * b) >> 15, INT16_MIN, INT16_MAX); }

KERNEL void multiply_q15(const int16_t *a, const int16_t *b, int16_t *out, uint32_t length) {
    uint32_t left = length >> 2;
    while (left > 0) {
        *out++ = product(*a++, *b++);
        *out++ = product(*a++, *b++);
        *out++ = product(*a++, *b++);
        *out++ = product(*a++, *b++);
        left--;
    }
    left = length % 4;
    while (left > 0) {
        *out++ = product(*a++, *b++);
        left--;
    }
}

static int16_t samples[255], window[255], out[255];

int main(void) {
    uint32_t sum = 0;
    FILL(samples, next());
    FILL(window, next());
    for (int round = 0; round < 250; round++) {
        multiply_q15(samples, window, out, COUNT(out));
        samples[round] ^= out[254 - round];
    }
    ADD_UP(sum, out);
    return sum;
}
