//! A tile's registers as its declaration gives them, without the schedulers' tables.

use bowyer_model::{Register, StateFile, Target, UnitId};

/// Numbers a tile's registers densely from 0.
pub struct RegisterNumbers {
    units: u32,
    /// Where each unit's file starts, and then where the last ends.
    files: Vec<u32>,
    /// The states' files, in order, each with where it starts.
    states: Vec<(StateFile, u32)>,
    count: u32,
}

impl RegisterNumbers {
    pub fn new(target: &Target) -> Self {
        let units = target.datapath.units.len() as u32;
        let mut files = vec![units + u32::from(target.datapath.buses)];
        for (index, unit) in target.datapath.units.iter().enumerate() {
            files.push(files[index] + u32::from(unit.registers));
        }
        let (mut states, mut count) = (Vec::new(), files[units as usize]);
        for file in target.state_files() {
            states.push((file, count));
            count += u32::from(target.isa.state(file.state).registers);
        }
        RegisterNumbers {
            units,
            files,
            states,
            count,
        }
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    pub fn of(&self, register: Register) -> u32 {
        match register {
            Register::Result(unit) => unit.into(),
            Register::Bus(bus) => self.units + u32::from(bus),
            Register::File(unit, index) => self.files[usize::from(unit)] + u32::from(index),
            Register::State(file, index) => {
                let found = self.states.binary_search_by_key(&file, |it| it.0);
                self.states[found.expect("the tile has that state")].1 + u32::from(index)
            }
        }
    }
}

/// Every register of a tile, in the order of its [`RegisterNumbers`].
pub fn all_registers(target: &Target) -> Vec<Register> {
    let units = 0..target.datapath.units.len() as UnitId;
    let file = |unit| (0..target.unit(unit).registers).map(move |it| Register::File(unit, it));
    let state = |file: StateFile| {
        (0..target.isa.state(file.state).registers).map(move |it| Register::State(file, it))
    };
    (units.clone().map(Register::Result))
        .chain((0..target.datapath.buses).map(Register::Bus))
        .chain(units.flat_map(file))
        .chain(target.state_files().into_iter().flat_map(state))
        .collect()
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
