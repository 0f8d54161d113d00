//! A tile's registers as its declaration gives them, without the schedulers' tables.

use bowyer_model::{Register, Target, UnitId};

/// Numbers a tile's registers densely from 0.
pub struct RegisterNumbers {
    units: u32,
    /// Where each unit's file starts, and then where the last ends.
    files: Vec<u32>,
}

impl RegisterNumbers {
    pub fn new(target: &Target) -> Self {
        let units = target.datapath.units.len() as u32;
        let mut files = vec![units + u32::from(target.datapath.buses)];
        for (index, unit) in target.datapath.units.iter().enumerate() {
            files.push(files[index] + u32::from(unit.registers));
        }
        RegisterNumbers { units, files }
    }

    pub fn count(&self) -> u32 {
        self.files[self.units as usize]
    }

    pub fn of(&self, register: Register) -> u32 {
        match register {
            Register::Result(unit) => unit.into(),
            Register::Bus(bus) => self.units + u32::from(bus),
            Register::File(unit, index) => self.files[usize::from(unit)] + u32::from(index),
        }
    }
}

/// Where arguments arrive, the hidden ones first: register 0 of each file that takes them,
/// then register 1, and so on.
pub fn argument_registers(target: &Target) -> impl Iterator<Item = Register> {
    let units = 0..target.datapath.units.len() as UnitId;
    let takers: Vec<_> = units
        .filter(|&unit| target.unit_type(unit).takes_arguments)
        .collect();
    let rounds = takers.iter().map(|&unit| target.unit(unit).registers).max();
    (0..rounds.unwrap_or(0)).flat_map(move |index| {
        let open = takers
            .clone()
            .into_iter()
            .filter(move |&unit| index < target.unit(unit).registers);
        open.map(move |unit| Register::File(unit, index))
    })
}
