//! Specialises a function on the pointer to a function that it is given, so that its calls through the
//! pointer become direct and can be inlined.
//!
//! A call that passes one of a few known functions first tests which. A recursive call that passes the
//! pointer on has a constant in the clone, and so comes to call that clone.

use super::clone::Cloner;
use crate::analysis::call_graph::Reachable;
use crate::analysis::summaries::Summaries;
use crate::analysis::usage::Usage;
use crate::analysis::{Context, Settings};
use bowyer_ir::writer::{block_like, split_after};
use bowyer_ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

/// The most functions that one call chooses among, and the most values that are followed to find them.
const MOST_TARGETS: usize = 4;
const MOST_FOLLOWED: usize = 16;

/// The functions that a pointer is likely to be.
#[derive(Default)]
struct Targets {
    functions: Vec<FunctionId>,
    /// Whether it may also be something else.
    is_open: bool,
}

/// Gives the clones and the functions that call them.
pub fn run(program: &mut Program, settings: Settings) -> Vec<FunctionId> {
    let reachable = Reachable::new(program);
    let called = called_params(program, &reachable);
    if called.values().all(Vec::is_empty) {
        return Vec::new();
    }
    let summaries = Summaries::new(program, &reachable, settings.isa);
    let usage = Usage::new(program, &reachable, &summaries);
    let is_fixed =
        |&id: &GlobalId| program.globals[id].constant || !usage.may_change(Object::Global(id));
    let mut specialiser = Specialiser {
        tables: program.globals.keys().filter(is_fixed).collect(),
        cloner: Cloner::new(program, settings),
        clones: FxHashMap::default(),
        pending: reachable.functions.clone(),
        changed: Vec::new(),
        called,
        settings,
    };
    while let Some(id) = specialiser.pending.pop() {
        specialiser.redirect_calls(program, id);
    }
    specialiser.changed
}

/// For each function, the positions of the parameters that it calls, or passes to one that does.
fn called_params(program: &Program, reachable: &Reachable) -> SecondaryMap<FunctionId, Vec<usize>> {
    let mut called = SecondaryMap::<FunctionId, Vec<usize>>::new();
    for &id in &reachable.functions {
        let (function, mut pointers) = (&program.functions[id], Vec::new());
        for call in function.insts().filter(|it| it.op == Op::Call) {
            match call.callee() {
                Some(callee) => {
                    pointers.extend(called[callee].iter().filter_map(|at| call.args.get(1 + at)))
                }
                None => pointers.push(&call.args[0]),
            }
        }
        let params = function.params().iter().enumerate();
        let found = params.filter(|&(_, &param)| pointers.contains(&&param.into()));
        called[id] = found.map(|it| it.0).collect();
    }
    called
}

struct Specialiser<'a> {
    settings: Settings<'a>,
    called: SecondaryMap<FunctionId, Vec<usize>>,
    /// The globals that nothing stores to.
    tables: FxHashSet<GlobalId>,
    cloner: Cloner<'a>,
    /// By the function, the parameter's position and its value.
    clones: FxHashMap<(FunctionId, usize, FunctionId), FunctionId>,
    pending: Vec<FunctionId>,
    changed: Vec<FunctionId>,
}

