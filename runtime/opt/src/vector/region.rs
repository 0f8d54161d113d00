//! The code that is to be widened, and how each of its values varies from lane to lane.

use crate::analysis::Context;
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::dependence::Dependences;
use crate::analysis::effects::{Effect, draws_ticket, is_print, ordinary_access};
use crate::analysis::induction::{Affine, Induction};
use crate::analysis::polynomial::Polynomial;
use crate::analysis::range::Range;
use crate::analysis::ranges::Ranges;
use bowyer_ir::{Binary, Block, Edge, Function, Inst, Location, Op, Operand, Terminator, Value};
use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// Why a loop stays as it is, as the end of a sentence.
pub type Refusal = String;

/// In instructions.
pub const LARGEST_BODY: usize = 700;
const LARGEST_NEST: usize = 250;

/// A loop with one exit, or a block of straight code.
pub struct Region<'a> {
    pub function: &'a Function,
    /// In reverse postorder.
    pub blocks: Vec<Block>,
    pub induction: Option<&'a Induction>,
    /// For all the function's loops.
    pub inductions: &'a [Induction],
    pub flow: Rc<ControlFlow>,
    pub dependences: Rc<Dependences<'a>>,
    ranges: Rc<Ranges<'a>>,
    sites: FxHashMap<Value, Site<'a>>,
    /// The values that differ between iterations. In straight code, all that it computes.
    varying: FxHashSet<Value>,
    /// How often the region itself reads each value, apart from what its exit passes on.
    uses: FxHashMap<Value, u32>,
}

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub block: Block,
    /// `None` for a parameter.
    pub inst: Option<(usize, &'a Inst)>,
}

impl<'a> Region<'a> {
    pub fn of_block<'c: 'a>(function: &'a Function, block: Block, context: &Context<'c>) -> Self {
        let mut region = Self::new(function, vec![block], None, &[], context);
        let computed = region.sites.iter().filter(|it| it.1.inst.is_some());
        region.varying = computed.map(|it| *it.0).collect();
        region
    }

    /// Nothing after the loop may read its values, but through its exit's arguments.
    pub fn of_loop<'c: 'a>(
        function: &'a Function,
        induction: &'a Induction,
        inductions: &'a [Induction],
        context: &Context<'c>,
    ) -> Result<Self, Refusal> {
        check_contents(function, induction, context)?;
        let blocks = induction.blocks().to_vec();
        let mut region = Self::new(function, blocks, Some(induction), inductions, context);
        region.find_varying(induction);
        let latch = induction.latches[0];
        match region
            .blocks
            .iter()
            .find(|&&it| it != latch && !region.branches_alike(it))
        {
            Some(&block) => Err(format!(
                "its iterations may branch differently{}",
                at_line(function.blocks[block].location)
            )),
            None => Ok(region),
        }
    }

    fn new<'c: 'a>(
        function: &'a Function,
        blocks: Vec<Block>,
        induction: Option<&'a Induction>,
        inductions: &'a [Induction],
        context: &Context<'c>,
    ) -> Self {
        let (mut sites, mut uses) = (FxHashMap::default(), FxHashMap::default());
        for &block in &blocks {
            let data = &function.blocks[block];
            sites.extend(
                data.params
                    .iter()
                    .map(|&it| (it, Site { block, inst: None })),
            );
            for inst in data.insts.iter().enumerate() {
                let site = Site {
                    block,
                    inst: Some(inst),
                };
                sites.extend(inst.1.results.iter().map(|&it| (it, site)));
            }
            let inside = data.terminator.edges().filter(|it| blocks.contains(&it.to));
            let stays = |inst: &&Inst| !induction.is_some_and(|it| is_sunk(inst, it));
            let read = data
                .insts
                .iter()
                .filter(stays)
                .flat_map(|it| &it.args)
                .chain(data.terminator.operands());
            for value in read
                .chain(inside.flat_map(|it| &it.args))
                .filter_map(|it| it.as_value())
            {
                *uses.entry(value).or_default() += 1;
            }
        }
        Region {
            function,
            blocks,
            induction,
            inductions,
            flow: context.flow(function),
            dependences: context.dependences(function),
            ranges: context.ranges(function),
            sites,
            varying: FxHashSet::default(),
            uses,
        }
    }

