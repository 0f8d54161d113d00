//! The length that a block needs at least: its critical path, and counts of its units and buses.

use super::network::{Network, Place};
use super::tasks::{Choice, Dependence, Task, Wait};

/// Raises each task's head and tail to what its dependences force, and returns a length that no
/// schedule of the block can beat.
pub fn of_block(tasks: &mut [Task], network: &Network) -> u32 {
    let mut gaps = Vec::new();
    for index in 0..tasks.len() {
        tasks[index].tail = tasks[index].tail.max(tasks[index].least_latency());
        for Dependence { on, kind } in tasks[index].after.clone() {
            let gap = tasks[index].gap(&tasks[on], kind, network);
            tasks[index].head = tasks[index].head.max(tasks[on].head + gap);
            gaps.push((on, index, gap));
        }
    }
    for &(earlier, later, gap) in gaps.iter().rev() {
        tasks[earlier].tail = tasks[earlier].tail.max(tasks[later].tail + gap);
    }
    let critical_path = tasks.iter().map(|task| task.head + task.tail).max();
    let mut claims = Claims::default();
    for task in &*tasks {
        claims.add(
            task.choices.iter().map(|choice| choice.resource),
            task.head,
            task.tail,
        );
    }
    claims.add_transfers(tasks, network);
    critical_path.unwrap_or(0).max(claims.bound())
}

/// Things that each need one cycle of one resource, grouped by the resources that would do.
#[derive(Default)]
struct Claims {
    groups: Vec<Group>,
    scratch: Vec<usize>,
}

struct Group {
    resources: Vec<usize>,
    /// The head and the tail of each claim.
    members: Vec<(u32, u32)>,
}

impl Claims {
    fn add(&mut self, resources: impl Iterator<Item = usize>, head: u32, tail: u32) {
        self.scratch.clear();
        self.scratch.extend(resources);
        self.scratch.sort_unstable();
        self.scratch.dedup();
        match self
            .groups
            .iter_mut()
            .find(|group| group.resources == self.scratch)
        {
            Some(group) => group.members.push((head, tail)),
            None => self.groups.push(Group {
                resources: self.scratch.clone(),
                members: vec![(head, tail)],
            }),
        }
    }

    /// A result that no unit of some reader neighbours has to take a bus or a copy.
    fn add_transfers(&mut self, tasks: &[Task], network: &Network) {
        let mut tails = vec![0; tasks.len()];
        for reader in tasks {
            for wait in reader.after.iter().filter(|wait| wait.kind == Wait::Value) {
                let is_apart = |from: &Choice| {
                    let is_far =
                        |place: Place, to: &Choice| !network.reader(to.reader).is_near[place];
                    from.result
                        .is_some_and(|place| reader.choices.iter().all(|to| is_far(place, to)))
                };
                if tasks[wait.on].choices.iter().all(is_apart) {
                    tails[wait.on] = tails[wait.on].max(1 + reader.tail);
                }
            }
        }
        for (task, tail) in tasks.iter().zip(tails).filter(|&(_, tail)| tail > 0) {
            let places = task.choices.iter().filter_map(|choice| choice.result);
            self.add(
                places.flat_map(|place| network.carriers(place)),
                task.head + task.least_latency(),
                tail,
            );
        }
    }

    /// The claims confined to a set of resources need cycles enough for all, after the earliest can
    /// start and before the last one's tail.
    fn bound(&self) -> u32 {
        let mut bound = 0;
        for Group { resources, .. } in &self.groups {
            let is_confined = |group: &&Group| {
                group
                    .resources
                    .iter()
                    .all(|it| resources.binary_search(it).is_ok())
            };
            let confined = self.groups.iter().filter(is_confined);
            let mut members: Vec<_> = confined.flat_map(|group| &group.members).copied().collect();
            // Time runs both ways: sweep over late starters, then over early finishers.
            for _ in 0..2 {
                members.sort_unstable_by(|a, b| b.cmp(a));
                let mut least_other = u32::MAX;
                for (count, member) in members.iter_mut().enumerate() {
                    least_other = least_other.min(member.1);
                    bound =
                        bound.max(member.0 + (count / resources.len().max(1)) as u32 + least_other);
                    *member = (member.1, member.0);
                }
            }
        }
        bound
    }
}
