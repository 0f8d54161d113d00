//! The vector operations of common SIMD instruction sets, for the vectoriser to find.

use super::writer::Writer;

type Forms = &'static [(&'static str, &'static str)];

const NARROW: &str = "16s8, 16u8, 8s16, 8u16";
const FULL: &str = "16s8, 16u8, 8s16, 8u16, 4s32, 4u32";
const BYTES: &str = "16s8, 16u8";
const HALVES: &str = "8s16, 8u16";

const LANE_WISE: Forms = &[
    (NARROW, "a, b: own((s32(a) + s32(b) + 1) >> 1)"),
    (NARROW, "a, b: own((s32(a) + s32(b)) >> 1)"),
    (FULL, "a, b: max(a, b) - min(a, b)"),
    ("16s8, 8s16, 4s32", "a: abs(a)"),
    ("16s8, 8s16, 4s32", "a: max(a, sub_sat(0, a))"),
    (FULL, "a, b: mul_high(a, b)"),
    ("8s16", "a, b: s16(min(s32(a) * s32(b) >> 15, 32767))"),
    ("8s16", "a, b: s16((s32(a) * s32(b) + 16384) >> 15)"),
    ("4s32", "a, b: s32((s64(a) * s64(b) + 0x40000000) >> 31)"),
    (
        "8s16",
        "a, b: s16(min(max(s32(a) * s32(b), -32768), 32767))",
    ),
    ("16u8", "a, b: u8(min(max(s32(a) + s32(s8(b)), 0), 255))"),
    (FULL, "a, b, c: add_sat(c, a * b)"),
    ("vectors", "a, b, c: c + a * b"),
    (FULL, "a, scalar b: a * b"),
    (FULL, "a, immediate count: shr_round(a, count)"),
    (FULL, "a, low, high: min(max(a, low), high)"),
    (FULL, "a, b: -(a < b)"),
];

const SUMS: Forms = &[
    (
        "4s32",
        "8s16 a, 8s16 b: let p = s32(a) * s32(b); p[2 * lane] + p[2 * lane + 1]",
    ),
    (
        "4s32",
        "8s16 a, 8s16 b, c: let p = s32(a) * s32(b); c + p[lane] + p[lane + 4]",
    ),
    (
        "4s32",
        "8s16 a, 8s16 b: let p = s32(a) * s32(b); p[2 * lane] - p[2 * lane + 1]",
    ),
    (
        "8s16",
        "16u8 a, 16s8 b: let p = s16(a) * s16(b); add_sat(p[2 * lane], p[2 * lane + 1])",
    ),
    (
        "4s32",
        "16u8 a, 16s8 b, c: let p = s32(a) * s32(b); \
         c + p[4 * lane] + p[4 * lane + 1] + p[4 * lane + 2] + p[4 * lane + 3]",
    ),
    (
        BYTES,
        "a, b, 4s32 c -> 4s32 total: let p = s32(a) * s32(b); \
         c + p[4 * lane] + p[4 * lane + 1] + p[4 * lane + 2] + p[4 * lane + 3]",
    ),
    (
        BYTES,
        "a -> 8s16 pairs: s16(a[2 * lane]) + s16(a[2 * lane + 1])",
    ),
    (
        HALVES,
        "a, 4s32 c -> 4s32 total: c + s32(a[2 * lane]) + s32(a[2 * lane + 1])",
    ),
    (NARROW, "a, b: reduce_add(s32(a) * s32(b))"),
    (
        NARROW,
        "a, b, scalar s32 c: c + reduce_add(s32(a) * s32(b))",
    ),
    (
        "8s16, 4s32",
        "a, b, scalar s64 c: c + reduce_add(s64(a) * s64(b))",
    ),
    (FULL, "a: reduce_add(a)"),
    (NARROW, "a: reduce_add(s32(a))"),
    (FULL, "a: reduce_xor(a)"),
    (
        "16u8, 8u8, 8u16",
        "a, b: reduce_add(u32(max(a, b) - min(a, b)))",
    ),
    (
        NARROW,
        "a, b, scalar s32 c: c + reduce_add(abs(s32(a) - s32(b)))",
    ),
    (
        "16u8",
        "a, b, 8u16 c -> 8u16 total: let d = u16(max(a, b) - min(a, b)); \
         c + d[2 * lane] + d[2 * lane + 1]",
    ),
];

