//! A length that no schedule of a block can beat, found without search.
//!
//! It is the larger of two bounds. One is the critical path, with the least routing delay on each
//! data dependence. The other counts *demands*, each for one cycle of any one of a set of resources:
//! if `n` demands can only be met by `k` resources, and none before cycle `head` or later than `tail`
//! cycles from the end, the block takes at least `head + (n - 1) / k + tail` cycles.

use super::index::{Resource, TaskId, filled};
use super::network::Network;
use super::task::{Choice, Dependence, DependenceKind, Tasks};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// Returns the bound, after raising each task's head and tail to what its dependences force.
pub fn min_length(tasks: &mut Tasks, network: &Network) -> u32 {
    let mut gaps = Vec::new();
    for id in tasks.keys() {
        tasks[id].tail = tasks[id].tail.max(tasks[id].min_latency());
        for Dependence { on, kind } in tasks[id].after.clone() {
            let gap = tasks[id].gap(&tasks[on], kind, network);
            tasks[id].head = tasks[id].head.max(tasks[on].head + gap);
            gaps.push((on, id, gap));
        }
    }
    for &(earlier, later, gap) in gaps.iter().rev() {
        tasks[earlier].tail = tasks[earlier].tail.max(tasks[later].tail + gap);
    }
    let critical_path = tasks.values().map(|task| task.head + task.tail).max();
    let mut demands = Demands::default();
    for task in tasks.values() {
        let resources = task.choices.values().map(|choice| choice.resource);
        demands.add(resources, task.head, task.tail);
    }
    demands.add_moves(tasks, network);
    critical_path.unwrap_or(0).max(demands.bound())
}

/// The head and tail of each demand, by the sorted set of resources that could meet it.
#[derive(Default)]
struct Demands(BTreeMap<SmallVec<[Resource; 16]>, Vec<(u32, u32)>>);

impl Demands {
    fn add(&mut self, resources: impl Iterator<Item = Resource>, head: u32, tail: u32) {
        let mut resources: SmallVec<_> = resources.collect();
        resources.sort_unstable();
        resources.dedup();
        self.0.entry(resources).or_default().push((head, tail));
    }

    /// A result needs a bus or a copy if none of its units is next to any unit of some reader.
    fn add_moves(&mut self, tasks: &Tasks, network: &Network) {
        let mut tails: PrimaryMap<TaskId, u32> = filled(tasks.len(), 0);
        for reader in tasks.values() {
            let is_near = |from: &Choice| {
                let mut inputs = reader.choices.values().map(|to| network.inputs(to.inputs));
                (from.result).is_none_or(|place| inputs.any(|it| it.is_near[place]))
            };
            for &Dependence { on, kind } in &reader.after {
                if kind == DependenceKind::Data && !tasks[on].choices.values().any(is_near) {
                    tails[on] = tails[on].max(1 + reader.tail);
                }
            }
        }
        for (id, task) in tasks.iter().filter(|&(id, _)| tails[id] > 0) {
            let places = task.choices.values().filter_map(|choice| choice.result);
            let resources = places.flat_map(|place| &network.places[place].onward_resources);
            self.add(
                resources.copied(),
                task.head + task.min_latency(),
                tails[id],
            );
        }
    }

    fn bound(&self) -> u32 {
        let mut bound = 0;
        for resources in self.0.keys() {
            let is_subset = |set: &[Resource]| set.iter().all(|it| resources.contains(it));
            let confined = self.0.iter().filter(|(set, _)| is_subset(set));
            let mut demands: Vec<_> = confined.flat_map(|(_, all)| all).copied().collect();
            // The first pass takes the demands with the longest heads, the second the longest tails.
            for _ in 0..2 {
                demands.sort_unstable_by(|a, b| b.cmp(a));
                let mut least_other = u32::MAX;
                for (count, (own, other)) in demands.iter_mut().enumerate() {
                    least_other = least_other.min(*other);
                    bound = bound.max(*own + (count / resources.len().max(1)) as u32 + least_other);
                    std::mem::swap(own, other);
                }
            }
        }
        bound
    }
}
