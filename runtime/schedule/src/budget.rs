//! What a search may spend. Budgets count work rather than time, so that runs repeat exactly.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// Roughly the work that one core does in a second.
pub const SECOND: u64 = 10_000_000;

/// The reasons to stop that do not depend on work done.
#[derive(Clone, Default)]
pub struct Alarm {
    pub deadline: Option<Instant>,
    pub flags: Vec<Arc<AtomicBool>>,
}

impl Alarm {
    pub fn rings(&self) -> bool {
        self.flags.iter().any(|flag| flag.load(Ordering::Relaxed))
            || self
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// What one job may spend.
pub struct Budget {
    pub alarm: Alarm,
    pub limit: u64,
    pub spent: u64,
    pub seed: u64,
}

impl Budget {
    pub fn left(&self) -> u64 {
        if self.alarm.rings() {
            0
        } else {
            self.limit.saturating_sub(self.spent)
        }
    }

    /// Runs `job` on at most `work` of what is left, with a seed of its own, and charges what it spends.
    pub fn lend<T>(&mut self, work: u64, job: impl FnOnce(&mut Budget) -> T) -> T {
        self.seed += 1 << 8;
        let mut part = Budget {
            alarm: self.alarm.clone(),
            limit: work.min(self.left()),
            spent: 0,
            seed: self.seed,
        };
        let outcome = job(&mut part);
        self.spent += part.spent;
        outcome
    }
}

/// Divides work by weight, largest first. Light claims get `least` each while the work roughly lasts.
pub fn shares(weights: impl Iterator<Item = f64>, work: u64, least: u64) -> Vec<(usize, u64)> {
    let mut weights: Vec<_> = weights
        .enumerate()
        .filter(|&(_, weight)| weight > 0.0)
        .collect();
    weights.sort_by(|a, b| b.1.total_cmp(&a.1));
    let total: f64 = weights.iter().map(|&(_, weight)| weight).sum();
    let mut given = 0;
    let share = |(index, weight): (usize, f64)| {
        let share = ((work as f64 * weight / total) as u64).max(least);
        given += share;
        (given <= work + work / 4 + least).then_some((index, share))
    };
    weights.into_iter().map_while(share).collect()
}
