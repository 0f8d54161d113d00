//! Comparisons, selects, and what the branches above a block tell about them.

use super::walk::{Simplifier, ordered};
use crate::analysis::range::low_bits;
use bowyer_ir::Binary::{self, *};
use bowyer_ir::{Op, Operand, Type};

impl Simplifier<'_, '_> {
    pub(super) fn comparison(&mut self, op: Binary, a: Operand, b: Operand) -> Option<Operand> {
        let (ty, flag) = (self.type_of(a), |holds: bool| {
            Some(Operand::i32(holds.into()))
        });
        if a == b {
            return flag(op.apply(32, 0, 0) == Some(1));
        } else if let Some(holds) = self.known(op, a, b) {
            return flag(holds);
        }
        let (number, zero) = (b.as_const()?, Operand::Const(ty, 0));
        let is_minus_one = number == low_bits(ty.bits());
        // The tile branches on a comparison with zero at no cost.
        Some(match (op, number, self.as_binary(a)) {
            (LeU, 0, _) | (LtU, 1, _) => self.binary(Eq, a, zero),
            (GtU, 0, _) | (GeU, 1, _) => self.binary(Ne, a, zero),
            (LtS, 1, _) => self.binary(LeS, a, zero),
            (GeS, 1, _) => self.binary(GtS, a, zero),
            (GtS, ..) if is_minus_one => self.binary(GeS, a, zero),
            (LeS, ..) if is_minus_one => self.binary(LtS, a, zero),
            (Eq | Ne, 0 | 1, Some((inner, x, y)))
                if inner.is_comparison() && (op == Eq) == (number == 0) =>
            {
                self.binary(inner.negated()?, x, y)
            }
            (Ne, 0, _) | (Eq, 1, _) if ty == Type::I32 && self.range(a).possible == 1 => a,
            (Eq | Ne, 0, Some((RemS, x, Operand::Const(_, divisor))))
                if divisor.is_power_of_two() =>
            {
                let low = self.binary(And, x, Operand::Const(ty, divisor - 1));
                self.binary(op, low, zero)
            }
            (LtU | GeU, ..) => self.narrow_interval(a, number, op == LtU)?,
            (LeU | GtU, ..) => self.narrow_interval(a, number.checked_add(1)?, op == LeU)?,
            _ => return None,
        })
    }

    /// Merges two tests against zero into one, which a branch or a select makes at no cost.
    pub(super) fn both_zero_tests(
        &mut self,
        join: Binary,
        test: Binary,
        x: Operand,
        y: Operand,
    ) -> Option<Operand> {
        let merge = if (join == And) == (test == Eq) {
            Or
        } else {
            MinU
        };
        self.context.costs().filter(|it| it.is_single(merge))?;
        let merged = self.binary(merge, x, y);
        Some(self.binary(test, merged, Operand::ZERO))
    }

    /// Clang tests whether a byte lies in an interval by `zext8(x + k) < length`. If `x` has no more bits
    /// than that, a 32-bit test needs no extension.
    fn narrow_interval(
        &mut self,
        tested: Operand,
        length: u64,
        is_inside: bool,
    ) -> Option<Operand> {
        let extension = self.definition(tested)?;
        let Op::Extend {
            signed: false,
            bits,
        } = extension.op
        else {
            return None;
        };
        let (Add, x, Operand::Const(_, k)) = self.as_binary(extension.args[0])? else {
            return None;
        };
        let (size, length) = (1i64 << bits, i64::try_from(length).ok()?);
        let range = Some(self.range(x)).filter(|it| it.max - it.min < size && length < size)?;
        // The interval may wrap round, and then the rest does not.
        let start = range.min + (-(k as i64) - range.min).rem_euclid(size);
        let (start, length, is_inside) = match start + length <= range.min + size {
            true => (start, length, is_inside),
            false => (start + length - size, size - length, !is_inside),
        };
        let offset = self.binary(Add, x, Operand::i32(-start as i32));
        Some(self.binary(
            if is_inside { LtU } else { GeU },
            offset,
            Operand::i32(length as i32),
        ))
    }

    pub(super) fn select(&mut self, args: &mut [Operand], ty: Type) -> Option<Operand> {
        let [condition, a, b] = args else {
            return None;
        };
        self.strip_test(condition, a, b);
        let (condition, a, b) = (*condition, *a, *b);
        if self.type_of(a) != ty || self.type_of(b) != ty {
            return None;
        } else if let Some(holds) = self.truth(condition).or((a == b).then_some(true)) {
            return Some(if holds { a } else { b });
        } else if ty != Type::I32 {
            return None;
        } else if let (Some(chosen @ 0..=1), Some(0..=1)) = (a.as_const(), b.as_const()) {
            return Some(self.binary(if chosen == 1 { Ne } else { Eq }, condition, Operand::ZERO));
        }
        let op = match self.as_binary(condition)? {
            (op, x, y) if (x, y) == (a, b) => op,
            (op, x, y) if (x, y) == (b, a) => op.swapped()?,
            _ => return None,
        };
        let op = match op {
            Eq => return Some(b),
            Ne => return Some(a),
            LtS | LeS => MinS,
            LtU | LeU => MinU,
            GtS | GeS => MaxS,
            GtU | GeU => MaxU,
            _ => return None,
        };
        Some(self.binary(op, a, b))
    }

    /// Makes a choice on `x != 0` or `x == 0` one on `x`.
    pub(super) fn strip_test<T>(&self, condition: &mut Operand, then: &mut T, otherwise: &mut T) {
        while let Some((op @ (Eq | Ne), inner, Operand::ZERO)) = self.as_binary(*condition) {
            *condition = inner;
            if op == Eq {
                std::mem::swap(then, otherwise);
            }
        }
    }

    /// Whether the condition holds in the current block, if that is known.
    pub(super) fn truth(&self, condition: Operand) -> Option<bool> {
        let (op, a, b) = self.as_comparison(condition);
        self.known(op, a, b)
    }

    /// Records a fact for the current block and those that it dominates.
    pub(super) fn learn(&mut self, condition: Operand, holds: bool) {
        let (op, a, b) = self.as_comparison(condition);
        let op = if holds {
            op
        } else {
            op.negated().expect("it is a comparison")
        };
        let implied: &[_] = match op {
            LtS => &[LeS, Ne],
            LtU => &[LeU, Ne],
            GtS => &[GeS, Ne],
            GtU => &[GeU, Ne],
            Eq => &[LeS, GeS, LeU, GeU],
            _ => &[],
        };
        for &op in implied.iter().chain([&op]) {
            if self.known(op, a, b).is_none() {
                let (op, holds) = positive(op);
                self.facts.insert((op, a, b), (self.block, holds));
            }
        }
    }

    fn known(&self, op: Binary, a: Operand, b: Operand) -> Option<bool> {
        if let Some(holds) = self.range(a).decide(op, self.range(b)) {
            return Some(holds);
        }
        let (op, is_same) = positive(op);
        let &(home, holds) = self.facts.get(&(op, a, b))?;
        self.dominators
            .dominates(home, self.block)
            .then_some(holds == is_same)
    }

    fn as_comparison(&self, condition: Operand) -> (Binary, Operand, Operand) {
        let comparison = self
            .as_binary(condition)
            .filter(|(op, ..)| op.is_comparison());
        comparison.unwrap_or(ordered(Ne, condition, Operand::ZERO))
    }
}

/// A fact is kept under either a comparison or its negation. Gives that one, and whether it is `op`.
fn positive(op: Binary) -> (Binary, bool) {
    let kept = op.negated().map_or(op, |negated| negated.min(op));
    (kept, kept == op)
}
