//! Values on which to try an instruction against a cone, so that few proofs are tried in vain.

use super::cone::{Cone, Leaf, low_bits};
use bowyer_ir::{Type, sign_extend};
use fastrand::Rng;
use smallvec::SmallVec;

pub const SAMPLES: usize = 64;

/// Middling numbers come first, since large ones saturate and small ones shift to nothing.
const MAGNITUDES: [u32; 8] = [13, 64, 6, 23, 31, 15, 3, 46];

pub struct Sample {
    pub leaves: SmallVec<[u128; 4]>,
    pub expected: Option<u128>,
}

/// Each is made when it is first asked for, since the first rules out most instructions.
pub struct Samples<'c> {
    cone: &'c Cone,
    /// The cone's constants, around which its behaviour is likely to change.
    literals: &'c [i64],
    made: Vec<Sample>,
    random: Rng,
}

impl<'c> Samples<'c> {
    pub fn new(cone: &'c Cone, literals: &'c [i64]) -> Self {
        Samples {
            cone,
            literals,
            made: Vec::new(),
            random: Rng::with_seed(1),
        }
    }

    pub fn get(&mut self, index: usize) -> &Sample {
        while self.made.len() <= index {
            let mut leaves: SmallVec<[u128; 4]> =
                self.cone.leaves.iter().map(|&it| self.leaf(it)).collect();
            // Chance alone would never make two leaves equal.
            if self.made.len() % 8 == 7
                && let [a, .., b] = self.cone.leaves[..]
                && a == b
            {
                leaves[0] = leaves[leaves.len() - 1];
            }
            let expected = self.cone.evaluate(&leaves);
            self.made.push(Sample { leaves, expected });
        }
        &self.made[index]
    }

    /// Whether the cone ever gives more than a constant or one of its leaves. If not, many
    /// instructions agree with the samples, and none is likely to equal the cone.
    pub fn tell_anything(&mut self) -> bool {
        let (first, bits) = (self.get(0).expected, self.cone.goal_bits());
        let is_copied = |this: &mut Self, leaf: usize| {
            (0..SAMPLES).all(|k| {
                let sample = this.get(k);
                sample.expected == Some(low_bits(sample.leaves[leaf], bits))
            })
        };
        (1..SAMPLES).any(|k| self.get(k).expected != first)
            && (bits == 1 || !(0..self.cone.leaves.len()).any(|leaf| is_copied(self, leaf)))
    }

    fn leaf(&mut self, leaf: Leaf) -> u128 {
        let Leaf { ty, range } = leaf;
        if !matches!(ty, Type::I32 | Type::I64) {
            let bits = ty.lanes().map_or(16, |lanes| lanes.bits.into());
            let lane = |k| low_bits(self.number(bits) as u128, bits) << (k * bits);
            return (0..ty.bits() / bits).map(lane).sum();
        }
        let (least, span) = (
            i128::from(range.min),
            i128::from(range.max) - i128::from(range.min) + 1,
        );
        let within = least + (i128::from(self.number(ty.bits())) - least).rem_euclid(span);
        let known = sign_extend(within as u64 & range.possible | range.certain, ty.bits());
        low_bits(known.clamp(range.min, range.max) as u128, ty.bits())
    }

    fn number(&mut self, bits: u32) -> i64 {
        let (index, random) = (self.made.len(), &mut self.random);
        let magnitude = MAGNITUDES[index % MAGNITUDES.len()].min(bits);
        let number = match if index < 2 * MAGNITUDES.len() {
            0
        } else {
            random.u8(..5)
        } {
            0 | 1 => return random.i64(..) >> (64 - magnitude),
            2 => 1 << (bits - 1),
            3 => random.choice(self.literals).copied().unwrap_or(0),
            _ => random.i64(-1..=1) << random.u32(..bits),
        };
        sign_extend(number.wrapping_add(random.i64(-1..=1)) as u64, bits)
    }
}
