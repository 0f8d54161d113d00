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
pub use graft::{graft, run_once};

use super::Objective;
use super::budget::{Budget, SECOND};
use super::network::Network;
use super::plan::{Issue, Move};
use super::problem::{BlockProblem, Cost, Fact, Problem, weight_of};
use body::Body;
use bounds::Bounds;
use bowyer_machine::lir::{Function, LoopOutcome};
use cranelift_entity::EntityRef;
use std::ops::Range;

/// Larger loops have parallelism enough within one iteration, and would be slow to fold.
const LARGEST_BODY: usize = 160;
/// The cycles beyond the critical path that successive models allow. A tight horizon solves
/// quickest and gives the shortest prologue.
const SLACKS: [u32; 3] = [2, 5, 9];
/// About the cycles that it takes to bring a pipeline's inputs to it and its outputs away.
const HANDOVER: Cost = 4;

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
    /// Pipelining buys speed with size, so it serves one objective only.
    is_eligible: bool,
    /// The length of the block that a pipeline has to beat.
    plain: u32,
    /// The router has been over the intervals below this.
    routed: u32,
    pipeline: Option<Pipeline>,
}

pub fn loops<'a>(function: &Function, problem: &'a Problem, network: &Network) -> Vec<Loop<'a>> {
    let candidate =
        |(block, source): (bowyer_machine::lir::Block, &bowyer_machine::lir::BlockData)| {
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
                routed: bounds.least(),
                body,
                bounds,
                entries,
                is_eligible: problem.objective == Objective::Time,
                plain: data.floor,
                pipeline: None,
            })
        };
    function.blocks.iter().filter_map(candidate).collect()
}

impl Loop<'_> {
    pub fn is_eligible(&self) -> bool {
        self.is_eligible
    }

    /// Whether it has a pipeline that beats even the shortest plain schedule there could be.
    pub fn surely_pays(&self) -> bool {
        let plain = self.data.weight * Cost::from(self.data.floor);
        (self.cost()).is_some_and(|cost| cost + self.entries * HANDOVER <= plain)
    }

    /// The intervals that could still beat what the loop has.
    fn open_intervals(&self) -> Range<u32> {
        let known = self.pipeline.as_ref().map_or(self.plain, |it| it.interval);
        let is_open = self.is_eligible && self.data.weight > self.entries;
        self.bounds.least()..if is_open { known } else { 0 }
    }

    /// What a better kernel could at most save.
    pub fn gap(&self) -> f64 {
        let intervals = self.open_intervals().len() as Cost;
        let trip = self.pipeline.as_ref().map_or(0, |it| it.single_trip);
        let surplus = Cost::from(trip.saturating_sub(self.data.floor));
        (intervals * (self.data.weight - self.entries) + surplus * self.entries) as f64
    }

    pub fn route(&mut self, network: &Network) {
        while self.open_intervals().contains(&self.routed) {
            let failures = self.routed - self.bounds.least();
            for kernel in route::kernels(&self.body, self.routed, failures, network) {
                self.consider(&kernel, network);
            }
            self.routed += 1 + failures / 4 + self.routed / 16;
        }
    }

    /// Looks for a pipeline that beats a plain schedule of this length.
    pub fn compete(&mut self, length: u32, network: &Network) {
        self.plain = length;
        self.route(network);
    }

    /// Tries the intervals upward from the bound, and then shortens the iteration. Returns whether
    /// it found a cheaper pipeline.
    pub fn search(&mut self, network: &Network, budget: &mut Budget) -> bool {
        let (intervals, before) = (self.open_intervals(), self.cost());
        for interval in intervals.clone() {
            let share = budget.left() / if interval + 1 == intervals.end { 1 } else { 2 };
            let slacks = SLACKS.map(|slack| slack + interval / 2);
            let attempt = |budget: &mut Budget| self.solve(interval, &slacks, network, budget);
            if budget.lend(share.max(SECOND / 20), attempt) {
                break;
            }
        }
        if let Some(pipeline) = &self.pipeline {
            let (interval, surplus) = (pipeline.interval, pipeline.single_trip - self.data.floor);
            let slacks: Vec<u32> = (0..surplus.min(SLACKS[1])).collect();
            let attempt = |budget: &mut Budget| self.solve(interval, &slacks, network, budget);
            budget.lend(SECOND / 2, attempt);
        }
        self.cost() != before
    }

    /// Allows an iteration so many cycles beyond its critical path, each number in turn, until that
    /// gives a cheaper pipeline.
    fn solve(
        &mut self,
        interval: u32,
        slacks: &[u32],
        network: &Network,
        budget: &mut Budget,
    ) -> bool {
        (slacks.iter().zip((1..=slacks.len() as u64).rev())).any(|(&slack, models_left)| {
            let search =
                |budget: &mut Budget| exact::kernel(&self.body, interval, slack, network, budget);
            let kernel = budget.lend(budget.left() / models_left, search);
            kernel.is_some_and(|kernel| self.consider(&kernel, network))
        })
    }

    fn consider(&mut self, kernel: &Kernel, network: &Network) -> bool {
        let known = self
            .cost()
            .unwrap_or(self.data.weight * Cost::from(self.plain));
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
        self.price(self.bounds.least(), self.data.floor)
    }

    /// What all the iterations but the last cost at least.
    pub fn least_rounds(&self) -> Cost {
        self.price(self.bounds.least(), 0)
    }

    pub fn outcome(&self, interval: Option<u32>) -> LoopOutcome {
        self.bounds.outcome(&self.body, interval)
    }
}
