//! What the functions that a loop calls may do, and the copies of them that streams run.

use super::body::at;
use super::machine::{Refusal, Streams};
use crate::analysis::call_graph::called_from;
use crate::analysis::effects::{Effect, is_barrier, is_print};
use bowyer_ir::{FunctionId, Inst, Op, Operand, Program, Symbol, Terminator};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

/// Of one instruction, or of a function with all that it calls.
#[derive(Clone, Copy, Default)]
pub struct Conduct {
    pub prints: bool,
    pub may_fault: bool,
}

/// An error says why no stream can run the instruction. It does not look into a callee.
pub fn conduct_of(inst: &Inst, streams: &Streams) -> Result<Conduct, Refusal> {
    let (isa, place) = (streams.settings.isa, at(inst.location));
    let stored = inst.memory_op().filter(|it| it.stored.is_some());
    match inst.op {
        Op::Call if inst.callee().is_none() => Err(format!("it calls through a pointer{place}")),
        Op::Call => Ok(Conduct::default()),
        _ if is_barrier(inst, isa) => Err(format!("what it does{place} may touch any memory")),
        _ if !streams.has_narrow_stores && stored.is_some_and(|it| it.access.alignment() < 4) => {
            Err(format!(
                "the tile would rewrite a whole word for the store{place}"
            ))
        }
        _ => Ok(Conduct {
            prints: is_print(inst, isa),
            may_fault: Effect::of(inst, isa) == Effect::MayFault
                || inst.memory_op().is_some() && inst.fixed_address().is_none(),
        }),
    }
}

pub fn conduct_of_call(
    program: &Program,
    caller: FunctionId,
    callee: FunctionId,
    streams: &Streams,
) -> Result<Conduct, Refusal> {
    let (mut all, name) = (Conduct::default(), &program.functions[callee].name);
    for id in called_from(program, [callee]) {
        let function = &program.functions[id];
        if id == caller {
            return Err(format!("`{name}` may run the same loop again"));
        }
        for inst in function.insts() {
            let own = match inst.op {
                // Each stream has a stack of its own.
                Op::Alloca | Op::StackSave | Op::StackRestore => Conduct::default(),
                _ => conduct_of(inst, streams).map_err(|cause| format!("in `{name}`, {cause}"))?,
            };
            all.prints |= own.prints;
            // The stack may overflow.
            all.may_fault |= own.may_fault || matches!(inst.op, Op::Call | Op::Alloca);
        }
        for &block in &function.layout {
            match function.blocks[block].terminator {
                Terminator::Exit(_) => return Err(format!("`{name}` may end the program")),
                Terminator::Trap | Terminator::Unreachable => all.may_fault = true,
                _ => {}
            }
        }
    }
    Ok(all)
}

/// Streams run their own copies, which are optimised for a cluster and for memory that others use.
#[derive(Default)]
pub struct Copies(SecondaryMap<FunctionId, Option<FunctionId>>);

impl Copies {
    pub fn redirect_calls(&mut self, program: &mut Program, worker: FunctionId) {
        let mut pending = vec![worker];
        while let Some(id) = pending.pop() {
            let mut function = std::mem::take(&mut program.functions[id]);
            // A worker keeps, outside its layout, the rest of the function that it came from.
            let is_live = FxHashSet::from_iter(function.layout.iter().copied());
            let live = function
                .blocks
                .iter_mut()
                .filter(|it| is_live.contains(&it.0));
            for inst in live.flat_map(|it| &mut it.1.insts) {
                let Some(callee) = inst
                    .callee()
                    .filter(|&it| !program.functions[it].is_routine())
                else {
                    continue;
                };
                let copy = *self.0[callee].get_or_insert_with(|| {
                    let mut copy = program.functions[callee].clone();
                    copy.name += ".streams";
                    pending.push(program.functions.next_key());
                    program.functions.push(copy)
                });
                inst.args[0] = Operand::Address(Symbol::Function(copy), 0);
            }
            program.functions[id] = function;
        }
    }
}
