/* Switches that are dense, offset, clustered and sparse, on every value near their cases. args: 3 */

#define TEN(first) \
    case first: s += 3; break;       case first + 1: s ^= x; break;   case first + 2: s *= 5; \
    case first + 3: s -= x; break;   case first + 4: return s + 4;    case first + 6: s = s * 3 + x; break; \
    case first + 7: s = 77; break;   case first + 8: s |= 64; break;  case first + 9: s = -s; break;

__attribute__((noinline)) int dense(int x, int s) {
    switch (x) { TEN(0) TEN(10) default: s += 1000; }
    return s;
}

__attribute__((noinline)) int negative(int x, int s) {
    switch (x) { TEN(-25) TEN(-15) TEN(-5) }
    return s;
}

__attribute__((noinline)) int clustered(int x, int s) {
    switch (x) { TEN(-2147483647 - 1) TEN(100) TEN(110) TEN(120) TEN(2147483638) case 5000: s++; }
    return s;
}

__attribute__((noinline)) int wide(long long x, int s) {
    switch (x) { TEN(0) TEN(10) case 1LL << 32: s--; }
    return s;
}

void run(int seed) {
    static const int starts[] = {-30, 0, 95, 4990, 2147483630};
    for (int k = 0; k < 5; k++) {
        int s = seed;
        for (int i = 0; i < 40; i++) {
            int x = (unsigned)starts[k] + i;
            s = s * 31 + dense(x, s) + negative(x, s) + clustered(x, s) + wide((long long)x << k * 8, s);
        }
        printLn(s);
    }
}
