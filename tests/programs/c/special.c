/* The rarer parts of math.h, complex.h, tgmath.h and fenv.h, and what they leave in errno. */
#include "check.h"
#include <errno.h>
#include <fenv.h>
#include <tgmath.h>

static NOINLINE void show(double x) {
  printf("%.12g/%d ", isnan(x) ? 42 : x, errno);
  errno = 0;
}

static NOINLINE void note_exactly(double x) { note(isnan(x) ? 1 : (union { double x; uint64_t bits; }){x}.bits); }

static NOINLINE double any(void) {
  double whole = (int64_t)random64();
  return ldexp(whole, (int)(random32() % 1200) - 660);
}

int main(void) {
  static double (*const reals[])(double) = {erf, erfc, lgamma, tgamma, sqrt, log, exp, cosh, atanh, acos, logb};
  static double complex (*const complexes[])(double complex) = {csqrt, clog, cexp, csin, ccos, ctan, casin, cacos, catan, cacosh, casinh, catanh};
  static const volatile double points[] = {0, 0.3, -1, 1.001, -2.5, 7, 26, -40.25, 800};
  for (unsigned i = 0; i < sizeof points / sizeof *points; i++) {
    for (unsigned j = 0; j < sizeof reals / sizeof *reals; j++) show(reals[j](points[i]));
    show(pow(points[i], -0.5)), show(fmod(1, points[i])), show(ilogb(points[i])), show(isinf(exp((float)points[i] * 4)) != 0);
    putchar('\n');
  }
  const double complex places[] = {CMPLX(points[1], -2), CMPLX(points[4], 0.0), CMPLX(points[4], -0.0), CMPLX(1e-9, points[3])};
  for (unsigned i = 0; i < sizeof places / sizeof *places; i++) {
    for (unsigned j = 0; j <= sizeof complexes / sizeof *complexes; j++) {
      double complex w = j ? complexes[j - 1](places[i]) : pow(places[i], places[0]);
      printf("%.11g,%.11g ", creal(w), cimag(w));
    }
    putchar('\n');
  }
  for (int i = 0; i < 60; i++) {
    double x = any(), y = any(), z = i & 1 ? any() : -x * y;
    float a = (int)random32(), b = (int)random32();
    int quotient = 0;
    note_exactly(fma(x, y, z)), note_exactly(fma(a, b, i & 1 ? a : -a * b)), note_exactly(nextafter(x, y));
    note_exactly(remainder(a, b)), note_exactly(remquo(i - 30.0, points[5] - 3, &quotient)), note(quotient % 8);
    note_exactly(nexttoward(a, (long double)y)), note_exactly(scalbln(x, -i * 20l));
  }
  report("exact");

  fenv_t saved;
  feclearexcept(FE_ALL_EXCEPT), feraiseexcept(FE_INVALID), feholdexcept(&saved);
  int held = fetestexcept(FE_INVALID);
  feraiseexcept(FE_DIVBYZERO), feupdateenv(&saved);
  printf("%d %d\n", held, fetestexcept(FE_INVALID | FE_DIVBYZERO) == (FE_INVALID | FE_DIVBYZERO));
  printf("%d %d\n", fesetround(FE_TONEAREST), fegetround() == FE_TONEAREST);
}
