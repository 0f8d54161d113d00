//! The model's integer operators as circuits. A word's length is its type's width, a power of two.

use super::netlist::{Addend, Bit, Fact, Netlist, Word};
use bowyer_model::{BinaryOp, Comparison, UnaryOp};

/// A longer sum is not regrouped, since that takes quadratic time.
const MOST_ADDENDS: usize = 40;

/// The number is extended by its sign.
pub fn constant(number: i128, width: usize) -> Word {
    (0..width)
        .map(|k| Bit::from(number >> k.min(127) & 1 == 1))
        .collect()
}

pub fn resize(word: &[Bit], width: usize, signed: bool) -> Word {
    let fill = if signed {
        word[word.len() - 1]
    } else {
        Bit::ZERO
    };
    (0..width)
        .map(|k| word.get(k).copied().unwrap_or(fill))
        .collect()
}

/// Extended with zeros.
pub fn as_constant(word: &[Bit]) -> Option<u128> {
    let mut bits = word.iter().rev();
    bits.try_fold(0, |number, bit| {
        Some(number << 1 | u128::from(bit.as_constant()?))
    })
}

pub fn shifted_left(word: &[Bit], count: usize) -> Word {
    (0..word.len())
        .map(|k| k.checked_sub(count).map_or(Bit::ZERO, |k| word[k]))
        .collect()
}

/// How many bits a signed number needs.
pub fn signed_width(number: i128) -> usize {
    129 - (number ^ number >> 127).leading_zeros() as usize
}

fn complement(word: &[Bit]) -> Word {
    word.iter().map(|&bit| !bit).collect()
}

fn shifted(op: BinaryOp, signed: bool, word: &[Bit], count: usize) -> Word {
    let width = word.len();
    match op {
        BinaryOp::Shl => shifted_left(word, count),
        BinaryOp::RotateRight => [&word[count..], &word[..count]].concat(),
        BinaryOp::RotateLeft => [&word[width - count..], &word[..width - count]].concat(),
        _ => resize(&word[count..], width, signed),
    }
}

impl Netlist {
    /// A word of unknowns, but for the bits that its signed bounds settle. `bit` gives the others.
    pub fn bounded(
        &mut self,
        width: usize,
        [least, most]: [i128; 2],
        mut bit: impl FnMut(&mut Self, usize) -> Bit,
    ) -> Word {
        let needed = signed_width(least).max(signed_width(most));
        let is_settled = |k| k + 1 == needed && least >= 0;
        let low = (0..needed.min(width)).map(|k| {
            if is_settled(k) {
                Bit::ZERO
            } else {
                bit(self, k)
            }
        });
        let low: Word = low.collect();
        if needed <= width {
            let below = self.less(true, &low, &constant(least, needed));
            let above = self.less(true, &constant(most, needed), &low);
            let holds = self.and(!below, !above);
            self.facts.push(Fact {
                subject: low.clone(),
                holds,
            });
        }
        resize(&low, width, true)
    }

    pub fn any(&mut self, word: &[Bit]) -> Bit {
        word.iter().fold(Bit::ZERO, |any, &bit| self.or(any, bit))
    }

    pub fn choose(&mut self, condition: Bit, then: &[Bit], otherwise: &[Bit]) -> Word {
        self.bitwise(then, otherwise, |this, a, b| this.choice(condition, a, b))
    }

    /// The lane that the index names, modulo their number, which is a power of two.
    pub fn pick(&mut self, mut lanes: Vec<Word>, index: &[Bit]) -> Word {
        for &bit in &index[..lanes.len().ilog2() as usize] {
            self.controls.push(bit);
            lanes = lanes
                .chunks(2)
                .map(|pair| self.choose(bit, &pair[1], &pair[0]))
                .collect();
        }
        lanes.swap_remove(0)
    }

    pub fn compare(&mut self, comparison: Comparison, signed: bool, a: &[Bit], b: &[Bit]) -> Bit {
        match comparison {
            Comparison::Ne => {
                let differences = self.bitwise(a, b, Self::xor);
                self.any(&differences)
            }
            Comparison::Lt => self.less(signed, a, b),
            Comparison::Gt => self.less(signed, b, a),
            _ => !self.compare(comparison.negated(), signed, a, b),
        }
    }

    /// `None` for an operator on floats.
    pub fn unary(&mut self, op: UnaryOp, signed: bool, a: &[Bit]) -> Option<Word> {
        let width = a.len();
        let zero = constant(0, width);
        Some(match op {
            UnaryOp::Sqrt => return None,
            UnaryOp::Not => complement(a),
            UnaryOp::Neg => self.add(&zero, a, true),
            UnaryOp::Abs => self.negate_if(if signed { a[width - 1] } else { Bit::ZERO }, a),
            UnaryOp::BitReverse => a.iter().rev().copied().collect(),
            UnaryOp::ByteSwap => a.chunks(8).rev().flatten().copied().collect(),
            UnaryOp::Popcount => a
                .iter()
                .fold(zero.clone(), |count, &bit| self.ripple(&count, &zero, bit)),
            UnaryOp::LeadingZeros => {
                let bits = a.iter().zip((0..width as i128).rev());
                bits.fold(constant(width as i128, width), |count, (&bit, above)| {
                    self.choose(bit, &constant(above, width), &count)
                })
            }
            UnaryOp::TrailingZeros => {
                let reversed = self.unary(UnaryOp::BitReverse, signed, a)?;
                self.unary(UnaryOp::LeadingZeros, signed, &reversed)?
            }
        })
    }

