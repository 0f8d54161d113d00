/* 2 by 2 average pooling and max pooling of a plane of bytes, whose rows are no multiple of a vector. */
#include "../signal/bench.h"

KERNEL void average_pool(const uint8_t *in, unsigned width, unsigned height, uint8_t *out) {
    for (unsigned y = 0; y < height; y += 2) {
        const uint8_t *upper = in + y * width, *lower = upper + width;
        for (unsigned x = 0; x < width; x += 2) *out++ = (upper[x] + upper[x + 1] + lower[x] + lower[x + 1] + 2) / 4;
    }
}

#define MAX(a, b) ((a) > (b) ? (a) : (b))

KERNEL void max_pool(const uint8_t *in, unsigned width, unsigned height, uint8_t *out) {
    for (unsigned y = 0; y < height / 2; y++)
        for (unsigned x = 0; x < width / 2; x++) {
            const uint8_t *corner = &in[2 * y * width + 2 * x];
            out[y * (width / 2) + x] = MAX(MAX(corner[0], corner[1]), MAX(corner[width], corner[width + 1]));
        }
}

enum { WIDTH = 108, HEIGHT = 10 };
static uint8_t in[WIDTH * HEIGHT], means[WIDTH * HEIGHT / 4], peaks[WIDTH * HEIGHT / 4];

int main(void) {
    uint32_t sum = 0;
    FILL(in, next());
    for (int round = 0; round < 160; round++) {
        average_pool(in, WIDTH, HEIGHT, means);
        max_pool(in, WIDTH, HEIGHT, peaks);
        in[round * 6] = peaks[round] - means[round];
    }
    ADD_UP(sum, means);
    ADD_UP(sum, peaks);
    return sum;
}
