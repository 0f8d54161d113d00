//! A counter that only decides when its loop ends is made to end at zero, where a branch can test
//! it without a comparison.

use super::Context;
use super::nest::Nest;
use Binary::*;
use bowyer_ir::*;

/// How many blocks above a loop its guard is looked for.
const GUARD_DISTANCE: usize = 8;

pub fn run(function: &mut Function, _: &Context) -> bool {
    let nest = Nest::new(function);
    let uses = function.use_counts();
    let mut changed = false;
    for index in 0..nest.preheaders.len() {
        let Some(counter) = Counter::find(function, &nest, index).filter(|counter| {
            [counter.param, counter.next, counter.test].map(|value| uses[value]) == [1, 2, 1]
        }) else {
            continue;
        };
        let preheader = nest.preheaders[index];
        let Some(end) = counter.end(function, &nest, preheader) else {
            continue;
        };
        let start = function.append_binary(preheader, Sub, counter.start, end);
        function.blocks[preheader]
            .terminator
            .edges_mut()
            .for_each(|edge| edge.args[counter.position] = start);
        if let Terminator::Branch {
            condition,
            then,
            otherwise,
        } = &mut function.blocks[counter.latch].terminator
        {
            *condition = counter.next.into();
            if then.to != nest.loops.loops[index].header {
                std::mem::swap(then, otherwise);
            }
        }
        changed = true;
    }
    changed
}

/// The loop goes round again while `next comparison limit`, where `next = param + step`.
struct Counter {
    latch: Block,
    position: usize,
    param: Value,
    next: Value,
    test: Value,
    start: Operand,
    step: i32,
    comparison: Binary,
    limit: Operand,
}

impl Counter {
    fn find(function: &Function, nest: &Nest, index: usize) -> Option<Self> {
        let (header, preheader) = (nest.loops.loops[index].header, nest.preheaders[index]);
        let &[one, other] = &nest.cfg.predecessors[header][..] else {
            return None;
        };
        let latch = if one == preheader { other } else { one };
        let Terminator::Branch {
            condition: Operand::Value(test),
            then,
            otherwise,
        } = &function.blocks[latch].terminator
        else {
            return None;
        };
        let (comparison, next, limit) = nest.as_update(index, *test)?;
        let (back, out, comparison) = if then.to == header {
            (then, otherwise, comparison)
        } else {
            (otherwise, then, comparison.negated()?)
        };
        let (Add, param, Operand::Const(Type::I32, step)) = nest.as_update(index, next)? else {
            return None;
        };
        let position = function.blocks[header]
            .params
            .iter()
            .position(|&other| other == param)?;
        let start = function.blocks[preheader].terminator.edges().next()?.args[position];
        let counter = Self {
            latch,
            position,
            param,
            next,
            test: *test,
            start,
            step: step as i32,
            comparison,
            limit,
        };
        (back.args[position] == next.into()
            && !nest.loops.contains(index, out.to)
            && limit != Operand::ZERO)
            .then_some(counter)
    }

    /// The first value of `next` that ends the loop, computed in the preheader.
    fn end(&self, function: &mut Function, nest: &Nest, preheader: Block) -> Option<Operand> {
        let farther = match (self.comparison, self.step) {
            (Ne, _) => return Some(self.limit),
            (LtS, 1) => MaxS,
            (LtU, 1) => MaxU,
            (GtS, -1) => MinS,
            (GtU, -1) => MinU,
            _ => return None,
        };
        if self.is_guarded(function, nest, preheader) {
            return Some(self.limit);
        }
        let first = function.append_binary(preheader, Add, self.start, Operand::i32(self.step));
        Some(function.append_binary(preheader, farther, first, self.limit))
    }

    /// Whether the loop is only entered if `start comparison limit`.
    fn is_guarded(&self, function: &Function, nest: &Nest, preheader: Block) -> bool {
        let above = std::iter::successors(Some(preheader), |&block| nest.dominators.parent(block));
        above.take(GUARD_DISTANCE).any(|block| {
            if let &[from] = &nest.cfg.predecessors[block][..]
                && let Terminator::Branch {
                    condition: Operand::Value(test),
                    then,
                    ..
                } = &function.blocks[from].terminator
                && let Some((op, a, b)) = nest.binaries[*test]
                && let Some(op) = if then.to == block {
                    Some(op)
                } else {
                    op.negated()
                }
            {
                (op, a, b) == (self.comparison, self.start, self.limit)
                    || (op.swapped(), b, a) == (Some(self.comparison), self.start, self.limit)
            } else {
                false
            }
        })
    }
}
