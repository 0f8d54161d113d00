//! The memory of spill slots.

use bowyer_ir::diagnostics::{Error, Result};
use bowyer_machine::lir::{FunctionCode, FunctionId, Operation, Program, Width};
use bowyer_model::{DataType, Effect, Target};
use cranelift_entity::PrimaryMap;

#[derive(Clone, Copy)]
pub struct Slot {
    pub address: u32,
    pub data_type: DataType,
}

/// The largest block that a store may write back in part.
const BLOCK: u64 = 16;

/// Gives each slot its own aligned bytes above the program's, and returns where they end. A spill keeps
/// no order with other accesses, so it must not lie in a block that one of them writes back.
pub fn place_slots(
    program: &Program,
    code: &PrimaryMap<FunctionId, FunctionCode>,
    target: &Target,
) -> Result<(PrimaryMap<FunctionId, Vec<Slot>>, u32)> {
    let blocks = program.functions.values().flat_map(|it| it.blocks.values());
    let may_write_back = |operation: &Operation| {
        let form = &operation.alternatives[0];
        let is_long_store = form.data_type.bytes() > 4
            && target.isa.operation(form.opcode).effect() == Effect::Store;
        is_long_store && operation.footprint.as_ref().is_none_or(|it| it.writes_back)
    };
    let unit = if blocks.flat_map(|it| &it.operations).any(may_write_back) {
        BLOCK
    } else {
        1
    };
    let (mut end, mut block_end) = (u64::from(program.reserved), 0);
    let mut place = |width: &Width| {
        let data_type = width.spill_type();
        let size = u64::from(data_type.bytes());
        let mut address = end.next_multiple_of(size);
        if address + size > block_end {
            let whole = size.max(unit);
            address = target.datapath.reserved.first_fit(end, whole, whole);
            block_end = address + whole;
        }
        end = address + size;
        Slot {
            address: address as u32,
            data_type,
        }
    };
    let slots = code
        .values()
        .map(|function| function.slots.iter().map(&mut place).collect())
        .collect();
    let (name, memory) = (&target.name, target.datapath.memory);
    if end > u64::from(memory) {
        let message = format!("the program needs {end} bytes of memory, but `{name}` has {memory}");
        return Err(Error::new(message).help("raise `memory` in the tile's file"));
    }
    Ok((slots, end as u32))
}
