int in[200], out[200];
volatile int count = 200;

static int clip(int x) { return x > 100 ? 100 : x; }

static void scale(int *restrict y, const int *restrict x, int n) {
  for (int i = 0; i < n; i++)
    y[i] = clip(x[i] * 2);
}

int main(void) {
  int n = count, sum = 0;
  for (int i = 0; i < n; i++)
    in[i] = i;
  scale(out, in, n);
  for (int i = 0; i < n / 4; i++)
    sum += out[i] + 300;
  printLn(sum + 44);
  return 0;
}
