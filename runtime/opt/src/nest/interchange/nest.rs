//! Finds a perfect nest of two counted loops whose counts do not depend on each other.
//!
//! Around the inner loop there may be arithmetic, loads, and a guard that is the same in all
//! iterations of the outer one.

use crate::analysis::Context;
use crate::analysis::counted::{Counted, entry_edge, is_plain, latch_edges};
use crate::analysis::effects::Effect;
use crate::analysis::induction::Induction;
use crate::analysis::polynomial::Polynomial;
use bowyer_ir::{Binary, Block, Edge, Function, Operand, Terminator, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

pub struct Nest<'a> {
    pub outer: &'a Induction,
    pub inner: Counted<'a>,
    /// The outer loop's edges.
    pub entry: Edge,
    pub back: Edge,
    pub exit: Edge,
    /// The outer loop's blocks in the order in which they run, with the inner loop among them.
    pub blocks: Vec<Block>,
    pub guard: Option<Guard>,
    pub totals: Vec<Total>,
}

/// A branch past the inner loop to the outer one's latch.
pub struct Guard {
    pub condition: Operand,
    /// Whether the inner loop runs if the condition is not 0.
    pub enters_if: bool,
    bypass: Edge,
}

/// A reduction through both loops.
pub struct Total {
    /// The positions of its parameters.
    pub outer: usize,
    pub inner: usize,
    /// What the inner loop makes of it.
    pub next: Value,
    /// The latch's parameter that takes it, if there is a guard.
    pub joined: Option<Value>,
}

/// How often each value is used in the whole function.
pub type Uses = SecondaryMap<Value, u32>;

impl<'a> Nest<'a> {
    pub fn new(
        function: &Function,
        outer: &'a Induction,
        inner: Counted<'a>,
        uses: &Uses,
        context: &Context,
    ) -> Option<Self> {
        let latch = outer.test.as_ref()?.latch;
        let (back, exit) = latch_edges(function, latch, outer.header)?;
        let mut nest = Nest {
            outer,
            inner,
            entry: entry_edge(function, outer).clone(),
            back,
            exit,
            blocks: Vec::new(),
            guard: None,
            totals: Vec::new(),
        };
        nest.walk(function, latch)?;
        nest.find_totals(function, uses)?;
        let is_perfect = nest.is_surrounded_simply(function, context)
            && !context.has_calls(function, outer.id)
            && nest.is_rectangular(function)
            && nest.keeps_totals_private(function)
            && (nest.guard.is_none() || nest.leaves_only_totals(function, uses));
        is_perfect.then_some(nest)
    }

    pub fn latch(&self) -> Block {
        self.outer.latches[0]
    }

    /// The blocks but for the inner loop's.
    pub fn around(&self) -> impl Iterator<Item = Block> {
        (self.blocks.iter().copied()).filter(|&it| it != self.inner.header())
    }

    /// Whether no loop of the nest changes the polynomial.
    pub fn is_fixed(&self, polynomial: &Polynomial) -> bool {
        polynomial.factors().all(|it| self.outer.is_invariant(it))
    }

    /// Follows the one path from the header to the latch.
    fn walk(&mut self, function: &Function, latch: Block) -> Option<()> {
        let mut block = self.outer.header;
        while block != latch && self.blocks.len() < self.outer.blocks().len() {
            self.blocks.push(block);
            let edge = match &function.blocks[block].terminator {
                _ if block == self.inner.header() => &self.inner.exit,
                Terminator::Jump(edge) => edge,
                &Terminator::Branch {
                    condition,
                    ref then,
                    ref otherwise,
                } => {
                    let enters_if = otherwise.to == latch;
                    let (onward, bypass) = if enters_if {
                        (then, otherwise)
                    } else {
                        (otherwise, then)
                    };
                    let guard = Guard {
                        condition,
                        enters_if,
                        bypass: bypass.clone(),
                    };
                    let is_guard = bypass.to == latch
                        && self.outer.is_invariant(condition)
                        && !self.blocks.contains(&self.inner.header());
                    (is_guard && self.guard.replace(guard).is_none()).then_some(onward)?
                }
                _ => return None,
            };
            let may_take_args =
                edge.to == self.inner.header() || edge.to == latch && self.guard.is_some();
            (self.outer.contains(edge.to) && (may_take_args || edge.args.is_empty()))
                .then_some(())?;
            block = edge.to;
        }
        self.blocks.push(block);
        (block == latch && self.blocks.len() == self.outer.blocks().len()).then_some(())
    }

