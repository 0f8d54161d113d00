//! Integers wider than 64 bits, as 32-bit limbs. Clang uses them for runs of bit fields, for
//! overflow checks, and for the bits of a vector.

use super::builder::Code;
use super::value::Val;
use crate::llvm::text::types::Ty;
use bowyer_ir::Binary::{self, *};
use bowyer_ir::writer::number;
use bowyer_ir::{Op, Operand, Type};

impl Code {
    /// The limbs of an integer of any width, lowest first, the last extended.
    pub(super) fn limbs(&mut self, bits: u32, value: &Val, signed: bool) -> Vec<Operand> {
        if let Val::Many(limbs) = value {
            let widths = (0..bits).step_by(32).map(|start| (bits - start).min(32));
            return widths
                .zip(&**limbs)
                .map(|(bits, limb)| self.extended(bits, limb, signed))
                .collect();
        }
        let whole = self.extended(bits, value, signed);
        if bits <= 32 {
            return vec![whole];
        }
        let high = self.binary(ShrU, whole, Operand::Const(Type::I64, 32));
        [whole, high]
            .map(|half| self.reinterpret(half, Type::I32))
            .into()
    }

    pub(super) fn join_limbs(&mut self, bits: u32, limbs: &[Operand]) -> Val {
        match bits {
            ..=32 => limbs[0].into(),
            33..=64 => {
                let [low, high] = [0, 1].map(|index| self.reinterpret(limbs[index], Type::I64));
                let high = self.binary(Shl, high, Operand::Const(Type::I64, 32));
                self.binary(Or, low, high).into()
            }
            _ => limbs.iter().map(|&limb| limb.into()).collect(),
        }
    }

    pub(super) fn sign_limb(&mut self, limbs: &[Operand]) -> Operand {
        self.binary(ShrS, limbs[limbs.len() - 1], number(31))
    }

    pub(super) fn wide(&mut self, op: Binary, bits: u32, a: &Val, b: &Val) -> Val {
        let signed = matches!(op, ShrS | LtS | LeS | GtS | GeS);
        let (x, y) = (self.limbs(bits, a, signed), self.limbs(bits, b, signed));
        let limbs = match op {
            And | Or | Xor => x
                .iter()
                .zip(&y)
                .map(|(&x, &y)| self.binary(op, x, y))
                .collect(),
            Add | Sub => self.add_limbs(op, &x, &y),
            Mul => self.multiply_limbs(&x, &y),
            Shl | ShrS | ShrU => self.shift_limbs(op, x, y[0]),
            MinS | MinU | MaxS | MaxU => {
                let below = self.wide(
                    if matches!(op, MinS | MaxS) { LtS } else { LtU },
                    bits,
                    a,
                    b,
                );
                let (first, second) = if matches!(op, MinS | MinU) {
                    (a, b)
                } else {
                    (b, a)
                };
                return self.select(&Ty::Int(bits), &below, first, second);
            }
            _ => return Val::flag(self.compare_limbs(op, &x, &y)),
        };
        self.join_limbs(bits, &limbs)
    }

    fn add_limbs(&mut self, op: Binary, x: &[Operand], y: &[Operand]) -> Vec<Operand> {
        let mut carry = Operand::ZERO;
        let wrapped = if op == Add { LtU } else { GtU };
        let limb = |(&x, &y): (&Operand, &Operand)| {
            let partial = self.binary(op, x, y);
            let whole = self.binary(op, partial, carry);
            let carries =
                [(partial, x), (whole, partial)].map(|(new, old)| self.binary(wrapped, new, old));
            carry = self.binary(Or, carries[0], carries[1]);
            whole
        };
        x.iter().zip(y).map(limb).collect()
    }

    fn multiply_limbs(&mut self, x: &[Operand], y: &[Operand]) -> Vec<Operand> {
        let mut product = vec![Operand::ZERO; x.len()];
        for (start, &x) in x.iter().enumerate().filter(|(_, x)| **x != Operand::ZERO) {
            let mut carry = Operand::Const(Type::I64, 0);
            for (limb, &y) in product[start..].iter_mut().zip(y) {
                let [x, y, old] = [x, y, *limb].map(|limb| self.reinterpret(limb, Type::I64));
                let partial = self.binary(Mul, x, y);
                let sum = [old, carry]
                    .into_iter()
                    .fold(partial, |sum, term| self.binary(Add, sum, term));
                *limb = self.reinterpret(sum, Type::I32);
                carry = self.binary(ShrU, sum, Operand::Const(Type::I64, 32));
            }
        }
        product
    }

    /// A count that is not constant is applied one of its bits at a time.
    fn shift_limbs(&mut self, op: Binary, mut limbs: Vec<Operand>, count: Operand) -> Vec<Operand> {
        if let Some(count) = count.as_const() {
            return self.shift_limbs_by(op, &limbs, count as i64);
        }
        for step in 0..=(32 * limbs.len() - 1).ilog2() {
            let shifted = self.shift_limbs_by(op, &limbs, 1 << step);
            let wanted = self.binary(And, count, number(1 << step));
            for (limb, shifted) in limbs.iter_mut().zip(shifted) {
                *limb = self.compute(Op::Select, &[wanted, shifted, *limb], Type::I32);
            }
        }
        limbs
    }

    fn shift_limbs_by(&mut self, op: Binary, limbs: &[Operand], count: i64) -> Vec<Operand> {
        let fill = if op == ShrS {
            self.sign_limb(limbs)
        } else {
            Operand::ZERO
        };
        let at = |index| {
            usize::try_from(index).map_or(Operand::ZERO, |i| *limbs.get(i).unwrap_or(&fill))
        };
        let limb = |index: i64| {
            let start = 32 * index + if op == Shl { -count } else { count };
            let (index, skipped) = (start >> 5, start as u32 & 31);
            if skipped == 0 {
                return at(index);
            }
            let low = self.binary(ShrU, at(index), number(skipped));
            let high = self.binary(Shl, at(index + 1), number(32 - skipped));
            self.binary(Or, low, high)
        };
        (0..limbs.len() as i64).map(limb).collect()
    }

    /// The highest limbs that differ decide, and only the last has a sign.
    fn compare_limbs(&mut self, op: Binary, x: &[Operand], y: &[Operand]) -> Operand {
        let unsigned = match op {
            LtS => LtU,
            LeS => LeU,
            GtS => GtU,
            GeS => GeU,
            _ => op,
        };
        let mut result = self.binary(unsigned, x[0], y[0]);
        for index in 1..x.len() {
            let op = if index + 1 == x.len() { op } else { unsigned };
            let [differ, own] = [Ne, op].map(|op| self.binary(op, x[index], y[index]));
            result = self.compute(Op::Select, &[differ, own, result], Type::I32);
        }
        result
    }
}
