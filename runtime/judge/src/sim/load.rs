//! Sets up the machine for a run.

use super::memory::Memory;
use super::tile::Tile;
use bowyer_ir::input::{Input, copy_into, place_inputs};
use bowyer_machine::asm::{Listing, RegisterNumbers, argument_registers};
use bowyer_model::{Behaviour, Target};

const MOST_LOCAL_BYTES: usize = 1 << 32;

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
    let mut operations = listing.instructions().filter_map(|it| it.operation(target));
    if let Some(fetch) = operations.find(|it| matches!(it.meaning.action, Behaviour::Fetch { .. }))
        && listing.uses_grid(target)
    {
        return Err(format!(
            "`{}` takes no turn at common memory, so a program for the grid must use `tile_get` instead",
            fetch.name
        ));
    }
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
    /// Gives each input's value, and the common memory of a grid. A tile that does not use the grid
    /// has that memory to itself.
    pub(super) fn load(
        self,
        uses_grid: bool,
        tiles: &mut [Tile],
    ) -> Result<(Vec<u32>, Vec<u8>), String> {
        let target = tiles[0].code.target;
        let numbers = RegisterNumbers::new(target);
        for tile in &mut *tiles {
            for (register, &value) in argument_registers(target).zip(&self.registers) {
                tile.machine
                    .cells
                    .set(numbers.of(register), Some(value.into()));
            }
        }
        if tiles.len() > 1 && tiles.len() * self.local.len() > MOST_LOCAL_BYTES {
            return Err("the tiles of a grid may have 4 GiB of local memory in all".into());
        }
        (tiles[1..].iter_mut()).for_each(|it| it.machine.memory.0.clone_from(&self.local));
        tiles[0].machine.memory.0 = self.local;
        let size = target
            .datapath
            .common_memory
            .or(uses_grid.then(Default::default));
        let (size, needed) = (
            size.map_or(usize::MAX, |it| it.bytes as usize),
            self.common.len(),
        );
        if needed > size {
            return Err(format!(
                "the program and its arguments need {needed} bytes of common memory, but there are {size}"
            ));
        } else if !uses_grid {
            tiles[0].machine.common.0 = self.common;
            return Ok((self.values, Vec::new()));
        }
        let mut common = vec![0; size];
        common[..needed].copy_from_slice(&self.common);
        Ok((self.values, common))
    }
}
