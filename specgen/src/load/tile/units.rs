//! Reads a tile's units, and expands their repetitions.

use super::forms::{self, TypeSets};
use super::neighbours::{KnownUnits, Neighbours};
use crate::load::format::{self, LATENCY, MAX_UNITS, REGISTERS};
use crate::load::timing;
use crate::yaml::{Fields, Node, Reader, Value, keys};
use bowyer_model::{Isa, MOST_SEQUENCERS, Opcode, Unit, UnitType, UnitTypeId, Width};
use std::sync::LazyLock;

static UNIT_KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::Unit>);
static GROUP_KEYS: LazyLock<Vec<String>> = LazyLock::new(keys::<format::Group>);

/// What the tile gives the units that do not say otherwise. A value is `None` if it is wrong or absent.
pub struct Defaults<'a> {
    pub registers: Option<u16>,
    pub width: Option<Width>,
    pub neighbours: Option<&'a Node>,
}

/// The units in order. An entry is read once however often it repeats, so each error appears once.
pub struct UnitList<'a> {
    entries: Vec<Fields<'a>>,
    /// For each unit, its index in `entries`.
    order: Vec<usize>,
}

impl<'a> UnitList<'a> {
    pub fn read(reader: &mut Reader<'a>, list: &'a Node) -> Option<UnitList<'a>> {
        let mut entries = Vec::new();
        let order = read_list(reader, list, &mut entries)?;
        Some(UnitList { entries, order })
    }

    /// For each unit, where it was written.
    pub fn nodes(&self) -> Vec<&'a Node> {
        self.order.iter().map(|&it| self.entries[it].node).collect()
    }

    /// Without an instruction set, this still checks all that does not depend on one.
    pub fn units(
        &self,
        reader: &mut Reader<'a>,
        isa_and_sets: Option<(&Isa, &TypeSets)>,
        defaults: &Defaults<'a>,
    ) -> Option<Vec<Unit>> {
        let isa = isa_and_sets.map(|it| it.0);
        let types: Vec<_> = self
            .entries
            .iter()
            .map(|it| unit_type(reader, it, isa))
            .collect();
        let by_unit: Vec<_> = self.order.iter().map(|&entry| types[entry]).collect();
        let known = KnownUnits {
            isa,
            types: &by_unit,
        };
        let shared = defaults
            .neighbours
            .map(|node| Neighbours::read(reader, node, &known, None));
        let mut entry = |(fields, &own): (&Fields<'a>, &Option<UnitTypeId>)| {
            let neighbours = match (fields.get("neighbours"), &shared) {
                (Some(node), _) => Neighbours::read(reader, node, &known, shared.as_ref()),
                (None, Some(shared)) => shared.clone(),
                (None, None) => {
                    let example = "[1, 2]`, or give the tile a rule, as in `neighbours: thesis";
                    reader.required(fields, "neighbours", example);
                    None
                }
            };
            read_unit(reader, fields, isa_and_sets.zip(own), defaults).zip(neighbours)
        };
        let entries: Vec<_> = self.entries.iter().zip(&types).map(&mut entry).collect();
        let (isa, types) = (isa?, by_unit.iter().copied().collect::<Option<Vec<_>>>()?);
        let link = |(index, &entry): (usize, &usize)| {
            let (unit, neighbours) = entries[entry].as_ref()?;
            Some(Unit {
                neighbours: neighbours.of(isa, &types, index).into(),
                ..unit.clone()
            })
        };
        let mut units: Vec<_> = self
            .order
            .iter()
            .enumerate()
            .map(link)
            .collect::<Option<_>>()?;
        self.assign_sequencers(reader, isa, &mut units)?;
        Some(units)
    }

    fn assign_sequencers(
        &self,
        reader: &mut Reader<'a>,
        isa: &Isa,
        units: &mut [Unit],
    ) -> Option<()> {
        let branching = Vec::from_iter((0..units.len()).filter(|&it| units[it].branches(isa)));
        if let Some(&extra) = branching.get(usize::from(MOST_SEQUENCERS)) {
            (reader.error(
                self.entries[self.order[extra]].node,
                "the tile has too many sequencers",
            ))
            .help(format!("at most {MOST_SEQUENCERS} units can branch"));
            return None;
        }
        let last = branching.len().saturating_sub(1) as u16;
        for (entry, fields) in self.entries.iter().enumerate() {
            let node = fields.get("sequencer");
            let given =
                node.and_then(|it| reader.number(it, "the number of a sequencer", 0..=last));
            for index in (0..units.len()).filter(|&it| self.order[it] == entry) {
                let nearest = branching
                    .partition_point(|&it| it <= index)
                    .saturating_sub(1) as u16;
                units[index].sequencer = given.unwrap_or(nearest);
                if branching.contains(&index) && units[index].sequencer != nearest {
                    (reader.error(
                        node?,
                        format!("unit {index} branches, and is sequencer {nearest}"),
                    ))
                    .help("remove `sequencer`");
                    return None;
                }
            }
        }
        Some(())
    }
}

