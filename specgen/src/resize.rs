//! Tiles that differ from a given one in size alone, and so need no YAML.

use crate::{encoding, expand};
use bowyer_model::{Target, Unit, UnitId};

const UNITS_OF_EACH_TYPE: usize = 24;
/// An instruction set with many unit types gets fewer of each, which keeps compiling quick.
const UNITS_IN_ALL: usize = 120;
const BUSES: u16 = 8;
const REGISTERS: u16 = 64;

pub fn with_code_memory(tile: &Target, bytes: u32) -> Target {
    let mut resized = tile.clone();
    resized.datapath.code_memory = Some(bytes);
    resized.encoding = encoding::derive(&resized.isa, &resized.datapath);
    resized
}

/// A very large tile with the same timing and limits, to see what more hardware could do.
///
/// It adds copies of the tile's units, except of those that branch. Every unit reads every other,
/// and there are many buses and registers. A copy leaves out what its model does, and the tile keeps
/// its banks and its limit on immediates. It runs in lockstep.
pub fn enlarged(tile: &Target) -> Target {
    let (isa, own) = (&tile.isa, &tile.datapath.units);
    let kind = |unit: &Unit| &isa.unit_types[usize::from(unit.unit_type)];
    let wanted = UNITS_OF_EACH_TYPE.min(UNITS_IN_ALL.div_ceil(isa.unit_types.len()));
    let mut units = own.to_vec();
    for unit_type in (0..isa.unit_types.len() as u16).filter(|&it| !isa.can_branch(it)) {
        let models = own.iter().filter(|unit| unit.unit_type == unit_type);
        let missing = wanted.saturating_sub(models.clone().count());
        units.extend(models.cycle().take(missing).cloned());
    }
    let producers = (0..).zip(&units).filter(|(_, unit)| kind(unit).has_result);
    let producers: Vec<UnitId> = producers.map(|(id, _)| id).collect();
    for unit in &mut units {
        unit.neighbours = producers.clone().into();
        if kind(unit).has_file {
            unit.registers = unit.registers.max(REGISTERS);
        }
    }
    // The grammar depends only on each operation's least latency, so it stays as it is.
    let mut large = tile.clone();
    large.clusters = Default::default();
    large.datapath.units = units.into();
    large.datapath.buses = large.datapath.buses.max(BUSES);
    large.tables = expand::tables(isa, &large.datapath);
    large.encoding = encoding::derive(isa, &large.datapath);
    large
}
