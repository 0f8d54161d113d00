/* The first fourteen Livermore loops, written from their equations. `-DKERNEL=N` keeps one, and `-DREAL=int` uses integers. */
#include <stdio.h>
#include <string.h>

#ifndef REAL
#define REAL float
#endif
#ifndef N
#define N 16
#endif
#define LOOP __attribute__((noinline)) static void

typedef REAL real;
static real x[2 * N + 32], y[2 * N + 32], z[2 * N + 32], u[2 * N + 32], table[N][14], square[N][N];
static real mesh[3][2][N + 2][4], charge[16][16], c[9];

LOOP hydro(void) {
  for (int k = 0; k < N; k++) x[k] = c[0] + y[k] * (c[1] * z[k + 10] + c[2] * z[k + 11]);
}

LOOP cholesky(void) {
  for (int start = 0, size = N; size > 1; start += size, size /= 2)
    for (int k = start + 1, to = start + size; k < start + size; k += 2, to++)
      x[to] = x[k] - y[k] * x[k - 1] - y[k + 1] * x[k + 1];
}

LOOP inner_product(void) {
  real sum = 0;
  for (int k = 0; k < N; k++) sum += z[k] * y[k];
  x[0] = sum;
}

LOOP banded(void) {
  for (int k = 6; k < N; k += (N - 7) / 2) {
    real rest = x[k - 1];
    for (int j = 4, from = k - 6; j < N; j += 5, from++) rest -= x[from] * y[j];
    x[k - 1] = y[4] * rest;
  }
}

LOOP tridiagonal(void) {
  for (int i = 1; i < N; i++) x[i] = z[i] * (y[i] - x[i - 1]);
}

LOOP recurrence(void) {
  for (int i = 1; i < N; i++)
    for (int k = 0; k < i; k++) x[i] += square[k][i] * x[i - k - 1];
}

LOOP state(void) {
  real q = c[0], r = c[1], t = c[2];
  for (int k = 0; k < N; k++)
    x[k] = u[k] + r * (z[k] + r * y[k]) +
           t * (u[k + 3] + r * (u[k + 2] + r * u[k + 1]) + t * (u[k + 6] + q * (u[k + 5] + q * u[k + 4])));
}

LOOP alternating(void) {
  for (int i = 1; i < 3; i++)
    for (int k = 1; k <= N; k++) {
      x[k] = mesh[0][0][k + 1][i] - mesh[0][0][k - 1][i];
      y[k] = mesh[1][0][k + 1][i] - mesh[1][0][k - 1][i];
      z[k] = mesh[2][0][k + 1][i] - mesh[2][0][k - 1][i];
      for (int f = 0; f < 3; f++) {
        const real *row = mesh[f][0][k];
        mesh[f][1][k][i] = row[i] + c[3 * f] * x[k] + c[3 * f + 1] * y[k] + c[3 * f + 2] * z[k] +
                           c[4] * (row[i + 1] - 2 * row[i] + row[i - 1]);
      }
    }
}

LOOP integrate(void) {
  for (int i = 0; i < N; i++) {
    real sum = c[7] * (table[i][4] + table[i][5]) + table[i][2];
    for (int j = 0; j < 7; j++) sum += c[j] * table[i][6 + j];
    table[i][0] = sum;
  }
}

LOOP differences(void) {
  for (int i = 0; i < N; i++) {
    real newer = y[i];
    for (int j = 4; j < 13; j++) {
      real older = table[i][j];
      table[i][j] = newer;
      newer -= older;
    }
    table[i][13] = newer;
  }
}

LOOP first_sum(void) {
  x[0] = y[0];
  for (int k = 1; k < N; k++) x[k] = x[k - 1] + y[k];
}

LOOP first_difference(void) {
  for (int k = 0; k < N; k++) x[k] = y[k + 1] - y[k];
}

LOOP particles_in_a_plane(void) {
  for (int p = 0; p < N; p++) {
    int i = (int)table[p][0] & 15, j = (int)table[p][1] & 15;
    table[p][0] += table[p][2] += square[j][i];
    table[p][1] += table[p][3] += square[i][j];
    i = (int)table[p][0] & 15, j = (int)table[p][1] & 15;
    table[p][0] += y[i + 16];
    table[p][1] += z[j + 16];
    charge[(j + (int)u[j]) & 15][(i + (int)u[i + 16]) & 15] += 1;
  }
}

LOOP particles_on_a_line(void) {
  static int cell[N];
  for (int k = 0; k < N; k++) {
    int own = (int)(u[k] * 8) & 15;
    table[k][0] += y[own] + (table[k][1] - own) * z[own];
    table[k][1] += table[k][0] + c[0];
    cell[k] = (int)table[k][1] & 15;
    table[k][2] = table[k][1] - (int)table[k][1];
  }
  for (int k = 0; k < N; k++) {
    x[cell[k]] += 1 - table[k][2];
    x[cell[k] + 1] += table[k][2];
  }
}

#define KERNELS(DO)                                                                                         \
  DO(1, hydro) DO(2, cholesky) DO(3, inner_product) DO(4, banded) DO(5, tridiagonal) DO(6, recurrence)      \
  DO(7, state) DO(8, alternating) DO(9, integrate) DO(10, differences) DO(11, first_sum)                    \
  DO(12, first_difference) DO(13, particles_in_a_plane) DO(14, particles_on_a_line)
#define ARRAYS(DO) DO(x) DO(y) DO(z) DO(u) DO(table) DO(square) DO(mesh) DO(charge) DO(c)

/* Both go by bits, so that little time is spent outside the loops. A float is from 1/16 to 1. */
__attribute__((noinline)) static void fill(void *array, unsigned bytes) {
  for (unsigned at = 0; at < bytes; at += 4) {
    unsigned mixed = (at + bytes) * 2654435761u;
    unsigned bits = (real)0.5 ? 0x3d800000 + (mixed >> 7) : mixed >> 28;
    memcpy((char *)array + at, &bits, 4);
  }
}

__attribute__((noinline)) static unsigned checksum(unsigned sum, const void *array, unsigned bytes) {
  for (unsigned at = 0, bits; at < bytes; at += 4) memcpy(&bits, (const char *)array + at, 4), sum = sum * 31 + bits;
  return sum;
}

#ifndef KERNEL
#define KERNEL 0
#endif
#define FILL(array) fill(array, sizeof array);
#define ADD(array) sum = checksum(sum, array, sizeof array);
#define RUN(number, name) \
  if (!KERNEL || KERNEL == number) name();

int main(void) {
  unsigned sum = 0;
  ARRAYS(FILL)
  KERNELS(RUN)
  ARRAYS(ADD)
  printf("%08x\n", sum);
  return 0;
}
