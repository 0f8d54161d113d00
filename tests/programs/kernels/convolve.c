/* The full convolution of two sequences: one is read backwards, and the overlap grows and shrinks. */
#include "../signal/bench.h"

KERNEL void convolve(const int16_t *x, int x_length, const int16_t *h, int h_length, int32_t *y) {
    for (int n = 0; n < x_length + h_length - 1; n++) {
        int first = n < h_length ? 0 : n - h_length + 1, last = n < x_length ? n : x_length - 1;
        int32_t sum = 0;
        for (int k = first; k <= last; k++) sum += x[k] * h[n - k];
        y[n] = sum;
    }
}

static int16_t x[150], h[61];
static int32_t y[150 + 61 - 1];

int main(void) {
    uint32_t sum = 0;
    FILL(x, next());
    FILL(h, (int16_t)next() / 64);
    for (int round = 0; round < 20; round++) {
        convolve(x, COUNT(x), h, COUNT(h), y);
        x[round * 7] = (int16_t)(y[round * 10] >> 9);
    }
    ADD_UP(sum, y);
    return sum;
}
