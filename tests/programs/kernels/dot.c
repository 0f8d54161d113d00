/* A dot product of Q15 vectors with a 64-bit sum, unrolled by hand, with its result through a pointer. */
#include "../signal/bench.h"

KERNEL void dot_q15(const int16_t *a, const int16_t *b, uint32_t length, int64_t *result) {
    int64_t sum = 0;
    for (uint32_t blocks = length / 4; blocks != 0; blocks--) {
        sum += (int64_t)((int32_t)a[0] * b[0]);
        sum += (int64_t)((int32_t)a[1] * b[1]);
        sum += (int64_t)((int32_t)a[2] * b[2]);
        sum += (int64_t)((int32_t)a[3] * b[3]);
        a += 4, b += 4;
    }
    for (uint32_t rest = length & 3; rest != 0; rest--) sum += (int64_t)((int32_t)*a++ * *b++);
    *result = sum;
}

static int16_t a[402], b[402];

int main(void) {
    uint32_t sum = 0;
    FILL(a, next());
    FILL(b, next());
    for (int round = 0; round < 400; round++) {
        int64_t result;
        dot_q15(a, b, COUNT(a), &result);
        a[round] = (int16_t)(result >> 7);
        sum = mix(sum, (uint32_t)(result >> 15));
    }
    return sum;
}
