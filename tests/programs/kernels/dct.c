/* An 8 by 8 integer cosine transform by even and odd halves, of the rows and then of the columns. */
#include "../signal/bench.h"

/* Cn is 4096 cos(n pi / 16). */
enum { C1 = 4017, C2 = 3784, C3 = 3406, C4 = 2896, C5 = 2276, C6 = 1567, C7 = 799 };

static inline __attribute__((always_inline)) void transform(const int16_t *in, int16_t *out, int step, int shift) {
    int32_t s0 = in[0] + in[7 * step], d0 = in[0] - in[7 * step];
    int32_t s1 = in[step] + in[6 * step], d1 = in[step] - in[6 * step];
    int32_t s2 = in[2 * step] + in[5 * step], d2 = in[2 * step] - in[5 * step];
    int32_t s3 = in[3 * step] + in[4 * step], d3 = in[3 * step] - in[4 * step];
    int32_t half = 1 << (shift - 1);
    out[0] = (C4 * (s0 + s1 + s2 + s3) + half) >> shift;
    out[4 * step] = (C4 * (s0 - s1 - s2 + s3) + half) >> shift;
    out[2 * step] = (C2 * (s0 - s3) + C6 * (s1 - s2) + half) >> shift;
    out[6 * step] = (C6 * (s0 - s3) - C2 * (s1 - s2) + half) >> shift;
    out[step] = (C1 * d0 + C3 * d1 + C5 * d2 + C7 * d3 + half) >> shift;
    out[3 * step] = (C3 * d0 - C7 * d1 - C1 * d2 - C5 * d3 + half) >> shift;
    out[5 * step] = (C5 * d0 - C1 * d1 + C7 * d2 + C3 * d3 + half) >> shift;
    out[7 * step] = (C7 * d0 - C5 * d1 + C3 * d2 - C1 * d3 + half) >> shift;
}

KERNEL void dct(const int16_t *block, int16_t *coefficients) {
    int16_t rows[64];
    for (int row = 0; row < 8; row++) transform(block + 8 * row, rows + 8 * row, 1, 11);
    for (int column = 0; column < 8; column++) transform(rows + column, coefficients + column, 8, 15);
}

enum { BLOCKS = 6 };
static int16_t blocks[BLOCKS * 64], coefficients[BLOCKS * 64];

int main(void) {
    uint32_t sum = 0;
    FILL(blocks, (int8_t)next());
    for (int round = 0; round < 100; round++) {
        for (int block = 0; block < BLOCKS; block++) dct(blocks + 64 * block, coefficients + 64 * block);
        blocks[round * 3] = (int8_t)coefficients[round];
    }
    ADD_UP(sum, coefficients);
    return sum;
}
