//! Predecessors, reverse postorder and dominators.

use super::postorder::postorder;
use crate::{Block, Function};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// The reachable part of a function's control-flow graph.
pub struct Cfg {
    /// Reverse postorder.
    pub order: Vec<Block>,
    /// One entry for each edge, in reverse postorder.
    pub predecessors: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    rank: SecondaryMap<Block, u32>,
}

const UNREACHED: u32 = u32::MAX;

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let successors = |block: Block| function.blocks[block].terminator.successors();
        let mut rank = SecondaryMap::with_default(UNREACHED);
        rank.resize(function.blocks.len());
        let mut order = postorder(function.entry(), successors);
        order.reverse();
        let mut predecessors = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
        predecessors.resize(function.blocks.len());
        for (index, &block) in order.iter().enumerate() {
            rank[block] = index as u32;
            successors(block).for_each(|next| predecessors[next].push(block));
        }
        Self {
            order,
            predecessors,
            rank,
        }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank[block] != UNREACHED
    }

    /// Whether every cycle has only one entry, and so is a natural loop.
    pub fn is_reducible(&self, dominators: &Dominators) -> bool {
        self.order.iter().all(|&to| {
            let mut sources = self.predecessors[to].iter();
            sources.all(|&from| self.rank(from) < self.rank(to) || dominators.dominates(to, from))
        })
    }

    /// The block's index in [`Self::order`].
    pub fn rank(&self, block: Block) -> usize {
        self.rank[block] as usize
    }
}

/// The dominator tree, by the iterative method of Cooper, Harvey and Kennedy.
pub struct Dominators {
    /// A preorder of the tree in which a block also follows its predecessors by forward edges.
    pub preorder: Vec<Block>,
    parent: SecondaryMap<Block, Option<Block>>,
    /// The range of the preorder that each block's subtree takes.
    span: SecondaryMap<Block, (u32, u32)>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Self {
        let parents = parents_by_rank(cfg);
        let mut sizes = vec![1; parents.len()];
        for rank in (1..parents.len()).rev() {
            sizes[parents[rank]] += sizes[rank];
        }
        let mut tree = Self {
            preorder: cfg.order.clone(),
            parent: SecondaryMap::new(),
            span: SecondaryMap::new(),
        };
        tree.span[cfg.order[0]] = (0, sizes[0]);
        let mut next_child = vec![1; parents.len()];
        for (rank, &block) in cfg.order.iter().enumerate().skip(1) {
            let start = next_child[parents[rank]];
            next_child[parents[rank]] += sizes[rank];
            next_child[rank] = start + 1;
            tree.preorder[start as usize] = block;
            tree.parent[block] = Some(cfg.order[parents[rank]]);
            tree.span[block] = (start, start + sizes[rank]);
        }
        tree
    }

    /// The immediate dominator.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    /// Whether `one` comes before `other` in [`Self::preorder`].
    pub fn precedes(&self, one: Block, other: Block) -> bool {
        self.span[one].0 < self.span[other].0
    }

    /// For reachable blocks. A block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (start, end) = self.span[above];
        (start..end).contains(&self.span[below].0)
    }
}

fn parents_by_rank(cfg: &Cfg) -> Vec<usize> {
    let mut parents = vec![usize::MAX; cfg.order.len()];
    parents[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (rank, &block) in cfg.order.iter().enumerate().skip(1) {
            // Latest first, so that a join of a long chain climbs that chain only once.
            let ranks = cfg.predecessors[block]
                .iter()
                .rev()
                .map(|&from| cfg.rank(from));
            let common =
                ranks
                    .filter(|&from| parents[from] != usize::MAX)
                    .reduce(|mut a, mut b| {
                        while a != b {
                            if a > b {
                                a = parents[a]
                            } else {
                                b = parents[b]
                            }
                        }
                        a
                    });
            let common = common.expect("a predecessor comes earlier in reverse postorder");
            changed |= std::mem::replace(&mut parents[rank], common) != common;
        }
    }
    parents
}
