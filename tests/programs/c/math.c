#include "check.h"
#include <math.h>

int main(void) {
  static double (*const functions[])(double) = {sin, cos, tan, exp, log, log2, log10, atan, asin, acos, sinh, tanh, cbrt};
  static const volatile double points[] = {0, 0.3, -0.99, 1, 8, -37.5, 1000, 1e22, INFINITY};
  for (unsigned i = 0; i < sizeof points / sizeof *points; i++) {
    double x = points[i], results[16] = {pow(x, 3), pow(2.5, x), atan2(x, -2)};
    for (int j = 0; j < 13; j++) results[3 + j] = functions[j](x);
    for (int j = 0; j < 16; j++) printf("%.12g ", isnan(results[j]) ? 42 : results[j]);
    putchar('\n');
  }
  double _Complex z = __builtin_complex(points[1], points[4]);
  z = z * z / (z + 1);
  printf("%.9f %.9f %.17g\n", __real__ z, __imag__ z, pow(10, points[4]));
}
