/* A 3 by 3 convolution of an 8-bit image, with the coefficients in a table that the caller passes. */
#include "../signal/bench.h"

typedef struct {
    uint8_t *pixels;
    int width, height, stride;
} Image;

KERNEL void convolve(const Image *in, Image *out, const int8_t mask[9], int shift) {
    for (int row = 0; row < out->height; row++) {
        for (int column = 0; column < out->width; column++) {
            int sum = 0;
            for (int i = 0; i < 3; i++)
                for (int j = 0; j < 3; j++) sum += in->pixels[(row + i) * in->stride + column + j] * mask[3 * i + j];
            sum >>= shift;
            if (sum < 0) sum = 0;
            else if (sum > 255) sum = 255;
            out->pixels[row * out->stride + column] = (uint8_t)sum;
        }
    }
}

enum { WIDTH = 75, HEIGHT = 11 };
static uint8_t source[WIDTH * HEIGHT], result[(WIDTH - 2) * (HEIGHT - 2)];
static const int8_t masks[2][9] = {{-1, -2, -1, -2, 28, -2, -1, -2, -1}, {1, 2, 1, 2, 4, 2, 1, 2, 1}};

int main(void) {
    uint32_t sum = 0;
    Image in = {source, WIDTH, HEIGHT, WIDTH}, out = {result, WIDTH - 2, HEIGHT - 2, WIDTH - 2};
    FILL(source, next());
    for (int round = 0; round < 31; round++) {
        convolve(&in, &out, masks[round & 1], 4);
        source[round * 23] = result[round * 19];
    }
    ADD_UP(sum, result);
    return sum;
}
