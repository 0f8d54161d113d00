/* complex.h. The sign of a zero chooses the side of a branch cut. The inverse functions use the formulas
 * of Kahan's "Branch Cuts for Complex Elementary Functions". */
#include "math_internal.h"
#include <complex.h>

double creal(double complex z) { return __real__ z; }
double cimag(double complex z) { return __imag__ z; }
double cabs(double complex z) { return hypot(creal(z), cimag(z)); }
double carg(double complex z) { return atan2(cimag(z), creal(z)); }
double complex conj(double complex z) { return ~z; }
double complex cproj(double complex z) { return isinf(creal(z)) || isinf(cimag(z)) ? CMPLX(INFINITY, copysign(0, cimag(z))) : z; }

static double complex times_i(double complex z) { return CMPLX(-cimag(z), creal(z)); }
static double complex over_i(double complex z) { return CMPLX(cimag(z), -creal(z)); }

/* Beside such a number 1 is negligible, and its square may overflow. */
static int is_large(double complex z) { return fabs(creal(z)) > 0x1p30 || fabs(cimag(z)) > 0x1p30; }

/* A product in which 0 outweighs an infinity or a NaN. */
static double times(double a, double b) { return is_zero(a) || is_zero(b) ? copysign(0, a) * copysign(1, b) : a * b; }

double complex cexp(double complex z) {
  double x = creal(z), y = cimag(z), last = x > 700 ? exp(x / 2) : 1, first = x > 700 ? last : exp(x);
  if (!isfinite(y)) return CMPLX(isinf(x) ? first : NAN, x == -INFINITY ? 0 : NAN);
  return CMPLX(first * cos(y) * last, times(times(first, sin(y)), last));
}

double complex clog(double complex z) {
  double large = fmax(fabs(creal(z)), fabs(cimag(z))), small = fmin(fabs(creal(z)), fabs(cimag(z))), size;
  if (large >= 0.5 && large < 2 && !isnan(creal(z) + cimag(z))) {
    /* Near the unit circle, the squared magnitude is needed to more than a double's precision. */
    pair a = product((pair){large, 0}, (pair){large, 0}), b = product((pair){small, 0}, (pair){small, 0});
    size = 0.5 * log1p(a.high - 1 + b.high + (a.low + b.low));
  } else {
    int power = large > 0x1p1000 ? -2 : large < 0x1p-1000 ? 64 : 0;
    size = log(hypot(__scale(creal(z), power), __scale(cimag(z), power))) - power * M_LN2;
  }
  return CMPLX(size, carg(z));
}

double complex cpow(double complex z, double complex power) {
  if (power == 0) return 1;
  return z == 0 && creal(power) > 0 ? 0 : cexp(power * clog(z));
}

double complex csqrt(double complex z) {
  double x = creal(z), y = cimag(z), large = fmax(fabs(x), fabs(y));
  if (isinf(y) || z == 0) return CMPLX(fabs(y), y);
  int power = large > 0x1p1000 ? -1 : large < 0x1p-1000 ? 32 : 0;
  double a = __scale(fabs(x), 2 * power), b = __scale(y, 2 * power);
  double larger = __scale(sqrt(0.5 * (a + hypot(a, b))), -power), smaller = y / (2 * larger);
  return x >= 0 ? CMPLX(larger, smaller) : CMPLX(fabs(smaller), copysign(larger, y));
}

/* With an infinite size and an unknown angle, the result is still infinite. */
static double complex turned(double along, double across, double angle) {
  return CMPLX(isinf(along) && !isfinite(angle) ? along : times(along, cos(angle)), times(across, sin(angle)));
}

double complex csinh(double complex z) { return turned(sinh(creal(z)), cosh(creal(z)), cimag(z)); }
double complex ccosh(double complex z) { return turned(cosh(creal(z)), sinh(creal(z)), cimag(z)); }

