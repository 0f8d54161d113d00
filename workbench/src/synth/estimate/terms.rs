//! Sums of terms. Each term is a count that follows from a tile's structure, times a fitted weight.
//!
//! Counts are scaled to be roughly in NAND gates or FO4 delays, so a weight is near 1 before any fit.

use crate::synth::part::{Part, Path};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The kind of part, and what is counted in it.
pub type Term = (&'static str, &'static str);

/// Its count is exact, so its weight stays 1.
pub const EXACT: Term = ("", "");

/// The gates of a flip-flop, with the multiplexer that lets it hold its value.
const REGISTER_GATES: f64 = 6.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Weights(pub BTreeMap<String, BTreeMap<String, f64>>);

impl Weights {
    pub fn of(&self, (group, name): Term) -> f64 {
        *self
            .0
            .get(group)
            .and_then(|it| it.get(name))
            .unwrap_or(&1.0)
    }
}

/// The terms of one kind of part.
#[derive(Clone)]
pub struct Sum {
    group: &'static str,
    pub counts: Vec<(Term, f64)>,
}

impl Sum {
    pub fn new(group: &'static str) -> Sum {
        let counts = Vec::new();
        Sum { group, counts }
    }

    pub fn of<const N: usize>(group: &'static str, counts: [(&'static str, f64); N]) -> Sum {
        let mut sum = Sum::new(group);
        counts.into_iter().for_each(|(name, it)| sum.add(name, it));
        sum
    }

    pub fn add(&mut self, name: &'static str, count: f64) {
        match self.counts.iter_mut().find(|it| it.0.1 == name) {
            Some(known) => known.1 += count,
            None if count > 0.0 => self.counts.push(((self.group, name), count)),
            None => {}
        }
    }

    pub fn add_scaled(&mut self, other: &Sum, scale: f64) {
        (other.counts.iter()).for_each(|&((_, name), it)| self.add(name, it * scale));
    }

    pub fn add_flip_flops(&mut self, count: f64) {
        self.add("registers", REGISTER_GATES * count);
    }

    pub fn flip_flops(&self) -> f64 {
        let registers = self.counts.iter().find(|it| it.0.1 == "registers");
        registers.map_or(0.0, |it| it.1 / REGISTER_GATES)
    }

    pub fn value(&self, weights: &Weights) -> f64 {
        (self.counts.iter()).fold(0.0, |sum, &(term, it)| sum + it * weights.of(term))
    }
}

/// When a signal arrives, in FO4 delays, and the terms that this time is made of.
#[derive(Clone, Default)]
pub struct Arrival {
    pub time: f64,
    pub steps: Vec<(Part, Term, f64)>,
    /// It starts or ends on the falling edge.
    pub has_half_period: bool,
}

impl Arrival {
    pub fn period(&self) -> f64 {
        self.time * if self.has_half_period { 2.0 } else { 1.0 }
    }

    pub fn then(&self, part: Part, delay: &Sum, weights: &Weights) -> Arrival {
        let mut next = self.clone();
        next.time += delay.value(weights);
        (next.steps).extend(delay.counts.iter().map(|&(term, it)| (part, term, it)));
        next
    }

    /// Adds an SRAM's access or setup.
    pub fn through_sram(mut self, part: Part, time: f64, on_falling_edge: bool) -> Arrival {
        self.time += time;
        self.steps.push((part, EXACT, time));
        self.has_half_period ^= on_falling_edge;
        self
    }

    pub fn later<'a>(&'a self, other: &'a Arrival) -> &'a Arrival {
        if other.period() > self.period() {
            other
        } else {
            self
        }
    }

    pub fn path(&self, weights: &Weights, fo4_ns: f64) -> Path {
        let mut path = Path {
            has_half_period: self.has_half_period,
            ..Path::default()
        };
        for &(part, term, count) in &self.steps {
            path.push(part, count * weights.of(term) * fo4_ns);
        }
        path
    }
}

/// The levels of a binary tree over so many things, as a smooth function.
pub fn levels(count: impl TryInto<u32>) -> f64 {
    f64::from(count.try_into().unwrap_or(u32::MAX).max(1)).log2()
}

/// Counts a term only if this holds.
pub fn when(holds: bool) -> f64 {
    holds.into()
}

/// The multiplexers of a byte that take `window` bytes from any of `offsets` places in `reach`.
/// The largest shift comes first.
pub fn shifter(window: u32, offsets: u32, reach: u32) -> f64 {
    let shifts = (0..offsets.next_power_of_two().ilog2()).map(|it| 1 << it);
    16.0 * f64::from(shifts.map(|it| (window + it - 1).min(reach)).sum::<u32>())
}
