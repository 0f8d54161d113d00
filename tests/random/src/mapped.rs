//! Random loops for iteration mapping: uneven iterations, with every way in which one may depend on another.
//!
//! They mean the same in the host's C with `-fwrapv`. The counter `i` stays within 4 to 39, and `x` is
//! an iteration's own. A statement has a line of its own, so that it can be dropped.

use crate::template::{Classes, expand};
use fastrand::Rng;

const CLASSES: &Classes = &[
    ('n', "<:1|:2|:3|:5|:7|:100:>"),
    ('o', "<:+|:+|:-|:*|:^|:&|:| :>"),
    (
        'd',
        "<:i|:i|:i|:i - 1|:i + 1|:i - 2|:i + 3|:i - 4|:2 * i|:2 * i + 1|:43 - i|:(x & 31)|:7:>",
    ),
    ('v', "<:x|:x|:x|:i|:a|:b|:in[@d]|:in[i]|:ints[i]:>"),
    ('e', "<:@v|:(@v @o @v)|:(@v @o @n)|:(@v >> 2):>"),
    (
        't',
        "<:x & 1|:x & 6|:@v <:<|:>=|:!=:> @e|:(@v & 3) == 1|:i & 1:>",
    ),
    // Work of uneven length, on `x` alone.
    (
        'w',
        "<:for (int k = x & 7; k > 0; k--) x = x * 3 + @v;|:for (int k = 0; k < 9 && (x & 3); k++) x = (x >> 1) ^ @e;\
         |:x = work(x, @e);|:x += deep(x & 3, @e);|:x = @e;|:if (@t) x = work(@e, i);|:x += 100 / ((@e & 7) + 1);\
         |:switch (x & 7) {\n    case 0: x += @e;\n    case 1: x ^= i; break;\n    case 2: case 3: x *= 5; break;\n    default: x -= @e;\n    }:>",
    ),
    // What no other iteration sees.
    (
        'f',
        "<:out[i] = @e;|:out[i] = @e;|:bytes[i] = @e;|:if (@t) bytes[i] += x;|:ints[i] += x;|:out[2 * i] = x; out[2 * i + 1] = i;\
         |:for (int j = 0; j < 10; j++) rows[i][j] = x + j;|:for (int j = 0; j < 5; j++) columns[j][i] += x ^ j;\
         |:for (int j = 0; j < width; j++) flat[i * width + j] = x - j;|:local[i] = x;|:to[i] = @e;|:rows[i][x & 7] = i;\
         |:{ int j = x & <:7|:7|:15:>; for (; j > <:0|:0|:-1:> && rows[i][j - 1] > (short)x; j--) rows[i][j] = rows[i][j - 1]; rows[i][j] = x; }:>",
    ),
    (
        'r',
        "<:sum += @e;|:sum -= @e;|:if (@t) sum += @e;|:if (x > most) most = x;|:least = least < (unsigned)x ? least : x;|:bits ^= @e;\
         |:bits &= x | 3;|:product *= x | 1;|:for (int k = x & 3; k > 0; k--) sum += k;|:g0 += x;|:last = @e;:>",
    ),
    // What orders the iterations.
    (
        'c',
        "<:sum = sum * 31 + x;|:x += (seed = seed * 1664525 + 12345) >> 8;|:if (x > most) { most = x; last = i; }|:if (@t) last = i;\
         |:x += ints[@d];|:ints[@d] = x;|:ints[i] = ints[i - <:1|:2|:3|:4:>] + x;|:bins[x & 7]++;|:printLn(x);|:if (@t) printLn(i);\
         |:x += last; last = bits; bits = i ^ x;|:if (@t) out[count++ & 63] = x;|:x += note(x);|:x ^= sum;|:x += bytes[@d];\
         |:for (int j = 0; j <= 10; j++) rows[i][0] += flat[i * 10 + j]++;|:for (int j = 0; j < 4; j++) columns[j][i + <:1|:2:>] = columns[j + 1][i] + x;\
         |:for (int j = 0; j <= width; j++) flat[i * width + j] += x;|:x += to[<:i - 1|:i + 2|:i:>];|:x += local[i - 1];:>",
    ),
    ('s', "<:@w|:@w|:@f|:@f|:@r|:@r|:@c:>"),
    (
        'h',
        "<:i = 4; i < 4 + n; i++|:i = 4; i < 4 + n; i++|:i = 4; i < <:5|:7|:12|:40:>; i++|:i = 4 + n; i >= 4; i--|:i = 5; i < 4 + n; i += <:2|:3:>|:i = 4; i <= 4 + n; ++i:>",
    ),
    // These need C.
    (
        'C',
        "<:{ int own[6]; for (int k = 0; k < 6; k++) own[k] = x + k; x = own[(unsigned)x % 6] + own[i % 6]; }|:x += digits(x);\
         |:{ int own[4] = {x, i}; fill(own, x); x = own[i & 3]; }|:wide += (long long)x * i;|:wide = wide * 3 + x;|:real += x & 255;|:*walker++ = x;\
         |:{ if (i == 4) kept[0] = kept[1] = a; kept[i & 1] += x; x = kept[~i & 1]; }\
         |:fill(&flat[<:1|:2|:2|:4:> * i], x);|:x += sift(&flat[<:4|:7|:8|:10:> * i], x);|:x += set(<:i|:i|:2 * i - 4|:i - 1:>, x);:>",
    ),
    // Only what is independent, or a reduction, though the compiler cannot tell.
    (
        'P',
        "<:out[i * 7 % 80] = x;|:fill(&flat[4 * i], x);|:sum += x;|:g0 += x;|:@w|:@w|:{ int own[4] = {x, i}; fill(own, x); x = own[i & 3]; }:>",
    ),
];

