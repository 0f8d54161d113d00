// spelled: mulh 0*imul; dsp: mulh 0*imul
CASE int upper(int a, int b) { return (int64_t)a * b >> 32; }

// spelled: mulh 0*imul; dsp: mulh 0*imul
CASE uint32_t unsigned_upper(uint32_t a) { return (uint64_t)a * 0xcccccccd >> 32; }

// spelled: mulh 3*imul; dsp: mulh
CASE uint64_t product(uint64_t a, uint64_t b) { return a * b; }

// spelled: mulq31; dsp: mulq31 0*mulw
CASE int q31(int a, int b) {
    int64_t product = ((int64_t)a * b + (1 << 30)) >> 31;
    return CLAMP(product, INT32_MIN, INT32_MAX);
}

int coefficients[5], samples[16];

// spelled: 5*mulh 5*imul; dsp: mulw 3*macw msubw shrn 0*iless 0*iadd.1s64; accumulator: mula 3*maca msuba round 0*iless
CASE int biquad(int n) {
    int x1 = 0, x2 = 0, y1 = 0, y2 = 0, *k = coefficients;
    for (int i = 0; i < n; i++) {
        int x = samples[i];
        uint64_t sum = (uint64_t)((int64_t)k[3] * y1) + (int64_t)k[0] * x + (int64_t)k[1] * x1 + (int64_t)k[2] * x2;
        x2 = x1, x1 = x, sum -= (int64_t)k[4] * y2, y2 = y1;
        samples[i] = y1 = (int64_t)sum >> 30;
    }
    return y1;
}

// dsp: 0*iless 0*mulh; accumulator: maca round 0*iless
CASE int energy(int n) {
    uint64_t sum = 1 << 14;
#pragma clang loop vectorize(disable)
    for (int i = 0; i < n; i++) sum += (int64_t)samples[i] * samples[i + 1];
    return sum >> 15;
}

uint64_t totals[4] __attribute__((aligned(8)));

// dsp: macw 0*combine
CASE void add_to_total(int which, int a, int b) { totals[which & 3] += (int64_t)a * b; }

/* No instruction divides or compares 64 bits, so these mix whole values with halves. */
CASE uint32_t mixed(int a, int b, uint32_t c) {
    uint64_t sum = (int64_t)a * b + ((uint64_t)c << 31);
    for (int i = 0; i < (c & 3); i++) sum = sum > 1ull << 40 ? sum ^ sum >> 7 : sum + (uint64_t)c * c + 0x80000000;
    return sum / 1000 + (sum >> 32);
}

void cases(void) {
    TRY(upper(a, b) ^ unsigned_upper(c));
    TRY(product((uint64_t)a << 32 | b, (uint64_t)b << 32 | c) >> 20);
    TRY(q31(a, b) ^ q31(c, c));
    TRY(coefficients[trial % 5] = a, samples[b & 15] = c, biquad(trial & 15));
    TRY(samples[b & 15] = c, energy(a & 15));
    TRY(add_to_total(a, b, c), totals[b & 3] >> 16);
    TRY(mixed(a, b, c));
}
