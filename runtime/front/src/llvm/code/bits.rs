//! The integer intrinsics, at any width, in terms of the operators that the IR has at 32 bits.

use super::builder::Code;
use super::value::{UpperBits, Val};
use crate::llvm::text::types::Ty;
use bowyer_ir::Binary::{self, *};
use bowyer_ir::writer::number;
use bowyer_ir::{Op, Operand, Type, Unary};

/// The saturating operator for `Add` or `Sub`.
pub fn saturating(op: Binary, signed: bool) -> Binary {
    match (op, signed) {
        (Add, true) => AddSatS,
        (Add, false) => AddSatU,
        (_, true) => SubSatS,
        (_, false) => SubSatU,
    }
}

impl Code {
    pub fn absolute(&mut self, ty: &Ty, value: &Val) -> Val {
        let negated = self.arithmetic(Sub, ty, &Val::zero(ty), value);
        self.arithmetic(MaxS, ty, value, &negated)
    }

    /// On integers of any width, or on a vector that lies in one register.
    pub fn unary(&mut self, op: Unary, ty: &Ty, value: &Val) -> Val {
        if let Some(lanes) = ty.lanes() {
            let vector = self.word(lanes, value);
            return self.compute(Op::Unary(op), &[vector], lanes.into()).into();
        }
        match op {
            Unary::BitReverse | Unary::ByteSwap => self.reverse(op, ty.bits(), value),
            _ => self.count_bits(op, ty.bits(), value),
        }
    }

    fn on_limb(&mut self, op: Unary, limb: Operand) -> Operand {
        self.compute(Op::Unary(op), &[limb], Type::I32)
    }

    fn count_bits(&mut self, op: Unary, bits: u32, value: &Val) -> Val {
        let mut limbs = self.limbs(bits, value, false);
        let mut count = Operand::ZERO;
        if op == Unary::Popcount {
            for limb in limbs {
                let ones = self.on_limb(op, limb);
                count = self.binary(Add, count, ones);
            }
        } else {
            let mut padding = bits.next_multiple_of(32) - bits;
            if op == Unary::TrailingZeros {
                // The count must stop at the padding, and does not include it.
                limbs.reverse();
                limbs[0] = self.binary(Or, limbs[0], number(!(u32::MAX >> padding)));
                padding = 0;
            }
            // The last limb that is not 0 holds the end of the zeros.
            let passed =
                |index| number((32 * (limbs.len() - 1 - index) as u32).wrapping_sub(padding));
            let mut last = limbs[0];
            count = passed(0);
            for (index, &limb) in limbs.iter().enumerate().skip(1) {
                last = self.compute(Op::Select, &[limb, limb, last], Type::I32);
                count = self.compute(Op::Select, &[limb, passed(index), count], Type::I32);
            }
            let zeros = self.on_limb(op, last);
            count = self.binary(Add, count, zeros);
        }
        match self.resize(32, bits, &count.into(), false) {
            Val::One(count, _) => Val::One(count, UpperBits::extended(false)),
            wide => wide,
        }
    }

    fn reverse(&mut self, op: Unary, bits: u32, value: &Val) -> Val {
        let limbs = self.limbs(bits, value, false).into_iter().rev();
        let limbs: Vec<_> = limbs.map(|limb| self.on_limb(op, limb)).collect();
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
        if bits == 32 {
            let args = [a.operand(), b.operand()];
            return (self.compute(Op::Binary(saturating(op, signed)), &args, Type::I32)).into();
        }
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
