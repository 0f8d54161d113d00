//! A loop that may be pipelined, with the cheapest pipeline found for it so far.

use super::body::Body;
use super::kernel::{Kernel, Pipeline, Refusal};
use super::layout::Exits;
use super::renaming::Renaming;
use super::route::Router;
use super::{bounds, expand, sat};
use crate::budget::{Budget, Cancellation, SECOND};
use crate::problem::{Block, Cost, Network, Problem, Task, weight_of};
use crate::settings::Objective;
use bowyer_ir::LoopRole;
use bowyer_ir::{DEEPEST_PIPELINE, LARGEST_PIPELINED_LOOP};
use bowyer_machine::lir::{BlockData, Function, LoopOutcome, Repeat, Width};
use bowyer_model::Target;
use std::ops::Range;

/// The cycles beyond the critical path that successive SAT models allow an iteration. A tight limit
/// solves quickest and gives the shortest prologue.
const SLACKS: [u32; 3] = [2, 5, 9];
/// About the cycles that it takes to bring a pipeline's inputs to it and its outputs away.
const OVERHEAD: Cost = 4;
/// The router's work for each task: on its first try of an II, and to start a kernel or to expand one.
const FIRST_WORK: u64 = 600;
const SETUP_WORK: u64 = 30;
/// Its work on all later tries, for the square of the number of tasks.
const MOST_WORK: u64 = 3000;
/// The kernels whose values have no way in or out, after which the router starts afresh.
const MOST_REFUSALS: u32 = 3;
/// In tasks.
const LARGE_BODY: u64 = 30;

pub struct Loop<'a> {
    pub block: Block,
    body: Body<'a>,
    /// The same with its accumulators left in place, which is tried first.
    in_place: Option<Body<'a>>,
    pub(super) exits: Exits,
    pub bounds: LoopOutcome,
    /// The part of the block's weight that falls to the last iteration of each run of the loop.
    pub entries: Cost,
    /// Pipelining buys speed with size, so it serves only the objective of time.
    pub may_pipeline: bool,
    /// It runs the few iterations that a vector loop leaves.
    pub is_remainder: bool,
    /// The length of the block without pipelining, which a pipeline has to beat.
    pub plain_length: u32,
    /// The router has tried the IIs below this.
    routed: u32,
    pub pipeline: Option<Pipeline>,
    /// That of the pipeline, with the position of its body among [`Self::bodies`].
    kernel: Option<(usize, Kernel)>,
}

