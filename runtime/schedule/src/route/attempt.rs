//! The state of one attempt to route a block.

use super::lookahead::Lookahead;
use super::path::PathSearch;
use super::prices::Prices;
use super::table::Table;
use crate::budget::Cancellation;
use crate::problem::{Binding, BlockPlan, BlockProblem, Cell, Issue, Local, Network, TaskId};
use cranelift_entity::PrimaryMap;
use fastrand::Rng;

/// How many cycles before the table's frontier a task may still fill a gap. It keeps the work linear.
pub const BACKFILL: u32 = 40;

/// A block with the borders that it must keep to.
pub struct Request<'a> {
    pub block: &'a BlockProblem,
    pub entry: &'a [Binding],
    pub exit: &'a [Binding],
    /// The exit bindings whose values may be left elsewhere, if they cannot be delivered in time.
    pub deferrable: &'a [Binding],
    /// A schedule whose order and units the attempt prefers.
    pub guide: Option<&'a BlockPlan>,
    /// The attempt fails rather than exceed this length. Without a limit it succeeds, as long as the
    /// borders name only memory, and files and states that a value can leave.
    pub limit: Option<u32>,
    pub heuristic: Heuristic,
}

/// An exit binding that was not met.
#[derive(Clone, Copy)]
pub struct Deferral {
    pub wanted: Binding,
    pub left_in: Cell,
}

/// How one attempt differs from the next.
#[derive(Clone, Copy)]
pub struct Heuristic {
    /// The most that chance adds to a price.
    pub noise: u32,
    pub in_source_order: bool,
    /// The percentage of the registers that the order of the tasks may fill.
    pub pressure: u32,
    /// How many ways to go on are tried before each few tasks are placed for good.
    pub rollouts: u32,
}

impl Default for Heuristic {
    fn default() -> Self {
        Heuristic {
            noise: 0,
            in_source_order: false,
            pressure: 50,
            rollouts: 0,
        }
    }
}

impl Heuristic {
    pub fn random(rng: &mut Rng) -> Self {
        Heuristic {
            noise: rng.u32(2..16),
            in_source_order: rng.u32(0..16) == 0,
            pressure: rng.u32(25..90),
            rollouts: 0,
        }
    }
}

pub struct Attempt<'a> {
    pub request: &'a Request<'a>,
    pub block: &'a BlockProblem,
    pub network: &'a Network,
    pub lookahead: &'a Lookahead,
    pub prices: &'a Prices,
    pub table: Table<'a>,
    /// The first is for any value, and the others are for the operands of the task being placed.
    pub searches: &'a mut Vec<PathSearch>,
    pub rng: &'a mut Rng,
    pub cancellation: &'a Cancellation,
    /// For each value, how many tasks and exit bindings still need it.
    pub uses_left: PrimaryMap<Local, u32>,
    pub issues: PrimaryMap<TaskId, Option<Issue>>,
    /// The block's length, as the tasks placed so far let one estimate it.
    pub expected_length: u32,
    /// For each task, its issue in the request's guide.
    pub guide: PrimaryMap<TaskId, Option<&'a Issue>>,
    pub deferrals: Vec<Deferral>,
}

impl Attempt<'_> {
    pub fn begin_search(&mut self, search: usize, value: Local, start: u32) {
        let data = &self.block.values[value];
        self.searches[search].begin(&self.table, self.prices, value, data, start);
    }

    /// The first cycle that the task's dependences allow, if it takes `latency` cycles.
    pub fn earliest(&self, task: TaskId, latency: u32) -> u32 {
        let tasks = &self.block.tasks;
        let cycles = tasks[task].after.iter().filter_map(|dependence| {
            let earlier = self.issues[dependence.on].as_ref()?;
            Some(earlier.cycle + dependence.kind.delay(earlier.choice(tasks), latency))
        });
        cycles.max().unwrap_or(0)
    }

    /// The same, whatever its latency.
    pub fn ready(&self, task: TaskId) -> u32 {
        self.earliest(task, u32::MAX)
    }

    /// The first task in source order that reads the value and is not placed yet.
    pub fn next_user(&self, value: Local) -> Option<TaskId> {
        let mut users = self.lookahead.users[value].iter().copied();
        users.find(|&user| self.issues[user].is_none())
    }
}
