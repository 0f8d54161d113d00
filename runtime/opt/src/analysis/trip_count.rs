//! The test that ends a counted loop, and how many iterations it allows.

use super::polynomial::{Monomial, Polynomial};
use super::range::Range;
use bowyer_ir::Binary::{self, *};
use bowyer_ir::{Block, Operand};

pub type Comparison = (Binary, Polynomial, Polynomial);

/// After iteration `k` the loop goes round again if `(start + k * step) op limit`. Unless `op` is
/// `Ne`, the step leads towards the limit.
pub struct ExitTest {
    pub latch: Block,
    pub op: Binary,
    pub start: Polynomial,
    pub step: i32,
    pub limit: Polynomial,
    /// Whether the test is known to hold one step before the start.
    pub is_guarded: bool,
}

impl ExitTest {
    /// `guards` are comparisons that hold whenever the loop is entered.
    pub fn new(
        latch: Block,
        (op, start, limit): Comparison,
        step: i32,
        mut guards: impl Iterator<Item = Comparison>,
    ) -> Option<Self> {
        let mut test = ExitTest {
            latch,
            op,
            start,
            step,
            limit,
            is_guarded: false,
        };
        if step == 0 || step == i32::MIN || op == Eq || op != Ne && test.rises() != (step > 0) {
            return None;
        }
        let wanted = canonical((op, test.at(-1), test.limit.clone()));
        test.is_guarded = guards.any(|guard| canonical(guard) == wanted);
        Some(test)
    }

    /// What is compared with the limit after this iteration.
    pub fn at(&self, iteration: i32) -> Polynomial {
        self.start.clone().offset(self.step.wrapping_mul(iteration))
    }

    pub fn rises(&self) -> bool {
        matches!(self.op, LtS | LtU | LeS | LeU)
    }

    pub fn is_strict(&self) -> bool {
        matches!(self.op, LtS | LtU | GtS | GtU)
    }

    pub fn is_signed(&self) -> bool {
        matches!(self.op, LtS | LeS | GtS | GeS)
    }

    /// How far the counter moves from the first test to the last, if it ends exactly at its limit.
    pub fn distance(&self) -> Option<Polynomial> {
        let is_exact = self.op == Ne || self.is_guarded && self.is_strict() && self.step.abs() == 1;
        is_exact.then(|| {
            self.limit
                .clone()
                .plus(&self.start, -1)
                .times(self.step.signum())
        })
    }

    /// The least and the most iterations, given the ranges of the values that it compares. The least
    /// is 0 if the counter might wrap, and the most then holds only if it does not.
    pub fn bounds(&self, range: impl Fn(Operand) -> Range) -> [u32; 2] {
        if let Some(trips) = self.trips() {
            return [trips; 2];
        }
        let ahead = self
            .limit
            .clone()
            .plus(&self.start, -1)
            .times(self.step.signum());
        let number = |number: i32| range(Operand::i32(number));
        let term = |(factors, scale): &(Monomial, i32)| {
            factors
                .iter()
                .fold(number(*scale), |product, &it| product.apply(Mul, range(it)))
        };
        let Range { min, max, .. } = ahead
            .terms
            .iter()
            .map(term)
            .fold(number(ahead.constant), |sum, it| sum.apply(Add, it));
        let size = i64::from(self.step).abs();
        // A counter that starts behind a limit which it must meet exactly goes all the way round.
        match min >= 0 && self.op == Ne {
            true => [
                if size == 1 { min + 1 } else { 0 },
                (max / size + 1).max(min / size + 2),
            ]
            .map(|it| it as u32),
            false => [0, u32::MAX],
        }
    }

    /// The number of iterations, if it is a constant and the counter reaches it without wrapping.
    pub fn trips(&self) -> Option<u32> {
        let step = i64::from(self.step);
        let distance = self.limit.clone().plus(&self.start, -1).as_constant()?;
        if self.op == Ne || self.is_guarded && self.is_strict() && step.abs() == 1 {
            let ahead = i64::from(distance.wrapping_mul(step.signum() as i32) as u32);
            let trips = u32::try_from(ahead / step.abs() + 1).ok();
            return trips.filter(|_| ahead % step == 0);
        }
        let number = |bits: i32| match self.is_signed() {
            true => i64::from(bits),
            false => i64::from(bits as u32),
        };
        let start = number(self.start.as_constant()?);
        let room = (number(self.limit.constant) - start) * step.signum();
        let repeats = (room + i64::from(!self.is_strict()) + step.abs() - 1).max(0) / step.abs();
        let end = start + repeats * step;
        let trips = u32::try_from(repeats + 1).ok();
        trips.filter(|_| number(end as i32) == end)
    }
}

/// One spelling for comparisons that say the same.
fn canonical((op, a, b): Comparison) -> Comparison {
    let (strict, least) = if op == LeS { (LtS, i32::MIN) } else { (LtU, 0) };
    let greatest = least.wrapping_sub(1);
    match (op, a.as_constant(), b.as_constant()) {
        (GtS | GtU | GeS | GeU, ..) => canonical((op.swapped().unwrap_or(op), b, a)),
        (LeS | LeU, Some(low), _) if low != least => (strict, a.offset(-1), b),
        (LeS | LeU, _, Some(high)) if high != greatest => (strict, a, b.offset(1)),
        (Ne, _, Some(0)) => (LtU, b, a),
        _ => (op, a, b),
    }
}
