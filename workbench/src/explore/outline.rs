//! A tile as the optimiser roughly sees it. Tiles with one outline share its work when they are screened.

use crate::space::Space;
use bowyer_model::{Datapath, Isa, Unit, UnitId};

/// It keeps how many units of each type there are, what some of them can do and how quickly, and about
/// how large the files are. It has no order of the units, links, buses or banks of its own.
pub fn outline(space: &Space, tile: &Datapath) -> Datapath {
    let isa = &space.base.isa;
    let files = Vec::from_iter(
        tile.units
            .iter()
            .map(|it| it.registers)
            .filter(|&it| it > 0),
    );
    let mean = files.iter().map(|&it| u32::from(it)).sum::<u32>() / files.len().max(1) as u32;
    let registers = (1 << (mean + mean / 2).max(1).ilog2()).max(isa.read_ports.into());
    let mut units = Vec::new();
    for unit_type in 0..isa.unit_types.len() as u16 {
        let own = Vec::from_iter(tile.units.iter().filter(|it| it.unit_type == unit_type));
        if !own.is_empty() {
            units.extend(vec![union(&own, isa, registers); own.len()]);
        }
    }
    let results = (0..)
        .zip(&units)
        .filter(|it| isa.unit_type(it.1.unit_type).has_result);
    let results: Vec<UnitId> = results.map(|it| it.0).collect();
    units
        .iter_mut()
        .for_each(|it| it.neighbours = results.clone().into());
    Datapath {
        buses: tile.buses.max(*space.limits.buses.end() as u16),
        banks: None,
        units: units.into(),
        ..tile.clone()
    }
}

/// A unit that does all that any of these does, each thing as quickly as the quickest.
fn union(units: &[&Unit], isa: &Isa, registers: u16) -> Unit {
    let mut all = Unit {
        registers: if units[0].registers > 0 { registers } else { 0 },
        latency: units.iter().map(|it| it.latency).min().unwrap_or(1),
        width: units
            .iter()
            .map(|it| it.width)
            .fold(units[0].width, Ord::max),
        latencies: Vec::new().into(),
        occupancies: Vec::new().into(),
        omitted: Vec::new().into(),
        ..units[0].clone()
    };
    for opcode in isa
        .opcodes()
        .filter(|&it| isa.operation(it).unit_types.contains(&all.unit_type))
    {
        let operation = isa.operation(opcode);
        let lacked = operation.types.iter().filter(|&&data_type| {
            all.runs(isa, opcode, data_type)
                && !units.iter().any(|it| it.runs(isa, opcode, data_type))
        });
        let lacked = Vec::from_iter(lacked.map(|&it| (opcode, it)));
        all.omitted.to_mut().extend(lacked);
        all.omitted.to_mut().sort();
        let able = units.iter().filter(|it| it.runs_at_some_type(isa, opcode));
        if let Some(quickest) =
            able.min_by_key(|it| (it.latency_of(isa, opcode), it.occupancy_of(isa, opcode)))
        {
            let latency = quickest.latency_of(isa, opcode);
            let is_other = latency != all.latency_of(isa, opcode);
            all.latencies
                .to_mut()
                .extend(is_other.then_some((opcode, latency)));
            all.occupancies
                .to_mut()
                .extend(quickest.occupancies.iter().filter(|it| it.0 == opcode));
        }
    }
    all
}
