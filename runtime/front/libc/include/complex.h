#ifndef _COMPLEX_H
#define _COMPLEX_H

#ifdef __cplusplus
extern "C" {
#endif

/* In C++ these two names are ordinary ones. */
#ifndef __cplusplus
#define complex _Complex
#define I _Complex_I
#endif
#define _Complex_I (__extension__ 1.0iF)
#define CMPLX(x, y) __builtin_complex((double)(x), (double)(y))
#define CMPLXF(x, y) __builtin_complex((float)(x), (float)(y))
#define CMPLXL(x, y) __builtin_complex((long double)(x), (long double)(y))

#define __TO_REAL(name) \
  double name(double _Complex); float name##f(float _Complex); long double name##l(long double _Complex);
#define __TO_COMPLEX(name) \
  double _Complex name(double _Complex); float _Complex name##f(float _Complex); \
  long double _Complex name##l(long double _Complex);

__TO_REAL(cabs) __TO_REAL(carg) __TO_REAL(cimag) __TO_REAL(creal)
__TO_COMPLEX(cacos) __TO_COMPLEX(cacosh) __TO_COMPLEX(casin) __TO_COMPLEX(casinh) __TO_COMPLEX(catan)
__TO_COMPLEX(catanh) __TO_COMPLEX(ccos) __TO_COMPLEX(ccosh) __TO_COMPLEX(cexp) __TO_COMPLEX(clog)
__TO_COMPLEX(conj) __TO_COMPLEX(cproj) __TO_COMPLEX(csin) __TO_COMPLEX(csinh) __TO_COMPLEX(csqrt)
__TO_COMPLEX(ctan) __TO_COMPLEX(ctanh)
double _Complex cpow(double _Complex, double _Complex);
float _Complex cpowf(float _Complex, float _Complex);
long double _Complex cpowl(long double _Complex, long double _Complex);

#ifdef __cplusplus
}
#endif

#endif