impl Specialiser<'_> {
    fn redirect_calls(&mut self, program: &mut Program, id: FunctionId) {
        let caller = &program.functions[id];
        let mut plans = Vec::new();
        for &block in caller
            .layout
            .iter()
            .filter(|&&it| caller.blocks[it].frequency != Some(0.0))
        {
            for call in &caller.blocks[block].insts {
                let Some(callee) = call
                    .callee()
                    .filter(|_| !program.is_mismatched_call(caller, call))
                else {
                    continue;
                };
                let mut known = self.called[callee].iter().filter_map(|&at| {
                    Some((
                        call.clone(),
                        callee,
                        at,
                        self.targets(program, id, call.args[1 + at])?,
                    ))
                });
                plans.extend(known.next());
            }
        }
        let mut is_repeated = false;
        for (call, callee, at, targets) in plans {
            let clone =
                |&target: &FunctionId| Some((target, self.clone_for(program, callee, at, target)?));
            let cases = Vec::from_iter(targets.functions.iter().filter_map(clone));
            if cases.is_empty() {
                continue;
            }
            let is_open = targets.is_open || cases.len() < targets.functions.len();
            dispatch(&mut program.functions[id], &call, at, &cases, is_open);
            self.changed.push(id);
            is_repeated |= !self.called[cases[0].1].is_empty() && !is_open;
        }
        // The clones call through other parameters too.
        self.pending.extend(is_repeated.then_some(id));
    }

    fn clone_for(
        &mut self,
        program: &mut Program,
        id: FunctionId,
        at: usize,
        target: FunctionId,
    ) -> Option<FunctionId> {
        if let Some(&clone) = self.clones.get(&(id, at, target)) {
            return Some(clone);
        }
        let clone =
            (self.cloner.can_afford(program, id)).then(|| self.cloner.copy(program, id, 0.5))?;
        let mut substitution = Substitution::default();
        substitution.insert(program.functions[clone].params()[at], address_of(target));
        program.functions[clone].substitute(substitution);
        self.called[clone] = self.called[id]
            .iter()
            .copied()
            .filter(|&it| it != at)
            .collect();
        self.clones.insert((id, at, target), clone);
        self.pending.push(clone);
        self.changed.push(clone);
        Some(clone)
    }

    /// Follows a pointer through selects and phis, to functions and to loads from tables of them.
    fn targets(&self, program: &Program, id: FunctionId, pointer: Operand) -> Option<Targets> {
        let (mut targets, mut seen) = (Targets::default(), vec![pointer]);
        for next in 0..MOST_FOLLOWED {
            let sources = match seen.get(next) {
                None => {
                    return (1..=MOST_TARGETS)
                        .contains(&targets.functions.len())
                        .then_some(targets);
                }
                Some(&Operand::Address(Symbol::Function(target), 0)) => {
                    targets.functions.push(target);
                    continue;
                }
                Some(&other) => other
                    .as_value()
                    .and_then(|it| self.sources(program, id, it, &mut targets)),
            };
            targets.is_open |= sources.is_none();
            for source in sources.into_iter().flatten() {
                seen.extend((!seen.contains(&source)).then_some(source));
            }
        }
        None
    }

    /// The operands that a value may equal.
    fn sources(
        &self,
        program: &Program,
        id: FunctionId,
        value: Value,
        targets: &mut Targets,
    ) -> Option<Vec<Operand>> {
        let function = &program.functions[id];
        let Some(inst) = function.insts().find(|it| it.result() == Some(value)) else {
            let mut blocks = function.layout[1..].iter();
            let position = |block: Block| {
                function.blocks[block]
                    .params
                    .iter()
                    .position(|&it| it == value)
            };
            let (block, at) = blocks.find_map(|&block| Some((block, position(block)?)))?;
            return Some(
                function.incoming_edges()[block]
                    .iter()
                    .map(|it| it.args[at])
                    .collect(),
            );
        };
        if inst.op == Op::Select {
            return Some(inst.args[1..].to_vec());
        }
        let parts = inst
            .memory_op()
            .filter(|_| inst.op == Op::Load(Access::plain(4)))?;
        let context = Context::new(self.settings, &program.globals, id, None);
        let address = context.forms(function).address(parts.address);
        let table = address.summands().find_map(|it| match it {
            Operand::Address(Symbol::Global(id), _) if self.tables.contains(&id) => {
                Some(&program.globals[id])
            }
            _ => None,
        })?;
        let is_full = table.relocations.len() * 4 == table.size as usize;
        targets.is_open |= !is_full
            || !context
                .bounds(function)
                .is_dereferenceable(function, &parts);
        let entries = table.relocations.iter().take(MOST_FOLLOWED);
        targets.is_open |= entries.len() < table.relocations.len();
        Some(
            entries
                .map(|it| Operand::Address(it.symbol, it.addend))
                .collect(),
        )
    }
}

fn address_of(id: FunctionId) -> Operand {
    Operand::Address(Symbol::Function(id), 0)
}

/// Replaces each instruction like `call` by tests of its argument `at`, and calls of the clones for
/// these targets. If the argument may be something else, the call itself comes last.
fn dispatch(
    function: &mut Function,
    call: &Inst,
    at: usize,
    cases: &[(FunctionId, FunctionId)],
    is_open: bool,
) {
    split_after(function, |it| it == call);
    for mut block in function.layout.clone() {
        let Some(call) = function.blocks[block].insts.pop_if(|it| it == call) else {
            continue;
        };
        let rest = function.blocks[block].terminator.successors().next();
        let rest = rest.expect("the block was split after its call");
        function.blocks[rest].params = call.results.to_vec();
        let original = is_open.then_some((call.args[1 + at], call.args[0]));
        let clones = cases.iter().map(|it| (address_of(it.0), address_of(it.1)));
        let ways = Vec::from_iter(clones.chain(original));
        for (index, &(pointer, callee)) in ways.iter().enumerate() {
            let mut site = block;
            if index + 1 < ways.len() {
                let [then, otherwise] = [(); 2].map(|()| block_like(function, site));
                function.layout.extend([then, otherwise]);
                let condition =
                    function.append_binary(site, Binary::Eq, call.args[1 + at], pointer);
                function.blocks[site].terminator = Terminator::Branch {
                    condition,
                    then: Edge::to(then),
                    otherwise: Edge::to(otherwise),
                };
                (site, block) = (then, otherwise);
            }
            let mut own = call.clone();
            (own.args[0], own.args[1 + at]) = (callee, pointer);
            for result in &mut own.results {
                *result = function.values.push(function.values[*result]);
            }
            let results = own.results.iter().map(|&it| it.into()).collect();
            function.blocks[site].insts.push(own);
            function.blocks[site].terminator = Terminator::Jump(Edge::new(rest, results));
        }
    }
}
