//! Orders the tasks of a large block so that few values are live at once.
//!
//! Going by critical path starts every chain early, and fills the registers with values that are not
//! needed for long. So the block gets a *base order* that needs few registers. A task goes ahead of its
//! turn in that order only if, until its turn, there is a register to spare for its result.

use super::attempt::Attempt;
use crate::problem::*;
use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

/// A task goes at most this far ahead of its turn, which keeps the work linear.
const HORIZON: usize = 512;

pub type Priorities = PrimaryMap<TaskId, Reverse<u32>>;

impl Attempt<'_> {
    /// The priorities as they are if the registers allow, and else an order close to them.
    pub fn within_registers(&self, priorities: Priorities) -> Priorities {
        let limit = self.registers() as i32 * self.request.heuristic.pressure as i32 / 100;
        if self.block.tasks.len() as i32 <= limit {
            return priorities;
        }
        let excess = |order: &Vec<TaskId>| -> i64 {
            let counts = self.live_counts(order).into_iter();
            counts.map(|count| i64::from((count - limit).max(0))).sum()
        };
        if excess(&self.by_priority(&priorities)) == 0 {
            return priorities;
        }
        let (source, deep) = (self.block.tasks.keys().collect(), self.depth_first());
        let base = std::cmp::min_by_key(source, deep, excess);
        let mut ranks = priorities.clone();
        for (task, rank) in self
            .hoist(&base, &priorities, limit)
            .into_iter()
            .rev()
            .zip(0..)
        {
            ranks[task] = Reverse(rank);
        }
        ranks
    }

    /// The registers that values can wait in, less those of the values that only pass through.
    fn registers(&self) -> u32 {
        let routes = self.network.routes(Network::SCALARS);
        let files = (self.network.places.iter()).filter(|it| routes.has_register_exit(it.0));
        let passes = |it: &&Binding| {
            routes.has_register_exit(it.cell.place) && self.lookahead.users[it.value].is_empty()
        };
        let total: u32 = files.map(|it| it.1.registers.count_ones()).sum();
        total.saturating_sub(self.request.entry.iter().filter(passes).count() as u32)
    }

    fn waits(&self) -> PrimaryMap<TaskId, usize> {
        self.block.tasks.values().map(|it| it.after.len()).collect()
    }

    /// The tasks that become ready once this one is placed.
    fn release(
        &self,
        task: TaskId,
        waits: &mut PrimaryMap<TaskId, usize>,
    ) -> SmallVec<[TaskId; 4]> {
        let becomes_ready = |&later: &TaskId| {
            waits[later] -= 1;
            waits[later] == 0
        };
        self.lookahead.dependents[task]
            .iter()
            .copied()
            .filter(becomes_ready)
            .collect()
    }

    fn by_priority(&self, priorities: &Priorities) -> Vec<TaskId> {
        let (mut waits, mut order) = (self.waits(), Vec::new());
        let entry = |task: TaskId| Reverse((priorities[task], task));
        let mut ready: BinaryHeap<_> = waits
            .keys()
            .filter(|&it| waits[it] == 0)
            .map(entry)
            .collect();
        while let Some(Reverse((_, task))) = ready.pop() {
            order.push(task);
            ready.extend(self.release(task, &mut waits).into_iter().map(entry));
        }
        order
    }

    /// Each task just before the first that needs it, the deepest operand first, as in Sethi and
    /// Ullman's order for trees.
    fn depth_first(&self) -> Vec<TaskId> {
        let tasks = &self.block.tasks;
        let (mut order, mut is_seen) = (Vec::new(), filled(tasks.len(), false));
        let is_root = |&it: &TaskId| {
            let mut results = tasks[it].results.iter();
            results.all(|&value| self.lookahead.users[value].is_empty())
        };
        let mut stack: Vec<_> = tasks
            .keys()
            .rev()
            .filter(is_root)
            .map(|it| (it, false))
            .collect();
        while let Some((task, is_finished)) = stack.pop() {
            if is_finished {
                order.push(task);
            } else if !std::mem::replace(&mut is_seen[task], true) {
                stack.push((task, true));
                let first = stack.len();
                stack.extend(tasks[task].after.iter().map(|it| (it.on, false)));
                stack[first..].sort_by_key(|&(it, _)| (tasks[it].head, Reverse(it)));
            }
        }
        order
    }

    /// Whether the value needs a register until the block's end.
    fn is_kept(&self, value: Local) -> bool {
        let mut cells = self.lookahead.exit_cells[value].iter();
        cells.any(|cell| cell.place != self.network.memory)
    }

    /// How many values are live after each task of the order, of those that tasks read or write.
    fn live_counts(&self, order: &[TaskId]) -> Vec<i32> {
        let mut spans: PrimaryMap<Local, Option<(usize, usize)>> = self.block.per_value(None);
        for it in self.request.entry {
            let is_read = !self.lookahead.users[it.value].is_empty();
            if is_read && it.cell.place != self.network.memory {
                spans[it.value] = Some((0, 0));
            }
        }
        for (position, &task) in order.iter().enumerate() {
            for value in self.block.tasks[task].values() {
                spans[value].get_or_insert((position, position)).1 = position;
            }
        }
        let mut counts = vec![0; order.len() + 1];
        for (value, &span) in &spans {
            if let Some((first, last)) = span {
                counts[first] += 1;
                counts[if self.is_kept(value) {
                    order.len()
                } else {
                    last
                }] -= 1;
            }
        }
        counts.pop();
        (1..counts.len()).for_each(|it| counts[it] += counts[it - 1]);
        counts
    }

    /// List scheduling by priority, among the tasks that can go next without raising any count of the
    /// base order above the limit.
    fn hoist(&self, base: &[TaskId], priorities: &Priorities, limit: i32) -> Vec<TaskId> {
        let (tasks, mut counts) = (&self.block.tasks, self.live_counts(base));
        let mut turns = vec![0; base.len()];
        (base.iter().enumerate()).for_each(|(turn, it)| turns[it.index()] = turn);
        let turn = |task: &TaskId| turns[task.index()];
        // For each value, the turns of the readers that are not placed.
        let readers = self
            .lookahead
            .users
            .values()
            .map(|it| it.iter().map(turn).collect());
        let mut readers: PrimaryMap<Local, BTreeSet<usize>> = readers.collect();
        let (mut waits, mut order) = (self.waits(), Vec::new());
        let mut ready: BTreeSet<usize> = tasks
            .keys()
            .filter(|&it| waits[it] == 0)
            .map(|it| turn(&it))
            .collect();
        while let Some(&now) = ready.first() {
            let end = (now + HORIZON).min(base.len());
            let wall = (now..end).find(|&it| counts[it] >= limit).unwrap_or(end);
            let frees = |task: &Task| {
                let dies = |&&it: &&Local| readers[it].len() == 1 && !self.is_kept(it);
                task.uses.iter().filter(dies).count() >= task.results.len()
            };
            let allowed = ready
                .range(..end)
                .filter(|&&it| it <= wall || frees(&tasks[base[it]]));
            let next = *allowed
                .min_by_key(|&&it| priorities[base[it]])
                .unwrap_or(&now);
            let task = &tasks[base[next]];
            (counts[now..next].iter_mut()).for_each(|it| *it += task.results.len() as i32);
            for &value in &task.uses {
                readers[value].remove(&next);
                let last = readers[value].last().map_or(now, |&it| it.min(next));
                if !self.is_kept(value) {
                    counts[last..next].iter_mut().for_each(|it| *it -= 1);
                }
            }
            ready.remove(&next);
            ready.extend(self.release(base[next], &mut waits).iter().map(turn));
            order.push(base[next]);
        }
        order
    }
}
