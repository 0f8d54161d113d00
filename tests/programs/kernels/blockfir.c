/* A block filter on Q15 samples with a 64-bit sum, whose taps and delay line are in a structure. */
#include "../signal/bench.h"

typedef struct {
    uint16_t tap_count;
    int16_t *history;
    const int16_t *taps;
} Filter;

KERNEL void filter_block(const Filter *filter, const int16_t *in, int16_t *out, uint32_t length) {
    int16_t *oldest = filter->history, *newest = filter->history + filter->tap_count - 1;
    for (uint32_t left = length; left > 0; left--) {
        *newest++ = *in++;
        const int16_t *sample = oldest++, *tap = filter->taps;
        uint32_t taps_left = filter->tap_count;
        int64_t sum = 0;
        do sum += (int32_t)*sample++ * *tap++;
        while (--taps_left);
        *out++ = (int16_t)clamp((int32_t)(sum >> 15), INT16_MIN, INT16_MAX);
    }
    int16_t *kept = filter->history;
    for (uint32_t left = filter->tap_count - 1u; left > 0; left--) *kept++ = *oldest++;
}

enum { TAPS = 29, BLOCK = 80 };
static int16_t taps[TAPS], history[TAPS + BLOCK - 1], in[BLOCK], out[BLOCK];

int main(void) {
    uint32_t sum = 0;
    Filter filter = {TAPS, history, taps};
    FILL(taps, (int16_t)next() / 4);
    FILL(in, next());
    for (int round = 0; round < 60; round++) {
        filter_block(&filter, in, out, BLOCK);
        in[round] = out[BLOCK - 1 - round];
    }
    ADD_UP(sum, out);
    return sum;
}