const WIDTHS: Forms = &[
    (BYTES, "a -> 8s16 wide: s16(a[lane])"),
    (BYTES, "a -> 8s16 wide: s16(a[lane + 8])"),
    (BYTES, "a -> 8s16 wide: s16(a[2 * lane + 1])"),
    (
        BYTES,
        "a, immediate scalar u8 first -> 4s32 wide: s32(a[first + lane])",
    ),
    (
        BYTES,
        "a, b -> 8s16 wide: s16(a[2 * lane]) * s16(b[2 * lane])",
    ),
    (
        HALVES,
        "a, immediate scalar u8 first -> 4s32 wide: s32(a[first + lane])",
    ),
    (HALVES, "a -> 4s32 wide: s32(a[2 * lane])"),
    (HALVES, "a, b -> 4s32 wide: s32(a[lane]) * s32(b[lane])"),
    (
        HALVES,
        "a, b -> 4s32 wide: s32(a[lane + 4]) * s32(b[lane + 4])",
    ),
    (
        "4s32",
        "a, b -> 8s16 packed: s16(select(lane & 1, b[lane >> 1], a[lane >> 1]) >> 16)",
    ),
    (
        "4s32",
        "a, b -> 8s16 packed: s16(min(max(select(lane < 4, a[lane % 4], b[lane % 4]), -32768), 32767))",
    ),
    (
        "8s16",
        "a, b -> 16s8 packed: s8(select(lane < 8, a[lane % 8], b[lane % 8]))",
    ),
    (
        "8s16",
        "a, b -> 16s8 packed: s8(min(max(select(lane < 8, a[lane % 8], b[lane % 8]), -128), 127))",
    ),
    (
        HALVES,
        "a, b -> 16u8 packed: u8(min(max(select(lane < 8, a[lane % 8], b[lane % 8]), 0), 255))",
    ),
    (HALVES, "a -> 8u8 narrow: u8(a)"),
];

const SHUFFLES: Forms = &[
    (
        "16u8",
        "a, b, index: select(index & 16, b[index & 15], a[index & 15])",
    ),
    (
        "8u16",
        "a, b, index: select(index & 8, b[index & 7], a[index & 7])",
    ),
    ("16u8", "a, index: select(index < 16, a[index & 15], 0)"),
    (
        "16u8",
        "a, b, scalar by: let at = lane + (by & 15); select(at < 16, a[at % 16], b[at % 16])",
    ),
    (
        "16u8",
        "a, b, immediate scalar by: let at = lane + by; select(at < 16, a[at % 16], b[at % 16])",
    ),
    (FULL, "a, b: select(lane & 1, b[lane >> 1], a[lane >> 1])"),
    (
        HALVES,
        "a, b: select(lane & 1, b[4 + (lane >> 1)], a[4 + (lane >> 1)])",
    ),
    (
        HALVES,
        "a, b: select(lane < 4, a[2 * lane % 8], b[2 * lane % 8])",
    ),
    (
        HALVES,
        "a, b: select(lane < 4, a[(2 * lane + 1) % 8], b[(2 * lane + 1) % 8])",
    ),
    ("4s32, 4u32", "a: a[3 - lane]"),
    (FULL, "a: a[0]"),
];

pub fn operations(writer: &mut Writer) {
    for (kind, forms) in [
        ("a lane-wise idiom", LANE_WISE),
        ("a sum of lanes", SUMS),
        ("a widening or a packing", WIDTHS),
        ("a shuffle of the tile's own", SHUFFLES),
    ] {
        let units = writer.computers();
        writer.add_some(kind, units, forms, 6);
    }
}
