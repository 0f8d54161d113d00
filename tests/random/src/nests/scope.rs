//! The loops round a statement, and every point at which the statement runs.

use super::index::{Index, Point, VARIABLES};
use crate::choice::{percent, pick, weighted};
use fastrand::Rng;

/// Its counter takes the values from `low` up to but not `high`, in either direction.
#[derive(Clone)]
pub struct Loop {
    pub counter: char,
    pub counter_type: &'static str,
    pub low: Index,
    pub high: Index,
    pub step: i32,
    /// About the greatest `high`. It names no counter, so it can be the length of a row.
    pub span: Index,
}

impl Loop {
    pub fn first(&self) -> Index {
        if self.step > 0 {
            self.low.clone()
        } else {
            self.high.minus(1)
        }
    }

    /// How many iterations it has if its step is 1 or -1 and this is not negative.
    pub fn length(&self) -> Index {
        self.high.minus(&self.low)
    }

    pub fn is_unsigned(&self) -> bool {
        self.counter_type.starts_with("unsigned")
    }

    pub fn values(&self, point: &Point) -> Vec<i32> {
        let all = self.low.value(point)..self.high.value(point);
        let distance = self.step.unsigned_abs() as usize;
        match self.step > 0 {
            true => all.step_by(distance).collect(),
            false => all.rev().step_by(distance).collect(),
        }
    }
}

#[derive(Clone)]
pub struct Scope {
    /// From the outermost in.
    pub loops: Vec<Loop>,
    pub points: Vec<Point>,
}

impl Scope {
    pub fn inside(&self, inner: &Loop) -> Scope {
        let iterations = |point: &Point| {
            let (point, values) = (*point, inner.values(point));
            values
                .into_iter()
                .map(move |it| point.with(inner.counter, it))
        };
        Scope {
            loops: self.loops.iter().chain([inner]).cloned().collect(),
            points: self.points.iter().flat_map(iterations).collect(),
        }
    }

    pub fn least(&self, index: &Index) -> i32 {
        self.points
            .iter()
            .map(|it| index.value(it))
            .min()
            .unwrap_or(0)
    }

    pub fn greatest(&self, index: &Index) -> i32 {
        -self.least(&index.times(-1))
    }

    pub fn has_unsigned_counter(&self) -> bool {
        self.loops.iter().any(Loop::is_unsigned)
    }

    /// A loop to stand here, of about `span` iterations or fewer.
    pub fn random_loop(&self, rng: &mut Rng, span: Index) -> Loop {
        let mut low = Index::from(weighted(rng, &[(16, 0), (3, 1), (1, 2), (1, 5)]));
        let mut high = span.plus(weighted(rng, &[(16, 0), (2, -1), (1, 1), (1, -2)]));
        let outer = self.loops.last().filter(|it| it.counter_type == "int");
        if let Some(outer) = outer.filter(|_| percent(rng, 18)) {
            let edge = Index::from(outer.counter).plus(rng.i32(0..=1));
            match rng.u8(..3) {
                0 => low = edge,
                1 => high = span.minus(edge),
                _ if self.greatest(&edge) <= 20 => high = edge,
                _ => low = edge,
            }
        }
        let step = weighted(rng, &[(30, 1), (5, -1), (2, 2), (1, 3), (1, 4), (1, -2)]);
        let mut types = vec!["int"; 10];
        types.push("short");
        if self.least(&high) >= 0 && step >= -1 {
            types.extend(["unsigned"; 4]);
            types.extend((self.greatest(&high) < 200).then_some("unsigned char"));
        }
        Loop {
            counter: VARIABLES[self.loops.len()],
            counter_type: pick(rng, &types),
            low,
            high,
            step,
            span,
        }
    }
}
