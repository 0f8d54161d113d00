/* Calls of every kind, to functions with several call sites. args: 7 */
#include <setjmp.h>

#define CALLED __attribute__((noinline))

CALLED int leaf(int x) { return x * x + 1; }
CALLED int middle(int x) { return leaf(x) - leaf(x + 3) * 2; }
CALLED int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
CALLED int many(int a, int b, int c, int d, int e, int f, int g, int h, long long wide) {
    return a - b + c * d - e + f * g - h + (int)(wide >> 32);
}

/* One table holds a leaf, a caller, a recursive function, and one whose result is not the call's. */
CALLED int walk(int n);
CALLED long long longer(int x) { return x + 40; }
int (*volatile steps[])(int) = {leaf, middle, fibonacci, walk};
long long (*volatile other)(int) = longer;
CALLED int walk(int n) { return n <= 0 ? 1 : n + steps[n % 4](n - 1) * 3 + steps[3](n - 2); }

static jmp_buf escape;
CALLED int dive(int n) {
    if (n == 0) longjmp(escape, 42);
    return dive(n - 1) + dive(n - 1) * 2;
}

void run(int n) {
    printLn(middle(n) + middle(-n));
    printLn(fibonacci(n + 3));
    printLn(many(n, 2, 3, n, 5, 6, 7, 8, 9LL << 32) + many(1, n, 4, 3, n, 7, 8, 2, (long long)n << 33));
    for (int i = 0; i < 4; i++) printLn(steps[i](n));
    printLn((int)other(n));
    printLn((steps[0] == leaf) + 2 * (steps[1] == leaf));
    int code = setjmp(escape);
    printLn(code);
    if (code == 0) dive(n);
}
