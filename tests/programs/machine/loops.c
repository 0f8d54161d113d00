/* Counted loops of every kind of test and step, at short counts too. args: 9 */

#define KERNEL __attribute__((noinline))

static int words[64], copies[64];
static short halves[64];
static signed char bytes[64];

KERNEL int dot(int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += words[i] * halves[i];
    return sum;
}

KERNEL long long wide(int n) {
    long long sum = 5;
    for (int i = 0; i < n; i++) sum += (long long)words[i] * words[i + 1];
    return sum;
}

/* Two sums, of which a tile with one accumulator must save one. */
KERNEL int both(int n) {
    int even = 1, odd = 2;
    for (int i = 0; i <= n; i += 2) even += words[i] * bytes[i], odd += words[i + 1] * bytes[i];
    return even ^ odd;
}

KERNEL void reverse(int *to, const int *from, int n) {
    for (const int *p = from + n; p != from;) *to++ = *--p;
}

KERNEL int column(int n, int stride) {
    int sum = 0;
    for (int i = n; i > 0; i -= 4) sum = sum * 3 + words[i * stride];
    return sum;
}

KERNEL int thirds(unsigned n) {
    int sum = 0;
    for (unsigned i = 1; i < n; i += 3) sum += bytes[i] * (int)i;
    return sum;
}

/* It runs once if it starts beyond its limit. */
KERNEL int at_least_once(int i, int n) {
    int sum = 0;
    do sum ^= halves[i] + sum * 2;
    while (++i < n);
    return sum;
}

KERNEL int nest(int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) sum += words[j] * bytes[i];
        for (int j = i; j >= 0; j--) sum -= halves[j];
        sum += dot(i) * i;
    }
    return sum;
}

KERNEL int pairs(int a, int b) {
    int low = a < b ? a : b, high = a < b ? b : a;
    return (a / b) * 7 + a % b + (high ^ low * 2);
}

void run(int n) {
    unsigned seed = n;
    for (int i = 0; i < 64; i++) {
        seed = seed * 1664525u + 1013904223u;
        words[i] = (int)seed >> 12, halves[i] = (int)seed >> 24, bytes[i] = seed >> 16;
    }
    for (int k = 0; k <= n; k++) {
        reverse(copies, words, k);
        printLn(dot(k) ^ both(k) ^ copies[k / 2] ^ column(k, n / 3) ^ thirds(k));
        printLn((int)(wide(k) >> 9) ^ at_least_once(3, k) ^ nest(k) ^ pairs(words[k], k + 1));
    }
}
