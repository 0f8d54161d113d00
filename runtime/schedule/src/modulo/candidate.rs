//! A loop that may be pipelined, with the cheapest pipeline found for it so far.

use super::body::Body;
use super::kernel::{Kernel, Pipeline};
use super::{bounds, expand, route, sat};
use crate::budget::{Budget, SECOND};
use crate::problem::{Block, Cost, Network, Problem, weight_of};
use crate::settings::Objective;
use bowyer_machine::lir::{Function, LoopOutcome};
use std::ops::Range;

/// In operations. Larger loops have parallelism enough within one iteration, and would be slow to pipeline.
pub const LARGEST_PIPELINED_LOOP: usize = 160;
/// The cycles beyond the critical path that successive SAT models allow an iteration. A tight limit
/// solves quickest and gives the shortest prologue.
const SLACKS: [u32; 3] = [2, 5, 9];
/// About the cycles that it takes to bring a pipeline's inputs to it and its outputs away.
const OVERHEAD: Cost = 4;

pub struct Loop<'a> {
    pub block: Block,
    body: Body<'a>,
    pub bounds: LoopOutcome,
    /// The part of the block's weight that falls to the last iteration of each run of the loop.
    pub entries: Cost,
    /// Pipelining buys speed with size, so it serves only the objective of time.
    pub may_pipeline: bool,
    /// The length of the block without pipelining, which a pipeline has to beat.
    pub plain_length: u32,
    /// The router has tried the IIs below this.
    routed: u32,
    pub pipeline: Option<Pipeline>,
}

impl<'a> Loop<'a> {
    pub fn all(function: &Function, problem: &'a Problem, network: &Network) -> Vec<Self> {
        let candidate = |block: Block| {
            let (source, data) = (&function.blocks[block], &problem.blocks[block]);
            let repeat = source
                .repeat
                .as_ref()
                .filter(|_| data.tasks.len() <= LARGEST_PIPELINED_LOOP)?;
            let body = Body::new(block, data, &source.operations, network)?;
            let bounds = bounds::bounds(&body);
            Some(Loop {
                block,
                body,
                routed: bounds.resource_bound.max(bounds.recurrence_bound),
                bounds,
                entries: weight_of(repeat.entries).min(data.weight),
                may_pipeline: problem.objective == Objective::Time,
                plain_length: data.min_length,
                pipeline: None,
            })
        };
        function.blocks.keys().filter_map(candidate).collect()
    }

    fn min_interval(&self) -> u32 {
        self.bounds.resource_bound.max(self.bounds.recurrence_bound)
    }

    /// Every iteration but the last costs the II, and the last costs its whole length.
    fn price(&self, interval: u32, single_trip: u32) -> Cost {
        (self.body.block.weight - self.entries) * Cost::from(interval)
            + self.entries * Cost::from(single_trip)
    }

    /// The cost of its pipeline, if it has one.
    pub fn cost(&self) -> Option<Cost> {
        (self.pipeline.as_ref()).map(|it| self.price(it.interval, it.single_trip))
    }

    /// What any schedule of the loop costs at least, pipelined or not.
    pub fn min_cost(&self) -> Cost {
        self.price(self.min_interval(), self.body.block.min_length)
    }

    /// What all the iterations but the last cost at least.
    pub fn min_cost_of_repeats(&self) -> Cost {
        self.price(self.min_interval(), 0)
    }

    /// Whether it has a pipeline that beats even the shortest plain schedule there could be.
    pub fn is_surely_profitable(&self) -> bool {
        let plain = self.body.block.weight * Cost::from(self.body.block.min_length);
        (self.cost()).is_some_and(|cost| cost + self.entries * OVERHEAD <= plain)
    }

    /// The IIs that could still beat what the loop has.
    fn open_intervals(&self) -> Range<u32> {
        let known = (self.pipeline.as_ref()).map_or(self.plain_length, |it| it.interval);
        let is_open = self.may_pipeline && self.body.block.weight > self.entries;
        self.min_interval()..if is_open { known } else { 0 }
    }

    /// What a better kernel could at most save.
    pub fn gap(&self) -> f64 {
        let trip = self.pipeline.as_ref().map_or(0, |it| it.single_trip);
        let surplus = trip.saturating_sub(self.body.block.min_length);
        self.price(self.open_intervals().len() as u32, surplus) as f64
    }

    /// Has the router try the open IIs upward, in growing steps, until it finds a pipeline.
    pub fn route(&mut self, network: &Network) {
        while self.open_intervals().contains(&self.routed) {
            let failures = self.routed - self.min_interval();
            for kernel in route::kernels(&self.body, self.routed, failures, network) {
                self.consider(&kernel, network);
            }
            self.routed += 1 + failures / 4 + self.routed / 16;
        }
    }

    /// Has the SAT solver try the open IIs upward, and then shorten the iteration. Returns whether it
    /// found a cheaper pipeline.
    pub fn search(&mut self, network: &Network, budget: &mut Budget) -> bool {
        let (intervals, before) = (self.open_intervals(), self.cost());
        for interval in intervals.clone() {
            let share = budget.left() / if interval + 1 == intervals.end { 1 } else { 2 };
            let slacks = SLACKS.map(|slack| slack + interval / 2);
            let attempt = |budget: &mut Budget| self.solve(interval, &slacks, network, budget);
            if budget.with_limit(share.max(SECOND / 20), attempt) {
                break;
            }
        }
        if let Some(Pipeline {
            interval,
            single_trip,
            ..
        }) = self.pipeline
        {
            let surplus = single_trip - self.body.block.min_length;
            let slacks: Vec<u32> = (0..surplus.min(SLACKS[1])).collect();
            budget.with_limit(SECOND / 2, |it| self.solve(interval, &slacks, network, it));
        }
        self.cost() != before
    }

    /// Allows an iteration each of the slacks in turn, until that gives a cheaper pipeline.
    fn solve(
        &mut self,
        interval: u32,
        slacks: &[u32],
        network: &Network,
        budget: &mut Budget,
    ) -> bool {
        slacks.iter().enumerate().any(|(tried, &slack)| {
            let share = budget.left() / (slacks.len() - tried) as u64;
            let search = |it: &mut Budget| sat::kernel(&self.body, interval, slack, network, it);
            (budget.with_limit(share, search)).is_some_and(|it| self.consider(&it, network))
        })
    }

    /// Keeps the kernel's pipeline if it is the cheapest so far.
    fn consider(&mut self, kernel: &Kernel, network: &Network) -> bool {
        let plain = self.body.block.weight * Cost::from(self.plain_length);
        let Some(pipeline) = expand::expand(&self.body, kernel, network) else {
            return false;
        };
        let Pipeline {
            interval,
            single_trip,
            ..
        } = pipeline;
        let is_cheaper = self.price(interval, single_trip) < self.cost().unwrap_or(plain);
        if is_cheaper {
            tracing::debug!(block = %self.block, interval, single_trip, "found a pipeline");
            self.pipeline = Some(pipeline);
        }
        is_cheaper
    }
}
