// spelled: clz; dsp: clz
CASE int zeros(uint32_t a) { return a ? __builtin_clz(a) : 32; }

// spelled: clz; dsp: clz
CASE int zeros_by_search(uint32_t a) {
    int n = 0;
    if (a < 1u << 16) n += 16, a <<= 16;
    if (a < 1u << 24) n += 8, a <<= 8;
    if (a < 1u << 28) n += 4, a <<= 4;
    if (a < 1u << 30) n += 2, a <<= 2;
    return n + (a < 1u << 31) + (a == 0);
}

// spelled: clz brev; dsp: clz brev
CASE int trailing(uint32_t a) { return __builtin_ctz(a | 1 << 20); }

// spelled: popcount; dsp: popcount
CASE int ones(uint32_t a) { return __builtin_popcount(a); }

// spelled: popcount 0*imul; dsp: popcount 0*imul
CASE int ones_by_fields(uint32_t a) {
    a -= a >> 1 & 0x55555555;
    a = (a & 0x33333333) + (a >> 2 & 0x33333333);
    a = a + (a >> 4) & 0x0f0f0f0f;
    a += a >> 8;
    return a + (a >> 16) & 63;
}

// spelled: brev 0*iand; dsp: brev 0*iand
CASE uint32_t reversed(uint32_t a) {
    a = a << 16 | a >> 16;
    a = (a & 0x00ff00ff) << 8 | (a & 0xff00ff00) >> 8;
    a = (a & 0x0f0f0f0f) << 4 | (a & 0xf0f0f0f0) >> 4;
    a = (a & 0x33333333) << 2 | (a & 0xcccccccc) >> 2;
    return (a & 0x55555555) << 1 | (a & 0xaaaaaaaa) >> 1;
}

// spelled: brev8
CASE uint32_t reversed_byte(uint32_t a) {
    uint32_t r = 0;
    for (int i = 0; i < 8; i++) r |= (a >> i & 1) << (7 - i);
    return r;
}

// dsp: bswap
CASE uint32_t swapped(uint32_t a) { return a << 24 | (a & 0xff00) << 8 | a >> 8 & 0xff00 | a >> 24; }

// spelled: ror; dsp: rol
CASE uint32_t rotated(uint32_t a) { return a << 7 | a >> 25; }

// spelled: ror; dsp: rol
CASE uint32_t rotated_by(uint32_t a, uint32_t n) { return a >> (n & 31) | a << (-n & 31); }

// spelled: narrow 0*ishr; dsp: narrow 0*ishr
CASE int narrowed(int a) {
    int v = (int)(a + (1u << 11)) >> 12;
    return CLAMP(v, -32768, 32767);
}

// spelled: narrow 0*ishr; dsp: narrow 0*ishr
CASE int narrowed_by_ifs(int a) {
    a = (int)(a + 4u) >> 3;
    if (a < -32768) return -32768;
    if (a > 32767) return 32767;
    return a;
}

// spelled: ssat; dsp: clamp
CASE int saturated(int a) { return CLAMP(a, -2048, 2047); }

// spelled: iadds; dsp: iadds
CASE int sum_through_64_bits(int a, int b) {
    int64_t sum = (int64_t)a + b;
    return CLAMP(sum, INT32_MIN, INT32_MAX);
}

// spelled: iadds; dsp: iadds
CASE int sum_by_overflow(int a, int b) {
    int sum;
    return __builtin_add_overflow(a, b, &sum) ? a < 0 ? INT32_MIN : INT32_MAX : sum;
}

// spelled: field 0*ishl
CASE int bit_field(uint32_t a) { return (int)(a << 9) >> 20; }

// spelled: absdiff; dsp: absdiff
CASE uint32_t distance(uint32_t a, uint32_t b) { return a > b ? a - b : b - a; }

// spelled: absdiff; dsp: absdiff
CASE int distance_of_bytes(uint32_t a, uint32_t b) { return __builtin_abs((int)(a & 255) - (int)(b >> 24)); }

// spelled: iabs; dsp: iabs
CASE int magnitude(int a) { return a < 0 ? -(uint32_t)a : a; }

// spelled: mean 0*ixor
CASE uint32_t average(uint32_t a, uint32_t b) { return (a & b) + ((a ^ b) >> 1); }

// dsp: shrr 0*iadd
CASE int rounded(int a) { return ((int64_t)a + 32) >> 6; }

// dsp: mulq15 0*imul
CASE int q15(int a, int b) {
    int product = ((int16_t)a * (int16_t)b + 0x4000) >> 15;
    return CLAMP(product, -32768, 32767);
}

// spelled: ishr 0*icopy.1s8
CASE int narrow_shift(int a) { return (int8_t)a >> 3; }

// spelled: dual 0*imul
CASE int packed_products(int a, int b, uint32_t c) { return c + (int16_t)a * (int16_t)b + (a >> 16) * (b >> 16); }

// spelled: 0*iand
CASE int bit_test(uint32_t a) {
    if (a & 64) return any();
    return 0;
}

// dsp: 0*igtr 0*iless 0*ilessEq 0*igtrEq 0*iequal 0*inotEqual
CASE int comparisons(int a, int b, uint32_t c) {
    if (a > b) any();
    if (a <= 5) any();
    if (c > 77) any();
    if (c <= (uint32_t)b) any();
    if (a == b) any();
    return any();
}

int16_t stored, xs[8], hs[8];

// spelled: stsat 0*ssat
CASE void store_saturated(int a) { stored = CLAMP(a, -32768, 32767); }

// spelled: 4*mac16 4*msub16 0*imul
CASE int taps(uint32_t sum) {
    // Loads that are volatile stay out of vectors.
    const volatile short *x = xs, *h = hs;
    for (int i = 0; i < 8; i += 2) sum += (uint32_t)(x[i] * h[i]) - x[i + 1] * h[i + 1];
    return sum;
}

/* The multiply-accumulate takes two cycles, which the sum cannot wait for. */
// dsp: imul 0*mac
CASE uint32_t carried(int n) {
    uint32_t sum = 0;
    for (int i = 0; i < n; i++) sum += xs[i] * hs[i];
    return sum;
}

void cases(void) {
    TRY(zeros(a) + 64 * zeros_by_search(b) + 4096 * trailing(c));
    TRY(ones(a) + 64 * ones_by_fields(b));
    TRY(reversed(a) + reversed_byte(b) + swapped(c));
    TRY(rotated(a) + rotated_by(b, c));
    TRY(narrowed(a) + narrowed_by_ifs(b) + saturated(c));
    TRY(sum_through_64_bits(a, b) ^ sum_by_overflow(b, c));
    TRY(bit_field(a) + distance(a, b) + distance_of_bytes(b, c) + magnitude(c));
    TRY(average(a, b) + rounded(c) + q15(a, c) + narrow_shift(b));
    TRY(packed_products(a, b, c));
    TRY(bit_test(a));
    TRY(comparisons(a, b, c));
    TRY(store_saturated(a), stored);
    TRY(xs[a & 7] = b, hs[trial & 7] = c, taps(a) + carried(b & 7));
}