impl<'a> Loop<'a> {
    pub fn all(
        function: &Function,
        problem: &'a Problem,
        target: &Target,
        network: &Network,
    ) -> Vec<Self> {
        let candidate = |block: Block| {
            let (source, data) = (&function.blocks[block], &problem.blocks[block]);
            let repeat = source
                .repeat
                .as_ref()
                .filter(|_| data.tasks.len() <= LARGEST_PIPELINED_LOOP)?;
            let body = Body::new(block, data, &source.operations, network)?;
            let bounds = bounds::bounds(&body, network);
            Some(Loop {
                block,
                in_place: body.leaving_in_place(&source.operations, network),
                exits: exits(source, repeat, &body.tasks[body.branch], target, network)?,
                body,
                routed: bounds.resource_bound.max(bounds.recurrence_bound),
                bounds,
                entries: weight_of(repeat.entries).min(data.weight),
                may_pipeline: problem.objective == Objective::Time,
                is_remainder: (function.loops.iter())
                    .any(|it| it.blocks[0] == block && it.role == LoopRole::Remainder),
                plain_length: data.min_length,
                pipeline: None,
                kernel: None,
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

    /// The branches of the prologue are taken as that of the kernel is, and stall alike.
    fn price_of(&self, pipeline: &Pipeline) -> Cost {
        self.price(
            pipeline.interval,
            pipeline.single_trip + pipeline.exit_stall,
        ) + self.body.block.taken * Cost::from(pipeline.stall)
    }

    fn plain_price(&self, length: u32) -> Cost {
        self.body.block.weight * Cost::from(length) + self.body.block.min_stall_cost()
    }

    /// The cost of its pipeline, if it has one.
    pub fn cost(&self) -> Option<Cost> {
        self.pipeline.as_ref().map(|it| self.price_of(it))
    }

    /// How much less its pipeline costs than the plain schedule.
    pub fn saving(&self) -> Cost {
        let plain = self.plain_price(self.plain_length);
        self.cost().map_or(0, |it| plain.saturating_sub(it))
    }

    /// What any schedule of the loop costs at least, pipelined or not.
    pub fn min_cost(&self) -> Cost {
        self.min_cost_of_repeats() + self.price(0, self.body.block.min_length)
    }

    /// What all the iterations but the last cost at least.
    pub fn min_cost_of_repeats(&self) -> Cost {
        self.price(self.min_interval(), 0) + self.body.block.min_stall_cost()
    }

    /// Whether it has a pipeline that beats even the shortest plain schedule there could be.
    pub fn is_surely_profitable(&self) -> bool {
        let plain = self.plain_price(self.body.block.min_length);
        (self.cost()).is_some_and(|cost| cost + self.entries * OVERHEAD <= plain)
    }

    /// The IIs that could still beat what the loop has.
    pub(super) fn open_intervals(&self) -> Range<u32> {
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

    /// Whether the other would take the same kernels, on the same network.
    pub(super) fn is_like(&self, other: &Loop) -> bool {
        let is_like = |(own, other)| Renaming::between(own, other).is_some();
        let runs = |it: &Loop| (it.exits.trips, it.exits.is_known, it.in_place.is_some());
        runs(self) == runs(other)
            && is_like((&self.body, &other.body))
            && (self.in_place.iter().zip(&other.in_place)).all(is_like)
    }

    /// Takes over the kernel of a loop that [is like](Self::is_like) it, or else its failures.
    pub(super) fn follow(&mut self, leader: &Loop, network: &Network) {
        let mut has_followed = leader.kernel.is_none();
        if let Some((body, kernel)) = &leader.kernel
            && let Some(own) = self.bodies().get(*body)
            && let Some(renaming) = Renaming::between(&leader.bodies()[*body], own)
            && let Some(kernel) = renaming.apply(kernel)
        {
            has_followed = self.consider(own, &kernel, network) == Ok(true);
        }
        if has_followed {
            self.routed = self.routed.max(leader.routed);
            self.bounds.oversized = leader.bounds.oversized.or(self.bounds.oversized);
        }
    }

    fn bodies(&self) -> Vec<Body<'a>> {
        self.in_place.iter().chain([&self.body]).cloned().collect()
    }

    fn size(&self) -> u64 {
        self.body.tasks.len() as u64
    }

    /// Whether it computes on more than 32 bits at once.
    pub fn has_vectors(&self) -> bool {
        let mut results = self.body.tasks.values().flat_map(|it| &it.results);
        results.any(|&it| self.body.block.values[it].width > Width::Scalar)
    }

    /// Has the router try the open IIs upward, briefly and in growing steps. Returns whether
    /// more effort is due: if it found a pipeline, or failed to beat a plain schedule that is known.
    pub fn route(&mut self, network: &Network) -> bool {
        let (before, work) = (self.cost(), FIRST_WORK * self.size());
        let has_rival = before.is_none() && self.plain_length > self.body.block.min_length;
        while self.open_intervals().contains(&self.routed) {
            let (interval, failures) = (self.routed, self.routed - self.min_interval());
            for body in self.bodies() {
                let budget = &mut Budget::new(&Cancellation::default(), work, interval.into());
                if self.negotiate(&body, interval, network, budget) {
                    break;
                }
            }
            self.routed += 1 + failures / 4 + self.routed / 16;
        }
        has_rival || self.cost() != before
    }

    /// Has the router try the open IIs at length, and then shorten the iteration.
    pub fn improve(&mut self, network: &Network, budget: &mut Budget) {
        let work = budget.left().min(MOST_WORK * self.size().pow(2));
        let kept = (work as f64 * self.price(0, 1) as f64 / self.price(1, 4) as f64) as u64;
        budget.with_limit(work - kept / 2, |it| self.lower_interval(network, it));
        budget.with_limit(kept, |it| self.shorten(network, it));
    }

    /// Bisects the open IIs. A failure proves nothing, so it then keeps trying the highest.
    fn lower_interval(&mut self, network: &Network, budget: &mut Budget) {
        let (bodies, mut floor) = (self.bodies(), self.min_interval());
        for body in bodies.iter().cycle() {
            let Some(highest) = self
                .open_intervals()
                .next_back()
                .filter(|_| budget.left() > 0)
            else {
                return;
            };
            let interval = (floor + highest).div_ceil(2).min(highest);
            let share = budget.left() / if interval < highest { 4 } else { 1 };
            if !budget.with_limit(share, |it| self.negotiate(body, interval, network, it)) {
                floor = interval + 1;
            }
        }
    }

    fn shorten(&mut self, network: &Network, budget: &mut Budget) {
        let least = self.body.block.min_length + 1;
        for body in self.bodies().iter().cycle() {
            match &self.pipeline {
                Some(it) if it.single_trip > least && budget.left() > 0 => {
                    self.negotiate(body, it.interval, network, budget)
                }
                _ => return,
            };
        }
    }

    /// Has the router find a kernel, and then ever shorter ones. Returns whether one gave a cheaper pipeline.
    fn negotiate(
        &mut self,
        body: &Body,
        interval: u32,
        network: &Network,
        budget: &mut Budget,
    ) -> bool {
        let (before, mut refusals, mut patience) = (self.cost(), 0, u64::MAX);
        budget.spent += SETUP_WORK * self.size();
        budget.seed += 1;
        let Some(mut router) = Router::new(body, interval, network, budget.seed) else {
            return false;
        };
        while let Some(kernel) = budget.with_limit(patience, |it| router.negotiate(it)) {
            budget.spent += SETUP_WORK * self.size();
            if self.consider(body, &kernel, network) == Err(Refusal::NoRoute) {
                refusals += 1;
                router.leave_spare_register();
            } else if router.shorten() {
                let parts = if interval == self.min_interval() {
                    8
                } else {
                    32
                };
                patience = (budget.limit / parts).max(FIRST_WORK * self.size() / 2);
            } else {
                break;
            }
            if refusals > MOST_REFUSALS {
                break;
            }
        }
        self.cost() != before
    }

    /// Has the router go on, and then the SAT solver try the open IIs upward and shorten the iteration.
    pub fn search(&mut self, network: &Network, budget: &mut Budget) {
        // The SAT solver seldom finishes on a large body.
        let quarters = if self.size() > LARGE_BODY { 3 } else { 1 };
        budget.with_limit(budget.left() / 4 * quarters, |it| self.improve(network, it));
        let intervals = self.open_intervals();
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
            let surplus = single_trip.saturating_sub(self.body.block.min_length);
            let slacks: Vec<u32> = (0..surplus.min(SLACKS[1])).collect();
            budget.with_limit(SECOND / 2, |it| self.solve(interval, &slacks, network, it));
        }
    }

    /// Allows an iteration each of the slacks in turn, until that gives a cheaper pipeline.
    fn solve(
        &mut self,
        interval: u32,
        slacks: &[u32],
        network: &Network,
        budget: &mut Budget,
    ) -> bool {
        let mut bodies = self.bodies().into_iter();
        let Some(body) = bodies.find(|it| it.timing(interval).is_some()) else {
            return false;
        };
        slacks.iter().enumerate().any(|(tried, &slack)| {
            let share = budget.left() / (slacks.len() - tried) as u64;
            let search = |it: &mut Budget| sat::kernel(&body, interval, slack, network, it);
            (budget.with_limit(share, search))
                .is_some_and(|it| self.consider(&body, &it, network) == Ok(true))
        })
    }

    /// Keeps the kernel's pipeline if it is the cheapest so far, and returns whether it is.
    fn consider(
        &mut self,
        body: &Body,
        kernel: &Kernel,
        network: &Network,
    ) -> Result<bool, Refusal> {
        let (interval, oversized) = (kernel.interval, &mut self.bounds.oversized);
        let pipeline = match expand::expand(body, kernel, &self.exits, network) {
            Ok(pipeline) => pipeline,
            Err(refusal) => {
                tracing::debug!(block = %self.block, interval, ?refusal, "refused a kernel");
                if refusal == Refusal::Oversized {
                    *oversized = Some(oversized.map_or(interval, |it| it.min(interval)));
                }
                return Err(refusal);
            }
        };
        let known = self.cost().unwrap_or(self.plain_price(self.plain_length));
        let is_cheaper =
            self.price_of(&pipeline) < known && pipeline.single_trip < DEEPEST_PIPELINE * interval;
        if is_cheaper {
            tracing::debug!(block = %self.block, interval, pipeline.single_trip, "found a pipeline");
            self.pipeline = Some(pipeline);
            let is_second = self.in_place.is_some() && body.left_in_place.is_empty();
            self.kernel = Some((is_second.into(), kernel.clone()));
        }
        Ok(is_cheaper)
    }
}

fn exits(
    source: &BlockData,
    repeat: &Repeat,
    branch: &Task,
    target: &Target,
    network: &Network,
) -> Option<Exits> {
    let forms = &source.operations.last()?.alternatives;
    let has_inverse = branch.choices.values().map(|choice| {
        let inverse = forms[usize::from(choice.alternative)].inverse(target);
        choice.stall == 0
            && inverse.is_some_and(|it| {
                target.runs(choice.unit, it.opcode, it.data_type)
                    && target.latency(choice.unit, it.opcode) == 1
            })
    });
    Some(Exits {
        jump: Task::jump(&repeat.jump, target, network),
        has_inverse: has_inverse.collect(),
        trips: ((source.frequency / repeat.entries).round() as usize).max(1),
        is_known: !repeat.is_guess,
    })
}
