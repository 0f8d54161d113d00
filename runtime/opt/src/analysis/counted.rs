//! A counted loop of one block that only computes and accesses memory, as the passes that reorder
//! iterations see it.

use super::Context;
use super::dependence::Reference;
use super::effects::{Effect, is_barrier};
use super::induction::{Affine, Induction};
use super::polynomial::Polynomial;
use bowyer_ir::{Binary, Block, Edge, Function, Inst, LoopHints, Operand, Value};

pub struct Counted<'a> {
    pub induction: &'a Induction,
    pub entry: Edge,
    pub back: Edge,
    pub exit: Edge,
    pub references: Vec<Reference>,
    /// The tile's operations for all but accesses, addresses, counters and the test.
    pub arithmetic: usize,
}

/// A parameter that one associative operator combines with terms, and that the loop does not read
/// otherwise.
pub struct Reduction {
    /// From the parameter up to, but without, its next value.
    pub partial: Vec<Value>,
    pub total: Value,
}

impl<'a> Counted<'a> {
    /// `None` also if the source has asked for anything of the loop, or promised anything.
    pub fn new(function: &Function, induction: &'a Induction, context: &Context) -> Option<Self> {
        let (costs, header) = (context.costs_for_speed()?, induction.header);
        if !induction.is_one_block()
            || induction.test.is_none()
            || !induction.insts(function).all(|it| is_plain(it, context))
            || context.has_calls(function, induction.id)
        {
            return None;
        }
        let (back, exit) = latch_edges(function, header, header)?;
        let (dependences, forms) = (context.dependences(function), context.forms(function));
        let is_arithmetic = |inst: &&Inst| {
            let is_affine = |it: Value| induction.affine(&forms.of(it.into())).is_some();
            let is_test = |it: Value| function.blocks[header].terminator.operands() == [it.into()];
            inst.memory_op().is_none()
                && !inst.result().is_some_and(|it| is_affine(it) || is_test(it))
        };
        let arithmetic = induction.insts(function).filter(is_arithmetic);
        Some(Counted {
            induction,
            entry: entry_edge(function, induction).clone(),
            back,
            exit,
            references: dependences.references_of_loop(function, induction, costs.memory),
            arithmetic: arithmetic.map(|it| costs.operations(it, function)).sum(),
        })
    }

    pub fn header(&self) -> Block {
        self.induction.header
    }

    /// The parameter's start and step, if it is an induction variable.
    pub fn variable(&self, param: Value) -> Option<Affine> {
        self.induction.affine(&Polynomial::of(param.into()))
    }

    /// For the parameter at this position.
    pub fn reduction(&self, function: &Function, position: usize) -> Option<Reduction> {
        let data = &function.blocks[self.header()];
        let (mut partial, mut total, mut operator) = (Vec::new(), data.params[position], None);
        for inst in &data.insts {
            let is_member = |it: Value| it == total || partial.contains(&it);
            let mut read = inst
                .args
                .iter()
                .filter_map(|it| it.as_value())
                .filter(|&it| is_member(it));
            let Some(first) = read.next() else {
                continue;
            };
            let op = match inst.op.binary()? {
                Binary::Sub if inst.args[0] == total.into() => Binary::Add,
                op => op,
            };
            if first != total
                || read.next().is_some()
                || !op.can_reduce()
                || *operator.get_or_insert(op) != op
            {
                return None;
            }
            partial.push(std::mem::replace(&mut total, inst.results[0]));
        }
        let is_member = |it: &&Operand| {
            it.as_value()
                .is_some_and(|it| it == total || partial.contains(&it))
        };
        let passed = self.back.args.iter().chain(data.terminator.operands());
        let is_closed =
            self.back.args[position] == total.into() && passed.filter(is_member).count() == 1;
        is_closed.then_some(Reduction { partial, total })
    }
}

/// Whether the instruction may change places with any other, as far as their addresses allow.
pub fn is_plain(inst: &Inst, context: &Context) -> bool {
    context.effect(inst) <= Effect::Store && !is_barrier(inst, context.settings.isa)
}

pub fn entry_edge<'f>(function: &'f Function, of: &Induction) -> &'f Edge {
    let mut edges = function.blocks[of.preheader].terminator.edges();
    edges.next().expect("a preheader jumps")
}

/// The edge that goes round again and the one that leaves, unless the loop has hints besides `restrict`.
pub fn latch_edges(function: &Function, latch: Block, header: Block) -> Option<(Edge, Edge)> {
    let edges = || function.blocks[latch].terminator.edges().cloned();
    let is_bare = |hints| {
        LoopHints {
            restrict: 0,
            ..hints
        } == LoopHints::default()
    };
    let back = edges().find(|it| it.to == header && is_bare(it.hints))?;
    Some((back, edges().find(|it| it.to != header)?))
}