/// Adds a list's entries, and gives the index of each unit's.
fn read_list<'a>(
    reader: &mut Reader<'a>,
    list: &'a Node,
    entries: &mut Vec<Fields<'a>>,
) -> Option<Vec<usize>> {
    let (mut order, mut is_whole) = (Vec::new(), true);
    for node in reader.list(list, "units")? {
        let Some((run, times)) = read_entry(reader, node, entries) else {
            is_whole = false;
            continue;
        };
        if order.len() + run.len() * times > MAX_UNITS.into() {
            reader
                .error(node, "the tile has too many units")
                .help(format!("the limit is {MAX_UNITS}"));
            return None;
        }
        order.extend(run.repeat(times));
    }
    is_whole.then_some(order)
}

/// The units of one entry, and how many times they come.
fn read_entry<'a>(
    reader: &mut Reader<'a>,
    node: &'a Node,
    entries: &mut Vec<Fields<'a>>,
) -> Option<(Vec<usize>, usize)> {
    let times = |reader: &mut Reader, node| {
        reader.number(
            node,
            "the number of repetitions",
            1..=usize::from(MAX_UNITS),
        )
    };
    // With `repeat` but no `type`, it is most likely a group whose `units` is misspelt.
    if node.get("units").is_some()
        || node.get("repeat").is_some() && node.get("type").or(node.get("<<")).is_none()
    {
        let fields = reader.fields(node, "a group", &GROUP_KEYS)?;
        let times = reader
            .required(&fields, "repeat", "2")
            .and_then(|it| times(reader, it));
        let list = reader.required(&fields, "units", "[ALU, SHIFT]")?;
        return read_list(reader, list, entries).zip(times);
    }
    let fields = match node.value {
        Value::Text(_) => Fields::only(node, "a unit", "type"),
        _ => reader.fields(node, "a unit", &UNIT_KEYS)?,
    };
    let times = fields.get("repeat").map_or(Some(1), |it| times(reader, it));
    entries.push(fields);
    Some((vec![entries.len() - 1], times?))
}

fn unit_type<'a>(
    reader: &mut Reader<'a>,
    fields: &Fields<'a>,
    isa: Option<&Isa>,
) -> Option<UnitTypeId> {
    let node = reader.required(fields, "type", "ALU")?;
    reader.choice(
        node,
        "unit type",
        isa?.unit_types.iter().map(|it| &*it.name),
    )
}

