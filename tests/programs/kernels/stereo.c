/* Splits stereo frames into two channels, and interleaves them again as their mean and difference. */
#include "../signal/bench.h"
#include <stddef.h>

KERNEL void split(const int16_t *frames, int16_t *left, int16_t *right, size_t count) {
    for (size_t i = 0; i < count; i++) {
        left[i] = frames[2 * i];
        right[i] = frames[2 * i + 1];
    }
}

KERNEL void join(const int16_t *left, const int16_t *right, int16_t *frames, size_t count) {
    if (count == 0) return;
    do {
        int l = *left++, r = *right++;
        *frames++ = (int16_t)((l + r) >> 1);
        *frames++ = (int16_t)(l - r);
    } while (--count);
}

enum { FRAMES = 220 };
static int16_t frames[2 * FRAMES], left[FRAMES], right[FRAMES];

int main(void) {
    uint32_t sum = 0;
    FILL(frames, next());
    for (int round = 0; round < 220; round++) {
        split(frames, left, right, FRAMES);
        join(left, right, frames, FRAMES);
    }
    ADD_UP(sum, frames);
    return sum;
}
