//! The integer intrinsics, in terms of plain operations at any width.

use super::builder::Code;
use super::value::{UpperBits, Val};
use crate::llvm::text::types::Ty;
use bowyer_ir::Binary::{self, *};
use bowyer_ir::writer::number;
use bowyer_ir::{Op, Operand, Type};

#[derive(Clone, Copy, PartialEq)]
pub enum Counted {
    Ones,
    LeadingZeros,
    TrailingZeros,
}

impl Code {
    pub fn absolute(&mut self, ty: &Ty, value: &Val) -> Val {
        let negated = self.arithmetic(Sub, ty, &Val::zero(ty), value);
        self.arithmetic(MaxS, ty, value, &negated)
    }

    pub fn count_bits(&mut self, what: Counted, bits: u32, value: &Val) -> Val {
        if what == Counted::TrailingZeros {
            let (below, inverse) = (
                self.with_constant(Sub, bits, value, 1),
                self.with_constant(Xor, bits, value, -1),
            );
            let trailing = self.integer(And, bits, &below, &inverse);
            return self.count_bits(Counted::Ones, bits, &trailing);
        }
        let limbs = self.limbs(bits, value, false);
        let mut count = Operand::ZERO;
        if what == Counted::Ones {
            for limb in limbs {
                let ones = self.count_ones(limb);
                count = self.binary(Add, count, ones);
            }
        } else {
            let mut top = limbs[0];
            count = number(bits.wrapping_sub(32));
            for (index, &limb) in (1..).zip(&limbs).skip(1) {
                top = self.compute(Op::Select, &[limb, limb, top], Type::I32);
                let above = number(bits.wrapping_sub(32 * index));
                count = self.compute(Op::Select, &[limb, above, count], Type::I32);
            }
            let zeros = self.leading_zeros(top);
            count = self.binary(Add, count, zeros);
        }
        match self.resize(32, bits, &count.into(), false) {
            Val::One(count, _) => Val::One(count, UpperBits::extended(false)),
            wide => wide,
        }
    }

