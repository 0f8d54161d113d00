//! Software pipelining: the flow model folded modulo the initiation interval (II).
//!
//! Iteration `j` issues each step at its flat cycle plus `j` times II. Nothing that can fault or
//! has an effect issues before the branch of the previous iteration, so no trip count is needed,
//! and every branch of the prologue has an epilogue of its own.

mod body;
mod bounds;
mod exact;
mod expand;
mod graft;
mod route;

pub use expand::Pipeline;
pub use graft::graft;

use super::budget::{Budget, SECOND};
use super::network::Network;
use super::plan::{Issue, Move};
use super::problem::{BlockProblem, Cost, Fact, Problem, weight_of};
use crate::lir::{Function, LoopOutcome};
use body::Body;
use bounds::Bounds;
use cranelift_entity::EntityRef;

/// Larger loops have parallelism enough within one iteration, and would be slow to fold.
const LARGEST_BODY: usize = 160;

/// One iteration's instructions at their flat cycles, which repeat without conflict every II.
#[derive(Clone)]
pub struct Kernel {
    pub interval: u32,
    /// Of the body's tasks, exports included.
    pub issues: Vec<Issue>,
    pub moves: Vec<Move>,
    pub invariants: Vec<Fact>,
}

/// A loop of one block that may be pipelined.
pub struct Loop<'a> {
    pub block: usize,
    data: &'a BlockProblem,
    body: Body,
    bounds: Bounds,
    /// The share of the block's weight that falls to the loop's last iterations.
    entries: Cost,
    pub pipeline: Option<Pipeline>,
}

pub fn loops<'a>(function: &Function, problem: &'a Problem, network: &Network) -> Vec<Loop<'a>> {
    let candidate = |(block, source): (crate::lir::Block, &crate::lir::BlockData)| {
        let (repeat, data) = (source.repeat.as_ref()?, &problem.blocks[block.index()]);
        let body = (data.tasks.len() <= LARGEST_BODY)
            .then(|| Body::new(block.index(), data, source, problem, network))??;
        let (bounds, entries) = (
            Bounds::new(&body),
            weight_of(repeat.entries).min(data.weight),
        );
        Some(Loop {
            block: block.index(),
            data,
            body,
            bounds,
            entries,
            pipeline: None,
        })
    };
    function.blocks.iter().filter_map(candidate).collect()
}

impl Loop<'_> {
    /// The intervals that could still beat what the loop has.
    fn open_intervals(&self) -> std::ops::Range<u32> {
        let known = self
            .pipeline
            .as_ref()
            .map_or(self.data.floor, |pipeline| pipeline.interval);
        self.bounds.least()..known
    }

    /// What a better interval could at most save.
    pub fn gap(&self) -> f64 {
        self.open_intervals().len() as f64 * (self.data.weight - self.entries) as f64
    }

    pub fn route(&mut self, network: &Network) {
        let intervals = self.open_intervals();
        let mut interval = intervals.start;
        while intervals.contains(&interval) && self.pipeline.is_none() {
            for kernel in route::kernels(&self.body, interval, network) {
                self.consider(&kernel, network);
            }
            interval += 1 + (interval - intervals.start) / 4 + interval / 16;
        }
    }

    /// Tries the intervals upward from the bound. Returns whether it found a cheaper pipeline.
    pub fn search(&mut self, network: &Network, budget: &mut Budget) -> bool {
        let (intervals, body) = (self.open_intervals(), self.body.clone());
        intervals.clone().any(|interval| {
            let share = budget.left() / if interval + 1 == intervals.end { 1 } else { 2 };
            let mut accept = |kernel: &Kernel| self.consider(kernel, network);
            budget.lend(share.max(SECOND / 20), |budget| {
                exact::search(&body, interval, network, budget, &mut accept)
            })
        })
    }

    fn consider(&mut self, kernel: &Kernel, network: &Network) -> bool {
        let known = self
            .cost()
            .unwrap_or(self.data.weight * Cost::from(self.data.floor));
        let pipeline = expand::expand(&self.body, kernel, network);
        let better =
            pipeline.filter(|pipeline| self.price(pipeline.interval, pipeline.single_trip) < known);
        better
            .map(|pipeline| self.pipeline = Some(pipeline))
            .is_some()
    }

    /// Every iteration but the last costs the interval, and the last all of its flat length.
    fn price(&self, interval: u32, single_trip: u32) -> Cost {
        (self.data.weight - self.entries) * Cost::from(interval)
            + self.entries * Cost::from(single_trip)
    }

    pub fn cost(&self) -> Option<Cost> {
        self.pipeline
            .as_ref()
            .map(|pipeline| self.price(pipeline.interval, pipeline.single_trip))
    }

    /// What any schedule of the loop costs at least, pipelined or not.
    pub fn floor(&self) -> Cost {
        self.price(self.bounds.least().min(self.data.floor), self.data.floor)
    }

    pub fn outcome(&self, interval: Option<u32>) -> LoopOutcome {
        self.bounds.outcome(&self.body, interval)
    }
}
