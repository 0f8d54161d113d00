//! Which branches are worth converting.

use super::merge::{Arm, Merged};
use crate::analysis::Context;
use crate::analysis::bounds::Bounds;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::costs::Costs;
use crate::analysis::effects::{Effect, ordinary_access};
use crate::analysis::induction::Induction;
use bowyer_ir::{Binary, Block, Function, Inst, Op, Operand, Terminator, Type};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// How many operations, the selects included, may replace a branch on any tile.
const MOST_CHEAP: usize = 6;
const LONGEST_ARM: usize = 24;
/// How many instructions before and after a branch count in the estimate of what it costs.
const WINDOW: usize = 32;
/// The cycles by which a counted loop may grow on its way to one block, which can be pipelined.
const PIPELINING_CREDIT: f64 = 3.0;
/// The same for a branch that is all that seems to keep its loop from being vectorised.
const VECTORISING_CREDIT: f64 = 16.0;
/// The assumed chance that a branch leaves its loop.
const EXIT_PROBABILITY: f64 = 0.1;

pub enum Policy<'a> {
    Cheap,
    Estimated(Estimator<'a>),
}

pub struct Estimator<'a> {
    costs: &'a Costs,
    for_speed: bool,
    flow: Rc<ControlFlow>,
    bounds: Bounds<'a>,
    /// The blocks of the counted inner loops without calls.
    may_pipeline: EntitySet<Block>,
    may_vectorise: EntitySet<Block>,
}

/// A branch, and what would replace it.
pub struct Candidate<'c> {
    pub function: &'c Function,
    pub head: Block,
    pub arms: [&'c Arm; 2],
    pub merged: &'c Merged,
    /// Whether only the two arms lead to the join, which then becomes part of the head.
    pub absorbs_join: bool,
}

/// Whether it converts an integer, or bounds or shifts one by a constant.
fn is_step_of_clamp(inst: &Inst, function: &Function) -> bool {
    use Binary::*;
    let is_integer = |ty| matches!(ty, Type::I32 | Type::I64);
    match inst.op {
        Op::Binary(MinS | MaxS | Shl | ShrS | ShrU) => inst.args[1].as_const().is_some(),
        Op::Convert { .. } => {
            is_integer(function.type_of(inst.args[0]))
                && is_integer(function.values[inst.results[0]])
        }
        _ => false,
    }
}

/// Whether the loop walks through its arrays in short steps, and no branch or store waits for an
/// earlier iteration.
fn looks_parallel(function: &Function, induction: &Induction, context: &Context) -> bool {
    let forms = context.forms(function);
    let params = function.blocks[induction.header]
        .params
        .iter()
        .map(|&it| Operand::from(it));
    let mut carried =
        FxHashSet::from_iter(params.filter(|&it| induction.affine(&forms.of(it)).is_none()));
    induction
        .blocks()
        .iter()
        .map(|&it| &function.blocks[it])
        .all(|data| {
            for inst in &data.insts {
                let stride = inst
                    .memory_op()
                    .map(|it| induction.affine(&forms.address(it.address))?.stride());
                let waits = inst.args.iter().any(|it| carried.contains(it));
                if stride.is_some_and(|it| waits || it.is_none_or(|it| it.unsigned_abs() > 8))
                    || context.effect(inst) > Effect::Store
                {
                    return false;
                }
                carried.extend(
                    inst.results
                        .iter()
                        .filter(|_| waits)
                        .map(|&it| Operand::from(it)),
                );
            }
            for edge in data
                .terminator
                .edges()
                .filter(|it| it.to != induction.header)
            {
                let passed = edge.args.iter().zip(&function.blocks[edge.to].params);
                carried.extend(Vec::from_iter(
                    passed
                        .filter(|it| carried.contains(it.0))
                        .map(|it| Operand::from(*it.1)),
                ));
            }
            let leaves = data
                .terminator
                .successors()
                .any(|it| !induction.contains(it));
            let is_latch = data
                .terminator
                .successors()
                .any(|it| it == induction.header);
            leaves == is_latch
                && !data
                    .terminator
                    .operands()
                    .iter()
                    .any(|it| carried.contains(it))
        })
}

impl<'a> Policy<'a> {
    pub fn estimated(function: &Function, context: &Context<'a>, costs: &'a Costs) -> Self {
        let (mut may_pipeline, mut may_vectorise) = (EntitySet::new(), EntitySet::new());
        // If the exit test has to wait for the body, iterations cannot overlap by much.
        for induction in context.inductions(function).iter() {
            if induction.is_innermost()
                && induction.test.is_some()
                && !context.has_calls(function, induction.id)
            {
                may_pipeline.extend(induction.blocks().iter().copied());
                if costs.vector_bytes.is_some()
                    && !induction.is_one_block()
                    && looks_parallel(function, induction, context)
                {
                    may_vectorise.extend(induction.blocks().iter().copied());
                }
            }
        }
        Policy::Estimated(Estimator {
            costs,
            for_speed: context.settings.for_speed,
            flow: context.flow(function),
            bounds: context.bounds(function),
            may_pipeline,
            may_vectorise,
        })
    }

