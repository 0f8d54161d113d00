#ifndef _MATH_H
#define _MATH_H

#ifdef __cplusplus
extern "C" {
#endif

typedef float float_t;
typedef double double_t;

#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define HUGE_VALL __builtin_huge_vall()
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401

#define MATH_ERRNO 1
#define MATH_ERREXCEPT 2
#define math_errhandling MATH_ERRNO
#define FP_ILOGB0 (-__INT_MAX__ - 1)
#define FP_ILOGBNAN (-__INT_MAX__ - 1)

#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define fpclassify(x) __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf_sign(x)
#define isgreater(x, y) __builtin_isgreater(x, y)
#define isgreaterequal(x, y) __builtin_isgreaterequal(x, y)
#define isless(x, y) __builtin_isless(x, y)
#define islessequal(x, y) __builtin_islessequal(x, y)
#define islessgreater(x, y) __builtin_islessgreater(x, y)
#define isunordered(x, y) __builtin_isunordered(x, y)
#define isnan(x) __builtin_isnan(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)

/* A long double is a double, and the linker takes `sinl` for `sin`. */
#define __OF_ONE(name) double name(double); float name##f(float); long double name##l(long double);
#define __OF_TWO(name) \
  double name(double, double); float name##f(float, float); long double name##l(long double, long double);
#define __WITH(name, second) \
  double name(double, second); float name##f(float, second); long double name##l(long double, second);
#define __ROUNDS(name, type) type name(double); type name##f(float); type name##l(long double);

__OF_ONE(acos) __OF_ONE(acosh) __OF_ONE(asin) __OF_ONE(asinh) __OF_ONE(atan) __OF_ONE(atanh)
__OF_ONE(cbrt) __OF_ONE(ceil) __OF_ONE(cos) __OF_ONE(cosh) __OF_ONE(erf) __OF_ONE(erfc) __OF_ONE(exp)
__OF_ONE(exp2) __OF_ONE(expm1) __OF_ONE(fabs) __OF_ONE(floor) __OF_ONE(lgamma) __OF_ONE(log)
__OF_ONE(log10) __OF_ONE(log1p) __OF_ONE(log2) __OF_ONE(logb) __OF_ONE(nearbyint) __OF_ONE(rint)
__OF_ONE(round) __OF_ONE(sin) __OF_ONE(sinh) __OF_ONE(sqrt) __OF_ONE(tan) __OF_ONE(tanh)
__OF_ONE(tgamma) __OF_ONE(trunc)
__OF_TWO(atan2) __OF_TWO(copysign) __OF_TWO(fdim) __OF_TWO(fmax) __OF_TWO(fmin) __OF_TWO(fmod)
__OF_TWO(hypot) __OF_TWO(nextafter) __OF_TWO(pow) __OF_TWO(remainder)
__WITH(frexp, int *) __WITH(ldexp, int) __WITH(nexttoward, long double) __WITH(scalbln, long) __WITH(scalbn, int)
__ROUNDS(ilogb, int) __ROUNDS(lrint, long) __ROUNDS(lround, long) __ROUNDS(llrint, long long)
__ROUNDS(llround, long long)
double fma(double, double, double);
float fmaf(float, float, float);
long double fmal(long double, long double, long double);
double nan(const char *);
float nanf(const char *);
long double nanl(const char *);
double remquo(double, double, int *);
float remquof(float, float, int *);
long double remquol(long double, long double, int *);
double modf(double, double *);
float modff(float, float *);
long double modfl(long double, long double *);

#ifdef __cplusplus
}
#endif

#endif
