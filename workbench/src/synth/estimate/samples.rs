//! The operators that are synthesised alone for a fit. They vary all that `operators` counts.

use bowyer_specgen::hardware::OperatorKind::{self, *};
use bowyer_specgen::hardware::{LANE_SIZES, Operator};

type Lanes = [usize; LANE_SIZES.len()];

const BYTE: Lanes = [1, 0, 0, 0];
const HALF: Lanes = [0, 1, 0, 0];
const WORD: Lanes = [0, 0, 1, 0];
const DOUBLE: Lanes = [0, 0, 0, 1];
const SPLIT: Lanes = [4, 2, 1, 0];
const VECTOR: Lanes = [16, 8, 4, 0];

/// Each kind at each of these lanes, modes and stages. A negative number of stages is iterative.
type Family = (
    &'static [OperatorKind],
    &'static [Lanes],
    &'static [u16],
    &'static [i16],
);

const FAMILIES: &[Family] = &[
    (&[Logic], &[WORD], &[1, 4, 3, 7], &[1]),
    (&[Select], &[BYTE, WORD, SPLIT], &[1], &[1]),
    (
        &[Shuffle],
        &[[0, 0, 4, 0], [0, 8, 0, 0], SPLIT, VECTOR],
        &[1],
        &[1],
    ),
    (
        &[Adder],
        &[WORD, SPLIT],
        &[1, 3, 0xf, 0x30, 0x33, 0xc0, 0x100, 0xfc3, 0x1fff],
        &[1],
    ),
    (&[Adder], &[BYTE, HALF, DOUBLE], &[1, 0x10, 0x1fff], &[1]),
    (&[Shifter], &[WORD, SPLIT], &[2, 3, 0xc, 0x1f], &[1]),
    (&[Shifter], &[HALF, DOUBLE], &[3], &[1]),
    (&[Counter], &[HALF, WORD, SPLIT], &[1, 4, 7], &[1]),
    (&[Multiplier], &[HALF, WORD], &[1, 3], &[1, 2, 3, 4, -4]),
    (&[Multiplier], &[SPLIT], &[1, 3], &[1, 2, -8]),
    (&[Multiplier], &[WORD], &[1], &[-2, -16]),
    (&[Divider], &[BYTE, HALF], &[1], &[1, 4, -4]),
    (&[Divider], &[WORD], &[1], &[1, 8, -8, -16, -34]),
    (&[FloatAdder], &[WORD], &[3], &[1, 2, 3, 5, 8]),
    (&[FloatMultiplier], &[WORD], &[1], &[1, 2, 3, 6, -4, -8]),
    (&[FloatDivider, FloatRoot], &[WORD], &[1], &[1, 12, -6, -28]),
    (&[FloatComparator], &[WORD], &[0x100, 0xff0], &[1]),
    (&[ToFloat, FromFloat], &[WORD], &[1], &[1, 2, 3, 5]),
    (&[ToFloat, FromFloat], &[DOUBLE], &[1], &[1]),
];

pub fn operators() -> Vec<Operator> {
    let mut all = Vec::new();
    for &(kinds, lanes, modes, stages) in FAMILIES {
        for (&kind, &lanes) in pairs(kinds, lanes) {
            let bits = LANE_SIZES
                .iter()
                .zip(lanes)
                .map(|(size, lanes)| size * lanes);
            all.extend(pairs(modes, stages).map(|(&modes, &stages)| Operator {
                kind,
                first: 0,
                stages: stages.unsigned_abs(),
                is_iterative: stages < 0,
                bits: bits.clone().max().unwrap_or(0),
                lanes,
                modes,
            }));
        }
    }
    all
}

fn pairs<'a, A, B>(firsts: &'a [A], seconds: &'a [B]) -> impl Iterator<Item = (&'a A, &'a B)> {
    firsts
        .iter()
        .flat_map(move |a| seconds.iter().map(move |b| (a, b)))
}