    pub fn bounds(&self) -> Option<&Bounds<'a>> {
        match self {
            Policy::Cheap => None,
            Policy::Estimated(estimator) => Some(&estimator.bounds),
        }
    }

    /// Arithmetic on other types than `I32` may become calls, which are never short.
    pub fn may_speculate(&self, arm: &[Inst], function: &Function, context: &Context) -> bool {
        let is_cheap = matches!(self, Policy::Cheap);
        // An access that will be split is weighed once it has been.
        let is_whole = |inst: &Inst| matches!(self, Policy::Estimated(it) if it.costs.further_pieces(inst) == 0);
        // Newer clangs leave a branch around the second bound of a 64-bit clamp. That arm is the
        // usual path, and selection can only match the clamp as a whole.
        let ends_clamp = arm
            .iter()
            .any(|it| matches!(it.op, Op::Binary(Binary::MinS | Binary::MaxS)));
        let allows = |inst: &Inst| {
            let results = inst.results.iter().map(|&result| result.into());
            let mut operands = inst.args.iter().copied().chain(results);
            let is_scalar = operands.all(|operand| function.type_of(operand) == Type::I32);
            match (context.effect(inst), &inst.op) {
                (_, Op::Binary(op)) if op.is_division() => is_scalar && !is_cheap,
                (Effect::Pure, Op::Tile(_)) => is_scalar || !is_cheap,
                (Effect::Pure, _) => is_scalar || ends_clamp && is_step_of_clamp(inst, function),
                _ => is_scalar && is_whole(inst) && ordinary_access(inst).is_some(),
            }
        };
        arm.len() <= if is_cheap { MOST_CHEAP } else { LONGEST_ARM } && arm.iter().all(allows)
    }

    pub fn accepts(&self, candidate: &Candidate) -> bool {
        let Candidate {
            function,
            arms,
            merged,
            ..
        } = candidate;
        match self {
            Policy::Cheap => {
                matches!(merged.terminator, Terminator::Jump(_)) && merged.insts.len() <= MOST_CHEAP
            }
            Policy::Estimated(estimator) if estimator.for_speed => estimator.is_faster(candidate),
            Policy::Estimated(Estimator { costs, .. }) => {
                let size = |insts: &[Inst]| -> usize {
                    insts.iter().map(|it| costs.operations(it, function)).sum()
                };
                // The branch itself is one more operation.
                size(&merged.insts) <= size(&arms[0].insts) + size(&arms[1].insts) + 1
            }
        }
    }
}

impl Estimator<'_> {
    /// Compares the straight code with the expected length of the blocks that it replaces.
    fn is_faster(&self, candidate: &Candidate) -> bool {
        let &Candidate {
            function,
            head,
            arms,
            merged,
            ..
        } = candidate;
        let length =
            |insts: &[Inst], end: &Terminator| f64::from(self.costs.length(insts, end.operands()));
        let before = &function.blocks[head].insts;
        let before = &before[before.len().saturating_sub(WINDOW)..];
        let mut branching = length(before, &function.blocks[head].terminator);
        let (mut after, mut end) = (Vec::new(), &merged.terminator);
        if let (Terminator::Jump(edge), true) = (&merged.terminator, candidate.absorbs_join) {
            let join = &function.blocks[edge.to];
            (after, end) = (
                join.insts.iter().take(WINDOW).cloned().collect(),
                &join.terminator,
            );
            branching += length(&after, end);
            for arg in after.iter_mut().flat_map(|inst: &mut Inst| &mut inst.args) {
                let position = join
                    .params
                    .iter()
                    .position(|&param| *arg == Operand::from(param));
                *arg = position.map_or(*arg, |position| edge.args[position]);
            }
        }
        let depth = |block| self.flow.loops.depth(block);
        let leaves_loop = depth(merged.join) < depth(head);
        let mut chances = Vec::new();
        for (arm, other) in [(arms[0], arms[1]), (arms[1], arms[0])] {
            let Some(block) = arm.block else { continue };
            let probability = match (
                function.blocks[block].frequency,
                function.blocks[head].frequency,
            ) {
                (Some(own), Some(all)) if own < all => own / all,
                _ if let Some(chance) = expected(&function.blocks[head].terminator, block) => {
                    chance
                }
                _ if leaves_loop && depth(block) < depth(head) => EXIT_PROBABILITY,
                _ if leaves_loop && other.insts.is_empty() => 1.0 - EXIT_PROBABILITY,
                _ => 0.5,
            };
            branching += probability * length(&arm.insts, &arm.terminator);
            chances.push(probability);
        }
        branching += f64::from(self.costs.stall) * taken_branches_saved(merged, &chances);
        let straight = self.costs.length(
            before.iter().chain(&merged.insts).chain(&after),
            end.operands(),
        );
        let credit = match () {
            _ if leaves_loop || !self.may_pipeline.contains(head) => 0.0,
            _ if self.may_vectorise.contains(head) => VECTORISING_CREDIT,
            _ => PIPELINING_CREDIT,
        };
        f64::from(straight) <= branching + credit
    }
}

/// The chance that the source gives the edge to this block.
fn expected(branch: &Terminator, to: Block) -> Option<f64> {
    Some(branch.chances()?[branch.successors().position(|it| it == to)?])
}

/// How many taken branches a conversion saves on average, given the chance of each arm that is a block.
fn taken_branches_saved(merged: &Merged, chances: &[f64]) -> f64 {
    match (&merged.terminator, chances) {
        // The rarer arm lies out of line, with a branch to it and a jump back, or else each path has one.
        (Terminator::Jump(_), &[a, b]) => (2.0 * a.min(b)).min(1.0),
        (Terminator::Jump(_), &[only]) => (2.0 * only).min(1.0 - only),
        (Terminator::Jump(_), _) => 1.0,
        // Of two tests with a common exit at most one is taken, as when they are merged.
        _ => 0.0,
    }
}
