//! A length that no schedule of a block can beat, found without search.
//!
//! It is the larger of two bounds. One is the critical path, with the least routing delay on each
//! data dependence. The other counts *demands*, each for `d` cycles in a row of any one of a set of
//! resources: if `n` demands can only be met by resources that serve `k` at a time, and none issues
//! before cycle `head` or later than `tail` cycles from the end, the block takes at least
//! `head + (n - 1) / k * d + tail` cycles.

use super::function::ValueData;
use super::index::{Local, Resource};
use super::network::Network;
use super::task::{Dependence, DependenceKind, Task, Tasks};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// Returns the bound, after raising each task's head and tail to what its dependences force.
pub fn min_length(
    tasks: &mut Tasks,
    values: &PrimaryMap<Local, ValueData>,
    network: &Network,
) -> u32 {
    let mut gaps = Vec::new();
    for id in tasks.keys() {
        tasks[id].tail = tasks[id].tail.max(tasks[id].min_span());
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
    (tasks.values()).for_each(|task| demands.add_task(task, network));
    demands.add_moves(tasks, values, network);
    critical_path.unwrap_or(0).max(demands.bound(network))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Demand {
    /// Those that could meet it, sorted.
    resources: SmallVec<[Resource; 16]>,
    cycles: u32,
}

impl Demand {
    /// Whether it counts towards the bound of `other`. A demand for several cycles is also listed
    /// as one for each of them, so the two sorts are counted apart.
    fn is_confined_to(&self, other: &Demand) -> bool {
        self.cycles >= other.cycles
            && (self.cycles == 1 || other.cycles > 1)
            && self.resources.iter().all(|it| other.resources.contains(it))
    }
}

/// The heads and tails of the demands of each kind.
#[derive(Default)]
struct Demands(BTreeMap<Demand, Vec<(u32, u32)>>);

impl Demands {
    fn of(
        &mut self,
        resources: impl Iterator<Item = Resource>,
        cycles: u32,
    ) -> &mut Vec<(u32, u32)> {
        let mut resources: SmallVec<_> = resources.collect();
        resources.sort_unstable();
        resources.dedup();
        self.0.entry(Demand { resources, cycles }).or_default()
    }

    fn add_task(&mut self, task: &Task, network: &Network) {
        let &Task { head, tail, .. } = task;
        let units = || task.choices.values().map(|choice| choice.resource);
        let occupancy = task.least(|choice| choice.reservation.total(choice.resource));
        (self.of(units(), 1)).extend((0..occupancy).map(|cycle| (head + cycle, tail - cycle)));
        if occupancy > 1 {
            self.of(units(), occupancy).push((head, tail));
        }
        if let Some(fields) = network.long_immediates {
            let count = task.least(|choice| choice.reservation.total(fields));
            (self.of([fields].into_iter(), 1)).extend((0..count).map(|_| (head, tail)));
        }
    }

    /// A result needs a move other than a write to a file if, wherever it lands, some reader is next
    /// to it on no unit.
    fn add_moves(
        &mut self,
        tasks: &Tasks,
        values: &PrimaryMap<Local, ValueData>,
        network: &Network,
    ) {
        let mut tails = BTreeMap::new();
        for reader in tasks.values() {
            for &Dependence { on, kind } in &reader.after {
                let DependenceKind::Data { result, operand } = kind else {
                    continue;
                };
                let is_near = |to| {
                    let inputs = reader.inputs_of(to, operand, network);
                    let mut choices = tasks[on].choices.values();
                    choices.any(|from| inputs.is_near[from.landings[usize::from(result)].place])
                };
                if !reader.choices.keys().any(is_near) {
                    let tail: &mut u32 = tails.entry((on, usize::from(result))).or_default();
                    *tail = (1 + reader.tail).max(*tail);
                }
            }
        }
        for ((id, result), tail) in tails {
            let task = &tasks[id];
            let routes = network.routes(values[task.results[result]].class);
            let places = task.choices.values().map(|it| it.landings[result].place);
            let resources = places.flat_map(|place| routes.onward_resources(place));
            let head = task.head + task.least(|it| it.landings[result].latency);
            self.of(resources.copied(), 1).push((head, tail));
        }
    }

    fn bound(&self, network: &Network) -> u32 {
        let mut bound = 0;
        for kind in self.0.keys() {
            let capacities = kind.resources.iter().map(|&it| network.capacities[it]);
            let at_once = capacities.map(u32::from).sum::<u32>().max(1);
            let confined = self.0.iter().filter(|(it, _)| it.is_confined_to(kind));
            let mut demands: Vec<_> = confined.flat_map(|(_, all)| all).copied().collect();
            // The first pass takes the demands with the longest heads, the second the longest tails.
            for _ in 0..2 {
                demands.sort_unstable_by(|a, b| b.cmp(a));
                let mut least_other = u32::MAX;
                for (count, (own, other)) in (0..).zip(&mut demands) {
                    least_other = least_other.min(*other);
                    bound = bound.max(*own + count / at_once * kind.cycles + least_other);
                    std::mem::swap(own, other);
                }
            }
        }
        bound
    }
}
