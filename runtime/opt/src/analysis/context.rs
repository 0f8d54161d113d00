//! The cache of one function's analyses.

use super::arguments::Argument;
use super::bounds::Bounds;
use super::control_flow::ControlFlow;
use super::costs::Costs;
use super::definitions::Definitions;
use super::dependence::Dependences;
use super::effects::Effect;
use super::induction::Induction;
use super::linear::LinearForms;
use super::mod_ref::{ANYTHING, ModRef, ModRefs};
use super::points_to::{Callers, PointsTo};
use super::ranges::Ranges;
use super::summaries::Summaries;
use bowyer_ir::selection::Selection;
use bowyer_ir::{Accumulations, Cfg, Function, FunctionId, Global, GlobalId, Inst, LoopId, Op};
use bowyer_model::Isa;
use cranelift_entity::PrimaryMap;
use std::cell::OnceCell;
use std::rc::Rc;

/// What holds for a whole compilation.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub isa: &'a Isa,
    /// Whether code may grow to run faster.
    pub for_speed: bool,
    /// Present at `-O2`, for the passes that weigh code by the tile's units.
    pub costs: Option<&'a Costs>,
    pub selection: &'a dyn Selection,
}

/// What a pass has changed, which tells the analyses that no longer hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    None,
    /// Instructions, parameters or arguments, but no block's set of successors.
    Instructions,
    ControlFlow,
}

impl Change {
    pub fn when(self, is_changed: bool) -> Self {
        if is_changed { self } else { Change::None }
    }
}

/// A pass takes the analyses that it needs before it edits the function. They are shared pointers, so
/// that it can keep them while it does.
pub struct Context<'a> {
    pub settings: Settings<'a>,
    pub globals: &'a PrimaryMap<GlobalId, Global>,
    /// What every call passes for each parameter. It is empty if nothing is known.
    pub arguments: &'a [Argument],
    /// Whether something besides the program's stores may be writing its memory.
    pub shares_memory: bool,
    pub id: FunctionId,
    mod_refs: Option<&'a ModRefs>,
    callers: Option<Callers<'a>>,
    flow: OnceCell<Rc<ControlFlow>>,
    values: ValueAnalyses<'a>,
}

/// The analyses that any change invalidates.
#[derive(Default)]
struct ValueAnalyses<'a> {
    definitions: OnceCell<Rc<Definitions>>,
    ranges: OnceCell<Rc<Ranges<'a>>>,
    forms: OnceCell<Rc<LinearForms>>,
    inductions: OnceCell<Rc<[Induction]>>,
    dependences: OnceCell<Rc<Dependences<'a>>>,
}

impl<'a> Context<'a> {
    pub fn new(
        settings: Settings<'a>,
        globals: &'a PrimaryMap<GlobalId, Global>,
        id: FunctionId,
        summaries: Option<&'a Summaries>,
    ) -> Self {
        Context {
            settings,
            globals,
            id,
            arguments: summaries.map_or(&[], |it| &it.arguments[id]),
            shares_memory: summaries
                .is_none_or(|it| it.shares_memory || it.in_streams.contains(&id)),
            mod_refs: summaries.map(|it| &it.mod_refs),
            callers: summaries.map(|it| it.callers_of(id)),
            flow: OnceCell::new(),
            values: ValueAnalyses::default(),
        }
    }

    /// For a copy of the function.
    pub fn fork(&self) -> Self {
        Context {
            flow: OnceCell::new(),
            values: ValueAnalyses::default(),
            ..*self
        }
    }

    pub fn invalidate(&mut self, change: Change) {
        if change >= Change::Instructions {
            self.values = ValueAnalyses::default();
        }
        if change == Change::ControlFlow {
            self.flow.take();
        }
    }

    /// Whether the cached graph is still the function's, as a check on what passes report.
    pub fn is_current(&self, function: &Function) -> bool {
        self.flow.get().is_none_or(|flow| {
            let fresh = Cfg::new(function);
            let sorted = |cfg: &Cfg, block| {
                let mut sources = cfg.predecessors[block].clone();
                sources.sort_unstable();
                sources
            };
            let mut blocks = fresh.order.iter().chain(&flow.cfg.order);
            blocks.all(|&block| sorted(&fresh, block) == sorted(&flow.cfg, block))
        })
    }

