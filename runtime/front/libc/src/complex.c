/* complex.h, and what clang calls to multiply and divide. Infinities get no special care. */
#include <complex.h>
#include <math.h>

double _Complex __muldc3(double a, double b, double c, double d) {
  return __builtin_complex(a * c - b * d, a * d + b * c);
}

float _Complex __mulsc3(float a, float b, float c, float d) {
  return __builtin_complex(a * c - b * d, a * d + b * c);
}

/* Smith's method, which avoids squaring the divisor. */
double _Complex __divdc3(double a, double b, double c, double d) {
  if (c == 0 && d == 0) return __builtin_complex(a / c, b / c);
  if (__builtin_fabs(c) < __builtin_fabs(d)) {
    double ratio = c / d, scale = c * ratio + d;
    return __builtin_complex((a * ratio + b) / scale, (b * ratio - a) / scale);
  }
  double ratio = d / c, scale = d * ratio + c;
  return __builtin_complex((b * ratio + a) / scale, (b - a * ratio) / scale);
}

float _Complex __divsc3(float a, float b, float c, float d) { return __divdc3(a, b, c, d); }

double creal(double complex z) { return __real__ z; }
double cimag(double complex z) { return __imag__ z; }
double cabs(double complex z) { return hypot(creal(z), cimag(z)); }
double carg(double complex z) { return atan2(cimag(z), creal(z)); }
double complex conj(double complex z) { return ~z; }
double complex cexp(double complex z) { return exp(creal(z)) * CMPLX(cos(cimag(z)), sin(cimag(z))); }

float crealf(float complex z) { return __real__ z; }
float cimagf(float complex z) { return __imag__ z; }
float cabsf(float complex z) { return cabs(z); }
float cargf(float complex z) { return carg(z); }
float complex conjf(float complex z) { return ~z; }
float complex cexpf(float complex z) { return cexp(z); }