    fn find_varying(&mut self, induction: &Induction) {
        self.varying
            .extend(&self.function.blocks[induction.header].params);
        let mut known = 0;
        while self.varying.len() > std::mem::replace(&mut known, self.varying.len()) {
            for data in self.blocks.iter().map(|&it| &self.function.blocks[it]) {
                for inst in &data.insts {
                    if inst.args.iter().any(|&it| self.is_varying(it)) {
                        self.varying.extend(&inst.results);
                    }
                }
                for edge in data
                    .terminator
                    .edges()
                    .filter(|it| induction.contains(it.to))
                {
                    for (&param, &arg) in
                        self.function.blocks[edge.to].params.iter().zip(&edge.args)
                    {
                        if self.is_varying(arg) {
                            self.varying.insert(param);
                        }
                    }
                }
            }
        }
    }

    /// Whether all iterations leave the block the same way. An inner loop that runs from one address
    /// to another does, if the two stay the same distance apart.
    fn branches_alike(&self, block: Block) -> bool {
        let has_fixed_count = |inner: &Induction| {
            inner.test.as_ref().is_some_and(|test| {
                let distance = test.limit.clone().plus(&test.start, -1);
                test.latch == block
                    && test.op == Binary::Ne
                    && !distance.factors().any(|it| self.is_varying(it))
            })
        };
        let tested = self.function.blocks[block].terminator.operands();
        !tested.iter().any(|&it| self.is_varying(it)) || self.inductions.iter().any(has_fixed_count)
    }

    pub fn is_varying(&self, operand: Operand) -> bool {
        operand
            .as_value()
            .is_some_and(|it| self.varying.contains(&it))
    }

    pub fn site(&self, operand: Operand) -> Option<Site<'a>> {
        self.sites.get(&operand.as_value()?).copied()
    }

    pub fn definition(&self, operand: Operand) -> Option<&'a Inst> {
        Some(self.site(operand)?.inst?.1)
    }

    pub fn uses(&self, operand: Operand) -> u32 {
        operand
            .as_value()
            .and_then(|it| self.uses.get(&it))
            .copied()
            .unwrap_or(0)
    }

    pub fn range(&self, operand: Operand) -> Range {
        self.ranges.of(operand, &self.function.values)
    }

    pub fn affine(&self, operand: Operand) -> Option<Affine> {
        self.induction?.affine(&self.dependences.forms.of(operand))
    }

    pub fn header(&self) -> Block {
        self.blocks[0]
    }

    pub fn latch(&self) -> Block {
        self.induction.map_or(self.header(), |it| it.latches[0])
    }

    pub fn is_inner_loop(&self) -> bool {
        self.induction.is_some() && self.blocks.len() == 1
    }

    /// The loops within the region that hold this block, from the inside out.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = &'a Induction> {
        let own = self.induction.map(|it| it.id);
        let inner = self
            .flow
            .loops
            .around(block)
            .take_while(move |&id| own.is_some_and(|it| it != id));
        inner.map(|id| &self.inductions[id.index()])
    }

    pub fn entry_edge(&self) -> &'a Edge {
        let preheader = self.induction.expect("it is a loop").preheader;
        let mut edges = self.function.blocks[preheader].terminator.edges();
        edges.next().expect("a preheader jumps")
    }

    pub fn back_edge(&self) -> &'a Edge {
        self.latch_edge(true)
    }

    pub fn exit_edge(&self) -> &'a Edge {
        self.latch_edge(false)
    }

    fn latch_edge(&self, is_back: bool) -> &'a Edge {
        let mut edges = self.function.blocks[self.latch()].terminator.edges();
        (edges.find(|it| (it.to == self.header()) == is_back)).expect("the latch tests for the end")
    }

    /// The stores of an inner loop that only its last iteration need make.
    pub fn sunk_stores(&self) -> impl Iterator<Item = &'a Inst> {
        let insts = self.function.blocks[self.header()].insts.iter();
        insts.filter(|inst| self.induction.is_some_and(|it| is_sunk(inst, it)))
    }

    /// What is needed of the last iteration.
    pub fn outputs(&self) -> impl Iterator<Item = Operand> {
        let stored = self.sunk_stores().map(|it| it.args[0]);
        self.exit_edge().args.iter().copied().chain(stored)
    }

    pub fn location(&self) -> Location {
        self.function.blocks[self.latch()].location
    }

    /// The terms of a sum, or the operands of a chain of another operator, each with whether it is
    /// subtracted. Only results that nothing else reads are taken apart.
    pub fn terms(
        &self,
        root: Operand,
        op: Binary,
        is_private: impl Fn(Operand) -> bool,
    ) -> Vec<(Operand, bool)> {
        let (mut pending, mut terms) = (vec![(root, false)], Vec::new());
        while let Some((operand, is_negated)) = pending.pop() {
            let inst = self
                .definition(operand)
                .filter(|_| operand == root || is_private(operand));
            match inst.and_then(|it| Some((it.op.binary()?, &it.args))) {
                Some((own, args)) if own == op || (own, op) == (Binary::Sub, Binary::Add) => {
                    pending.extend([(args[1], is_negated != (own != op)), (args[0], is_negated)]);
                }
                _ => terms.push((operand, is_negated)),
            }
        }
        terms
    }

    pub fn is_invariant(&self, polynomial: &Polynomial) -> bool {
        polynomial.factors().all(|it| self.site(it).is_none())
    }
}

