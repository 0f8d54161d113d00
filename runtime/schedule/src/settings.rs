//! What a caller can choose about scheduling.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// Which engine schedules the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Solver {
    /// The router alone: a good schedule at once.
    Fast,
    /// The router, then a search for the best schedule and a proof.
    #[default]
    Optimal,
}

/// What a schedule's cost counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objective {
    /// Bundles, each weighted by its block's frequency.
    #[default]
    Time,
    /// Bundles.
    Bundles,
    /// Instructions, moves included.
    Instructions,
}

/// The best cost found so far, and a cost that no schedule can beat.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    pub cost: f64,
    pub lower_bound: f64,
}

pub struct Settings<'a> {
    pub solver: Solver,
    pub objective: Objective,
    /// Replaces the deterministic budget.
    pub time_limit: Option<Duration>,
    /// Scales the deterministic budget of the search. Without a search, it scales what the router spends
    /// on improving its first schedule.
    pub effort: f64,
    /// A bus that keeps its value for only one cycle cannot carry it into a block with several
    /// predecessors.
    pub joins_clear_buses: bool,
    /// Whether results and stores may be in flight at the borders between blocks.
    pub overlaps_blocks: bool,
    /// Once set, the search ends with what it has.
    pub interrupt: std::sync::Arc<AtomicBool>,
    pub on_progress: &'a dyn Fn(Progress),
}
