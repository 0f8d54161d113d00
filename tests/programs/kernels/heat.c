/* Jacobi steps of the heat equation: a five-point stencil on a grid of 32-bit integers. */
#include "../signal/bench.h"

enum { ROWS = 14, COLUMNS = 45 };

KERNEL void step(int32_t (*to)[COLUMNS], const int32_t (*from)[COLUMNS], int32_t rate) {
    for (int i = 1; i < ROWS - 1; i++)
        for (int j = 1; j < COLUMNS - 1; j++) {
            int32_t around = from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1];
            to[i][j] = from[i][j] + ((around - 4 * from[i][j]) * rate >> 8);
        }
}

static int32_t even[ROWS][COLUMNS], odd[ROWS][COLUMNS];

int main(void) {
    uint32_t sum = 0;
    for (int row = 0; row < ROWS; row++) FILL(even[row], next() >> 4);
    for (int time = 0; time < 72; time++) {
        step(odd, even, 40 - time / 4);
        step(even, odd, 40 - time / 4);
    }
    for (int row = 0; row < ROWS; row++) ADD_UP(sum, even[row]);
    return sum;
}
