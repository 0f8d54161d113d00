/* 2 by 2 max pooling of an 8-bit tensor whose channels are innermost, with loops over the window. */
#include "../signal/bench.h"

struct shape {
    int height, width, channels;
};

KERNEL void max_pool(const int8_t *in, const struct shape *shape, int window, int8_t *out) {
    const int height = shape->height / window, width = shape->width / window, channels = shape->channels;
    for (int y = 0; y < height; ++y)
        for (int x = 0; x < width; ++x)
            for (int c = 0; c < channels; ++c) {
                int8_t best = INT8_MIN;
                for (int dy = 0; dy < window; ++dy)
                    for (int dx = 0; dx < window; ++dx) {
                        int8_t value = in[((y * window + dy) * shape->width + x * window + dx) * channels + c];
                        if (value > best) best = value;
                    }
                out[(y * width + x) * channels + c] = best;
            }
}

static const struct shape shape = {6, 8, 24};
static int8_t in[6 * 8 * 24], out[3 * 4 * 24];

int main(void) {
    uint32_t sum = 0;
    FILL(in, next());
    for (int round = 0; round < 55; round++) {
        max_pool(in, &shape, 2, out);
        in[round * 19] = ~out[round];
    }
    ADD_UP(sum, out);
    return sum;
}
