/* A 5 by 5 convolution of a 16-bit feature map, on two-dimensional arrays of fixed size. */
#include "../signal/bench.h"

enum { ROWS = 12, COLUMNS = 39, SIZE = 5 };

static int16_t map[ROWS][COLUMNS], weights[SIZE][SIZE], features[ROWS - SIZE + 1][COLUMNS - SIZE + 1];

KERNEL void convolve(int32_t bias) {
    for (unsigned r = 0; r <= ROWS - SIZE; r++)
        for (unsigned c = 0; c <= COLUMNS - SIZE; c++) {
            int32_t sum = bias;
            for (unsigned kr = 0; kr < SIZE; kr++)
                for (unsigned kc = 0; kc < SIZE; kc++) sum += weights[kr][kc] * map[r + kr][c + kc];
            features[r][c] = (int16_t)(sum >> 12);
        }
}

int main(void) {
    uint32_t sum = 0;
    for (int row = 0; row < ROWS; row++) FILL(map[row], next());
    for (int row = 0; row < SIZE; row++) FILL(weights[row], (int8_t)next());
    for (int round = 0; round < 60; round++) {
        convolve(round << 10);
        map[round % 8][round / 2] = features[3][round / 2];
    }
    for (int row = 0; row < COUNT(features); row++) ADD_UP(sum, features[row]);
    return sum;
}
