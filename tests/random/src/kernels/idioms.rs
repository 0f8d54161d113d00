//! What programmers write where a DSP has an operation to offer, as [templates](crate::template).

use crate::features::Feature::{self, *};
use crate::template::Classes;

pub const CLASSES: &Classes = &[
    ('v', "<:v0|:v1|:v2:>"),
    ('w', "<:w0|:w1:>"),
    // A table, and an array that may be written.
    ('t', "<:x|:x|:x|:h|:h|:c|:d|:y:>"),
    ('o', "<:y|:y|:z:>"),
    ('e', "<:@v|:@v|:a|:b|:@t[@v & 15]|:(@v + @k):>"),
    // An element in a loop, whose counter is below 16.
    ('l', "@t[<:i|:i|:i|:i + 1|:2 * i|:16 - i|:i + n:>]"),
    ('k', "<:1|:3|:7|:-2|:100|:255|:-4096|:70000|:0x12345678:>"),
    ('s', "<:1|:2|:4|:7|:8|:15|:16|:30|:31:>"),
    ('n', "<:n|:n|:n + 1|:(b & 15)|:1|:3|:12:>"),
    ('c', "<:<|:<=|:>|:>=|:==|:!=:>"),
    ('u', "<:int|:int|:unsigned:>"),
    (
        'f',
        "<:for (i = 0; i < @n; i++)|:for (i = 0; i < @n; i++)|:for (i = @n; i > 0; i--)\
         |:for (i = 0, j = @n; j != 0; j--, i++)|:for (i = 1; i <= @n; i += 2)\
         |:for (i = @n; i--;):>",
    ),
];

pub struct Idiom {
    /// It is likelier on a tile with one of these.
    pub features: &'static [Feature],
    /// It goes beyond Kudzul-C.
    pub needs_clang: bool,
    pub template: &'static str,
}

/// A program for a tile with one of these always has calls.
pub const CALLS: [Feature; 2] = [Calls, Indirect];

const fn plain(features: &'static [Feature], template: &'static str) -> Idiom {
    Idiom {
        features,
        needs_clang: false,
        template,
    }
}

const fn full_c(features: &'static [Feature], template: &'static str) -> Idiom {
    Idiom {
        needs_clang: true,
        ..plain(features, template)
    }
}

