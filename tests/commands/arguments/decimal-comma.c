#include <stdio.h>
void f(float *a, int n) { for (int i = 0; i < n; i++) printf("%g\n", a[i]); }
