/* A product of 16-bit matrices that are described by structures, with the second transposed first. */
#include "../signal/bench.h"

typedef struct {
    uint16_t rows, columns;
    int16_t *data;
} Matrix;

KERNEL int multiply(const Matrix *a, const Matrix *b, Matrix *product, int16_t *scratch) {
    const unsigned rows = a->rows, depth = a->columns, columns = b->columns;
    if (depth != b->rows || rows != product->rows || columns != product->columns) return -1;
    const int16_t *element = b->data;
    for (unsigned k = 0; k < depth; k++)
        for (unsigned j = 0; j < columns; j++) scratch[j * depth + k] = *element++;
    int16_t *out = product->data;
    for (unsigned i = 0; i < rows; i++) {
        const int16_t *right = scratch;
        for (unsigned j = 0; j < columns; j++) {
            const int16_t *left = a->data + i * depth;
            int32_t sum = 0;
            for (unsigned k = depth; k > 0; k--) sum += *left++ * *right++;
            *out++ = (int16_t)clamp(sum >> 12, INT16_MIN, INT16_MAX);
        }
    }
    return 0;
}

enum { ROWS = 18, DEPTH = 40, COLUMNS = 14 };
static int16_t left[ROWS * DEPTH], right[DEPTH * COLUMNS], out[ROWS * COLUMNS], scratch[DEPTH * COLUMNS];

int main(void) {
    uint32_t sum = 0;
    Matrix a = {ROWS, DEPTH, left}, b = {DEPTH, COLUMNS, right}, product = {ROWS, COLUMNS, out};
    FILL(left, (int16_t)next() / 8);
    FILL(right, (int16_t)next() / 8);
    for (int round = 0; round < 22; round++) {
        sum += multiply(&a, &b, &product, scratch);
        left[round * 31] = out[round * 11] / 8;
    }
    ADD_UP(sum, out);
    return sum;
}
