#include <stdlib.h>
static void last(void) { printLn(7); }
long long f(void) { atexit(last); return -5000000000; }
