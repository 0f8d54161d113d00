//! The tree of natural loops. A cycle with several entries is not a natural loop, and is left out.

use crate::{Block, Cfg, Dominators};
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

/// A loop's number is lower than those of the loops that contain it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LoopId(u32);
entity_impl!(LoopId, "loop");

pub struct Loops {
    loops: PrimaryMap<LoopId, Loop>,
    innermost: SecondaryMap<Block, Option<LoopId>>,
}

pub struct Loop {
    pub header: Block,
    pub parent: Option<LoopId>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Whether it contains no other loop.
    pub is_innermost: bool,
    /// In reverse postorder, those of inner loops included.
    pub blocks: Vec<Block>,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut tree = Self {
            loops: PrimaryMap::new(),
            innermost: SecondaryMap::new(),
        };
        for &header in cfg.order.iter().rev() {
            let sources = cfg.predecessors[header].iter().copied();
            let latches: Vec<_> = sources
                .filter(|&from| dominators.dominates(header, from))
                .collect();
            if !latches.is_empty() {
                tree.add(header, latches, cfg);
            }
        }
        let loops = &mut tree.loops;
        for id in loops.keys().rev() {
            loops[id].depth = loops[id].parent.map_or(1, |parent| loops[parent].depth + 1);
        }
        for &block in &cfg.order {
            let mut around = tree.innermost[block];
            while let Some(id) = around {
                loops[id].blocks.push(block);
                around = loops[id].parent;
            }
        }
        tree
    }

    /// Walks back from the latches to the header. The loops met on the way become children.
    fn add(&mut self, header: Block, mut pending: Vec<Block>, cfg: &Cfg) {
        let id = self.loops.push(Loop {
            header,
            parent: None,
            depth: 1,
            is_innermost: true,
            blocks: Vec::new(),
        });
        self.innermost[header] = Some(id);
        while let Some(block) = pending.pop() {
            match self.around(block).last() {
                None => {
                    self.innermost[block] = Some(id);
                    pending.extend(&cfg.predecessors[block]);
                }
                Some(child) if child != id => {
                    self.loops[child].parent = Some(id);
                    self.loops[id].is_innermost = false;
                    pending.extend(&cfg.predecessors[self.loops[child].header]);
                }
                Some(_) => {}
            }
        }
    }

    /// Inner loops first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (LoopId, &Loop)> {
        self.loops.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// The smallest loop that holds the block.
    pub fn innermost(&self, block: Block) -> Option<LoopId> {
        self.innermost[block]
    }

    /// The loops that hold the block, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = LoopId> {
        std::iter::successors(self.innermost[block], |&inner| self.loops[inner].parent)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |id| self.loops[id].depth)
    }

    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.around(block).find(|&around| around >= id) == Some(id)
    }
}

impl std::ops::Index<LoopId> for Loops {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id]
    }
}
