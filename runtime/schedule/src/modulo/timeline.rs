//! What issues when, in a long run of a pipelined loop and after each of its exits.
//!
//! The run is cut into *stages*, each of which ends with the branch of one iteration. The last stage
//! is the kernel proper, in which every task belongs to a real iteration. The iterations before the
//! first are *virtual*. They have negative numbers, and only supply the initial values of the phis.

use super::body::Body;
use super::steps::{StepId, Steps, Write};
use crate::problem::{Network, Reservation, TaskId};
use cranelift_entity::{EntityRef, Keys};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

/// A step in one iteration.
pub type Instance = (StepId, i64);

#[derive(Clone)]
pub struct Timeline<'a> {
    pub body: &'a Body<'a>,
    pub network: &'a Network,
    pub interval: i64,
    /// The kernel's steps, and then the moves that run only once, as iteration 0.
    pub steps: Steps,
    pub kernel_steps: usize,
    /// Those of the kernel's steps that only export a value, after the branch, and so run only in epilogues.
    pub late_exports: BTreeSet<StepId>,
    /// The late exports that no epilogue needs either, since their values stay where they land.
    pub dropped_exports: BTreeSet<TaskId>,
    pub last_stage: i64,
    /// For a write of a virtual iteration, the move that lands the initial value.
    pub initial_moves: BTreeMap<(Write, i64), Instance>,
}

impl Timeline<'_> {
    pub fn time(&self, (step, iteration): Instance) -> i64 {
        self.steps[step].cycle + iteration * self.interval
    }

    pub fn ends(&self, (step, iteration): Instance) -> i64 {
        self.steps[step].ends + iteration * self.interval
    }

    pub fn repeated(&self) -> Keys<StepId> {
        Keys::with_len(self.kernel_steps)
    }

    /// Finds `late_exports`, before there are any moves that run only once.
    pub fn find_late_exports(&mut self) {
        self.late_exports = self.repeated().collect();
        let tasks = self.body.tasks.keys();
        let mut wanted: Vec<_> = tasks
            .map(|it| ((StepId::new(it.index()), 0), self.body.is_export(it)))
            .collect();
        while let Some((instance @ (step, iteration), only_exports)) = wanted.pop() {
            let is_late = only_exports && self.time(instance) > self.branch(0);
            if is_late || self.late_exports.remove(&step) {
                let moves = self.steps[step]
                    .reads
                    .iter()
                    .filter(|it| it.0.step.index() >= self.body.tasks.len());
                wanted.extend(
                    moves.map(|&(write, distance)| ((write.step, iteration - distance), is_late)),
                );
            }
        }
    }

    /// The first stage in which all of these tasks' steps belong to real iterations.
    pub fn stage_with(&self, tasks: impl Iterator<Item = StepId>) -> i64 {
        tasks
            .map(|it| -self.latest(it, self.branch(0)))
            .fold(0, i64::max)
    }

    /// The last cycle of a stage.
    pub fn branch(&self, stage: i64) -> i64 {
        self.time((StepId::new(self.body.branch.index()), stage))
    }

    pub fn kernel_start(&self) -> i64 {
        self.branch(self.last_stage - 1) + 1
    }

    /// The cycle in which the first iteration starts.
    pub fn first_cycle(&self) -> i64 {
        self.repeated()
            .map(|it| self.time((it, 0)))
            .min()
            .unwrap_or(0)
    }

    /// The cycle in which the code starts. A loop that is all kernel must fill a whole interval too.
    pub fn start(&self) -> i64 {
        let virtuals = self.initial_moves.values().map(|&it| self.time(it));
        virtuals.fold(self.first_cycle().min(self.kernel_start()), i64::min)
    }

    /// The last iteration in which the step issues by that cycle.
    pub fn latest(&self, step: StepId, cycle: i64) -> i64 {
        (cycle - self.steps[step].cycle).div_euclid(self.interval)
    }

    /// What issues in these cycles if the loop goes on. A virtual instance is left out unless it is
    /// needed, or shares its bundle with real ones.
    pub fn running(&self, cycles: RangeInclusive<i64>) -> Vec<Instance> {
        let kernel_start = self.kernel_start();
        let initial = self.initial_moves.values().copied();
        let mut all: Vec<_> = initial.filter(|&it| self.time(it) < kernel_start).collect();
        all.retain(|&it| cycles.contains(&self.time(it)));
        for step in self.repeated().filter(|it| !self.late_exports.contains(it)) {
            let iterations =
                self.latest(step, cycles.start() - 1) + 1..=self.latest(step, *cycles.end());
            let instances = iterations.map(|iteration| (step, iteration));
            all.extend(instances.filter(|&it| it.1 >= 0 || self.time(it) >= kernel_start));
        }
        all
    }

    /// What still has to issue after the stage for the iterations begun so far to be complete.
    pub fn epilogue(&self, stage: i64) -> BTreeSet<Instance> {
        let mut wanted: Vec<Instance> = Vec::new();
        for task in self
            .body
            .tasks
            .keys()
            .filter(|it| !self.dropped_exports.contains(it))
        {
            let first = if self.body.is_export(task) { stage } else { 0 };
            wanted.extend((first..=stage).map(|it| (StepId::new(task.index()), it)));
        }
        let mut rest = BTreeSet::new();
        while let Some(instance @ (step, iteration)) = wanted.pop() {
            if self.time(instance) > self.branch(stage) && rest.insert(instance) {
                let writer = |&(write, distance): &(Write, i64)| match iteration - distance {
                    real @ 0.. => Some((write.step, real)),
                    earlier => self.initial_moves.get(&(write, earlier)).copied(),
                };
                wanted.extend(self.steps[step].reads.iter().filter_map(writer));
            }
        }
        rest
    }

    /// All that issues in a run which leaves after this stage.
    pub fn run_to(&self, stage: i64) -> Vec<Instance> {
        let mut all = self.running(self.start()..=self.branch(stage));
        all.extend(self.epilogue(stage));
        all
    }

    /// Whether an instruction with this reservation can issue in `cycle` beside the `others`.
    pub fn has_room(&self, reservation: &Reservation, cycle: i64, others: &[Instance]) -> bool {
        reservation.at(0).all(|(offset, claim)| {
            let taken = others.iter().flat_map(|&other| {
                let wanted = cycle + i64::from(offset) - self.time(other);
                let claims = self.steps[other.0].reservation.at(0);
                claims.filter(move |&(at, it)| (it.resource, at.into()) == (claim.resource, wanted))
            });
            let taken: u16 = taken.map(|(_, it)| it.amount).sum();
            taken + claim.amount <= self.network.capacities[claim.resource]
        })
    }
}