const SHARED: &str = "int in[80], ints[80], out[80], bins[8], flat[460], g0, notes;
unsigned char bytes[80];
short rows[44][10], columns[5][44];
unsigned seed = 7;
int work(int x, int y) {
  while (x & 3) x = (unsigned)x / 2 + (y & 4);
  return x @o y;
}
int deep(int n, int x) {
  if (n == 0) return x;
  return deep(n - 1, x + n) @o deep(n / 2, x ^ 5);
}
int note(int x) {
  notes = notes * 5 + x;
  return notes;
}
";

const IN_C: &str = "static <:|:__attribute__((noinline)) :>void fill(int *to, int x) {
  for (int k = 2; k < 4; k++) to[k] = x * k;
}
__attribute__((noinline)) static int sift(int *v, int x) {
  int j = x & 7;
  for (; j > <:0|:0|:-1:> && v[j - 1] > x; j--) v[j] = v[j - 1];
  if (x & 8) fill(v + <:0|:4|:5:>, x);
  return v[j]++;
}
__attribute__((noinline)) static int set(int i, int x) {
  out[i] = x;
  return <:in|:ints|:out:>[i <:+ 0|:+ 0|:+ 2|:- 1:>];
}
static int digits(unsigned x) {
  char text[12];
  int length = 0, sum = 0;
  do text[length++] = x % 10; while (x /= 10);
  while (length--) sum = sum * 3 + text[length];
  return sum;
}
";

const START: &str = "void loops(int a, int b) {
  int i = 0, n = a & 31, width = (b & 7) + 1, sum = b, most = a, bits = b, product = 1, last = 0, count = 0, local[44];
  unsigned least = b;
  int *to = <:out|:ints|:ints + 1|:b & 8 ? out : ints|:local:>;
  for (int k = 0; k < 80; k++) { in[k] = (a + k) * (b - k); ints[k] = k ^ b; }
  for (int k = 0; k < 44; k++) local[k] = k;
";

const END: &str = "  int all = 0;
  for (int k = 0; k < 80; k++) all = all * 3 + ints[k] + out[k] * 5 + bytes[k] + bins[k & 7];
  for (int k = 0; k < 44; k++) all = all * 3 + local[k] + columns[k % 5][k] + columns[(k + 2) % 5][k];
  for (int k = 0; k < 440; k++) all = all * 3 + flat[k] + rows[k / 10][k % 10];
  printLn(all); printLn(i); printLn(sum); printLn(most); printLn(least); printLn(bits);
  printLn(product); printLn(last); printLn(count); printLn(g0); printLn(notes); printLn(seed);
";

/// It is C if it `uses_clang`, and else Kudzul-C too.
pub fn program(rng: &mut Rng, uses_clang: bool) -> String {
    let only_in_c = |text| if uses_clang { text } else { "" };
    let mut text = [SHARED, only_in_c(IN_C), START].concat();
    text += only_in_c(
        "  long long wide = a;\n  float real = 0.1f;\n  int kept[2] = {0}, *walker = flat + 200;\n",
    );
    for _ in 0..rng.usize(1..=3) {
        let is_promised = uses_clang && rng.u8(..5) == 0;
        let repeats = rng.u8(..6) == 0;
        text += if repeats {
            "  for (int round = 0; round < 2; round++)\n"
        } else {
            ""
        };
        if is_promised {
            text += "  #pragma omp parallel for reduction(+ : sum, g0)\n  for (int i = 4; i < 4 + n; i++) {\n    int x = in[i];\n    @w\n    @P\n  }\n";
            continue;
        }
        text += "  for (@h) {\n    int x = in[i];\n";
        for _ in 0..rng.usize(1..=5) {
            text += if uses_clang && rng.u8(..3) == 0 {
                "    @C\n"
            } else {
                "    @s\n"
            };
        }
        text += "  }\n";
    }
    text += END;
    text +=
        only_in_c("  printLn((int)wide); printLn((int)(wide >> 32)); printLn((int)(real * 64));\n");
    expand(rng, CLASSES, &(text + "}\n"))
}
