//! The bytes that an access sweeps in each iteration, and how many iterations apart two such can meet.

use super::body::Body;
use super::extents::Extent;
use crate::analysis::Context;
use crate::analysis::polynomial::{Polynomial, gcd};
use bowyer_ir::{Block, Function};

/// Distances are tried one by one, up to this many.
const DISTANCES_TRIED: u32 = 1 << 12;

/// In iteration `k`, an access touches only bytes from `low + k * step` up to `high + k * step`.
pub struct Pattern {
    low: Polynomial,
    high: Polynomial,
    pub step: Polynomial,
    bytes: i64,
    /// It starts a multiple of this above the lowest.
    pitch: i64,
}

impl Pattern {
    pub fn new(
        function: &Function,
        block: Block,
        Extent { mut low, bytes }: Extent,
        body: &Body,
        context: &Context,
    ) -> Option<Self> {
        let (ranges, induction) = (context.ranges(function), body.induction);
        let (mut extent, mut pitch) = (Polynomial::default(), 0);
        let mut sweep = |low: &mut Polynomial, step: i32, repeats: Polynomial| {
            *low = low.clone().plus(&repeats, step.min(0));
            extent = std::mem::take(&mut extent).plus(&repeats, step.abs());
            pitch = gcd(pitch, step.into());
        };
        let is_near =
            |step: i32, repeats: i64| (0..1 << 28).contains(&(i64::from(step).abs() * repeats));
        for inner in body.inner_loops(block, &context.inductions(function)) {
            let swept = inner.affine(&low).and_then(|affine| {
                let (step, test) = (affine.stride()?, inner.test.as_ref());
                let repeats = match inner.trips() {
                    _ if step == 0 => Polynomial::default(),
                    Some(trips) => Polynomial::constant(
                        is_near(step, trips.into()).then_some(trips as i32 - 1)?,
                    ),
                    None => test
                        .filter(|it| it.step.abs() == 1 && is_near(step, 1))?
                        .distance()?,
                };
                let is_fixed = repeats.factors().all(|it| induction.is_invariant(it));
                is_fixed.then_some((affine.start, step, repeats))
            });
            if let Some((start, step, repeats)) = swept {
                low = start;
                sweep(&mut low, step, repeats);
            }
        }
        // What is left, and does not step with the loop, counts by its range.
        for (monomial, scale) in low.terms.clone() {
            let term = Polynomial {
                terms: [(monomial.clone(), 1)].into(),
                constant: 0,
            };
            if induction.affine(&term).is_none() {
                let [factor] = monomial[..] else { return None };
                let range = ranges.of(factor, &function.values);
                is_near(scale, range.max - range.min).then_some(())?;
                low = low
                    .plus(&term, scale.wrapping_neg())
                    .offset(scale.wrapping_mul(range.min as i32));
                sweep(
                    &mut low,
                    scale,
                    Polynomial::constant((range.max - range.min) as i32),
                );
            }
        }
        let affine = induction.affine(&low)?;
        (extent.constant.unsigned_abs() < 1 << 29).then(|| Pattern {
            high: affine.start.clone().plus(&extent, 1).offset(bytes as i32),
            low: affine.start,
            step: affine.step,
            bytes,
            pitch,
        })
    }

    pub fn distance(&self, other: &Pattern, trips: Option<u32>) -> Option<u32> {
        let minus = |a: &Polynomial, b: &Polynomial| {
            a.clone()
                .plus(b, -1)
                .as_constant()
                .filter(|it| it.unsigned_abs() < 1 << 30)
                .map(i64::from)
        };
        let clears = |a: &Pattern, b: &Pattern, sign| {
            minus(&a.low.clone().plus(&a.step, sign), &b.high).is_some_and(|it| it >= 0)
        };
        if [1, -1]
            .into_iter()
            .any(|sign| clears(self, other, sign) && clears(other, self, sign))
        {
            return None;
        }
        let (Some(step), Some(gap), Some(own), Some(others)) = (
            self.step.as_constant().map(i64::from),
            minus(&other.low, &self.low),
            minus(&self.high, &self.low),
            minus(&other.high, &other.low),
        ) else {
            return Some(1);
        };
        let pitch = gcd(self.pitch, other.pitch);
        let meets = |gap: i64| {
            (1 - others..own).contains(&gap)
                && (pitch == 0
                    || (gap + other.bytes - 1).rem_euclid(pitch) < self.bytes + other.bytes - 1)
        };
        // Beyond this distance the two have passed each other.
        let farthest = (gap.abs() + own.max(others))
            .checked_div(step.abs())
            .unwrap_or(1) as u32;
        let farthest = farthest.min(trips.map_or(u32::MAX, |it| it - 1));
        let meets_at = |distance: i64| meets(gap + distance * step) || meets(gap - distance * step);
        (1..=farthest).find(|&it| it > DISTANCES_TRIED || meets_at(it.into()))
    }
}
