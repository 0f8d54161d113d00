/* Histogram equalisation: a histogram, its running sum, and a lookup in the table that they give. */
#include "../signal/bench.h"
#include <stddef.h>

KERNEL void equalise(const uint8_t *in, uint8_t *out, size_t size) {
    uint16_t histogram[256] = {0};
    uint8_t table[256];
    for (size_t i = 0; i < size; i++) histogram[in[i]]++;
    uint32_t below = 0, scale = (255u << 16) / size;
    for (size_t level = 0; level < 256; level++) {
        below += histogram[level];
        table[level] = (uint8_t)(below * scale >> 16);
    }
    for (size_t i = 0; i < size; i++) out[i] = table[in[i]];
}

static uint8_t in[900], out[900];

int main(void) {
    uint32_t sum = 0;
    FILL(in, 60 + next() % 128);
    for (int round = 0; round < 50; round++) {
        equalise(in, out, COUNT(in));
        in[round * 17] = out[round];
    }
    ADD_UP(sum, out);
    return sum;
}
