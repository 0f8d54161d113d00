//! Random choices that the generators share.

use fastrand::Rng;

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Each choice comes after its weight.
pub fn weighted<T: Copy>(rng: &mut Rng, choices: &[(usize, T)]) -> T {
    let copies = (choices.iter()).flat_map(|&(weight, it)| std::iter::repeat_n(it, weight));
    pick(rng, &Vec::from_iter(copies))
}

/// True this many times in a hundred.
pub fn percent(rng: &mut Rng, chance: u8) -> bool {
    rng.u8(..100) < chance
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

/// One of these words, which have spaces between.
pub fn word(rng: &mut Rng, words: &'static str) -> &'static str {
    pick(rng, &Vec::from_iter(words.split_whitespace()))
}

/// From one to `most` of the choices, in a random order.
pub fn several<T: Copy>(rng: &mut Rng, choices: &[T], most: usize) -> Vec<T> {
    let mut chosen = choices.to_vec();
    rng.shuffle(&mut chosen);
    chosen.truncate(rng.usize(1..=most));
    chosen
}
