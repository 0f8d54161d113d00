//! What `-O2` adds: passes that shape loops for the pipeliner, and the dependence information that
//! lets accesses pass one another. They expect rotated loops whose invariants have been hoisted.

mod accumulate;
mod annotate;
mod balance;
mod branches;
mod carry;
mod counters;
mod induction;
mod linear;
mod machine;
mod origin;
mod setup;
mod speculate;
mod survey;
mod unroll;

use super::effects::Effect;
use super::prune::{for_each_symbol, live_functions};
use super::{forward, hoist, overwritten, run_passes, tidy};
use bowyer_ir::{
    Function, Global, GlobalId, Inst, Object, Op, Operand, Parameter, Program, Symbol, Value,
};
use bowyer_model::Target;
use cranelift_entity::EntityRef;
use linear::Linear;
use machine::Machine;
use std::sync::Arc;

/// How many levels of a nest may be unrolled.
const UNROLLED_DEPTH: usize = 2;

/// Follows the scalar passes. For the objectives of size, no code grows.
pub fn optimise(
    program: &mut Program,
    target: &Target,
    can_do: fn(&Target, &[Op]) -> bool,
    for_speed: bool,
) {
    let live = live_functions(program);
    let mut is_reentered = false;
    let users = live.iter().map(|&id| Symbol::Function(id));
    for user in users.chain(program.globals.keys().map(Symbol::Global)) {
        for_each_symbol(program, user, |symbol| {
            is_reentered |= symbol == Symbol::Function(program.entry)
        });
    }
    let machine = Machine::new(target, can_do);
    let scratch = program.globals.push(Global {
        align: 4,
        ..Global::default()
    });
    for id in live {
        let context = Context {
            scalar: super::Context {
                isa: &target.isa,
                globals: &program.globals,
                for_speed,
            },
            machine: &machine,
            declared: (id == program.entry && !is_reentered).then_some(&program.parameters),
            scratch,
        };
        reshape(&mut program.functions[id], &context);
        annotate::annotate(&mut program.functions[id], &context);
        let words = annotate::deal_scratch(&mut program.functions[id], &context);
        program.globals[scratch].size = program.globals[scratch].size.max(4 * words);
    }
    if program.globals[scratch].size == 0 {
        let others = std::mem::take(&mut program.globals)
            .into_iter()
            .take(scratch.index());
        program.globals = others.map(|(_, global)| global).collect();
    }
    debug_assert_eq!(bowyer_ir::verify(program), Ok(()));
}

fn reshape(function: &mut Function, context: &Context) {
    if !context.machine.is_complete {
        return;
    }
    let clean = |function: &mut Function| {
        tidy(function, &context.scalar);
        run_passes(
            function,
            &context.scalar,
            &[forward::run, overwritten::run, hoist::run],
        );
    };
    for depth in 0..=UNROLLED_DEPTH {
        if branches::convert_branches(function, context) {
            clean(function);
        }
        if !context.scalar.for_speed {
            return;
        }
        if depth == UNROLLED_DEPTH || !unroll::unroll_loops(function, context) {
            break;
        }
        clean(function);
    }
    if accumulate::take_selects_off_recurrences(function) {
        tidy(function, &context.scalar);
    }
    if carry::carry_values(function, context) {
        clean(function);
    }
    if counters::rewrite_counters(function, context) {
        run_passes(function, &context.scalar, &[hoist::run]);
    }
    let is_needed = |inst: &Inst| context.scalar.is_needed(inst);
    function.remove_dead_code(is_needed);
    balance::balance_trees(function, context);
    function.remove_dead_code(is_needed);
    speculate::fill_idle_slots(function, context);
}

struct Context<'a> {
    scalar: super::Context<'a>,
    machine: &'a Machine,
    /// The program's parameters, if they are those of the function at hand in every run of it.
    declared: Option<&'a [Parameter]>,
    /// Words whose contents never matter.
    scratch: GlobalId,
}

impl Context<'_> {
    /// Whether it is a load or a store that may move, as far as its address allows.
    fn is_ordinary_access(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Load(access) | Op::Store(access) if !access.volatile)
            && self.scalar.effect(inst) != Effect::Visible
    }

    /// Whether it may touch memory in any other way, or end the program.
    fn is_barrier(&self, inst: &Inst) -> bool {
        let touches = matches!(inst.op, Op::Load(_))
            || matches!(
                self.scalar.effect(inst),
                Effect::Load | Effect::Store | Effect::Opaque
            );
        touches && !self.is_ordinary_access(inst)
    }

    fn scratch(&self, word: u32) -> Operand {
        Operand::Address(Symbol::Global(self.scratch), 4 * word as i32)
    }

    fn is_scratch(&self, operand: Operand) -> bool {
        operand == self.scratch(0)
    }

    /// What the source calls the object, where `restrict` could tell it from another.
    fn name(&self, function: &Function, object: Object, address: &Linear) -> Option<Arc<str>> {
        let name = |value: Value| function.names[value].clone();
        match object {
            Object::Array(value) | Object::Restrict(value) => name(Value::new(value as usize)),
            Object::Global(id) => Some(
                self.scalar.globals[GlobalId::new(id as usize)]
                    .name
                    .as_str()
                    .into(),
            ),
            Object::Passed => {
                let mut pointers = address.terms.iter().filter(|term| term.1 == 1);
                pointers.find_map(|term| name(term.0.as_value()?))
            }
            Object::Frame(_) | Object::Unknown => None,
        }
    }
}