    /// Sums of neighbouring fields, which double in width.
    fn count_ones(&mut self, mut word: Operand) -> Operand {
        for (width, mask) in [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f)] {
            let shifted = self.binary(ShrU, word, number(width));
            let [low, high] = [word, shifted].map(|fields| self.binary(And, fields, number(mask)));
            word = self.binary(Add, low, high);
        }
        let total = self.binary(Mul, word, number(0x0101_0101));
        self.binary(ShrU, total, number(24))
    }

    /// A binary search, without branches.
    fn leading_zeros(&mut self, mut word: Operand) -> Operand {
        let mut count = Operand::ZERO;
        for step in [16, 8, 4, 2] {
            let clear = self.binary(LtU, word, number(1 << (32 - step)));
            let shift = self.binary(Mul, clear, number(step));
            word = self.binary(Shl, word, shift);
            count = self.binary(Add, count, shift);
        }
        let last = [1 << 31, 1].map(|limit| self.binary(LtU, word, number(limit)));
        last.into_iter()
            .fold(count, |count, clear| self.binary(Add, count, clear))
    }

    /// Reverses the order of the fields of `unit` bits.
    pub fn reverse(&mut self, bits: u32, unit: u32, value: &Val) -> Val {
        let mut limbs = self.limbs(bits, value, false);
        for limb in &mut limbs {
            for width in [16, 8, 4, 2, 1].into_iter().filter(|&width| width >= unit) {
                let mask = number(u32::MAX / ((1 << width) + 1));
                let (low, high) = (
                    self.binary(And, *limb, mask),
                    self.binary(ShrU, *limb, number(width)),
                );
                let (up, down) = (
                    self.binary(Shl, low, number(width)),
                    self.binary(And, high, mask),
                );
                *limb = self.binary(Or, up, down);
            }
        }
        limbs.reverse();
        let padded = bits.next_multiple_of(32);
        let reversed = self.join_limbs(padded, &limbs);
        let reversed = self.with_constant(ShrU, padded, &reversed, (padded - bits).into());
        self.resize(padded, bits, &reversed, false)
    }

    /// Shifts the concatenation of `high` and `low`, and keeps the half that the shift moves into.
    pub fn funnel_shift(&mut self, left: bool, bits: u32, [high, low, count]: [&Val; 3]) -> Val {
        let (towards, away, kept, other) = if left {
            (Shl, ShrU, high, low)
        } else {
            (ShrU, Shl, low, high)
        };
        let count = self.resize(bits, 32, count, false);
        let count = match bits.is_power_of_two() {
            true => self.binary(And, count.operand(), number(bits - 1)),
            false => self.binary(RemU, count.operand(), number(bits)),
        };
        let mut shift = |op, value: &Val, count: Operand| {
            let count = self.resize(32, bits, &count.into(), false);
            self.integer(op, bits, value, &count)
        };
        let kept = shift(towards, kept, count);
        let other = match count.as_const() {
            Some(0) => return kept,
            Some(count) => shift(away, other, number(bits - count as u32)),
            // In two steps, because one of the whole width would do nothing.
            None => {
                let other = shift(away, other, number(1));
                let rest = self.binary(Sub, number(bits - 1), count);
                let rest = self.resize(32, bits, &rest.into(), false);
                self.integer(away, bits, &other, &rest)
            }
        };
        self.integer(Or, bits, &kept, &other)
    }

    /// The wrapped result of `Add`, `Sub` or `Mul`, and whether it differs from the true one.
    pub fn overflowing(
        &mut self,
        op: Binary,
        signed: bool,
        bits: u32,
        a: &Val,
        b: &Val,
    ) -> [Val; 2] {
        let result = self.integer(op, bits, a, b);
        let overflows = match (op, signed) {
            (Mul, _) => {
                let [a, b, kept] =
                    [a, b, &result].map(|value| self.resize(bits, 2 * bits, value, signed));
                let exact = self.integer(Mul, 2 * bits, &a, &b);
                self.integer(Ne, 2 * bits, &exact, &kept)
            }
            (_, false) => self.integer(if op == Add { LtU } else { GtU }, bits, &result, a),
            (_, true) => {
                let fell = self.integer(LtS, bits, &result, a);
                let should_fall = self.with_constant(if op == Add { LtS } else { GtS }, bits, b, 0);
                self.integer(Xor, 1, &fell, &should_fall)
            }
        };
        [result, overflows]
    }

    pub fn saturating(&mut self, op: Binary, signed: bool, bits: u32, a: &Val, b: &Val) -> Val {
        // A clamp of the exact result is the form that selection knows.
        if bits < 32 {
            let [a, b] = [a, b].map(|value| self.resize(bits, 32, value, signed));
            let most = (1 << (bits - u32::from(signed))) - 1;
            let exact = self.integer(op, 32, &a, &b);
            let raised = self.with_constant(MaxS, 32, &exact, if signed { !most } else { 0 });
            return Val::One(
                self.with_constant(MinS, 32, &raised, most).operand(),
                UpperBits::extended(signed),
            );
        }
        let [result, overflows] = self.overflowing(op, signed, bits, a, b);
        let limit = match signed {
            true => self.limit_with_sign_of(bits, a),
            false => Val::integer(bits, if op == Add { -1 } else { 0 }),
        };
        self.select(&Ty::Int(bits), &overflows, &limit, &result)
    }

    pub fn saturating_shift(&mut self, signed: bool, bits: u32, a: &Val, count: &Val) -> Val {
        let shifted = self.integer(Shl, bits, a, count);
        let back = self.integer(if signed { ShrS } else { ShrU }, bits, &shifted, count);
        let overflows = self.integer(Ne, bits, &back, a);
        let limit = match signed {
            true => self.limit_with_sign_of(bits, a),
            false => Val::integer(bits, -1),
        };
        self.select(&Ty::Int(bits), &overflows, &limit, &shifted)
    }

    /// The least signed number if `a` is negative, and otherwise the greatest.
    fn limit_with_sign_of(&mut self, bits: u32, a: &Val) -> Val {
        let sign = self.with_constant(ShrS, bits, a, (bits - 1).into());
        let most = self.with_constant(ShrU, bits, &Val::integer(bits, -1), 1);
        self.integer(Xor, bits, &sign, &most)
    }

    /// -1, 0 or 1, in `to` bits.
    pub fn three_way(&mut self, signed: bool, bits: u32, to: u32, a: &Val, b: &Val) -> Val {
        let [above, below] = if signed { [GtS, LtS] } else { [GtU, LtU] }.map(|op| {
            let holds = self.integer(op, bits, a, b);
            self.resize(1, to, &holds, false)
        });
        self.integer(Sub, to, &above, &below)
    }
}
