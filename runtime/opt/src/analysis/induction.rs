//! Induction variables, and the test that ends a loop.
//!
//! A value is *affine* in a loop if it equals `start + k * step` in iteration `k`, where neither
//! changes in the loop. Both are polynomials, so `a[k * n + j]` has the symbolic step `4 * n` in the
//! loop over `k`. A start is itself a polynomial that an outer loop can analyse, which gives the
//! step of each loop of a nest in turn.

use super::control_flow::ControlFlow;
use super::definitions::Definitions;
use super::linear::LinearForms;
use super::polynomial::Polynomial;
use super::trip_count::{Comparison, ExitTest};
use bowyer_ir::{Binary, Block, Function, Inst, LoopHints, LoopId, Operand, Type, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// How many dominators above a loop are searched for the test that guards it.
const GUARD_REACH: usize = 12;
/// How many multiplications deep a value is taken apart.
const DEEPEST_PRODUCT: u32 = 2;
const LONG_RUN: f32 = 56.0;
const LONGEST_CYCLE: usize = 16;

/// `start + k * step` in iteration `k`.
#[derive(Clone, Debug, PartialEq)]
pub struct Affine {
    pub start: Polynomial,
    pub step: Polynomial,
}

impl Affine {
    pub fn at(&self, iteration: i32) -> Polynomial {
        self.start.clone().plus(&self.step, iteration)
    }

    /// The step, if it is a constant.
    pub fn stride(&self) -> Option<i32> {
        self.step.as_constant()
    }

    fn invariant(start: Polynomial) -> Self {
        let step = Polynomial::default();
        Affine { start, step }
    }

    /// `None` if both vary, since the product is then quadratic.
    fn product(&self, other: &Affine) -> Option<Affine> {
        let step = match (self.stride(), other.stride()) {
            (_, Some(0)) => self.step.product(&other.start),
            (Some(0), _) => other.step.product(&self.start),
            _ => return None,
        };
        let start = self.start.product(&other.start);
        Some(Affine { start, step })
    }
}

/// What is known about one loop, which has a preheader.
pub struct Induction {
    pub id: LoopId,
    pub preheader: Block,
    pub header: Block,
    pub latches: Vec<Block>,
    /// Present if the only latch compares an affine value with an invariant one.
    pub test: Option<ExitTest>,
    /// The header's parameters that are affine.
    variables: FxHashMap<Value, Affine>,
    flow: Rc<ControlFlow>,
    definitions: Rc<Definitions>,
    forms: Rc<LinearForms>,
}

impl Induction {
    pub fn new(
        function: &Function,
        id: LoopId,
        flow: Rc<ControlFlow>,
        definitions: Rc<Definitions>,
        forms: Rc<LinearForms>,
    ) -> Self {
        let mut latches: Vec<_> = flow.latches(id).collect();
        latches.dedup();
        let mut induction = Induction {
            id,
            preheader: flow.preheader(id),
            header: flow.loops[id].header,
            latches,
            test: None,
            variables: FxHashMap::default(),
            flow,
            definitions,
            forms,
        };
        let params = function.blocks[induction.header].params.iter();
        let variable = |&param| Some((param, induction.find_variable(function, param)?));
        induction.variables = params.filter_map(variable).collect();
        induction.test = induction.find_test(function);
        induction
    }

    pub fn blocks(&self) -> &[Block] {
        &self.flow.loops[self.id].blocks
    }

    pub fn insts<'f>(&self, function: &'f Function) -> impl Iterator<Item = &'f Inst> {
        (self.blocks().iter()).flat_map(|&block| &function.blocks[block].insts)
    }

    pub fn contains(&self, block: Block) -> bool {
        self.flow.loops.contains(self.id, block)
    }

    pub fn is_innermost(&self) -> bool {
        self.flow.loops[self.id].is_innermost
    }

    pub fn is_one_block(&self) -> bool {
        self.blocks().len() == 1
    }

    /// Whether the block runs in each iteration that goes round again.
    pub fn always_runs(&self, block: Block) -> bool {
        (self.latches.iter()).all(|&latch| self.flow.dominators.dominates(block, latch))
    }

    pub fn is_invariant(&self, operand: Operand) -> bool {
        (self.definitions).is_invariant(operand, &self.flow.loops, self.id)
    }

    /// How many iterations run, unless the loop is left early.
    pub fn trips(&self) -> Option<u32> {
        self.test.as_ref()?.trips()
    }

    pub fn hints(&self, function: &Function) -> LoopHints {
        function.loop_hints(self.header, self.latches.iter().copied())
    }

    /// How often it runs each time, if its counter or a profile says.
    pub fn known_trips(&self, function: &Function) -> Option<f64> {
        let [inside, outside] =
            [self.header, self.preheader].map(|it| function.blocks[it].frequency);
        let measured = inside
            .zip(outside)
            .filter(|&(inside, outside)| inside > outside && outside > 0.0);
        self.trips()
            .map(f64::from)
            .or(measured.map(|(inside, outside)| inside / outside))
    }

    /// The same, or else a count at which it is worth weighing one shape of the loop against another.
    pub fn expected_trips(&self, function: &Function) -> f32 {
        self.known_trips(function).map_or(LONG_RUN, |it| it as f32)
    }

    pub fn affine(&self, polynomial: &Polynomial) -> Option<Affine> {
        self.affine_within(polynomial, DEEPEST_PRODUCT)
    }

    /// The operation that makes `value` from one operand that varies in the loop and one that does
    /// not, in that order.
    pub fn as_update(&self, value: Value) -> Option<(Binary, Value, Operand)> {
        match self.definitions.binaries[value]? {
            (op, a, b) if self.is_invariant(b) => Some((op, a.as_value()?, b)),
            (op, a, b) if self.is_invariant(a) => Some((op.swapped()?, b.as_value()?, a)),
            _ => None,
        }
    }

    /// The values through which a parameter of the header comes round again, that parameter first,
    /// if each is a phi or adds an invariant. This also finds a variable that only some paths step.
    pub fn cycle(&self, function: &Function, param: Value) -> Option<Vec<Value>> {
        let mut cycle = vec![param];
        let mut visited = 0;
        while let Some(&member) = cycle.get(visited) {
            visited += 1;
            let block = self.definitions.blocks[member]
                .filter(|&block| self.flow.loops.innermost(block) == Some(self.id))?;
            let sources = match self.as_update(member) {
                Some((Binary::Add | Binary::Sub, source, _)) => vec![source.into()],
                _ if block == self.header && member != param => return None,
                _ => self.passed_inside(function, block, member)?,
            };
            for source in sources {
                let source = source.as_value().filter(|_| cycle.len() < LONGEST_CYCLE)?;
                if !cycle.contains(&source) {
                    cycle.push(source);
                }
            }
        }
        (function.values[param] == Type::I32).then_some(cycle)
    }

    /// What the edges within the loop pass to a parameter. `None` if the block has no such one.
    fn passed_inside(
        &self,
        function: &Function,
        block: Block,
        param: Value,
    ) -> Option<Vec<Operand>> {
        let position = function.blocks[block]
            .params
            .iter()
            .position(|&it| it == param)?;
        let mut sources = self.flow.cfg.predecessors[block].clone();
        sources.dedup();
        let inside = sources.into_iter().filter(|&from| from != self.preheader);
        let edges = inside.flat_map(|from| function.blocks[from].terminator.edges());
        let entering = edges.filter(|edge| edge.to == block);
        Some(entering.map(|edge| edge.args[position]).collect())
    }

    fn find_variable(&self, function: &Function, param: Value) -> Option<Affine> {
        let params = &function.blocks[self.header].params;
        let position = params.iter().position(|&it| it == param)?;
        let entry = function.blocks[self.preheader].terminator.edges().next()?;
        let passed = self.passed_inside(function, self.header, param)?;
        let mut nexts = passed.into_iter().map(|next| self.forms.of(next));
        let next = nexts.next().filter(|first| nexts.all(|it| it == *first))?;
        let step = next.plus(&Polynomial::of(param.into()), -1);
        let is_affine = function.values[param] == Type::I32
            && step.factors().all(|factor| self.is_invariant(factor));
        let start = is_affine.then(|| self.forms.of(entry.args[position]))?;
        Some(Affine { start, step })
    }

    fn affine_within(&self, polynomial: &Polynomial, depth: u32) -> Option<Affine> {
        let mut sum = Affine::invariant(Polynomial::constant(polynomial.constant));
        for (monomial, coefficient) in &polynomial.terms {
            let mut factors = monomial.iter().map(|&it| self.affine_factor(it, depth));
            let first = factors.next()??;
            let term = factors.try_fold(first, |product, next| product.product(&next?))?;
            sum.start = sum.start.plus(&term.start, *coefficient);
            sum.step = sum.step.plus(&term.step, *coefficient);
        }
        Some(sum)
    }

    fn affine_factor(&self, factor: Operand, depth: u32) -> Option<Affine> {
        if self.is_invariant(factor) {
            return Some(Affine::invariant(Polynomial::of(factor)));
        }
        let value = factor.as_value()?;
        match self.definitions.binaries[value] {
            Some((Binary::Mul, a, b)) if depth > 0 => {
                let affine = |operand| self.affine_within(&self.forms.of(operand), depth - 1);
                affine(a)?.product(&affine(b)?)
            }
            _ => self.variables.get(&value).cloned(),
        }
    }

    fn find_test(&self, function: &Function) -> Option<ExitTest> {
        let [latch] = self.latches[..] else {
            return None;
        };
        let (op, a, b) = self.condition(function, latch, self.header)?;
        let mut successors = function.blocks[latch].terminator.successors();
        successors.find(|&block| !self.contains(block))?;
        let (a, b) = (self.affine(&a)?, self.affine(&b)?);
        let (op, step, start, limit) = match (a.stride()?, b.stride()?) {
            (step, 0) => (op, step, a.start, b.start),
            (0, step) => (op.swapped()?, step, b.start, a.start),
            _ => return None,
        };
        let above =
            std::iter::successors(Some(self.preheader), |&b| self.flow.dominators.parent(b));
        let guards = above.take(GUARD_REACH).filter_map(|block| {
            let [only] = self.flow.cfg.predecessors[block][..] else {
                return None;
            };
            self.condition(function, only, block)
        });
        ExitTest::new(latch, (op, start, limit), step, guards)
    }

    fn condition(&self, function: &Function, from: Block, to: Block) -> Option<Comparison> {
        let (op, a, b) = self.definitions.condition(function, from, to)?;
        Some((op, self.forms.of(a), self.forms.of(b)))
    }
}