    pub fn flow(&self, function: &Function) -> Rc<ControlFlow> {
        cached(&self.flow, || ControlFlow::new(function))
    }

    pub fn definitions(&self, function: &Function) -> Rc<Definitions> {
        cached(&self.values.definitions, || Definitions::new(function))
    }

    pub fn ranges(&self, function: &Function) -> Rc<Ranges<'a>> {
        cached(&self.values.ranges, || {
            let (flow, definitions) = (self.flow(function), self.definitions(function));
            let params = Vec::from_iter(self.arguments.iter().map(|it| it.range));
            Ranges::with_params(function, &flow.cfg, &definitions, self.globals, &params)
        })
    }

    pub fn forms(&self, function: &Function) -> Rc<LinearForms> {
        cached(&self.values.forms, || {
            let range = |operand| self.ranges(function).of(operand, &function.values);
            LinearForms::new(function, &self.flow(function).cfg, range)
        })
    }

    /// One for each loop, inner loops first. The pass must have asked for preheaders.
    pub fn inductions(&self, function: &Function) -> Rc<[Induction]> {
        let flow = self.flow(function);
        let analyse = |(id, _)| {
            let (definitions, forms) = (self.definitions(function), self.forms(function));
            Induction::new(function, id, flow.clone(), definitions, forms)
        };
        let all = || flow.loops.iter().map(analyse).collect();
        self.values.inductions.get_or_init(all).clone()
    }

    pub fn dependences(&self, function: &Function) -> Rc<Dependences<'a>> {
        cached(&self.values.dependences, || {
            let cfg = &self.flow(function).cfg;
            let points_to = PointsTo::new(self.id, function, cfg, self.callers);
            Dependences::new(self.forms(function), points_to)
        })
    }

    /// The tile's costs, if it has every operation that the passes of `-O2` may add.
    pub fn costs(&self) -> Option<&'a Costs> {
        self.settings.costs.filter(|costs| costs.is_complete)
    }

    /// The same, for the passes that may make code grow.
    pub fn costs_for_speed(&self) -> Option<&'a Costs> {
        self.costs().filter(|_| self.settings.for_speed)
    }

    pub fn accumulations(&self, function: &Function) -> Accumulations {
        self.settings
            .selection
            .accumulations(function, self.globals)
    }

    pub fn effect(&self, inst: &Inst) -> Effect {
        Effect::of(inst, self.settings.isa)
    }

    pub fn mod_ref(&self, call: &Inst) -> &'a ModRef {
        self.mod_refs.map_or(&ANYTHING, |it| it.of(call))
    }

    /// Whether keeping more values throughout the loop would not pay, because a call there loses every
    /// register, or because the code to save them counts.
    pub fn loses_registers(&self, function: &Function, id: LoopId) -> bool {
        if !self.settings.for_speed {
            return self.has_calls(function, id);
        }
        let flow = self.flow(function);
        let mut insts = (flow.loops[id].blocks.iter()).flat_map(|&it| &function.blocks[it].insts);
        insts.any(|inst| inst.op == Op::Call && self.mod_ref(inst).may_recurse)
    }

    /// Whether the loop calls a function, or will once it is legalised.
    pub fn has_calls(&self, function: &Function, id: LoopId) -> bool {
        let (flow, costs) = (self.flow(function), self.settings.costs);
        let blocks = flow.loops[id].blocks.iter();
        blocks
            .flat_map(|&block| &function.blocks[block].insts)
            .any(|inst| {
                inst.op == Op::Call || costs.is_some_and(|it| it.becomes_call(inst, function))
            })
    }

    pub fn bounds(&self, function: &Function) -> Bounds<'a> {
        Bounds {
            forms: self.forms(function),
            ranges: self.ranges(function),
            globals: self.globals,
        }
    }
}

fn cached<T>(cell: &OnceCell<Rc<T>>, compute: impl FnOnce() -> T) -> Rc<T> {
    cell.get_or_init(|| Rc::new(compute())).clone()
}
