/* A symmetric low-pass filter that keeps one output in three. */
#include "../signal/bench.h"

struct decimator {
    unsigned factor, length;
    int16_t half_taps[12];
};

KERNEL unsigned decimate(const struct decimator *d, const int16_t *in, unsigned count, int16_t *out) {
    unsigned written = 0;
    for (unsigned start = 0; start + d->length <= count; start += d->factor) {
        const int16_t *early = &in[start], *late = &in[start + d->length - 1];
        int32_t sum = 1 << 14;
        for (unsigned k = 0; k < d->length / 2; k++) sum += d->half_taps[k] * (*early++ + *late--);
        out[written++] = (int16_t)clamp(sum >> 15, INT16_MIN, INT16_MAX);
    }
    return written;
}

static struct decimator by_three = {3, 24, {-35, -93, -71, 124, 412, 331, -498, -1450, -1102, 1937, 6709, 10120}};
static int16_t in[480], out[160];

int main(void) {
    uint32_t sum = 0;
    FILL(in, next());
    for (int round = 0; round < 60; round++) {
        sum += decimate(&by_three, in, COUNT(in), out);
        in[round * 8] = out[round * 2];
    }
    ADD_UP(sum, out);
    return sum;
}
