/* Adds two 8-bit tensors of different scales, requantises the sum, and applies ReLU in place. */
#include "../signal/bench.h"

struct quantisation {
    int32_t left_zero, right_zero, out_zero;
    int16_t left_scale, right_scale;
    uint8_t shift;
};

KERNEL void add_s8(const int8_t *left, const int8_t *right, int8_t *out, int32_t size, const struct quantisation *q) {
    const int32_t half = 1 << (q->shift - 1);
    for (int32_t i = 0; i < size; i++) {
        int32_t sum = (left[i] - q->left_zero) * q->left_scale + (right[i] - q->right_zero) * q->right_scale;
        sum = ((sum + half) >> q->shift) + q->out_zero;
        sum = sum < INT8_MIN ? INT8_MIN : sum;
        sum = sum > INT8_MAX ? INT8_MAX : sum;
        out[i] = (int8_t)sum;
    }
}

KERNEL void relu_s8(int8_t *data, uint16_t size) {
    for (uint16_t i = 0; i < size; i++)
        if (data[i] < 0) data[i] = 0;
}

static int8_t left[7 * 7 * 8], right[7 * 7 * 8], out[7 * 7 * 8];

int main(void) {
    uint32_t sum = 0;
    FILL(left, next());
    FILL(right, next());
    for (int round = 0; round < 80; round++) {
        struct quantisation q = {-3, round % 7, 5, 11000 + round, 14000 - round, 14};
        add_s8(left, right, out, COUNT(out), &q);
        relu_s8(out, COUNT(out));
        sum = mix(sum, out[round * 4]);
    }
    ADD_UP(sum, out);
    return sum;
}