    /// `None` for a division by anything but a positive power of two.
    pub fn binary(&mut self, op: BinaryOp, signed: bool, a: &[Bit], b: &[Bit]) -> Option<Word> {
        use BinaryOp::*;
        let width = a.len();
        let longer = |width| [a, b].map(|word| resize(word, width, signed));
        Some(match op {
            Add | Sub => self.add(a, b, op == Sub),
            Mul => self.multiply(a, b),
            MulHigh => {
                let [a, b] = longer(2 * width);
                self.multiply(&a, &b).split_off(width)
            }
            Div | Rem => self.divide(op, signed, a, b)?,
            AddSat | SubSat => {
                let [a, b] = longer(width + 2);
                let exact = self.add(&a, &b, op == SubSat);
                let (kept, is_negative) = (&exact[..width], exact[width + 1]);
                let overflows = self.compare(
                    Comparison::Ne,
                    signed,
                    &resize(kept, width + 2, signed),
                    &exact,
                );
                let mut limit = vec![!is_negative; width];
                limit[width - 1] = if signed { is_negative } else { !is_negative };
                self.choose(overflows, &limit, kept)
            }
            Min | Max => {
                let less = self.less(signed, a, b);
                self.choose(if op == Min { less } else { !less }, a, b)
            }
            And => self.bitwise(a, b, Self::and),
            Or => self.bitwise(a, b, Self::or),
            Xor => self.bitwise(a, b, Self::xor),
            Shl | Shr | RotateLeft | RotateRight => {
                self.shift(op, signed, a, &b[..width.ilog2() as usize])
            }
            ShrRound => {
                let doubled = [&[Bit::ZERO], a].concat();
                let halves = self.shift(Shr, signed, &doubled, &b[..width.ilog2() as usize]);
                self.ripple(&halves[1..], &constant(0, width), halves[0])
            }
        })
    }

    /// A sum is built from all its terms in one order, so that grouping makes no difference.
    pub fn add(&mut self, a: &[Bit], b: &[Bit], subtracts: bool) -> Word {
        let (mut addends, mut number) = (Vec::new(), 0i128);
        for (word, negates) in [(a, false), (b, subtracts)] {
            let own = vec![Addend {
                word: word.to_vec(),
                is_subtracted: false,
            }];
            let known = self.sums.get(word).filter(|it| it.len() < MOST_ADDENDS);
            for mut addend in known.cloned().unwrap_or(own) {
                addend.is_subtracted ^= negates;
                match as_constant(&addend.word) {
                    Some(bits) if addend.is_subtracted => {
                        number = number.wrapping_sub(bits as i128)
                    }
                    Some(bits) => number = number.wrapping_add(bits as i128),
                    None => addends.push(addend),
                }
            }
        }
        addends.sort_by_cached_key(|addend| {
            let signatures = addend.word.iter().map(|&bit| self.signature(bit));
            (addend.is_subtracted, Vec::from_iter(signatures))
        });
        addends.push(Addend {
            word: constant(number, a.len()),
            is_subtracted: false,
        });
        let sum = addends.iter().fold(constant(0, a.len()), |sum, addend| {
            match addend.is_subtracted {
                true => self.ripple(&sum, &complement(&addend.word), Bit::ONE),
                false => self.ripple(&sum, &addend.word, Bit::ZERO),
            }
        });
        self.sums.insert(sum.clone(), addends);
        sum
    }

    fn ripple(&mut self, a: &[Bit], b: &[Bit], mut carry: Bit) -> Word {
        self.bitwise(a, b, |this, a, b| {
            let half = this.xor(a, b);
            let sum = this.xor(carry, half);
            carry = this.majority(carry, a, b);
            sum
        })
    }

    fn less(&mut self, signed: bool, a: &[Bit], b: &[Bit]) -> Bit {
        (0..a.len()).fold(Bit::ZERO, |less, k| match signed && k + 1 == a.len() {
            true => self.majority(less, a[k], !b[k]),
            false => self.majority(less, !a[k], b[k]),
        })
    }

    fn negate_if(&mut self, condition: Bit, word: &[Bit]) -> Word {
        let negated = self.add(&constant(0, word.len()), word, true);
        self.choose(condition, &negated, word)
    }

    fn divide(&mut self, op: BinaryOp, signed: bool, a: &[Bit], b: &[Bit]) -> Option<Word> {
        let count = as_constant(b).filter(|it| it.is_power_of_two())?.ilog2() as usize;
        if signed && count + 1 == a.len() {
            return None;
        }
        let mut rounded = a.to_vec();
        if signed && count > 0 {
            let bias = resize(&vec![a[a.len() - 1]; count], a.len(), false);
            rounded = self.add(a, &bias, false);
        }
        let quotient = shifted(BinaryOp::Shr, signed, &rounded, count);
        Some(match op {
            BinaryOp::Div => quotient,
            _ => self.add(a, &shifted_left(&quotient, count), true),
        })
    }

    fn shift(&mut self, op: BinaryOp, signed: bool, word: &[Bit], count: &[Bit]) -> Word {
        self.controls.extend(count);
        (count.iter().enumerate()).fold(word.to_vec(), |word, (k, &bit)| {
            self.choose(bit, &shifted(op, signed, &word, 1 << k), &word)
        })
    }

    fn bitwise(
        &mut self,
        a: &[Bit],
        b: &[Bit],
        mut gate: impl FnMut(&mut Self, Bit, Bit) -> Bit,
    ) -> Word {
        a.iter().zip(b).map(|(&a, &b)| gate(self, a, b)).collect()
    }
}
