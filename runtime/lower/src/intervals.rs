//! How long a recurrence may be before it slows its loop.

use bowyer_ir::{Block, Function};
use bowyer_model::Target;

/// About the fewest cycles that the tile's units need for one iteration of a block.
pub fn least_interval(function: &Function, block: Block, target: &Target) -> u32 {
    let insts = &function.blocks[block].insts;
    let accesses = insts
        .iter()
        .filter(|inst| inst.memory_op().is_some())
        .count();
    let units = |opcode| target.tables.placements_of(opcode).len().max(1);
    let roles = &target.isa.roles;
    let (memory, others) = (
        accesses.div_ceil(units(roles.load)),
        (insts.len() - accesses) / units(roles.copy),
    );
    memory.max(others).max(1) as u32
}
