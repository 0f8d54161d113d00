#include <stdio.h>
struct C { float re, im; };
void f(struct C *a) { printf("%g %g\n", a->re, a->im); }
