#define VECTOR(name, type, lanes) typedef type name __attribute__((vector_size(lanes * sizeof(type))))
VECTOR(U8x8, uint8_t, 8);
VECTOR(U8x16, uint8_t, 16);
VECTOR(S8x16, int8_t, 16);
VECTOR(S16x4, int16_t, 4);
VECTOR(S16x8, int16_t, 8);
VECTOR(U16x8, uint16_t, 8);
VECTOR(U16x16, uint16_t, 16);
VECTOR(S32x4, int32_t, 4);
VECTOR(U32x4, uint32_t, 4);
VECTOR(S32x8, int32_t, 8);
#define AS(type, x) __builtin_convertvector(x, type)

union { U8x8 half; U8x16 u8; S8x16 s8; S16x8 s16; U16x8 u16; S32x4 s32; U32x4 u32; uint32_t words[4]; } x, y, z;

// spelled: dot 0*imul 0*mac16
CASE uint32_t dot_by_lanes(uint32_t sum) {
    S16x8 a = x.s16, b = y.s16;
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++) sum += a[i] * b[i];
    return sum;
}

// spelled: dot 0*imul 0*mac16
CASE uint32_t dot_of_wide_vectors(void) {
    S32x8 p = AS(S32x8, x.s16) * AS(S32x8, y.s16);
    return (uint32_t)p[0] + p[1] + p[2] + p[3] + p[4] + p[5] + p[6] + p[7];
}

// dsp: dot2 0*imul
CASE void pairwise(void) {
    S32x8 p = AS(S32x8, x.s16) * AS(S32x8, y.s16);
    z.u32 += (U32x4)__builtin_shufflevector(p, p, 0, 2, 4, 6) + (U32x4)__builtin_shufflevector(p, p, 1, 3, 5, 7);
}

// dsp: dot2 0*imul
CASE void pairwise_by_shifts(void) {
    S32x4 a = x.s32, b = y.s32;
    z.u32 = (U32x4)((a >> 16) * (b >> 16)) + (U32x4)(((S32x4)((U32x4)a << 16) >> 16) * ((S32x4)((U32x4)b << 16) >> 16));
}

// spelled: sad; dsp: sad
CASE uint32_t differences(uint32_t sum) {
    U8x16 a = x.u8, b = y.u8;
#pragma GCC unroll 16
    for (int i = 0; i < 16; i++) sum += __builtin_abs(a[i] - b[i]);
    return sum;
}

// spelled: avg; dsp: avg
CASE void mean(void) { z.u8 = AS(U8x16, (AS(U16x16, x.u8) + AS(U16x16, y.u8) + 1) >> 1); }

// spelled: absdiff; dsp: absdiff
CASE void distance(void) {
    U8x16 a = x.u8, b = y.u8, more = (U8x16)(a > b);
    z.u8 = (a - b) & more | (b - a) & ~more;
}

// dsp: mulh
CASE void upper(void) { z.s16 = AS(S16x8, AS(S32x8, x.s16) * AS(S32x8, y.s16) >> 16); }

// dsp: pack16
CASE void pack(void) { z.s16 = AS(S16x8, __builtin_shufflevector(x.s32, y.s32, 0, 1, 2, 3, 4, 5, 6, 7)); }

// dsp: packs16
CASE void pack_saturated(S32x4 a, S32x4 b) {
    S16x8 r = {0};
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) r[i] = CLAMP(a[i], -32768, 32767), r[i + 4] = CLAMP(b[i], -32768, 32767);
    z.s16 = r;
}

// dsp: widen16
CASE void widen(void) { z.s32 = AS(S32x4, __builtin_shufflevector(x.s16, x.s16, 4, 5, 6, 7)); }

// spelled: ldwide
CASE void widening_load(void) { z.u16 = AS(U16x8, x.half) + y.u16; }

// dsp: cmul
CASE void complex_product(void) {
    S16x8 a = x.s16, b = y.s16, r = {0};
#pragma GCC unroll 4
    for (int i = 0; i < 8; i += 2) {
        r[i] = (int)((uint32_t)(a[i] * b[i]) - a[i + 1] * b[i + 1] + 0x4000) >> 15;
        r[i + 1] = (int)((uint32_t)(a[i] * b[i + 1]) + a[i + 1] * b[i] + 0x4000) >> 15;
    }
    z.s16 = r;
}

CASE void stir(void) {
    for (int i = 0; i < 4; i++) x.words[i] = any(), y.words[i] = any();
}

CASE uint32_t digest(void) { return z.words[0] + 3 * z.words[1] + 5 * z.words[2] + 7 * z.words[3]; }

#define TRY_VECTOR(f) TRY(stir(), f(), digest())

void cases(void) {
    TRY(stir(), dot_by_lanes(a) + dot_of_wide_vectors() + differences(b));
    TRY_VECTOR(pairwise);
    TRY_VECTOR(pairwise_by_shifts);
    TRY_VECTOR(mean);
    TRY_VECTOR(distance);
    TRY_VECTOR(upper);
    TRY_VECTOR(pack);
    TRY(stir(), pack_saturated(x.s32, y.s32), digest());
    TRY_VECTOR(widen);
    TRY_VECTOR(widening_load);
    TRY_VECTOR(complex_product);
}
