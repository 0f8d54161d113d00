#ifndef _COMPLEX_H
#define _COMPLEX_H

#ifdef __cplusplus
extern "C" {
#endif

#define complex _Complex
#define _Complex_I (__extension__ 1.0iF)
#define I _Complex_I
#define CMPLX(x, y) __builtin_complex((double)(x), (double)(y))
#define CMPLXF(x, y) __builtin_complex((float)(x), (float)(y))

double creal(double complex), cimag(double complex), cabs(double complex), carg(double complex);
float crealf(float complex), cimagf(float complex), cabsf(float complex), cargf(float complex);
double complex conj(double complex), cexp(double complex);
float complex conjf(float complex), cexpf(float complex);

#ifdef __cplusplus
}
#endif

#endif
