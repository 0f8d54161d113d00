//! A counted loop's body, and the points in it that every iteration passes just once.

use super::machine::Refusal;
use crate::analysis::Context;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::induction::Induction;
use bowyer_ir::{Block, Edge, Function, Location, LoopRole, Terminator};
use cranelift_entity::EntityRef;
use std::rc::Rc;

/// The place before an instruction of a block of the spine, or after its last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    /// An index into the spine.
    pub block: usize,
    pub index: usize,
}

/// All that runs between two points.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    pub start: Point,
    pub end: Point,
}

impl Span {
    pub fn at(point: Point) -> Span {
        Span {
            start: point,
            end: point,
        }
    }

    pub fn hull(self, other: Span) -> Span {
        Span {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
        }
    }
}

pub struct Body<'a> {
    pub induction: &'a Induction,
    pub latch: Block,
    pub entry: Edge,
    pub back: Edge,
    pub exit: Edge,
    /// The blocks that run once in each iteration, from the header to the latch.
    pub spine: Vec<Block>,
    /// The blocks outside the loop that it may leave for, and that only fault.
    pub traps: Vec<Block>,
    pub flow: Rc<ControlFlow>,
}

impl<'a> Body<'a> {
    pub fn new(
        function: &Function,
        induction: &'a Induction,
        context: &Context,
    ) -> Result<Self, Refusal> {
        let (flow, header) = (context.flow(function), induction.header);
        let is_own = |block: &Block| flow.loops.innermost(*block) == Some(induction.id);
        let latch = (induction.test.as_ref().map(|it| it.latch).filter(is_own))
            .ok_or("its count is not known when it starts")?;
        if induction.hints(function).role != LoopRole::Whole {
            return Err("it runs only a few iterations".into());
        }
        let mut traps = Vec::new();
        for &block in induction.blocks() {
            for to in function.blocks[block].terminator.successors() {
                let data = &function.blocks[to];
                let is_trap = data.insts.is_empty()
                    && matches!(data.terminator, Terminator::Trap | Terminator::Unreachable);
                if flow.cfg.rank(to) <= flow.cfg.rank(block)
                    && !flow.dominators.dominates(to, block)
                {
                    return Err("it has a cycle with several entries".into());
                } else if block == latch || induction.contains(to) || traps.contains(&to) {
                } else if is_trap {
                    traps.push(to);
                } else {
                    return Err(format!(
                        "it may end early{}",
                        at(function.blocks[block].location)
                    ));
                }
            }
        }
        let above = std::iter::successors(Some(latch), |&it| flow.dominators.parent(it));
        let mut spine = Vec::from_iter(
            above
                .take_while(|&it| induction.contains(it))
                .filter(is_own),
        );
        spine.reverse();
        let edge = |from: Block, is_to_header: bool| {
            let mut edges = function.blocks[from].terminator.edges();
            edges
                .find(|it| (it.to == header) == is_to_header)
                .cloned()
                .expect("the loop has a test")
        };
        Ok(Body {
            induction,
            latch,
            entry: edge(induction.preheader, true),
            back: edge(latch, true),
            exit: edge(latch, false),
            spine,
            traps,
            flow,
        })
    }

    /// The shortest span around an instruction. The index past the last stands for the terminator.
    pub fn span(&self, function: &Function, block: Block, index: usize) -> Span {
        let above = self
            .spine
            .iter()
            .rposition(|&it| self.flow.dominators.dominates(it, block));
        let above = above.expect("the header dominates the loop");
        let point = |block, index| Point { block, index };
        let length = function.blocks[self.spine[above]].insts.len();
        match self.spine[above] == block {
            true if index < length => Span {
                start: point(above, index),
                end: point(above, index + 1),
            },
            true if block == self.latch => Span::at(point(above, length)),
            _ => Span {
                start: point(above, length),
                end: point(above + 1, 0),
            },
        }
    }

    /// From where a block's parameters are defined.
    pub fn start_of(&self, function: &Function, block: Block) -> Point {
        let own = self.spine.iter().position(|&it| it == block);
        own.map_or(self.span(function, block, 0).end, |block| Point {
            block,
            index: 0,
        })
    }

    /// The loops within this one that hold the block, from the innermost out.
    pub fn inner_loops<'i>(
        &self,
        block: Block,
        all: &'i [Induction],
    ) -> impl Iterator<Item = &'i Induction> {
        let inner = self
            .flow
            .loops
            .around(block)
            .take_while(|&it| it != self.induction.id);
        inner.map(|it| &all[it.index()])
    }
}

/// Such as " at line 7", or nothing if that is not known.
pub fn at(location: Location) -> String {
    match location.line {
        0 => String::new(),
        line => format!(" at line {line}"),
    }
}
