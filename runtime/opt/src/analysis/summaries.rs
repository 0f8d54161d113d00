//! Points-to facts for the whole program: what each function's parameters may point into, which of
//! them may point into the same object at once, and which objects escape anywhere.
//!
//! Functions are analysed callers first, and again whenever a recursive call adds to a parameter. The
//! facts are about what the program does, so they outlast any pass that keeps to one function.
//! Inlining and legalisation add objects and calls, so the facts must be found again after them.

use super::arguments::{self, Argument};
use super::call_graph::{Reachable, run_by_streams};
use super::effects::fetches;
use super::mod_ref::ModRefs;
use super::origin::Untracked::Unknown;
use super::origin::{Origin, parameter};
use super::points_to::{Callers, PointsTo};
use super::polynomial::Polynomial;
use bowyer_ir::{
    Cfg, FunctionId, Inst, Object, Op, Operand, Parameter, Parameters, Pointees, Program, Symbol,
    Terminator,
};
use bowyer_model::Isa;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

pub struct Summaries {
    pub arguments: SecondaryMap<FunctionId, Vec<Argument>>,
    /// Whether the program fetches into its memory, which goes on while it runs.
    pub shares_memory: bool,
    /// The functions that run while other streams write memory.
    pub in_streams: Vec<FunctionId>,
    pub mod_refs: ModRefs,
    params: SecondaryMap<FunctionId, Vec<Origin>>,
    aliases: SecondaryMap<FunctionId, Vec<Parameters>>,
    escaped: FxHashSet<Object>,
}

impl Summaries {
    pub fn new(program: &Program, reachable: &Reachable, isa: &Isa) -> Self {
        let mut summaries = Self::before_any_call(program, reachable, isa);
        let mut pending = EntitySet::new();
        pending.extend(reachable.functions.iter().copied());
        while !pending.is_empty() {
            for &id in reachable.functions.iter().rev() {
                if pending.remove(id) {
                    summaries.analyse(program, id, &mut pending);
                }
            }
        }
        summaries.mod_refs = ModRefs::new(program, reachable, isa, |id| summaries.callers_of(id));
        summaries
    }

