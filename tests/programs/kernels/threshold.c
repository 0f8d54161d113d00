/* Marks the pixels that are brighter than a threshold, leaves the other marks alone, and counts them. */
#include "../signal/bench.h"
#include <stddef.h>

KERNEL size_t mark_bright(const uint8_t *pixels, const uint8_t *end, uint8_t level, uint8_t *marks, uint8_t mark) {
    size_t marked = 0;
    for (; pixels < end; ++pixels, ++marks) {
        if (*pixels > level) {
            *marks = mark;
            ++marked;
        }
    }
    return marked;
}

static uint8_t pixels[30 * 21], marks[30 * 21];

int main(void) {
    uint32_t sum = 0;
    FILL(pixels, next());
    for (int level = 40; level < 200; level++)
        sum = mix(sum, mark_bright(pixels, pixels + COUNT(pixels), level, marks, level ^ 0x55));
    ADD_UP(sum, marks);
    return sum;
}
