/* The greatest of some Q15 samples, and the index of its first occurrence. */
#include "../signal/bench.h"

KERNEL void find_peak(const int16_t *samples, uint32_t count, int16_t *peak, uint32_t *place) {
    int16_t best = *samples++;
    uint32_t best_index = 0;
    for (uint32_t index = 1; index < count; index++) {
        int16_t sample = *samples++;
        if (sample > best) {
            best = sample;
            best_index = index;
        }
    }
    *peak = best;
    *place = best_index;
}

static int16_t spectrum[500];

int main(void) {
    uint32_t sum = 0;
    FILL(spectrum, next() & 0xff80);
    for (int round = 0; round < 250; round++) {
        int16_t peak;
        uint32_t place;
        find_peak(spectrum, COUNT(spectrum), &peak, &place);
        spectrum[place] = peak / 2;
        sum = mix(sum, place + peak);
    }
    return sum;
}
