//! Sets up the machine for a run.

use super::machine::Machine;
use super::memory::Memory;
use bowyer_ir::input::{Input, copy_into, place_inputs};
use bowyer_machine::asm::{Listing, RegisterNumbers, argument_registers};
use bowyer_model::Target;

/// What a tile holds before its first cycle.
pub struct Start {
    pub local: Vec<u8>,
    pub common: Vec<u8>,
    /// For the first of the registers that take arguments.
    pub registers: Vec<u32>,
    /// The value of each input.
    values: Vec<u32>,
}

/// Places the listing's data and the arrays, and puts the arguments where the tile expects them.
pub fn start(inputs: &[Input], listing: &Listing, target: &Target) -> Result<Start, String> {
    let mut memory = Memory(vec![0; target.datapath.memory as usize]);
    for (address, bytes) in &listing.data {
        memory.write(*address, bytes);
    }
    let (mut local, mut common) = (memory.0, listing.common.clone());
    let kept = target.datapath.reserved;
    let values = place_inputs(inputs, listing.reserved, kept, &mut local, &mut common)?;
    let mut registers = [vec![0; target.isa.hidden_arguments.len()], values.clone()].concat();
    let rest = registers.split_off(argument_registers(target).take(registers.len()).count());
    let rest: Vec<_> = rest.into_iter().flat_map(u32::to_le_bytes).collect();
    copy_into(&mut local, 0, &rest)?;
    Ok(Start {
        local,
        common,
        registers,
        values,
    })
}

impl Start {
    /// Gives each input's value.
    pub(super) fn load(self, target: &Target, machine: &mut Machine) -> Vec<u32> {
        (machine.memory.0, machine.common.0) = (self.local, self.common);
        let numbers = RegisterNumbers::new(target);
        for (register, value) in argument_registers(target).zip(self.registers) {
            machine.cells.set(numbers.of(register), Some(value.into()));
        }
        self.values
    }
}