pub const IDIOMS: &[Idiom] = &[
    // Dot products and sums.
    plain(
        &[Accumulators, Stepping, Counters, Banks, Wide],
        "@f <:@w += (long long)@l * @l|:@w -= (long long)@l * @l|:@v += @l * @l|:@w += @l\
         |:@w += (unsigned long long)(unsigned)@l * (unsigned)@l:>;",
    ),
    plain(
        &[Accumulators, Wide],
        "@f {
           w0 += (long long)@l * @l;
           w1 <:+=|:-=:> (long long)@l * @e;
           <:v0 += @l * @l;|:y[i] = w0 >> @s;|:if (@l > 0) w1 = w0;|:m[i & 3] += w1;|::>
         }",
    ),
    plain(
        &[Accumulators, Counters, Stepping],
        "for (j = 0; j < <:3|:(n & 3):>; j++) {
           <:long long|:long long|:int:> sum = <:0|:0|:1 << 14|:w0:>;
           for (i = 0; i < @n; i++) sum += (long long)@t[i + j] * @t[i];
           @o[j] = sum >> @s;
         }",
    ),
    plain(
        &[Wide, Accumulators, Narrow],
        "<:@v = ((long long)@e * @e + (long long)@e * @e) >> @s;|:@v = (long long)@e * @e >> 32;\
         |:@v = (unsigned long long)(unsigned)@e * (unsigned)@e >> 32;:>
         w1 = w0 * <:3|:w0|:0x100000001ll:> <:+|:-|:^:> (long long)@e * @e;
         <:@v += w0 @c w1;|:w0 = w0 < w1 ? w0 : w1;|:w0 = w1 >> (@v & 63);|:w0 = w1 << @s;\
         |:m[@v & 3] = w1; w0 += m[1];:>",
    ),
    // Pointers that walk.
    plain(
        &[Stepping, Counters, Banks],
        "{
           int *p = x + <:16|:16 + n:>, *q = y + <:16|:16 + (b & 1):>;
           for (j = @n; j > 0; j--) {
             int t = <:@v|:q[0]|:p[1]:>;
             <:*q++|:*--q|:*q--|:*++q|:@v:> = <:*p++|:*++p|:*p--|:*--p:> + t;
           }
           v2 += <:*p|:p - x|:q - y|:*q:>;
         }",
    ),
    plain(
        &[Stepping],
        "{
           short *p = h + 16, *q = z + 16;
           int step = b % 2;
           v0 += *p; p += step; *q = v0; q += step;
           @f { @v ^= *p; p += step; <:*--q = @v;|::> }
           v1 += <:p - h|:*p:>;
         }",
    ),
    plain(&[Stepping, Banks, Counters, Occupancy], "@f @o[i] = @l <:+|:-|:*:> @l;"),
    plain(
        &[Counters, CompareBranch, SlowBranch, Nonfaulting],
        "@f {
           if (@l @c @e) <:break|:continue|:v1 += i:>;
           @v += @l;
         }
         v2 += i;",
    ),
    plain(
        &[Counters],
        "for (int k = 0; k < <:2|:(b & 3):>; k++) {
           @f @v += @l + k;
           <:@f @v ^= @l;|::>
         }",
    ),
    // Clamps and rounding.
    plain(
        &[Bits, Fused, Predicates],
        "<:|:@f :>{
           int t = <:@e * @e >> @s|:@e + @e|:(@e + (1 << $s - 1)) >> $s|:((long long)@e + (1 << $s - 1)) >> $s\
           |:((@e >> $s - 1) + 1) >> 1:>;
           <:if (t > 32767) t = 32767; else if (t < -32768) t = -32768;\
           |:t = t < -32768 ? -32768 : t; t = t >= 32767 ? 32767 : t;\
           |:if (t > 127) t = 127; if (-128 > t) t = -128;|:t = t < a ? a : t > b ? b : t;\
           |:t = t < 0 ? -t : t;|::>
           @v += t;
         }",
    ),
    // Bits.
    plain(
        &[Bits],
        "{
           unsigned t = @e;
           <:t = t << $s | t >> 32 - $s;|:t = t << (b & 31) | t >> (-b & 31);\
           |:t = t << 24 | (t & 0xff00) << 8 | t >> 8 & 0xff00 | t >> 24;\
           |:for (j = 0; t; t &= t - 1) j++; t = j;|:for (j = 32; t; t >>= 1) j--; t = j;:>
           @v += t;
         }",
    ),
    full_c(
        &[Bits, Fused, Without],
        "<:|:@f :>{
           unsigned t = @e + i;
           @v += <:t ? __builtin_clz(t) : 32|:__builtin_clz(t | 1)|:t ? __builtin_ctz(t) : 32\
           |:__builtin_popcount(t)|:__builtin_bswap32(t)|:__builtin_bswap16(t)|:__builtin_ffs(t)\
           |:__builtin_popcountll(@w)|:__builtin_clzll(@w | 1)|:31 - __builtin_clz(t | 2):>;
         }",
    ),
    // Two results of the same operands.
    plain(
        &[Results, Without, Occupancy, Latencies],
        "<:|:@f :>{
           $u p = @e + i, q = (@e & <:15|:0x7fffff:>) + 1;
           <:v0 += p / q; v1 ^= p % q;|:v0 = p % q; v1 += p - p / q * q + p / q;|:v0 += p / 10; v1 += p % 10;\
           |:v0 += p * q; v2 += p / q;:>
         }",
    ),
    plain(
        &[Results, Predicates],
        "<:|:@f :>{
           $u p = @e + i, q = @e;
           <:v0 = p < q ? p : q; v1 = p < q ? q : p;|:v0 = p + q; v1 = p - q;\
           |:v0 = p + q; v1 += (unsigned)v0 < (unsigned)p;|:w1 = (long long)p * q; v0 += w1; v1 ^= w1 >> 32;:>
         }",
    ),
    // Choices.
    plain(
        &[Predicates, CompareBranch, SlowBranch],
        "<:|:@f :>{
           int one = (@u)@e @c @e, other = @e @c <:@e|:@k:>;
           v0 = one ? @e : @k;
           if (<:other|:!other|:one && other|:@v & 8:>) <:v1 += @e;|:printLn(v1);|:@o[i & 15] = v0;:>
           v2 <:= one ? v2 + v1 : v2|:+= other:>;
         }",
    ),
    plain(
        &[Guarded, Predicates],
        "@f {
           if (<:@l @c @e|:@l < 0|:@l & 1|:!@l:>) <:@o[i] = @l;|:y[v0++ & 15] = i;|:@o[i] += 1;:>
           <:else @o[i + 1] = @e;|:|::>
         }",
    ),
    plain(
        &[Guarded, Nonfaulting],
        "{
           int *p = b & 1 ? y : (int *)<:1|:-4|:0x7ffffff0:>;
           <:|:@f :>if (b & 1) <:@v += p[i & 15];|:p[i & 15] = @e;|:@v = *p > 0 ? p[1] : 3;:>
         }",
    ),
    plain(
        &[Indirect, SlowBranch],
        "<:|:@f :>switch (<:(@e + i) & 7|:(@e + i) % 9|:(@e + i) & 15|:@e:>) {
           case 0: v0 += 3; <:break;|::>
           case 1: v1 ^= v0; break;
           case 2: case 7: v2 = v2 * 5 + 1; break;
           case 3: @o[3] = v0; <:break;|::>
           case 4: v0 = v1 - v2; break;
           case 5: printLn(v1); break;
           case <:6|:-1|:8|:100:>: w0 += (long long)v0 * v1; break;
           <:default: v1--;|::>
         }",
    ),
    plain(
        &[Immediates],
        "<:|:@f :>{
           v0 = (v0 ^ @k) + (v1 & @k) * @k + (@e @c @k ? @k : @k);
           <:y[20] = @k;|:z[i & 15] = @k;|:w0 += 0x123456789ll;|:v2 = x[40] - @k;:>
         }",
    ),
    // Accesses that need not be aligned.
    full_c(
        &[Unaligned],
        "{
           struct P *p = (struct P *)(c + (b & 7)), *q = (struct P *)((char *)y + (a & 3));
           for (i = 0; i < (n & 3); i++) {
             @v += p[i].<:word|:half|:pair[b & 1]:>;
             q[i].<:word|:half|:pair[1]:> <:=|:+=:> @e;
           }
         }",
    ),
    full_c(
        &[Unaligned, Wide],
        "<:|:@f :>{
           <:int|:short|:unsigned short|:long long:> t;
           __builtin_memcpy(&t, c + (i & 15) + n, sizeof t);
           @w += t;
           __builtin_memcpy((char *)y + (@v & 31), &t, sizeof t);
         }",
    ),
    // Vectors.
    full_c(
        &[Narrow, Without, Lanes, Unaligned, Guarded, Results],
        "for (i = 0; i < (n & 3); i++) {
           V p = <:((V *)x)[i]|:*(UV *)(c + 3 * i + 1):>, q = ((V *)x)[i + 1] + @v;
           p = <:p * q|:p + q|:(p + q) ^ (p - q)|:p >> (q & 31)|:(p < q) & p:>;
           <:((V *)y)[i] = p;|:*(UV *)(y + i) = p;|:@v += p[0] + p[1] + p[2] + p[3];\
           |:for (j = 0; j < 4; j++) if (q[j] < 0) y[4 * i + j] = p[j];:>
         }",
    ),
    full_c(
        &[Lanes, Narrow],
        "{
           H p = ((H *)h)[a & 3], q = <:((H *)h)[b & 3]|:__builtin_convertvector(((B *)c)[b & 3], H):>;
           V r = ((V *)x)[a & 3];
           <:r += (V){p[0] * q[0] + p[1] * q[1], p[2] * q[2] + p[3] * q[3], p[4] * q[4] + p[5] * q[5], p[6] * q[6] + p[7] * q[7]};\
           |:r *= __builtin_convertvector(((Q *)h)[b & 7], V);|:r = (V){q[4], q[5], q[6], q[7]};\
           |:q = (H){r[0], r[1], r[2], r[3], x[4], x[5], x[6], x[7]};:>
           *(V *)y = r;
           *(H *)z = q;
         }",
    ),
];