    /// `None` unless each parameter belongs to an induction variable or a total.
    fn find_totals(&mut self, function: &Function, uses: &Uses) -> Option<()> {
        let params = |block| &function.blocks[block].params;
        for (position, &param) in params(self.outer.header).iter().enumerate() {
            if self.outer.affine(&Polynomial::of(param.into())).is_none() {
                self.totals.push(self.total(function, position, uses)?);
            }
        }
        let inner = params(self.inner.header()).iter();
        let others = inner
            .filter(|&&it| self.inner.variable(it).is_none())
            .count();
        let joined = self.totals.iter().filter_map(|it| it.joined).count();
        (others == self.totals.len() && joined == params(self.latch()).len()).then_some(())
    }

    fn total(&self, function: &Function, outer: usize, uses: &Uses) -> Option<Total> {
        let param = function.blocks[self.outer.header].params[outer];
        let inner = self
            .inner
            .entry
            .args
            .iter()
            .position(|&it| it == param.into())?;
        let reduction = self.inner.reduction(function, inner)?;
        let (next, passed) = (reduction.total, self.back.args[outer]);
        let is_carried = match &self.guard {
            None => passed == next.into(),
            Some(guard) => {
                let params = &function.blocks[self.latch()].params;
                let position = params.iter().position(|&it| passed == it.into())?;
                let before = &function.blocks[self.blocks[self.blocks.len() - 2]];
                let arriving = before.terminator.edges().find(|it| it.to == self.latch())?;
                [arriving.args[position], guard.bypass.args[position]]
                    == [next.into(), param.into()]
            }
        };
        let is_private = uses[param] == 1 + u32::from(self.guard.is_some())
            && reduction.partial.iter().all(|&it| uses[it] == 1)
            && self
                .inner
                .variable(function.blocks[self.inner.header()].params[inner])
                .is_none();
        let joined = self.guard.as_ref().and(passed.as_value());
        (is_carried && is_private).then_some(Total {
            outer,
            inner,
            next,
            joined,
        })
    }

    /// Whether all that lies around the inner loop may run in each of its iterations. What follows it
    /// would then get other operands than it does now, so it must not be able to fault.
    fn is_surrounded_simply(&self, function: &Function, context: &Context) -> bool {
        let parts = self.blocks.split(|&it| it == self.inner.header());
        parts
            .zip([Effect::Load, Effect::Pure])
            .all(|(blocks, most)| {
                let mut insts = blocks.iter().flat_map(|&it| &function.blocks[it].insts);
                insts.all(|it| is_plain(it, context) && context.effect(it) <= most)
            })
    }

    /// Whether each run of the inner loop has the same count and the same steps.
    fn is_rectangular(&self, function: &Function) -> bool {
        let params = function.blocks[self.inner.header()].params.iter();
        let mut variables = params.filter_map(|&it| self.inner.variable(it));
        let has_fixed_count =
            (self.inner.induction.test.as_ref()).is_some_and(|test| match test.op {
                Binary::Ne => self.is_fixed(&test.limit.clone().plus(&test.start, -1)),
                _ => self.is_fixed(&test.start) && self.is_fixed(&test.limit),
            });
        has_fixed_count && variables.all(|it| self.is_fixed(&it.step))
    }

    /// Whether nothing reads a total between the runs of the inner loop.
    fn keeps_totals_private(&self, function: &Function) -> bool {
        let is_total = |&operand: &Operand| {
            let mut values = self
                .totals
                .iter()
                .flat_map(|it| it.joined.into_iter().chain([it.next]));
            values.any(|it| operand == it.into())
        };
        let insts = self.around().flat_map(|it| &function.blocks[it].insts);
        let tested = function.blocks[self.latch()].terminator.operands();
        !insts.flat_map(|it| &it.args).chain(tested).any(is_total)
    }

    /// Whether the code after the nest needs no other of its values, so that all of it can be skipped.
    fn leaves_only_totals(&self, function: &Function, uses: &Uses) -> bool {
        let mut inside = FxHashMap::<Operand, u32>::default();
        let blocks = || self.blocks.iter().map(|&it| &function.blocks[it]);
        blocks().for_each(|data| data.for_each_operand(|it| *inside.entry(it).or_default() += 1));
        let results = blocks().flat_map(|it| &it.insts).flat_map(|it| &it.results);
        let mut defined = results.chain(&function.blocks[self.outer.header].params);
        defined.all(|&it| {
            uses[it] == inside.get(&it.into()).copied().unwrap_or(0)
                && !self.exit.args.contains(&it.into())
        })
    }
}
