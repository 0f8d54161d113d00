/* Scales Q31 samples in place by a fraction, with rounding, and then by a power of two. */
#include "../signal/bench.h"
#include <stddef.h>

KERNEL void scale_q31(int32_t *samples, size_t count, int32_t fraction, int shift) {
    for (size_t i = 0; i != count; ++i) {
        int64_t product = (int64_t)samples[i] * fraction + (INT64_C(1) << 30);
        samples[i] = (int32_t)(product >> 31) >> shift;
    }
}

static int32_t samples[250];

int main(void) {
    uint32_t sum = 0;
    FILL(samples, next() * 251);
    for (int round = 0; round < 400; round++) {
        scale_q31(samples, COUNT(samples), INT32_MAX - 40000 * round, round % 128 == 127);
        sum = mix(sum, samples[round / 2]);
    }
    ADD_UP(sum, samples);
    return sum;
}
