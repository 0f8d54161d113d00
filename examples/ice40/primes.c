// Counts the primes below a limit with a sieve.
#include <stdio.h>

enum { LIMIT = 1000 };
static char is_composite[LIMIT];

static void print_number(unsigned n) {
    if (n >= 10)
        print_number(n / 10);
    putchar('0' + n % 10);
}

int main(void) {
    unsigned count = 0, last = 0;
    for (unsigned n = 2; n < LIMIT; n++) {
        if (is_composite[n])
            continue;
        count++;
        last = n;
        for (unsigned multiple = n * n; multiple < LIMIT; multiple += n)
            is_composite[multiple] = 1;
    }
    print_number(count);
    fputs(" primes, up to ", stdout);
    print_number(last);
    putchar('\n');
    return 0;
}