    pub fn callers_of(&self, id: FunctionId) -> Callers<'_> {
        Callers {
            params: &self.params[id],
            aliases: &self.aliases[id],
            escaped: &self.escaped,
        }
    }

    /// Takes in the program's arguments, the addresses in its data, and calls that cannot be seen.
    fn before_any_call(program: &Program, reachable: &Reachable, isa: &Isa) -> Self {
        let (mut params, mut escaped) = (SecondaryMap::<_, Vec<_>>::new(), FxHashSet::default());
        let mut unseen_calls = SecondaryMap::<FunctionId, i32>::new();
        for relocation in program.globals.values().flat_map(|it| &it.relocations) {
            match relocation.symbol {
                Symbol::Function(id) => unseen_calls[id] += 1,
                Symbol::Global(id) => _ = escaped.insert(Object::Global(id)),
                Symbol::Frame(_) => {}
            }
        }
        for function in reachable.functions.iter().map(|&id| &program.functions[id]) {
            function.for_each_operand(|operand| {
                if let Operand::Address(Symbol::Function(id), _) = operand {
                    unseen_calls[id] += 1;
                }
            });
            let callees = function.insts().filter_map(Inst::callee);
            callees.for_each(|id| unseen_calls[id] -= 1);
        }
        for &id in &reachable.functions {
            let function = &program.functions[id];
            let other = (unseen_calls[id] > 0 || function.is_routine()).then_some(Unknown);
            params[id] = vec![other.map(Origin::from).unwrap_or_default(); function.params().len()];
        }
        for (index, param) in params[program.entry].iter_mut().enumerate() {
            *param = param.union(&match program.parameters.get(index) {
                Some(Parameter::Pointer { common: false, .. }) => {
                    Object::Argument(index as u32).into()
                }
                _ => Unknown.into(),
            });
        }
        let mut aliases: SecondaryMap<_, _> = params
            .iter()
            .map(|(id, it)| (id, vec![0; it.len()]))
            .collect();
        aliases[program.entry].fill(Parameters::MAX);
        Summaries {
            arguments: arguments::find(program, reachable),
            shares_memory: reachable
                .functions
                .iter()
                .flat_map(|&id| program.functions[id].insts())
                .any(|inst| fetches(inst, isa)),
            in_streams: run_by_streams(program),
            mod_refs: ModRefs::default(),
            params,
            aliases,
            escaped,
        }
    }

    /// Adds to `pending` the callees whose parameters have grown.
    fn analyse(&mut self, program: &Program, id: FunctionId, pending: &mut EntitySet<FunctionId>) {
        let function = &program.functions[id];
        let (params, aliases) = (self.params[id].clone(), self.aliases[id].clone());
        let none = FxHashSet::default();
        let callers = Callers {
            params: &params,
            aliases: &aliases,
            escaped: &none,
        };
        let points_to = PointsTo::new(id, function, &Cfg::new(function), Some(callers));
        self.escaped.extend(&points_to.escaped);
        for call in function.insts().filter(|inst| inst.op == Op::Call) {
            let args: Vec<_> = call.args[1..]
                .iter()
                .map(|&arg| points_to.of(arg))
                .collect();
            match call.callee() {
                Some(callee) => {
                    let has_new_aliases = self.add_aliases(callee, call, &points_to);
                    let has_grown = self.pass(program, callee, args) || has_new_aliases;
                    pending.extend(has_grown.then_some(callee));
                }
                None => self
                    .escaped
                    .extend(args.into_iter().flat_map(|it| it.objects)),
            }
        }
        for &block in &function.layout {
            if let Terminator::Return(results) = &function.blocks[block].terminator {
                let objects = results.iter().flat_map(|&it| points_to.of(it).objects);
                self.escaped.extend(objects);
            }
        }
    }

    /// Returns whether the call gives the same object to two parameters for the first time.
    fn add_aliases(&mut self, callee: FunctionId, call: &Inst, points_to: &PointsTo) -> bool {
        let args = Vec::from_iter(call.args[1..].iter().map(|&it| pointees_of(it, points_to)));
        let mut has_grown = false;
        for (row, own) in self.aliases[callee].iter_mut().zip(&args) {
            for (index, _) in args.iter().enumerate().filter(|it| share_object(own, it.1)) {
                has_grown |= *row & parameter(index) == 0;
                *row |= parameter(index);
            }
        }
        has_grown
    }

    /// Returns whether any parameter has grown. An object that a parameter does not keep escapes.
    fn pass(&mut self, program: &Program, callee: FunctionId, args: Vec<Origin>) -> bool {
        let (function, old) = (&program.functions[callee], self.params[callee].clone());
        // C lets a call disagree with its function.
        let is_matched = args.len() == old.len();
        for (index, param) in self.params[callee].iter_mut().enumerate() {
            // `restrict` means something only within the function that declares it.
            let is_restrict = |it: &Object| matches!(it, Object::Restrict(_));
            let is_followed = is_matched
                && !function.restrict.contains(&function.params()[index])
                && !args[index].objects.iter().any(is_restrict);
            *param = match is_followed {
                true => param.union(&args[index]),
                false => param.union(&Unknown.into()),
            };
        }
        let new = &self.params[callee];
        for (index, origin) in args.iter().enumerate().chain(old.iter().enumerate()) {
            let is_kept = |it: &&Object| is_matched && new[index].objects.contains(it);
            self.escaped
                .extend(origin.objects.iter().filter(|it| !is_kept(it)));
        }
        *new != old
    }
}

/// What an argument of a call may point into.
pub fn pointees_of(argument: Operand, points_to: &PointsTo) -> Pointees {
    points_to.pointees([argument, Operand::ZERO], &Polynomial::of(argument))
}

/// Whether two arguments of one call may point into the same known object.
pub fn share_object(a: &Pointees, b: &Pointees) -> bool {
    let is_shared = |own: &Object| b.objects.iter().any(|&it| own.may_be(it));
    a.aliases & b.sources != 0 && a.objects.iter().any(is_shared)
}
