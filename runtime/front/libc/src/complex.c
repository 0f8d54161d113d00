/* What clang calls to multiply and divide complex numbers. Infinities get no special care. */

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
