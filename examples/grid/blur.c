/* Blurs an image in strips. Each tile takes every n-th strip, and fetches its next while it works on one. */
#include <tile.h>

enum { WIDTH = 256, ROWS = 4 };
typedef unsigned char Row[WIDTH];

/* A strip of the result needs two more rows of the source. */
static Row source[2][ROWS + 2], result[2][ROWS];

static void blur(Row *restrict to, const Row *restrict from) {
  for (int y = 0; y < ROWS; y++) {
    unsigned short column[WIDTH + 2];
    for (int x = 0; x < WIDTH; x++) column[x + 1] = from[y][x] + 2 * from[y + 1][x] + from[y + 2][x];
    column[0] = column[1];
    column[WIDTH + 1] = column[WIDTH];
    for (int x = 0; x < WIDTH; x++) to[y][x] = (column[x] + 2 * column[x + 1] + column[x + 2] + 8) >> 4;
  }
}

/* `out` has ROWS rows for each strip, and `in` two more in all. */
void filter(common const unsigned char *in, common unsigned char *out, int strips) {
  int step = tile_count(), first = tile_number(), side = 0;
  if (first < strips) tile_get(source[0], in + first * sizeof result[0], sizeof source[0]);
  for (int strip = first; strip < strips; strip += step, side ^= 1) {
    /* The last strip's result may still be on its way out. */
    tile_wait(strip > first);
    if (strip + step < strips) tile_get(source[!side], in + (strip + step) * sizeof result[0], sizeof source[0]);
    blur(result[side], source[side]);
    tile_put(out + strip * sizeof result[0], result[side], sizeof result[0]);
  }
}
