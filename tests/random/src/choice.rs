//! Random choices that the generators share.

use fastrand::Rng;

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Most are small, or at the edge of some type.
pub fn number(rng: &mut Rng) -> i32 {
    const EDGES: [i32; 8] = [127, 128, 255, -128, 32767, 65535, -32768, i32::MAX];
    match rng.u8(..4) {
        0 => pick(rng, &EDGES),
        1 => rng.i32(-i32::MAX..),
        _ => rng.i32(-9..20),
    }
}
