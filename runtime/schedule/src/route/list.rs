//! List scheduling: the order in which a block's tasks are placed.
//!
//! Of the tasks whose dependences are all placed, the one with the longest path to the block's end
//! goes first. Where the budget allows, the router looks ahead by *rollouts*: it places the next
//! tasks several times with different random noise, undoes each try, and starts on the cheapest.

use super::attempt::Attempt;
use super::pressure::Priorities;
use super::prices::CYCLE;
use super::table::OPEN;
use crate::problem::{Issue, Network, Task, TaskId};
use cranelift_entity::PrimaryMap;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// A rollout places this many tasks.
pub const ROLLOUT_DEPTH: usize = 30;
/// This many are then placed for good.
pub const ROLLOUT_STEP: usize = 4;
/// So many ready tasks may be passed over because their registers are not free yet.
const MOST_DEFERRED: usize = 16;

/// The tasks whose dependences are all placed. Those that close the block are never among them.
struct ReadyList {
    priorities: Priorities,
    /// For each task, its dependences that are not placed.
    waits: PrimaryMap<TaskId, usize>,
    by_priority: BTreeSet<(Reverse<u32>, TaskId)>,
    by_source_order: BTreeSet<TaskId>,
}

impl ReadyList {
    fn insert(&mut self, task: TaskId) {
        self.by_priority.insert((self.priorities[task], task));
        self.by_source_order.insert(task);
    }

    fn remove(&mut self, task: TaskId) {
        self.by_priority.remove(&(self.priorities[task], task));
        self.by_source_order.remove(&task);
    }
}

impl Attempt<'_> {
    /// Places every task but those that close the block.
    pub fn place_all(&mut self) -> Option<()> {
        let (mut ready, mut seeds) = (self.ready_list(), self.rng.fork());
        while !ready.by_source_order.is_empty() {
            // The current seed is tried first, as it is known to place the next few tasks well.
            let mut best = (u64::MAX, self.rng.get_seed());
            for rollout in 0..self.request.heuristic.rollouts {
                if self.cancellation.is_requested() {
                    break;
                }
                let seed = if rollout == 0 { best.1 } else { seeds.u64(..) };
                best = best.min((self.roll_out(&mut ready, seed).unwrap_or(u64::MAX), seed));
            }
            self.rng.seed(best.1);
            for _ in 0..ROLLOUT_STEP {
                if let Some(task) = self.next(&ready) {
                    self.place(task)?;
                    self.advance(&mut ready, task);
                }
            }
            self.table.commit();
        }
        Some(())
    }

    fn ready_list(&mut self) -> ReadyList {
        let priority = |(tails, old): (&PrimaryMap<_, u32>, &Option<&Issue>)| {
            let noise = self.rng.u32(0..=3 * self.request.heuristic.noise);
            let old_tail = self
                .request
                .guide
                .zip(*old)
                .map(|(code, it)| code.length - it.cycle);
            Reverse(old_tail.or(tails.values().min().copied()).unwrap_or(0) * CYCLE + noise)
        };
        let tails = self.lookahead.tails.values().zip(self.guide.values());
        let priorities = tails.map(priority).collect();
        let waits = |task: &Task| task.after.len() + usize::from(task.is_closing());
        let mut ready = ReadyList {
            priorities: self.within_registers(priorities),
            waits: self.block.tasks.values().map(waits).collect(),
            by_priority: BTreeSet::new(),
            by_source_order: BTreeSet::new(),
        };
        for (id, _) in self.block.tasks.iter().filter(|it| waits(it.1) == 0) {
            ready.insert(id);
        }
        for landing in self.block.tasks.keys().take(self.block.landings()) {
            self.advance(&mut ready, landing);
        }
        ready
    }

    fn next(&self, ready: &ReadyList) -> Option<TaskId> {
        // Source order keeps few values live, which matters more once registers run short.
        let routes = self.network.routes(Network::SCALARS);
        let files = self
            .network
            .places
            .keys()
            .filter(|&it| routes.has_register_exit(it));
        let free = files.map(|place| self.table.free(place, OPEN..=OPEN).count_ones());
        let oldest = ready.by_source_order.first().copied();
        if self.request.heuristic.in_source_order || free.sum::<u32>() < 2 {
            return oldest;
        }
        let mut urgent = ready.by_priority.iter().take(MOST_DEFERRED).map(|it| it.1);
        urgent.find(|&task| !self.is_premature(task)).or(oldest)
    }

    fn advance(&self, ready: &mut ReadyList, placed: TaskId) {
        ready.remove(placed);
        for &later in &self.lookahead.dependents[placed] {
            ready.waits[later] -= 1;
            if ready.waits[later] == 0 {
                ready.insert(later);
            }
        }
    }

    /// What the next tasks cost when placed with this seed's noise. Leaves them unplaced.
    fn roll_out(&mut self, ready: &mut ReadyList, seed: u64) -> Option<u64> {
        let (mark, expected_length) = (self.table.mark(), self.expected_length);
        let (mut placed, mut cost) = (Vec::new(), Some(0));
        self.rng.seed(seed);
        while let Some(task) = self.next(ready).filter(|_| placed.len() < ROLLOUT_DEPTH) {
            let Some(price) = self.place(task) else {
                cost = None;
                break;
            };
            self.advance(ready, task);
            placed.push(task);
            cost = cost.map(|cost| cost + u64::from(price));
        }
        for task in placed.into_iter().rev() {
            for &later in &self.lookahead.dependents[task] {
                ready.waits[later] += 1;
                ready.remove(later);
            }
            ready.insert(task);
            for &value in &self.block.tasks[task].uses {
                self.uses_left[value] += 1;
            }
            self.issues[task] = None;
        }
        self.table.roll_back(mark);
        self.expected_length = expected_length;
        cost
    }
}
