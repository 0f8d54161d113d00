//! What a search may spend. Budgets count work rather than time, so that runs repeat exactly.

use crate::settings::Settings;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// Roughly the work that one core does in a second.
pub const SECOND: u64 = 10_000_000;
/// The work of each thread when no time limit is given.
const DEFAULT_WORK: u64 = 10 * SECOND;

/// The reasons to stop that do not depend on the work done: a time limit, or a flag being set.
#[derive(Clone, Default)]
pub struct Cancellation {
    deadline: Option<Instant>,
    pub flags: Vec<Arc<AtomicBool>>,
}

impl Cancellation {
    pub fn is_requested(&self) -> bool {
        self.flags.iter().any(|flag| flag.load(Ordering::Relaxed))
            || self.deadline.is_some_and(|it| Instant::now() >= it)
    }
}

/// What the search of a whole program may spend on each thread, and has spent.
pub struct TotalBudget<'a> {
    pub settings: &'a Settings<'a>,
    pub started: Instant,
    pub spent: u64,
}

impl TotalBudget<'_> {
    /// Cancels on an interrupt, or after that share of the time limit.
    pub fn cancellation(&self, share: f64) -> Cancellation {
        let limit = self.settings.time_limit;
        Cancellation {
            deadline: limit.and_then(|limit| self.started.checked_add(limit.mul_f64(share))),
            flags: vec![self.settings.interrupt.clone()],
        }
    }

    /// The work in all. Under a time limit it is an estimate.
    pub fn work(&self) -> u64 {
        match self.settings.time_limit {
            Some(limit) => (limit.as_secs_f64().min(1e7) * SECOND as f64) as u64,
            None => (DEFAULT_WORK as f64 * self.settings.effort) as u64,
        }
    }
}

/// What one job may spend, and the seed of its random choices.
pub struct Budget {
    pub cancellation: Cancellation,
    pub limit: u64,
    pub spent: u64,
    pub seed: u64,
}

impl Budget {
    pub fn new(cancellation: &Cancellation, limit: u64, seed: u64) -> Self {
        Budget {
            cancellation: cancellation.clone(),
            limit,
            spent: 0,
            seed,
        }
    }

    pub fn left(&self) -> u64 {
        match self.cancellation.is_requested() {
            true => 0,
            false => self.limit.saturating_sub(self.spent),
        }
    }

    /// Runs `job` with at most `work` of what is left and a new seed, and charges what it spends.
    pub fn with_limit<T>(&mut self, work: u64, job: impl FnOnce(&mut Budget) -> T) -> T {
        self.seed += 1 << 8;
        let mut part = Budget::new(&self.cancellation, work.min(self.left()), self.seed);
        let outcome = job(&mut part);
        self.spent += part.spent;
        outcome
    }
}

/// Divides `work` among the items in proportion to their weights, heaviest first. A light item gets
/// `least`, or nothing once the work is overspent by about a quarter.
pub fn shares<T>(items: impl Iterator<Item = (T, f64)>, work: u64, least: u64) -> Vec<(T, u64)> {
    let mut items: Vec<_> = items.filter(|(_, weight)| *weight > 0.0).collect();
    items.sort_by(|a, b| b.1.total_cmp(&a.1));
    let total: f64 = items.iter().map(|(_, weight)| weight).sum();
    let mut given = 0;
    let share = |(item, weight): (T, f64)| {
        let share = ((work as f64 * weight / total) as u64).max(least);
        given += share;
        (given <= work + work / 4 + least).then_some((item, share))
    };
    items.into_iter().map_while(share).collect()
}
