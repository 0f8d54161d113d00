//! Lower bounds that the number of units puts on a block, if routing is free.

use super::list::{Timing, occupancy, units_of};
use bowyer_model::UnitId;
use bowyer_runtime::inspect::Node;
use std::collections::{BTreeMap, BTreeSet};

/// A set of units, and the operations that no other unit can run.
pub struct UnitGroup {
    units: BTreeSet<UnitId>,
    /// Each with the fewest cycles for which it takes a unit.
    nodes: Vec<(usize, u32)>,
}

/// One group for each set of units that is some operation's choice.
pub fn unit_groups(nodes: &[Node]) -> Vec<UnitGroup> {
    let mut by_choice = BTreeMap::<BTreeSet<UnitId>, Vec<_>>::new();
    for (index, node) in nodes.iter().enumerate() {
        by_choice
            .entry(units_of(node).collect())
            .or_default()
            .push((index, occupancy(node)));
    }
    let group = |units: &BTreeSet<UnitId>| {
        let confined = by_choice.iter().filter(|(own, _)| own.is_subset(units));
        UnitGroup {
            units: units.clone(),
            nodes: confined.flat_map(|(_, nodes)| nodes).copied().collect(),
        }
    };
    by_choice.keys().map(group).collect()
}

impl UnitGroup {
    pub fn units(&self) -> impl Iterator<Item = UnitId> {
        self.units.iter().copied()
    }

    /// The resource bound on the interval of a pipelined loop.
    pub fn least_interval(&self) -> u32 {
        self.least_cycles(self.nodes.iter().map(|it| it.1).sum())
    }

    /// Any subset of the operations keeps the units busy for so long, after the earliest of them can
    /// start and before the shortest of their paths to the block's end. This tries the subsets that
    /// start latest, and those with the longest paths to the end.
    pub fn least_length(&self, timing: &Timing) -> u32 {
        let span = |&(node, work): &(usize, u32)| {
            (
                timing.asap[node],
                timing.distance_to_sink(node) - work,
                work,
            )
        };
        let forwards = self.nodes.iter().map(span);
        let backwards = forwards
            .clone()
            .map(|(head, tail, work)| (tail, head, work));
        (self.longest_subset(forwards.collect())).max(self.longest_subset(backwards.collect()))
    }

    fn longest_subset(&self, mut spans: Vec<(u32, u32, u32)>) -> u32 {
        spans.sort_unstable_by(|a, b| b.cmp(a));
        let (mut bound, mut least_tail, mut all_work) = (0, u32::MAX, 0);
        for (head, tail, work) in spans {
            (least_tail, all_work) = (least_tail.min(tail), all_work + work);
            bound = bound.max(head + self.least_cycles(all_work) + least_tail);
        }
        bound
    }

    fn least_cycles(&self, work: u32) -> u32 {
        work.div_ceil(self.units.len() as u32)
    }
}
