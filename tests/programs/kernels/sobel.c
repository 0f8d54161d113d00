/* The Sobel edge detector: the sum of two absolute gradients, saturated to a byte. */
#include "../signal/bench.h"

static inline int magnitude(int x) { return x < 0 ? -x : x; }

KERNEL void sobel(const uint8_t *restrict in, uint8_t *restrict out, int columns, int rows) {
    /* The image is one long row, so the first and last column of each row hold no edge. */
    for (int i = 0; i < columns * (rows - 2) - 2; i++) {
        int nw = in[i], n = in[i + 1], ne = in[i + 2];
        int w = in[i + columns], e = in[i + columns + 2];
        int sw = in[i + 2 * columns], s = in[i + 2 * columns + 1], se = in[i + 2 * columns + 2];
        int across = ne + 2 * e + se - nw - 2 * w - sw, down = sw + 2 * s + se - nw - 2 * n - ne;
        int edge = magnitude(across) + magnitude(down);
        out[i + 1] = edge > 255 ? 255 : edge;
    }
}

enum { COLUMNS = 70, ROWS = 12 };
static uint8_t image[COLUMNS * ROWS], edges[COLUMNS * (ROWS - 2)];

int main(void) {
    uint32_t sum = 0;
    FILL(image, next() % 128);
    for (int round = 0; round < 70; round++) {
        sobel(image, edges, COLUMNS, ROWS);
        image[round * 11] = edges[round * 9];
    }
    ADD_UP(sum, edges);
    return sum;
}
