/* The lane that is not stored lies past the last object of the stack. */
#include <tile.h>
volatile int v = 1;
int main(void) {
  int a[3] = {0};
  tile_stm_4s32((tile_4s32){1, 2, 3, 4}, (unsigned)a, 0, (tile_4s32){v, v, v, 0});
  return a[v];
}
