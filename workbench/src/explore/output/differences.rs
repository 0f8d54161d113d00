//! How a tile differs from the base, in words.

use crate::space::count;
use bowyer_model::{Datapath, Isa, Opcode};
use std::collections::BTreeSet;

/// What is compared, with its value on the base and on the tile.
pub type Difference = [String; 3];

pub fn differences(isa: &Isa, base: &Datapath, tile: &Datapath) -> Vec<Difference> {
    let pairs = properties(isa, base).into_iter().zip(properties(isa, tile));
    let changed = pairs.filter(|(old, new)| old.1 != new.1 && ![&old.1, &new.1].contains(&&None));
    let mut all = Vec::from_iter(
        changed.map(|(old, new)| [old.0, old.1.unwrap_or_default(), new.1.unwrap_or_default()]),
    );
    let [old, new] = [base, tile].map(|it| operations(isa, it));
    let [dropped, added] =
        [old.difference(&new), new.difference(&old)].map(|it| names(isa, it.copied()));
    all.extend(
        (!dropped.is_empty()).then(|| ["operations dropped".into(), dropped, String::new()]),
    );
    all.extend((!added.is_empty()).then(|| ["operations added".into(), String::new(), added]));
    all
}

pub fn names(isa: &Isa, opcodes: impl Iterator<Item = Opcode>) -> String {
    Vec::from_iter(opcodes.map(|it| &*isa.operation(it).name)).join(", ")
}

fn operations(isa: &Isa, tile: &Datapath) -> BTreeSet<Opcode> {
    let is_run = |&opcode: &Opcode| {
        tile.units
            .iter()
            .any(|it| it.runs_at_some_type(isa, opcode))
    };
    isa.opcodes().filter(is_run).collect()
}

/// Every tile has the same list. A property of what the tile lacks has no value.
fn properties(isa: &Isa, tile: &Datapath) -> Vec<(String, Option<String>)> {
    let total =
        |of: fn(&bowyer_model::Unit) -> usize| tile.units.iter().map(of).sum::<usize>().to_string();
    let immediates = (tile.immediates).map_or("any".into(), |it| {
        format!("{} of more than {} bits", it.long, it.bits)
    });
    let whole = [
        ("buses", tile.buses.to_string()),
        ("links", total(|it| it.neighbours.len())),
        ("registers", total(|it| it.registers.into())),
        ("immediates in a bundle", immediates),
        (
            "banks",
            tile.banks.map_or("none".into(), |it| it.count.to_string()),
        ),
        ("bytes of code memory", tile.code_capacity().to_string()),
    ];
    let mut all = Vec::new();
    for (id, unit_type) in (0..).zip(isa.unit_types.iter()) {
        let widths = tile
            .units
            .iter()
            .filter(|it| it.unit_type == id)
            .map(|it| it.width.bits().to_string());
        all.push((
            format!("{} units", unit_type.name),
            Some(count(tile, id).to_string()),
        ));
        all.push((
            format!("bits of the {} units", unit_type.name),
            distinct(widths),
        ));
    }
    all.extend(whole.map(|(name, value)| (name.to_owned(), Some(value))));
    for opcode in isa.opcodes() {
        let timings = tile
            .units
            .iter()
            .filter(|it| it.runs_at_some_type(isa, opcode))
            .map(|unit| {
                let latency = unit.latency_of(isa, opcode);
                match unit.occupancy_of(isa, opcode) {
                    1 => latency.to_string(),
                    busy => format!("{latency} (busy for {busy})"),
                }
            });
        all.push((
            format!("latency of {}", isa.operation(opcode).name),
            distinct(timings),
        ));
    }
    all
}

fn distinct(values: impl Iterator<Item = String>) -> Option<String> {
    let values = Vec::from_iter(BTreeSet::from_iter(values));
    (!values.is_empty()).then(|| values.join(", "))
}
