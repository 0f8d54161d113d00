//! Natural loops and their nesting. A cycle with several entries is not a loop.

use super::{Block, Cfg, Dominators};
use cranelift_entity::SecondaryMap;

pub struct Loops {
    /// A loop comes before those that contain it.
    pub loops: Vec<Loop>,
    innermost: SecondaryMap<Block, Option<usize>>,
}

pub struct Loop {
    pub header: Block,
    /// Index into [`Loops::loops`].
    pub parent: Option<usize>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// In reverse postorder, those of inner loops included.
    pub blocks: Vec<Block>,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Self {
        let mut loops: Vec<Loop> = Vec::new();
        let mut innermost = SecondaryMap::<Block, Option<usize>>::new();
        for &header in cfg.order.iter().rev() {
            let latches = cfg.predecessors[header].iter().copied();
            let mut pending: Vec<_> = latches
                .filter(|&from| dominators.dominates(header, from))
                .collect();
            if pending.is_empty() {
                continue;
            }
            let index = loops.len();
            loops.push(Loop {
                header,
                parent: None,
                depth: 1,
                blocks: Vec::new(),
            });
            innermost[header] = Some(index);
            while let Some(block) = pending.pop() {
                let Some(mut outermost) = innermost[block] else {
                    innermost[block] = Some(index);
                    pending.extend(&cfg.predecessors[block]);
                    continue;
                };
                while let Some(parent) = loops[outermost].parent {
                    outermost = parent;
                }
                if outermost != index {
                    loops[outermost].parent = Some(index);
                    pending.extend(&cfg.predecessors[loops[outermost].header]);
                }
            }
        }
        for index in (0..loops.len()).rev() {
            loops[index].depth = loops[index]
                .parent
                .map_or(1, |parent| loops[parent].depth + 1);
        }
        for &block in &cfg.order {
            let mut around = innermost[block];
            while let Some(index) = around {
                loops[index].blocks.push(block);
                around = loops[index].parent;
            }
        }
        Self { loops, innermost }
    }

    /// The index of the smallest loop that holds the block.
    pub fn innermost(&self, block: Block) -> Option<usize> {
        self.innermost[block]
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |index| self.loops[index].depth)
    }

    pub fn contains(&self, index: usize, block: Block) -> bool {
        std::iter::successors(self.innermost[block], |&inner| self.loops[inner].parent)
            .find(|&around| around >= index)
            == Some(index)
    }
}
