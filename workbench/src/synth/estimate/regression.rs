//! Least squares with weights that cannot be negative, and are drawn gently towards 1.

use super::terms::{EXACT, Term, Weights};
use std::collections::BTreeMap;

/// How much a weight that is off by 1 counts, beside an error as large as its tolerance. It settles
/// the terms that the samples cannot tell apart.
const RIDGE: f64 = 0.002;
const SWEEPS: usize = 2000;

#[derive(Clone)]
pub struct Observation {
    pub counts: Vec<(Term, f64)>,
    pub measured: f64,
    /// Its error is divided by this.
    pub scale: f64,
}

pub fn solve(observations: &[Observation]) -> Weights {
    let mut columns = BTreeMap::<Term, BTreeMap<usize, f64>>::new();
    let mut errors = Vec::from_iter(observations.iter().map(|it| it.measured / it.scale));
    for (row, observation) in observations.iter().enumerate() {
        for &(term, count) in &observation.counts {
            errors[row] -= count / observation.scale;
            *columns.entry(term).or_default().entry(row).or_default() += count / observation.scale;
        }
    }
    columns.remove(&EXACT);
    let columns = columns
        .into_iter()
        .map(|(term, it)| (term, 1.0, Vec::from_iter(it)));
    let mut columns = Vec::from_iter(columns);
    // Coordinate descent: each weight in turn takes its best value.
    for _ in 0..SWEEPS {
        for (_, weight, column) in &mut columns {
            let slope: f64 = column.iter().map(|&(row, it)| it * errors[row]).sum();
            let curvature: f64 = column.iter().map(|(_, it)| it * it).sum();
            let step = ((slope + RIDGE * (1.0 - *weight)) / (curvature + RIDGE)).max(-*weight);
            (column.iter()).for_each(|&(row, it)| errors[row] -= it * step);
            *weight += step;
        }
    }
    let mut weights = Weights::default();
    for ((group, name), weight, _) in columns {
        let group = weights.0.entry(group.into()).or_default();
        group.insert(name.into(), (weight * 1e3).round() / 1e3);
    }
    weights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_are_recovered_and_never_negative() {
        let terms = [("a", "rises"), ("a", "falls"), ("b", "rises"), EXACT];
        let observe = |counts: [f64; 4], measured| Observation {
            counts: terms.into_iter().zip(counts).collect(),
            measured,
            scale: 1.0,
        };
        let weights = solve(&[
            observe([10.0, 0.0, 0.0, 5.0], 35.0),
            observe([10.0, 0.0, 20.0, 0.0], 40.0),
            observe([0.0, 10.0, 0.0, 5.0], 2.0),
        ]);
        assert_eq!(terms.map(|it| weights.of(it)), [3.0, 0.0, 0.5, 1.0]);
    }
}
