//! Which registers carry arguments, results and the stack pointer.

use super::call_graph::CallGraph;
use super::linkage::Linkage;
use bowyer_ir::FunctionId;
use bowyer_model::{Register, Target};
use cranelift_entity::{EntitySet, SecondaryMap};

/// The registers for each function's parameters and results, in order.
pub fn assign_registers(
    linkage: &mut SecondaryMap<FunctionId, Linkage>,
    calls: &CallGraph,
    takes_stack: &EntitySet<FunctionId>,
    target: &Target,
) {
    let shared = argument_registers(target);
    let stack_pointer = target.tables.stack_pointer;
    let stack_pointer = stack_pointer.filter(|&register| leaves_one_free(register, 1, target));
    for &id in &calls.order[1..] {
        let first = stack_pointer.filter(|_| takes_stack.contains(id));
        linkage[id].registers = first.into_iter().chain(shared.iter().copied()).collect();
    }
    // The entry point comes first, and takes its arguments where the machine puts them.
    let from_machine = target
        .tables
        .arguments
        .iter()
        .skip(target.isa.hidden_arguments.len());
    linkage[calls.order[0]].registers = from_machine.copied().collect();
}

/// The registers that calls use: those of the entry point's arguments, less one in each file.
fn argument_registers(target: &Target) -> Vec<Register> {
    let usable = |&register: &Register| match register {
        Register::File(unit, index) => {
            let stack_pointer = target.tables.stack_pointer;
            let holds_stack = matches!(stack_pointer, Some(Register::File(own, _)) if own == unit);
            leaves_one_free(register, index + 1 + u16::from(holds_stack), target)
        }
        _ => false,
    };
    target
        .tables
        .arguments
        .iter()
        .copied()
        .filter(usable)
        .collect()
}

/// Whether the register's file has more than `pinned` registers.
fn leaves_one_free(register: Register, pinned: u16, target: &Target) -> bool {
    matches!(register, Register::File(unit, _) if target.unit(unit).registers > pinned)
}