double complex ctanh(double complex z) {
  double x = creal(z), y = cimag(z);
  if (is_zero(y)) return CMPLX(tanh(x), y);
  if (fabs(x) > 20 && (isinf(x) || isfinite(y))) return CMPLX(copysign(1, x), times(4 * sin(y) * cos(y), exp(-2 * fabs(x))));
  double s = sinh(x), c = cos(y), divisor = s * s + c * c;
  return CMPLX(is_zero(x) ? x : s * cosh(x) / divisor, sin(y) * c / divisor);
}

double complex cacos(double complex z) {
  double x = creal(z), y = cimag(z);
  if (is_large(z)) return CMPLX(atan2(fabs(y), x), copysign(creal(clog(z)) + M_LN2, -y));
  double complex below = csqrt(CMPLX(1 - x, -y)), above = csqrt(CMPLX(1 + x, y));
  double angle = is_zero(x) ? M_PI_2 : 2 * atan2(creal(below), creal(above));
  return CMPLX(angle, asinh(creal(above) * cimag(below) - cimag(above) * creal(below)));
}

double complex casin(double complex z) {
  double x = creal(z), y = cimag(z), height = -cimag(cacos(z));
  if (is_zero(x) || is_large(z)) return CMPLX(is_zero(x) ? x : atan2(x, fabs(y)), height);
  double complex below = csqrt(CMPLX(1 - x, -y)), above = csqrt(CMPLX(1 + x, y));
  return CMPLX(atan2(x, creal(below) * creal(above) - cimag(below) * cimag(above)), height);
}

double complex cacosh(double complex z) {
  double complex w = cacos(z);
  return CMPLX(fabs(cimag(w)), copysign(creal(w), cimag(z)));
}

double complex catanh(double complex z) {
  double x = fabs(creal(z)), y = cimag(z), real, angle;
  if (is_large(z)) {
    double size = hypot(x / 2, y / 2);
    real = isinf(size) ? 0 : x / 4 / size / size;
    angle = isnan(y) ? y : copysign(M_PI_2, y) - (isinf(size) ? 0 : y / 4 / size / size);
  } else {
    if (x == 1 && fabs(y) < 0x1p-30) real = 0.5 * (M_LN2 - log(fabs(y)));
    else real = is_zero(x) ? 0 : 0.25 * log1p(4 * x / ((1 - x) * (1 - x) + y * y));
    angle = 0.5 * atan2(2 * y, (1 - x) * (1 + x) - y * y);
  }
  return CMPLX(copysign(real, creal(z)), angle);
}

double complex csin(double complex z) { return over_i(csinh(times_i(z))); }
double complex ccos(double complex z) { return ccosh(times_i(z)); }
double complex ctan(double complex z) { return over_i(ctanh(times_i(z))); }
double complex catan(double complex z) { return over_i(catanh(times_i(z))); }
double complex casinh(double complex z) { return over_i(casin(times_i(z))); }

float crealf(float complex z) { return __real__ z; }
float cimagf(float complex z) { return __imag__ z; }
float cabsf(float complex z) { return narrow(cabs(z)); }
float cargf(float complex z) { return carg(z); }
float complex conjf(float complex z) { return ~z; }
float complex cpowf(float complex z, float complex power) { return cpow(z, power); }
float complex cacosf(float complex z) { return cacos(z); }
float complex cacoshf(float complex z) { return cacosh(z); }
float complex casinf(float complex z) { return casin(z); }
float complex casinhf(float complex z) { return casinh(z); }
float complex catanf(float complex z) { return catan(z); }
float complex catanhf(float complex z) { return catanh(z); }
float complex ccosf(float complex z) { return ccos(z); }
float complex ccoshf(float complex z) { return ccosh(z); }
float complex cexpf(float complex z) { return cexp(z); }
float complex clogf(float complex z) { return clog(z); }
float complex cprojf(float complex z) { return cproj(z); }
float complex csinf(float complex z) { return csin(z); }
float complex csinhf(float complex z) { return csinh(z); }
float complex csqrtf(float complex z) { return csqrt(z); }
float complex ctanf(float complex z) { return ctan(z); }
float complex ctanhf(float complex z) { return ctanh(z); }
