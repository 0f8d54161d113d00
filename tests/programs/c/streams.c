/* Loops that a tile with several sequencers maps. Each prints what it does in order. */
#include <stdio.h>

enum { N = 96 };
static unsigned input[N], output[N + 4], places[N];

__attribute__((noinline)) static unsigned steps(unsigned n) {
  unsigned count = 0;
  for (; n > 1; count++) n = n & 1 ? 3 * n + 1 : n >> 1;
  return count;
}

static unsigned depth(unsigned n) { return n < 2 ? n : n & 1 ? depth(n / 2) + depth(n / 4) : depth(n / 2) + 1; }

static void show(const char *name) {
  unsigned sum = 0;
  for (int i = 0; i < N; i++) sum = sum * 31 + output[i];
  printf("%s %u\n", name, sum);
}

__attribute__((noinline)) static void calls(int count) {
  for (int i = 0; i < count; i++) output[i] = steps(input[i]) + depth(input[i]);
}

__attribute__((noinline)) static unsigned reductions(void) {
  unsigned sum = 0, most = 0;
  for (int i = 0; i < N; i++) {
    unsigned own = steps(input[i]);
    sum += own;
    if (own > most) most = own;
  }
  return sum * 1000 + most;
}

__attribute__((noinline)) static void private_array(void) {
  for (int i = 0; i < N; i++) {
    unsigned digits[12];
    int length = 0;
    for (unsigned n = input[i]; n; n /= 3) digits[length++] = n % 3;
    output[i] = steps(input[i]) + (length ? digits[input[i] % length] : 0);
  }
}

__attribute__((noinline)) static void distance(void) {
  for (int i = 0; i < N; i++) output[i + 4] = steps(input[i]) + (output[i] >> 1);
}

__attribute__((noinline)) static void promised(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) output[places[i]] = steps(output[places[i]] % 500);
}

__attribute__((noinline)) static void printing(void) {
  for (int i = 0; i < N; i++) {
    unsigned own = steps(input[i]);
    if (own > 110) putchar('a' + own % 26);
  }
  putchar('\n');
}

__attribute__((noinline)) static unsigned chained(void) {
  unsigned value = 27;
  for (int i = 0; i < N; i++) value = steps(value + input[i]);
  return value;
}

__attribute__((noinline)) static void sort(unsigned *row) {
  for (int i = 1; i < 8; i++) {
    unsigned value = row[i];
    int j = i;
    for (; j > 0 && row[j - 1] > value; j--) row[j] = row[j - 1];
    row[j] = value;
  }
}

__attribute__((noinline)) static void rows(void) {
  for (int i = 0; i < N; i += 8) sort(output + i);
}

/* Each row's last element is the next one's first. */
__attribute__((noinline)) static void overlapping(void) {
  for (int i = 0; i < N - 7; i += 7) sort(output + i);
}

__attribute__((noinline)) static unsigned recursive(int levels) {
  unsigned sum = levels ? recursive(levels - 1) ^ recursive(levels / 2) : 0;
  for (int i = 0; i < 24; i++) sum += steps(input[i] + levels);
  return sum;
}

int main(void) {
  for (int i = 0; i < N; i++) input[i] = i * 7919u % 1009, places[i] = i * 35u % N;
  for (int count = 0; count < 6; count++) calls(count), show("few");
  calls(N), show("calls");
  printf("reductions %u\n", reductions());
  private_array(), show("private");
  distance(), show("distance");
  promised(), show("promised");
  rows(), show("rows");
  calls(N), overlapping(), show("overlapping");
  printf("recursive %u\n", recursive(2));
  printing();
  printf("chained %u\n", chained());
  return 0;
}
