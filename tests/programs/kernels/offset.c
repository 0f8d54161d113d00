/* Adds a constant to Q15 samples with saturation, bumping pointers in a loop that counts down. */
#include "../signal/bench.h"

KERNEL void offset_q15(const int16_t *source, int16_t offset, int16_t *target, uint32_t count) {
    while (count--) *target++ = (int16_t)clamp((int32_t)*source++ + offset, INT16_MIN, INT16_MAX);
}

static int16_t a[301], b[301];

int main(void) {
    uint32_t sum = 0;
    FILL(a, next());
    for (int round = 0; round < 150; round++) {
        offset_q15(a, 3000 - round, b, COUNT(a));
        offset_q15(b, 2 * round - 3100, a, COUNT(a));
    }
    ADD_UP(sum, a);
    return sum;
}
