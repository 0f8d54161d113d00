//! A tile file in the explicit form, which loads as an equal target.

use super::{joined, text};
use crate::load::scalar;
use bowyer_model::{Target, UnitId};
use std::collections::BTreeMap;

pub fn explicit(target: &Target) -> String {
    let registers = commonest_file_size(target);
    let head = [
        format!("name: {}", scalar(&target.name)),
        format!("isa: {}", scalar(&target.origins.isa)),
        format!("buses: {}", target.datapath.buses),
        format!("bus_holds: {}", target.datapath.bus_holds),
        format!("registers: {registers}"),
        format!("memory: {}", target.datapath.memory),
        "units:".into(),
    ];
    let units = (0..target.datapath.units.len() as UnitId).map(|id| unit(target, id, registers));
    text(head.into_iter().chain(units))
}

fn commonest_file_size(target: &Target) -> u16 {
    let mut counts = BTreeMap::new();
    for unit in target
        .datapath
        .units
        .iter()
        .filter(|unit| unit.registers > 0)
    {
        *counts.entry(unit.registers).or_insert(0) += 1;
    }
    counts
        .into_iter()
        .max_by_key(|&(_, count)| count)
        .map_or(1, |(size, _)| size)
}

fn unit(target: &Target, id: UnitId, registers: u16) -> String {
    let (unit, unit_type) = (target.unit(id), target.unit_type(id));
    let mut fields = vec![
        format!("type: {}", scalar(&unit_type.name)),
        format!("neighbours: [{}]", joined(unit.neighbours.iter(), ", ")),
    ];
    if unit_type.has_file && unit.registers != registers {
        fields.push(format!("registers: {}", unit.registers));
    }
    if unit.latency != 1 {
        fields.push(format!("latency: {}", unit.latency));
    }
    if !unit.latencies.is_empty() {
        let entry = |&(opcode, latency)| {
            format!("{}: {latency}", scalar(&target.isa.operation(opcode).name))
        };
        fields.push(format!(
            "latencies: {{{}}}",
            joined(unit.latencies.iter().map(entry), ", ")
        ));
    }
    format!("  - {{{}}}", fields.join(", "))
}
