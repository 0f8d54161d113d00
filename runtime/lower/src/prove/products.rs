//! Multiplication. Each bit of a product is an unknown, named by the factors' bits that decide it.
//! So products of the same numbers share their low bits, at whatever width they are taken.

use super::netlist::{Bit, Fact, Netlist, Word};
use super::words::{as_constant, constant, resize, shifted_left, signed_width};
use bowyer_model::Comparison;

/// A product with a constant that has at most so many ones may be written as a sum.
const MOST_ONES: u32 = 4;
/// The diagram of such a sum is exponential in the distance between those ones.
const NEAR: u32 = 8;

impl Netlist {
    pub fn multiply(&mut self, a: &[Bit], b: &[Bit]) -> Word {
        if let Some(sum) = self.as_sum(a, b).or_else(|| self.as_sum(b, a)) {
            return sum;
        }
        let zeros = |word: &[Bit]| word.iter().take_while(|&&bit| bit == Bit::ZERO).count();
        let shift = zeros(a) + zeros(b);
        let Some(width @ 1..) = a.len().checked_sub(shift) else {
            return constant(0, a.len());
        };
        let [x, y] = [a, b].map(|word| &word[zeros(word)..][..width]);
        let bit = |this: &mut Self, k: usize| this.product_bit(&x[..=k], &y[..=k]);
        let factors = bounds(x).zip(bounds(y));
        let product = match factors.and_then(|(x, y)| product_bounds(x, y)) {
            Some(bounds) => self.bounded(width, bounds, bit),
            None => (0..width).map(|k| bit(self, k)).collect(),
        };
        if let Some((of_x, of_y)) = factors {
            self.note_least_factors(&product, [x, y], [of_x, of_y]);
        }
        shifted_left(&resize(&product, a.len(), false), shift)
    }

    /// Only the two most negative factors give the greatest product. Fractional multiplications
    /// overflow just there, and some test the factors for it where others clamp the product.
    fn note_least_factors(
        &mut self,
        product: &[Bit],
        factors: [&[Bit]; 2],
        [[a0, a1], [b0, b1]]: [[i128; 2]; 2],
    ) -> Option<()> {
        let width = product.len();
        let [least, most] = product_bounds([a0, a1], [b0, b1])?;
        if a0 >= a1.min(0) || b0 >= b1.min(0) || signed_width(least).max(signed_width(most)) > width
        {
            return None;
        }
        let others = product_bounds([a0 + 1, a1], [b0, b1])?[1]
            .max(product_bounds([a0, a1], [b0 + 1, b1])?[1]);
        let mut compare =
            |how, word, number| self.compare(how, true, word, &constant(number, width));
        let [a, b] = [
            compare(Comparison::Eq, factors[0], a0),
            compare(Comparison::Eq, factors[1], b0),
        ];
        let (is_corner, is_other) = (
            compare(Comparison::Eq, product, a0 * b0),
            compare(Comparison::Le, product, others),
        );
        let are_least = self.and(a, b);
        let holds = self.choice(are_least, is_corner, is_other);
        self.facts.push(Fact {
            subject: product.to_vec(),
            holds,
        });
        Some(())
    }

    fn as_sum(&mut self, word: &[Bit], factor: &[Bit]) -> Option<Word> {
        let number = as_constant(factor)?;
        if let Some(other) = as_constant(word) {
            return Some(constant(number.wrapping_mul(other) as i128, word.len()));
        }
        let is_near = number
            .checked_shr(number.trailing_zeros() + NEAR)
            .unwrap_or(0)
            == 0;
        // Fields with room between them, as when the counts of a word's bytes are added up.
        let gaps = word
            .windows(2)
            .filter(|it| it[0] == Bit::ZERO && it[1] != Bit::ZERO);
        (number.count_ones() <= MOST_ONES && (is_near || gaps.count() > 1)).then(|| {
            let ones = (0..word.len()).filter(|&k| factor[k] == Bit::ONE);
            ones.fold(constant(0, word.len()), |sum, k| {
                self.add(&sum, &shifted_left(word, k), false)
            })
        })
    }

    fn product_bit(&mut self, a: &[Bit], b: &[Bit]) -> Bit {
        let key = [a.min(b).to_vec(), a.max(b).to_vec()];
        if let Some(&bit) = self.product_bits.get(&key) {
            return bit;
        }
        let bit = self.unknown();
        self.product_bits.insert(key, bit);
        bit
    }
}

/// Of the exact product of numbers within these bounds.
fn product_bounds([a0, a1]: [i128; 2], [b0, b1]: [i128; 2]) -> Option<[i128; 2]> {
    let [p, q, r, s] = [
        a0.checked_mul(b0)?,
        a0.checked_mul(b1)?,
        a1.checked_mul(b0)?,
        a1.checked_mul(b1)?,
    ];
    Some([p.min(q).min(r).min(s), p.max(q).max(r).max(s)])
}

/// Of a signed word, from its constant bits and the copies of its sign.
fn bounds(word: &[Bit]) -> Option<[i128; 2]> {
    let sign = word[word.len() - 1];
    let below = word
        .iter()
        .rposition(|&bit| bit != sign)
        .map_or(0, |k| k + 1);
    let extreme = |unknown: bool| {
        let start = -i128::from(sign.as_constant().unwrap_or(!unknown));
        word[..below].iter().rev().try_fold(start, |number, bit| {
            Some(number.checked_mul(2)? + i128::from(bit.as_constant().unwrap_or(unknown)))
        })
    };
    Some([extreme(false)?, extreme(true)?])
}
