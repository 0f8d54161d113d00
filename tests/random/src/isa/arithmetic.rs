//! Computations that designers often choose.

use super::fused;
use super::writer::Writer;
use crate::choice::several;

const BOTH: &str = "1s32, 1u32";
const WIDE: &str = "1s64, 1u64";

pub fn several_results(writer: &mut Writer) {
    const PAIRS: [(&str, &str, &str); 6] = [
        (BOTH, "a / b", "a % b"),
        (BOTH, "a / b", "a - a / b * b"),
        (BOTH, "a * b", "mul_high(a, b)"),
        ("computed", "min(a, b)", "max(a, b)"),
        ("computed", "a + b", "a - b"),
        ("1u32", "a + b", "a + b < a"),
    ];
    let kind = "an operation with several results";
    for (types, first, second) in several(writer.rng, &PAIRS, 3) {
        let (units, results) = (writer.computers(), writer.pick(&["p, q", "q, p"]));
        let form = format!("a, b -> {results}: p = {first}; q = {second}");
        writer.add(kind, units, types, &form);
    }
    if writer.rng.bool() {
        fused::operation(writer, kind, 2);
    }
}

pub fn wide(writer: &mut Writer) {
    const FORMS: [(&str, &str); 16] = [
        (WIDE, "a, b: a + b"),
        ("1s64, 1u64, 2s64, 2u64", "a, b: a + b"),
        (WIDE, "a, b: a - b"),
        (WIDE, "a, b: a * b"),
        (WIDE, "a, b: a ^ b"),
        (WIDE, "a, b: min(a, b)"),
        (WIDE, "a, b: s32(a < b)"),
        (WIDE, "a, u32 count: a >> own(count)"),
        (WIDE, "a, immediate count: a << count"),
        ("1s64", "s32 a, s32 b: s64(a) * s64(b)"),
        ("1u64", "u32 a, u32 b, c: u64(a) * u64(b) + c"),
        ("1s64", "s32 a, s32 b, c: c + s64(a) * s64(b)"),
        ("1s64", "a, immediate count: s32(a >> count)"),
        ("1u64", "u32 low, u32 high: u64(low) | u64(high) << 32"),
        (BOTH, "a, b: mul_high(a, b)"),
        ("1s32", "a, b: s32(s64(a) * s64(b) >> 31)"),
    ];
    let units = writer.computers();
    writer.add_some("a 64-bit computation", units, &FORMS, 9);
    if writer.rng.bool() {
        let accesses = [
            (WIDE, "address base, address offset: load(base + offset)"),
            (
                WIDE,
                "value, address base, address offset: store(base + offset, value)",
            ),
        ];
        writer.add_some("a 64-bit access", "MEM", &accesses, 2);
    }
}

pub fn bits(writer: &mut Writer) {
    let counts = [
        (BOTH, "a: clz(a)"),
        ("1u32", "a: ctz(a)"),
        ("all", "a: popcount(a)"),
        ("1u32", "a: 31 - clz(a)"),
    ];
    let permutations = [
        (BOTH, "a: bit_reverse(a)"),
        ("1u32, 1u16", "a: byte_swap(a)"),
        (BOTH, "a, count: rotate_left(a, count)"),
        ("1u32", "a, immediate count: rotate_right(a, count)"),
    ];
    let clamp = writer.pick(&["min(max(x, low), high)", "max(low, min(high, x))"]);
    let clamp = writer.function("x, low, high", clamp);
    let roundings: [(_, &str); 6] = [
        (BOTH, "a, immediate count: shr_round(a, count)"),
        ("1s32", "a, immediate count: a + (1 << count - 1) >> count"),
        ("1s32", &format!("a: {clamp}(a, -32768, 32767)")),
        (BOTH, &format!("a, low, high: {clamp}(a, low, high)")),
        (
            "1s32",
            &format!("a, immediate count: {clamp}(shr_round(a, count), -128, 127)"),
        ),
        ("1s32", "a, b: abs(a - b)"),
    ];
    for (kind, forms) in [
        ("a bit count", &counts[..]),
        ("a permutation of bits", &permutations),
        ("a clamp or a rounding shift", &roundings),
    ] {
        let units = writer.computers();
        writer.add_some(kind, units, forms, 3);
    }
    writer.extension.drop_unused();
}

pub fn lanes(writer: &mut Writer) {
    const FORMS: [(&str, &str); 6] = [
        (
            "4s32",
            "8s16 a, 8s16 b, c: s32(a[2 * lane]) * s32(b[2 * lane]) \
             + s32(a[2 * lane + 1]) * s32(b[2 * lane + 1]) + c",
        ),
        (
            "4s32",
            "a, b -> 8s16 packed: let x = select(lane < 4, a[lane], b[lane - 4]); s16(x)",
        ),
        ("4s32", "4s16 a, 4s16 b: s32(a) * s32(b)"),
        ("4s32", "8s16 a: s32(a[lane + 4])"),
        ("4s32", "a -> 4s16 narrow: s16(min(max(a, -32768), 32767))"),
        ("4s32", "a, b: reduce_add(a * b)"),
    ];
    let units = writer.computers();
    writer.add_some("a computation across lanes", units, &FORMS, 3);
    let loads = [
        (
            "8u8",
            "address base, address offset: u16(load(base + offset))",
        ),
        ("4s16", "address base: s32(load(base))"),
        ("1s32, 1u32", "a, address base: a + load(base)"),
    ];
    writer.add_some("a load inside an expression", "MEM", &loads, 2);
}
