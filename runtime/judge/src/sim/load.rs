//! Sets up the machine for a run.

use super::machine::Machine;
use bowyer_ir::input::{Input, copy_into, place_inputs};
use bowyer_machine::asm::{Listing, RegisterNumbers, argument_registers};
use bowyer_model::Target;

/// Loads the listing's data and the arrays, and puts the arguments where the tile expects them. Gives each input's value.
pub fn load(
    inputs: &[Input],
    listing: &Listing,
    target: &Target,
    machine: &mut Machine,
) -> Result<Vec<u32>, String> {
    for (address, bytes) in &listing.data {
        machine.memory.write(*address, bytes);
    }
    let (memory, common) = (&mut machine.memory.0, &mut machine.common.0);
    common.clone_from(&listing.common);
    let own = place_inputs(
        inputs,
        listing.reserved,
        target.datapath.reserved,
        memory,
        common,
    )?;
    let values = [vec![0; target.isa.hidden_arguments.len()], own.clone()].concat();
    let (numbers, mut values) = (RegisterNumbers::new(target), values.into_iter());
    for (register, value) in argument_registers(target).zip(&mut values) {
        machine.cells[numbers.of(register) as usize] = Some(value.into());
    }
    let rest: Vec<_> = values.flat_map(u32::to_le_bytes).collect();
    copy_into(memory, 0, &rest).map(|()| own)
}
