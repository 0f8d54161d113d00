//! Pareto fronts of time against cost, and the choice of tiles to refine.

use super::candidate::Trial;
use crate::space::{Measure, Space};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// An index into the trials.
    pub index: usize,
    pub cost: f64,
    pub time: f64,
}

/// The tiles that ran every program and are within the space's limits. The base may not be.
pub fn points(space: &Space, trials: &[Trial]) -> Vec<Point> {
    let point = |(index, trial): (usize, &Trial)| {
        let figures = trial.best().ok()?;
        let is_within =
            space.limits.admit(&trial.tile.datapath) && trial.excess(space, figures) == 0.0;
        is_within.then_some(Point {
            index,
            cost: trial.tile.cost,
            time: trial.time(figures),
        })
    };
    trials.iter().enumerate().filter_map(point).collect()
}

/// The points that no other beats, cheapest first. Of equal ones, the earliest stands.
pub fn pareto(points: &[Point]) -> Vec<Point> {
    let mut front = points.to_vec();
    front.sort_by(|a, b| (a.cost.total_cmp(&b.cost)).then(a.time.total_cmp(&b.time)));
    let mut fewest = f64::INFINITY;
    front.retain(|point| {
        let is_faster = point.time < fewest;
        fewest = fewest.min(point.time);
        is_faster
    });
    front
}

/// The trials on the front, cheapest first.
pub fn members(space: &Space, trials: &[Trial]) -> Vec<usize> {
    pareto(&points(space, trials))
        .iter()
        .map(|it| it.index)
        .collect()
}

/// The front of the tiles that have only been counted, and that of the rest of them. A count is rough, so
/// a tile near the front may belong on it.
pub fn leaders(space: &Space, trials: &[Trial]) -> Vec<usize> {
    let mut rest = points(space, trials);
    rest.retain(|it| trials[it.index].verified.is_none());
    let first = pareto(&rest);
    rest.retain(|it| !first.contains(it));
    (first.iter().chain(&pareto(&rest)).map(|it| it.index)).collect()
}

/// The point with the least cost times time comes first.
pub fn by_product(mut points: Vec<Point>) -> Vec<Point> {
    points.sort_by(|a, b| (a.cost * a.time).total_cmp(&(b.cost * b.time)));
    points
}

/// Chooses the base, so that the comparison is fair, and then the front. If there is room left, it
/// goes on with the front of the remaining tiles.
pub fn worth_refining(space: &Space, trials: &[Trial]) -> Vec<usize> {
    let room = space.refined_tiles();
    if room == 0 {
        return Vec::new();
    }
    let mut rest = points(space, trials);
    rest.retain(|point| point.index != 0);
    let mut chosen = vec![0];
    while chosen.len() <= room && !rest.is_empty() {
        let front = pareto(&rest);
        let aims = match space.measure {
            Measure::Weights => space.search.budgets.clone(),
            Measure::Area => vec![by_product(front.clone())[0].cost],
        };
        let layer = thinned(front, room + 1 - chosen.len(), &aims);
        rest.retain(|point| !layer.contains(point));
        chosen.extend(layer.iter().map(|point| point.index));
    }
    chosen
}

/// Drops the points that add least to a front, until it has at most `most`. The fastest point within
/// each budget is dropped last.
fn thinned(mut front: Vec<Point>, most: usize, budgets: &[f64]) -> Vec<Point> {
    while front.len() > most {
        let worth = |at: usize| {
            let (own, cheaper) = (front[at], at.checked_sub(1).map(|it| front[it]));
            let until = front.get(at + 1).map_or(f64::INFINITY, |next| next.cost);
            let gain = cheaper.map_or(1.0, |it| 1.0 - own.time / it.time);
            let wins_budget = budgets.iter().any(|it| (own.cost..until).contains(it));
            (wins_budget, gain * (1.0 - own.cost / until))
        };
        let all = (0..front.len()).map(|at| (worth(at), at));
        let least = all.min_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        front.remove(least.map_or(0, |(_, at)| at));
    }
    front
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(figures: impl IntoIterator<Item = (f64, f64)>) -> Vec<Point> {
        let point = |(index, (cost, time))| Point { index, cost, time };
        figures.into_iter().enumerate().map(point).collect()
    }

    #[test]
    fn the_front_is_what_nothing_beats() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in 0..60 {
            let mut figure = || f64::from(random.u8(1..9));
            let all = numbered((0..size).map(|_| (figure(), figure())));
            let beats = |a: &Point, b: &Point| {
                let is_better = a.cost < b.cost || a.time < b.time || a.index < b.index;
                a.cost <= b.cost && a.time <= b.time && is_better
            };
            let mut expected = all.clone();
            expected.retain(|point| !all.iter().any(|other| beats(other, point)));
            expected.sort_by(|a, b| a.cost.total_cmp(&b.cost));
            assert_eq!(pareto(&all), expected);
        }
    }

    #[test]
    fn thinning_keeps_large_steps_and_the_best_within_a_budget() {
        let front = numbered([(10., 99.), (20., 50.), (21., 49.9), (40., 49.8), (50., 20.)]);
        let kept = |budgets| -> Vec<_> {
            let kept = thinned(front.clone(), 3, budgets);
            kept.iter().map(|point| point.index).collect()
        };
        assert_eq!(kept(&[]), [0, 1, 4]);
        assert!(kept(&[45.0]).contains(&3));
    }
}