/// Whether it stores to the same address in each iteration of a loop of one block.
pub fn is_sunk(inst: &Inst, induction: &Induction) -> bool {
    matches!(inst.op, Op::Store(_))
        && induction.is_one_block()
        && inst.args[1..].iter().all(|&it| induction.is_invariant(it))
}

/// What can be told without any analysis of the loop's values.
pub fn check_contents(
    function: &Function,
    induction: &Induction,
    context: &Context,
) -> Result<(), Refusal> {
    let exits = induction
        .blocks()
        .iter()
        .flat_map(|&it| function.blocks[it].terminator.successors());
    let is_plain = |&block: &Block| {
        matches!(
            function.blocks[block].terminator,
            Terminator::Jump(_) | Terminator::Branch { .. }
        )
    };
    let limit = if induction.is_one_block() {
        LARGEST_BODY
    } else {
        LARGEST_NEST
    };
    for inst in induction.insts(function) {
        let is_vector = |it: Operand| !function.type_of(it).is_scalar();
        let cause = match context.effect(inst) {
            _ if inst.op == Op::Call => "it has a call",
            _ if context
                .settings
                .costs
                .is_some_and(|it| it.becomes_call(inst, function)) =>
            {
                "it needs a routine"
            }
            _ if draws_ticket(inst, context.settings.isa) => "streams share its iterations",
            _ if is_print(inst, context.settings.isa) => "it prints",
            _ if inst
                .args
                .iter()
                .copied()
                .chain(inst.result().map(Operand::from))
                .any(is_vector) =>
            {
                "it has vectors already"
            }
            Effect::Pure | Effect::MayFault if inst.results.len() == 1 => continue,
            _ if ordinary_access(inst).is_some() => continue,
            _ => "an operation must keep its order",
        };
        return Err(format!("{cause}{}", at_line(inst.location)));
    }
    Err(
        if exits.filter(|&to| !induction.contains(to)).count() != 1 {
            "it can end early"
        } else if induction.test.is_none() {
            "its count is not known when it starts"
        } else if !induction.blocks().iter().all(is_plain) {
            "it has a `switch`"
        } else if induction.insts(function).count() > limit {
            "its body is too long"
        } else {
            return Ok(());
        }
        .into(),
    )
}

pub fn at_line(location: Location) -> String {
    match location.line {
        0 => String::new(),
        line => format!(" at line {line}"),
    }
}
