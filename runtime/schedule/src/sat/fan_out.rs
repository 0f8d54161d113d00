//! Finds the values that must leave a block in several registers, because an edge passes them on as
//! several values. After `i = start`, a loop that steps `i` and keeps `start` needs one for each.

use crate::problem::*;
use cranelift_entity::PrimaryMap;
use std::collections::{BTreeMap, BTreeSet};

/// Further copies of one value in one place are not told apart.
pub const MOST_COPIES: usize = 3;

/// For each value that the edge passes on, the successor's values that take it, less those that could
/// share a register with one of these because every edge gives both the same.
pub fn takers(problem: &Problem, successor: &Successor) -> BTreeMap<Local, Vec<Local>> {
    let edges = &problem.blocks[successor.block].predecessors;
    let differ = |a: Local, b: Local| {
        let mut sources = edges.iter().map(|&it| &problem.edge(it).sources);
        sources.any(|it| it[a].zip(it[b]).is_some_and(|(a, b)| a != b))
    };
    let mut takers = BTreeMap::<_, Vec<_>>::new();
    for (value, source) in &successor.sources {
        if let Some(own) = source.map(|it| takers.entry(it).or_default())
            && own.iter().all(|&other| differ(value, other))
        {
            own.push(value);
        }
    }
    takers
}

/// For each value of each block, how many copies of it could be of use.
pub fn useful_copies(problem: &Problem) -> PrimaryMap<Block, PrimaryMap<Local, usize>> {
    let mut copies = PrimaryMap::from_iter(problem.blocks.values().map(|it| it.per_value(1)));
    let mut pending = BTreeSet::from_iter(problem.blocks.keys());
    while let Some(id) = pending.pop_last() {
        let block = &problem.blocks[id];
        for successor in &block.successors {
            for (source, takers) in takers(problem, successor) {
                let wanted = takers.iter().map(|&it| copies[successor.block][it]);
                let wanted = MOST_COPIES.min(wanted.sum());
                if wanted > copies[id][source] {
                    copies[id][source] = wanted;
                    pending.extend(block.predecessors.iter().map(|it| it.from));
                }
            }
        }
    }
    copies
}