/// All of a unit but its neighbours.
fn read_unit<'a>(
    reader: &mut Reader<'a>,
    fields: &Fields<'a>,
    known: Option<((&Isa, &TypeSets), UnitTypeId)>,
    defaults: &Defaults,
) -> Option<Unit> {
    let latency = fields
        .get("latency")
        .and_then(|node| reader.number(node, "a latency", LATENCY));
    let of_type = known.map(|((isa, _), id)| (isa, id));
    let latencies = by_operation(reader, fields, "latencies", of_type, |reader, node, _| {
        reader.number(node, "a latency", LATENCY)
    });
    let registers = match (
        fields.get("registers"),
        of_type.map(|(isa, id)| isa.unit_type(id)),
    ) {
        (node, Some(own)) if !own.has_file => no_file(reader, node, own),
        (Some(node), _) => file_size(reader, node),
        (None, _) => defaults.registers,
    };
    let width = (fields.get("width")).map_or(defaults.width, |node| width(reader, node));
    let ((isa, sets), unit_type) = known?;
    let mut unit = Unit {
        unit_type,
        sequencer: 0,
        neighbours: Vec::new().into(),
        omitted: forms::omitted(reader, fields, (isa, sets), unit_type).into(),
        registers: registers?,
        latency: latency.unwrap_or(1),
        latencies: latencies.into(),
        occupancies: Vec::new().into(),
        width: width?,
    };
    let occupancies = by_operation(
        reader,
        fields,
        "occupancies",
        of_type,
        |reader, node, opcode| {
            let latency = unit.latency_of(isa, opcode?);
            timing::occupancy(reader, node, isa.operation(opcode?), Some(latency))
        },
    );
    unit.occupancies = occupancies.into();
    for key in ["latencies", "occupancies"] {
        for entry in reader.entries_of(fields, key) {
            let opcode = isa.opcode(entry.name);
            let opcode = opcode.filter(|&it| isa.operation(it).unit_types.contains(&unit_type));
            if opcode.is_some_and(|it| !unit.runs_at_some_type(isa, it)) {
                reader.error(entry.key, format!("this unit leaves out `{}`", entry.name));
            }
        }
    }
    Some(unit)
}

pub fn width(reader: &mut Reader, node: &Node) -> Option<Width> {
    let bits = reader.integer(node, "the width")?;
    let width = Width::ALL
        .into_iter()
        .find(|it| i128::from(it.bits()) == bits);
    if width.is_none() {
        (reader.error(node, format!("the width cannot be {bits}"))).help("use 32, 64 or 128");
    }
    width
}

pub fn file_size(reader: &mut Reader, node: &Node) -> Option<u16> {
    reader.number(node, "the number of registers", REGISTERS)
}

fn no_file(reader: &mut Reader, registers: Option<&Node>, own: &UnitType) -> Option<u16> {
    if let Some(node) = registers
        && reader.integer(node, "the number of registers")? != 0
    {
        reader
            .error(node, format!("a {} unit has no register file", own.name))
            .help("remove `registers`");
    }
    Some(0)
}

/// The cycles that a mapping gives operations, in order of opcode.
fn by_operation<'a>(
    reader: &mut Reader<'a>,
    fields: &Fields<'a>,
    key: &str,
    unit: Option<(&Isa, UnitTypeId)>,
    read: impl Fn(&mut Reader<'a>, &'a Node, Option<Opcode>) -> Option<u16>,
) -> Vec<(Opcode, u16)> {
    let mut table: Vec<(Opcode, u16)> = Vec::new();
    for entry in reader.entries_of(fields, key) {
        let opcode = unit.and_then(|(isa, unit_type)| {
            let names = isa.operations.iter().map(|operation| &*operation.name);
            let opcode = Opcode(reader.choice(entry.key, "operation", names)?);
            if !isa.operation(opcode).unit_types.contains(&unit_type) {
                let name = &isa.unit_type(unit_type).name;
                reader
                    .error(
                        entry.key,
                        format!("a {name} unit does not run `{}`", entry.name),
                    )
                    .help("move it to a unit that does");
            } else if table.iter().any(|&(other, _)| other == opcode) {
                reader
                    .error(entry.key, format!("the key `{}` is repeated", entry.name))
                    .help("keep one of them");
            }
            Some(opcode)
        });
        table.extend(opcode.zip(read(reader, entry.value, opcode)));
    }
    table.sort_unstable();
    table
}
