/* Every call gives the restrict pointer one number. */
volatile int v = 1;
__attribute__((noinline)) int f(int *restrict p, int i) {
  p[1] = 10;
  p[i] = 20;
  return p[1];
}
int main(void) { return f((int *)0x4000, v); }
