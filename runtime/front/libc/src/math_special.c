/* The error and gamma functions. */
#include "math_internal.h"

/* e^(-n^2/4), for n from 1. */
static const double GAUSSIAN[] = {
    0.7788007830714049, 0.36787944117144233, 0.10539922456186433, 0.01831563888873418, 0.0019304541362277093,
    0.00012340980408667956, 4.785117392129009e-06, 1.1253517471925912e-07, 1.6052280551856116e-09,
    1.3887943864964021e-11, 7.287724095819692e-14, 2.3195228302435696e-16, 4.4777324417183015e-19};

/* The Taylor series of lgamma at 2: 1 less Euler's constant, and then (-1)^k (zeta(k) - 1) / k from k = 2. */
static const double LOG_GAMMA_AT_2[] = {
    0.42278433509846713, 0.3224670334241132, -0.0673523010531981, 0.020580808427784546, -0.007385551028673986,
    0.0028905103307415234, -0.001192753911703261, 0.0005096695247430425, -0.00022315475845357939,
    9.945751278180853e-05, -4.492623673813314e-05, 2.050721277567069e-05, -9.439488275268397e-06,
    4.374866789907488e-06, -2.039215753801366e-06, 9.55141213040742e-07, -4.492469198764566e-07,
    2.1207184805554665e-07, -1.0043224823968099e-07, 4.7698101693639804e-08, -2.2711094608943164e-08,
    1.0838659214896955e-08, -5.183475041970047e-09, 2.4836745438024785e-09, -1.1921401405860912e-09,
    5.731367241678862e-10, -2.7595228851242334e-10, 1.330476437424449e-10};

/* Stirling's series: B(2k) / (2k (2k - 1)), with the Bernoulli numbers B. */
static const double STIRLING[] = {1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188, -691. / 360360};
static const double HALF_LOG_2_PI = 0.9189385332046728;

#define COUNT(array) (int)(sizeof array / sizeof *array)

static NOINLINE double polynomial(double x, const double *coefficients, int count) {
  double sum = 0;
  while (count--) sum = sum * x + coefficients[count];
  return sum;
}

/* The Taylor series, for |x| < 1. */
static double small_erf(double x) {
  double sum = 0, square = x * x;
  for (int n = 19; n > 0; n--) sum = -square / n * (1. / (2 * n + 1) + sum);
  return x + x * (M_2_SQRTPI * sum + 0.1283791670955126);
}

/* For x from 1/2 to 28, erfc x is x e^(-x^2) / pi times the integral of e^(-t^2) / (t^2 + x^2) over all t.
 * The trapezoidal rule with steps of 1/2 is exact to 17 digits, once it is corrected for the poles. */
static double large_erfc(double x) {
  pair square = product((pair){x, 0}, (pair){x, 0});
  double sum = 0;
  for (int n = COUNT(GAUSSIAN); n > 0; n--) sum += GAUSSIAN[n - 1] / (n * n * 0.25 + square.high);
  double factor = (x * sum + 0.5 / x) * M_1_PI, poles = x < 2 * M_PI ? 2 / expm1(4 * M_PI * x) : 0;
  return (factor - factor * square.low) * exp(-square.high) - poles;
}

double erf(double x) {
  if (!(fabs(x) >= 1)) return is_zero(x) ? x : small_erf(x);
  return copysign(fabs(x) > 6 ? 1 : 1 - large_erfc(fabs(x)), x);
}

double erfc(double x) {
  if (!(x >= 0.5)) return 1 - erf(x);
  return is_infinite(x) ? 0 : in_range(x > 28 ? 0 : large_erfc(x));
}

/* lgamma(2 + z), for |z| up to 1/2. */
static double log_gamma_near_2(double z) { return z * polynomial(z, LOG_GAMMA_AT_2, COUNT(LOG_GAMMA_AT_2)); }

static int is_pole(double x) { return x <= 0 && trunc(x) == x; }

/* Steps to the neighbourhood of 2 by gamma(x + 1) = x gamma(x). */
double tgamma(double x) {
  if (is_nan(x) || x == INFINITY) return x;
  if (fabs(x) < 0x1p-60) return in_range(1 / x);
  if (is_pole(x)) return domain_error();
  if (fabs(x) > 190) return range_error(x > 0 ? INFINITY : fmod(floor(x), 2) ? -0.0 : 0.0);
  /* The product is scaled down if it could overflow. */
  int nearest = lrint(x), scale = fabs(x) > 100 ? 400 : 0;
  double z = x - nearest, base = exp(log_gamma_near_2(z));
  pair steps = {__scale(1, -scale), 0};
  for (int n = nearest < 2 ? nearest : 2; n < (nearest < 2 ? 2 : nearest); n++) steps = product(steps, exact_sum(n, z));
  return nearest < 2 ? ldexp(base / steps.high, -scale) : ldexp(product(steps, (pair){base, 0}).high, scale);
}

double lgamma(double x) {
  if (!isfinite(x)) return fabs(x);
  if (is_pole(x)) return range_error(INFINITY);
  if (fabs(x) < 0x1p-60) return -log(fabs(x));
  /* The zeros at 1 and 2 need a series, to keep their relative precision. */
  if (x >= 0.5 && x <= 2.5) return x < 1.5 ? log_gamma_near_2(x - 1) - log1p(x - 1) : log_gamma_near_2(x - 2);
  if (fabs(x) < 20) return log(fabs(tgamma(x)));
  if (x < 0) return log(M_PI / fabs(x * sin(M_PI * (x - rint(x))))) - lgamma(-x);
  return in_range((x - 0.5) * (log(x) - 1) + (HALF_LOG_2_PI - 0.5 + polynomial(1 / x / x, STIRLING, COUNT(STIRLING)) / x));
}

float erff(float x) { return erf(x); }
float erfcf(float x) { return narrow(erfc(x)); }
float tgammaf(float x) { return narrow(tgamma(x)); }
float lgammaf(float x) { return narrow(lgamma(x)); }
