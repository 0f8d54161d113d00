/* Draws RGBA pixels over others, dividing by 255 with shifts. */
#include "../signal/bench.h"
#include <stddef.h>

typedef struct {
    uint8_t r, g, b, a;
} Pixel;

static inline uint8_t over_255(unsigned x) { return (x + 128 + ((x + 128) >> 8)) >> 8; }

KERNEL void blend(Pixel *canvas, const Pixel *sprite, size_t count) {
    for (; count; --count, ++canvas, ++sprite) {
        unsigned alpha = sprite->a, rest = 255 - alpha;
        canvas->r = over_255(sprite->r * alpha + canvas->r * rest);
        canvas->g = over_255(sprite->g * alpha + canvas->g * rest);
        canvas->b = over_255(sprite->b * alpha + canvas->b * rest);
        canvas->a = alpha + over_255(canvas->a * rest);
    }
}

static Pixel canvas[280], sprite[150];

static Pixel unpack(uint32_t bits) { return (Pixel){bits, bits >> 6, bits >> 11, bits >> 16}; }

int main(void) {
    uint32_t sum = 0;
    FILL(canvas, unpack(next()));
    FILL(sprite, unpack(next()));
    for (int x = 0; x < 130; x++) blend(canvas + x, sprite, COUNT(sprite));
    for (int i = 0; i < COUNT(canvas); i++) sum = mix(sum, canvas[i].r + 3 * canvas[i].g + 5 * canvas[i].b + 7 * canvas[i].a);
    return sum;
}
