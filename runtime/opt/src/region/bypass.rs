//! The way from a block up to one that dominates it, past the arms of branches and past inner loops. An
//! instruction that takes it needs no copies.

use super::graph::Graph;
use crate::analysis::block_schedule::may_overlap;
use crate::analysis::bounds::Bounds;
use crate::analysis::effects::Effect;
use bowyer_ir::{Block, Inst, Operand};

/// A value that crosses more blocks would hold its register for too long.
const MOST_PASSED: usize = 24;

pub struct Bypass {
    pub top: Block,
    /// The blocks on the paths from there.
    between: Vec<Block>,
    /// Whether every path from the top leads here.
    is_certain: bool,
}

impl Bypass {
    /// To the nearest dominator that may change and lies in no other loop, if blocks lie between.
    pub fn find(block: Block, graph: &Graph) -> Option<Self> {
        let (flow, function) = (&graph.flow, &*graph.function);
        let dominators = std::iter::successors(flow.dominators.parent(block), |&it| {
            flow.dominators.parent(it)
        });
        let suits = |&it: &Block| {
            !graph.is_frozen(it) && flow.loops.innermost(it) == flow.loops.innermost(block)
        };
        let top = dominators.take(MOST_PASSED).find(suits)?;
        let (mut between, mut pending) = (Vec::new(), flow.cfg.predecessors[block].to_vec());
        while let Some(next) = pending.pop() {
            if next == block || between.len() > MOST_PASSED {
                return None;
            } else if next != top && !between.contains(&next) {
                between.push(next);
                pending.extend(&flow.cfg.predecessors[next]);
            }
        }
        let mut passed = between.iter().flat_map(|&it| &function.blocks[it].insts);
        if between.is_empty() || passed.any(|it| graph.effect(it) == Effect::Opaque) {
            return None;
        }
        let onward = between
            .iter()
            .chain([&top])
            .map(|&it| &function.blocks[it].terminator);
        let is_certain = onward
            .flat_map(|it| it.successors())
            .all(|to| to == block || between.contains(&to));
        Some(Bypass {
            top,
            between,
            is_certain,
        })
    }

    /// Whether an instruction that waits for nothing in its own block can run at the end of the top.
    pub fn admits(&self, inst: &Inst, graph: &Graph, bounds: &Bounds) -> bool {
        let is_defined = |arg: &Operand| {
            let home = arg.as_value().map(|it| graph.homes[it]);
            home.is_none_or(|it| it.is_some_and(|it| graph.flow.dominators.dominates(it, self.top)))
        };
        let passes = |other: &Inst| match graph.effect(other) {
            Effect::Store => !may_overlap(other, inst),
            effect => effect <= Effect::Load,
        };
        let mut passed = self
            .between
            .iter()
            .flat_map(|&it| &graph.function.blocks[it].insts);
        inst.args.iter().all(is_defined)
            && inst.memory_op().is_none_or(|load| {
                (self.is_certain || bounds.is_dereferenceable(graph.function, &load))
                    && passed.all(passes)
            })
    }
}
