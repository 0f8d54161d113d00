//! Floating-point operations, for tests of the hardware. No random program computes with floats.

use super::extension::{Extension, Occupancy};
use super::writer::Writer;
use crate::choice::pick;
use fastrand::Rng;

const VECTORS: &str = "1f32, 2f32, 4f32";

const FORMS: [(&str, &str); 20] = [
    (VECTORS, "a, b: a + b"),
    (VECTORS, "a, b: a - b"),
    (VECTORS, "a, b: a * b"),
    ("1f32", "a, b: a / b"),
    ("1f32", "a: sqrt(a)"),
    ("1f32", "a, b, c: a * b + c"),
    ("1f32", "a, b: abs(a - b) * -a"),
    (VECTORS, "a, b: min(a, b)"),
    (VECTORS, "a, b: max(a, b)"),
    (VECTORS, "a, b: a < b"),
    ("1f32", "a, b: a >= b"),
    ("1f32", "a, b: a != b"),
    ("4f32", "a: reduce_add(a)"),
    (VECTORS, "s32 a: f32(a)"),
    ("1f32", "u64 a: f32(a)"),
    (VECTORS, "a: u32(a)"),
    (VECTORS, "a: s8(a)"),
    ("1f32", "a: s64(a)"),
    ("1f32", "a: print(a)"),
    ("4f32", "a: print(each(a))"),
];

/// Adds some, each with a timing of its own.
pub fn add_floats(extension: &mut Extension, rng: &mut Rng) {
    let (mut writer, first) = (Writer::new(rng, 3), extension.operations.len());
    writer.extension = std::mem::take(extension);
    let units = writer.pick(&["ALU", "SHIFT"]);
    writer.add_some("a floating-point operation", units, &FORMS, 5);
    *extension = writer.extension;
    for operation in &mut extension.operations[first..] {
        let latency = pick(rng, &[1, 2, 3, 4, 9, 30]);
        operation.latency = Some(latency);
        operation.occupancy = rng.bool().then(|| Occupancy::random(rng, latency));
    }
}
