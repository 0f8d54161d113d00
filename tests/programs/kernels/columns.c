/* The sum and the sum of squares of each column of an image, walking down the columns. */
#include "../signal/bench.h"
#include <stddef.h>

KERNEL void column_moments(const uint8_t *image, size_t rows, size_t columns, uint16_t *sums, uint32_t *squares) {
    for (size_t c = 0; c < columns; c++) {
        sums[c] = 0;
        squares[c] = 0;
        for (size_t r = 0; r < rows; r++) {
            uint8_t pixel = image[r * columns + c];
            sums[c] += pixel;
            squares[c] += pixel * pixel;
        }
    }
}

enum { ROWS = 20, COLUMNS = 52 };
static uint8_t image[ROWS * COLUMNS];
static uint16_t sums[COLUMNS];
static uint32_t squares[COLUMNS];

int main(void) {
    uint32_t sum = 0;
    FILL(image, next());
    for (int round = 0; round < 100; round++) {
        column_moments(image, ROWS, COLUMNS, sums, squares);
        image[round * 10] = sums[round / 2] ^ squares[round / 2] >> 3;
    }
    ADD_UP(sum, sums);
    ADD_UP(sum, squares);
    return sum;
}
