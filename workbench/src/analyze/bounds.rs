//! Lower bounds that the number of units puts on a block, if routing is free.

use super::list::{Timing, units_of};
use bowyer_model::UnitId;
use bowyer_runtime::inspect::Node;
use std::collections::{BTreeMap, BTreeSet};

/// A set of units, and the operations that no other unit can run.
pub struct UnitGroup {
    units: BTreeSet<UnitId>,
    nodes: Vec<usize>,
}

/// One group for each set of units that is some operation's choice.
pub fn unit_groups(nodes: &[Node]) -> Vec<UnitGroup> {
    let mut by_choice = BTreeMap::<BTreeSet<UnitId>, Vec<usize>>::new();
    for (index, node) in nodes.iter().enumerate() {
        by_choice
            .entry(units_of(node).collect())
            .or_default()
            .push(index);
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
        self.nodes.len().div_ceil(self.units.len()) as u32
    }

    /// Any subset of the operations needs enough cycles to issue, after the earliest of them can
    /// start and before the shortest of their paths to the block's end. This tries the subsets that
    /// start latest, and those with the longest paths to the end.
    pub fn least_length(&self, timing: &Timing) -> u32 {
        let span = |&node: &usize| (timing.asap[node], timing.distance_to_sink(node));
        let forwards = self.nodes.iter().map(span);
        let backwards = forwards.clone().map(|(head, tail)| (tail, head));
        (self.longest_subset(forwards.collect())).max(self.longest_subset(backwards.collect()))
    }

    fn longest_subset(&self, mut spans: Vec<(u32, u32)>) -> u32 {
        spans.sort_unstable_by(|a, b| b.cmp(a));
        let (mut bound, mut least_tail) = (0, u32::MAX);
        for (others, (head, tail)) in spans.into_iter().enumerate() {
            least_tail = least_tail.min(tail);
            bound = bound.max(head + (others / self.units.len()) as u32 + least_tail);
        }
        bound
    }
}
