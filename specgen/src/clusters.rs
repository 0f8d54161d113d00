//! Parts a tile with several sequencers into the clusters on which compiled streams run.
//!
//! A cluster shares no unit, bus or state with another, so streams can drift apart and never contend.

use crate::grammar::{self, Identity};
use crate::{encoding, expand};
use bowyer_model::{Cluster, Datapath, Isa, Sequencers, Unit, UnitId, UnitTypeId};
use std::ops::Range;

/// A cluster's units and buses in the whole tile, and the tile that they make.
struct Part {
    sequencers: Sequencers,
    units: Vec<UnitId>,
    buses: Range<u16>,
    datapath: Datapath,
}

/// As many as there can be, or none if that is fewer than two. Each takes sequencers in order until it
/// `is_valid` and, if possible, has each type of unit of which the tile has enough to go round.
pub fn derive(
    isa: &Isa,
    identities: &[Identity],
    datapath: &Datapath,
    is_valid: impl Fn(&Datapath) -> bool,
) -> Vec<Cluster> {
    let mut counts = (2..=datapath.sequencers()).rev();
    let parts = counts.find_map(|count| {
        let has_its_share = |part: &Datapath| {
            let mut types = 0..isa.unit_types.len() as UnitTypeId;
            types.all(|it| number_of(it, part) > 0 || number_of(it, datapath) < count.into())
        };
        partition(isa, datapath, count, |it| has_its_share(it) && is_valid(it))
            .or_else(|| partition(isa, datapath, count, &is_valid))
    });
    let mut clusters: Vec<Cluster> = Vec::new();
    for part in parts.unwrap_or_default() {
        let twin = clusters.iter().find(|it| it.datapath == part.datapath);
        let tables = expand::tables(isa, &part.datapath);
        clusters.push(Cluster {
            sequencers: part.sequencers,
            units: part.units.into(),
            buses: part.buses.collect(),
            grammar: twin.map_or_else(
                || grammar::derive(isa, identities, &tables),
                |it| it.grammar.clone(),
            ),
            encoding: encoding::derive(isa, &part.datapath),
            datapath: part.datapath,
            tables,
        });
    }
    clusters
}

fn number_of(unit_type: UnitTypeId, datapath: &Datapath) -> usize {
    let units = datapath.units.iter();
    units.filter(|it| it.unit_type == unit_type).count()
}

fn partition(
    isa: &Isa,
    datapath: &Datapath,
    count: u16,
    is_valid: impl Fn(&Datapath) -> bool,
) -> Option<Vec<Part>> {
    let (mut first, end) = (0, datapath.sequencers());
    let bus = |index: u16| (index * datapath.buses).div_ceil(count);
    let next = |index: u16| {
        let up_to = |last: u16| part(isa, datapath, first..last + 1, bus(index)..bus(index + 1));
        let found = (first..end).map(up_to).find(|it| is_valid(&it.datapath))?;
        first += found.sequencers.count_ones() as u16;
        Some(found)
    };
    (0..count).map(next).collect()
}

fn part(isa: &Isa, whole: &Datapath, sequencers: Range<u16>, buses: Range<u16>) -> Part {
    // A sequencer that follows another never branches.
    let is_own = |unit: &Unit| {
        unit.sequencer == sequencers.start
            || sequencers.contains(&unit.sequencer) && !unit.branches(isa)
    };
    let own = (0..).zip(&*whole.units).filter(|it| is_own(it.1));
    let units = Vec::from_iter(own.map(|it| it.0));
    let renumber = |old: &UnitId| Some(units.binary_search(old).ok()? as UnitId);
    let unit = |&id: &UnitId| {
        let unit = &whole.units[usize::from(id)];
        Unit {
            sequencer: 0,
            neighbours: unit.neighbours.iter().filter_map(renumber).collect(),
            ..match sequencers.start {
                0 => unit.clone(),
                _ => without_shared_states(isa, unit),
            }
        }
    };
    Part {
        sequencers: (1 << sequencers.end) - (1 << sequencers.start),
        datapath: Datapath {
            buses: buses.len() as u16,
            units: units.iter().map(unit).collect(),
            ..whole.clone()
        },
        units,
        buses,
    }
}

/// The tile has one of each, which is left to the first cluster.
fn without_shared_states(isa: &Isa, unit: &Unit) -> Unit {
    let mut omitted = unit.omitted.to_vec();
    for opcode in isa.opcodes().filter(|&it| unit.runs_at_some_type(isa, it)) {
        let operation = isa.operation(opcode);
        if (isa.state_ids()).any(|it| isa.state(it).is_shared && operation.uses_state(it)) {
            omitted.extend(operation.types.iter().map(|&it| (opcode, it)));
        }
    }
    omitted.sort_unstable();
    omitted.dedup();
    Unit {
        omitted: omitted.into(),
        ..unit.clone()
    }
}
