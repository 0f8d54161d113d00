/* Reading numbers from text, and complex arithmetic. */
#include "check.h"
#include <complex.h>
#include <stdlib.h>

int main(void) {
  static const char *const reals[] = {"0.1", " -2.5e3x", "1e23", "4.9e-324", "1e999", "0x1.8p3", ".", "inf", "9007199254740993",
                                      "nan(123)", "NAN(1", "-0x", "0x.p1", "1e+", "infin", "-"};
  for (unsigned i = 0; i < sizeof reals / sizeof *reals; i++) {
    char *end;
    double value = strtod(reals[i], &end);
    printf("%.17g %.9g %d\n", value, strtof(reals[i], NULL), (int)(end - reals[i]));
  }
  int a = 0, b = 0, used = 0;
  unsigned char small = 0;
  long long wide = 0;
  char word[8] = "", set[8] = "", letter = 0;
  float real = 0;
  int count = sscanf(" 12,0x1f tile ab-9 1.5 300 z -5000000000", "%d,%i %7s %[a-c-]%*d %f %hhu %c %lld%n", &a, &b, word, set, &real, &small, &letter, &wide, &used);
  printf("%d: %d %d %s %s %g %d %c %lld %d\n", count, a, b, word, set, real, small, letter, wide, used);
  count = sscanf("12345", "%2d%2x", &a, &b);
  printf("%d %d %d %d %d\n", count, a, b, sscanf("x", "%d", &used), sscanf(" ", "%d", &used));
  count = sscanf("7 08", "%2$d %1$i", &a, &b);
  printf("%d %d %d %d %d\n", count, a, b, sscanf("-", "%d", &used), sscanf("ab", "abc%d", &used));
  double complex z = (random32() & 7) + 2 * I, w = z * conj(z + 1) / (2 * I);
  printf("%g %g %g\n", creal(w), cimag(w), cabs(3 + 4 * I + z - z));
}
