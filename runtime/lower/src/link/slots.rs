//! The memory of spill slots.

use bowyer_ir::diagnostics::{Error, Result};
use bowyer_machine::lir::{FunctionCode, FunctionId, Width};
use bowyer_model::{DataType, Target};
use cranelift_entity::PrimaryMap;

#[derive(Clone, Copy)]
pub struct Slot {
    pub address: u32,
    pub data_type: DataType,
}

/// Gives each slot its own aligned bytes from `reserved` up, and returns where they end.
pub fn place_slots(
    reserved: u32,
    code: &PrimaryMap<FunctionId, FunctionCode>,
    target: &Target,
) -> Result<(PrimaryMap<FunctionId, Vec<Slot>>, u32)> {
    let mut end = u64::from(reserved);
    let mut place = |width: &Width| {
        let (size, data_type) = match width {
            Width::Scalar => (4, DataType::U32),
            Width::Word => (16, DataType::Word),
        };
        let address = target.datapath.reserved.first_fit(end, size, size);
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
