/* Finds where a short pattern fits a noisy signal best, by the sum of absolute differences. */
#include <stdint.h>
#include <stdlib.h>

enum { LENGTH = 32, PLACES = 200 };

static uint8_t signal[PLACES + LENGTH], pattern[LENGTH];

int main(void) {
    uint32_t seed = 1;
    for (int i = 0; i < PLACES + LENGTH; i++) signal[i] = (seed = seed * 69069 + 1) >> 24;
    for (int i = 0; i < LENGTH; i++) pattern[i] = signal[123 + i] ^ (i & 3);

    int best = 1 << 30, where = 0;
    for (int place = 0; place < PLACES; place++) {
        int distance = 0;
        for (int i = 0; i < LENGTH; i++) distance += abs(signal[place + i] - pattern[i]);
        if (distance < best) best = distance, where = place;
    }
    return where;
}
