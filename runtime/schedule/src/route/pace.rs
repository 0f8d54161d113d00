//! Tells when local search has stopped paying for its work, by what it saves the whole program.

use crate::problem::Cost;

/// The share of the program's cost that a unit of the router's work must save: 6% in about a tenth of a second.
pub const LEAST_YIELD: f64 = 6e-7;
/// The work in a slice: for a gap as large as the program's cost, and for any gap.
const WORK_PER_GAP: f64 = 300_000.0;
const LEAST_WORK: u64 = 1000;

/// The search is judged slice by slice. Gains come in leaps, so a slice is longer the more there is to gain.
pub struct Pace {
    /// The program's cost.
    whole: f64,
    /// The function's bound, and its least cost so far.
    bound: Cost,
    cost: Cost,
    least_slice: u64,
    /// The work and the cost when the slice began.
    start: (u64, Cost),
    pub has_stalled: bool,
}

impl Pace {
    /// `work` is that of the first schedule, which has this `cost`.
    pub fn new(whole: f64, bound: Cost, cost: Cost, work: u64) -> Self {
        Pace {
            whole,
            bound,
            cost,
            least_slice: LEAST_WORK + work / 10,
            start: (work, cost),
            has_stalled: false,
        }
    }

    pub fn note(&mut self, work: u64, cost: Cost) {
        self.cost = self.cost.min(cost);
        let gap = self.cost.saturating_sub(self.bound) as f64 / self.whole;
        let spent = work - self.start.0;
        if spent >= self.least_slice + (WORK_PER_GAP * gap.min(1.0)) as u64 {
            let gain = (self.start.1 - self.cost) as f64 / self.whole;
            self.has_stalled = gain < LEAST_YIELD * spent as f64;
            self.start = (work, self.cost);
        }
    }
}
