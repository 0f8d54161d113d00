//! Reads a tile file.

use super::isa::{self, Sources};
use super::reader::{Fields, Reader};
use super::validity;
use super::yaml::{Document, Node, NodeId};
use crate::Error;
use bowyer_model::{Datapath, Isa, Opcode, Unit, UnitId, UnitType};
use std::ops::RangeInclusive;
use std::path::Path;

const MAX_UNITS: usize = 512;
const BUSES: RangeInclusive<u16> = 0..=256;
const REGISTERS: RangeInclusive<u16> = 1..=1024;
const LATENCY: RangeInclusive<u16> = 1..=64;
const MEMORY: RangeInclusive<u32> = 16..=1 << 30;
const DEFAULT_MEMORY: u32 = 1 << 20;

const TILE_KEYS: &[&str] = &[
    "name",
    "isa",
    "buses",
    "bus_holds",
    "registers",
    "memory",
    "units",
];
const UNIT_KEYS: &[&str] = &["type", "neighbours", "registers", "latency", "latencies"];

pub struct Tile {
    pub name: String,
    pub isa_reference: String,
    pub isa: Isa,
    pub sources: Sources,
    pub datapath: Datapath,
    pub name_node: NodeId,
    pub units: Vec<NodeId>,
}

pub fn read(document: &Document, path: &Path) -> Result<Tile, Error> {
    let mut reader = Reader::new(document);
    let tile = read_tile(&mut reader, path);
    match (reader.check(), tile) {
        (Err(ours), Err(in_isa)) => Err(ours.and(in_isa)),
        (Err(error), _) | (_, Err(error)) => Err(error),
        (Ok(()), Ok(tile)) => {
            let (tile, units_key, nodes) = tile.expect("a tile is missing only after a fault");
            validity::check(&mut reader, &tile.isa, &tile.datapath, units_key, nodes);
            reader.check().map(|()| tile)
        }
    }
}

/// The tile, its `units` key and that key's list. An `Err` is a fault in the instruction set.
type Parts<'a> = Option<(Tile, &'a Node, &'a [Node])>;

fn read_tile<'a>(reader: &mut Reader<'a>, path: &Path) -> Result<Parts<'a>, Error> {
    let Some(fields) = reader.fields(&reader.document.root, "a tile", TILE_KEYS) else {
        return Ok(None);
    };
    let name = reader
        .required(&fields, "name", "my-tile")
        .and_then(|node| reader.name(node));
    let buses = reader.required(&fields, "buses", "2");
    let buses = buses.and_then(|node| reader.number(node, "the number of buses", BUSES));
    let bus_holds = reader.flag(&fields, "bus_holds", true);
    let registers = reader
        .required(&fields, "registers", "16")
        .and_then(|node| file_size(reader, node));
    let memory = fields
        .get("memory")
        .and_then(|node| reader.number(node, "the size of memory", MEMORY));
    let nodes = reader.required(&fields, "units", "[{type: ALU, neighbours: [0]}]");
    let nodes = nodes.and_then(|node| unit_list(reader, node));
    let reference = reader.required(&fields, "isa", isa::BUILT_IN[0].0);
    let isa = reference
        .map(|node| isa::read(reader, node, path))
        .transpose()?
        .flatten();
    let units = read_units(
        reader,
        isa.as_ref().map(|(isa, _)| isa),
        nodes.unwrap_or_default(),
        registers,
    );
    let assemble = || {
        let (isa, sources) = isa?;
        let tile = Tile {
            name: name?.into(),
            isa_reference: reader.text(reference?, "a name")?.into(),
            isa,
            sources,
            datapath: Datapath {
                buses: buses?,
                bus_holds,
                memory: memory.unwrap_or(DEFAULT_MEMORY),
                units: units?.into(),
            },
            name_node: fields.get("name")?.id,
            units: nodes?.iter().map(|node| node.id).collect(),
        };
        Some((tile, fields.entry("units")?.key, nodes?))
    };
    Ok(assemble())
}

fn file_size(reader: &mut Reader, node: &Node) -> Option<u16> {
    reader.number(node, "the number of registers", REGISTERS)
}

fn unit_list<'a>(reader: &mut Reader<'a>, node: &'a Node) -> Option<&'a [Node]> {
    let nodes = reader.list(node, "units")?;
    if let Some(extra) = nodes.get(MAX_UNITS) {
        reader
            .error(extra, format!("a tile cannot have {} units", nodes.len()))
            .help(format!("the limit is {MAX_UNITS}"));
        return None;
    }
    Some(nodes)
}

/// Without an instruction set, this still checks all that does not depend on one.
fn read_units<'a>(
    reader: &mut Reader<'a>,
    isa: Option<&Isa>,
    nodes: &'a [Node],
    registers: Option<u16>,
) -> Option<Vec<Unit>> {
    let fields: Vec<_> = nodes
        .iter()
        .map(|node| reader.fields(node, "a unit", UNIT_KEYS))
        .collect();
    let mut unit_type = |fields: &Option<Fields<'a>>| {
        let node = reader.required(fields.as_ref()?, "type", "ALU")?;
        let known = &isa?.unit_types;
        let index = reader.choice(node, "unit type", known.iter().map(|known| &*known.name))?;
        Some((index, &known[usize::from(index)]))
    };
    let types: Vec<_> = fields.iter().map(&mut unit_type).collect();
    let mut unit = |(fields, own): (&Option<Fields<'a>>, &Option<(u16, &UnitType)>)| {
        let fields = fields.as_ref()?;
        let neighbours = neighbours(reader, fields, &types);
        let latency = fields
            .get("latency")
            .and_then(|node| reader.number(node, "a latency", LATENCY));
        let latencies = latencies(reader, fields, isa.zip(*own));
        let registers = match (fields.get("registers"), own) {
            (node, Some((_, own))) if !own.has_file => no_file(reader, node, own),
            (Some(node), _) => file_size(reader, node),
            (None, _) => registers,
        };
        Some(Unit {
            unit_type: own.as_ref()?.0,
            neighbours: neighbours?.into(),
            registers: registers?,
            latency: latency.unwrap_or(1),
            latencies: latencies.into(),
        })
    };
    let units: Vec<_> = fields.iter().zip(&types).map(&mut unit).collect();
    units.into_iter().collect()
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

/// In rising order, each once.
fn neighbours<'a>(
    reader: &mut Reader<'a>,
    fields: &Fields<'a>,
    types: &[Option<(u16, &UnitType)>],
) -> Option<Vec<UnitId>> {
    let list = reader.required(fields, "neighbours", "[1, 2]")?;
    let mut neighbours = Vec::new();
    for node in reader.list(list, "unit numbers")? {
        let Some(number) = reader.integer(node, "a neighbour") else {
            continue;
        };
        match usize::try_from(number)
            .ok()
            .and_then(|index| types.get(index))
        {
            None => {
                reader
                    .error(node, format!("the neighbour {number} does not exist"))
                    .label("no such unit")
                    .help(format!(
                        "this tile's units are numbered from 0 to {}",
                        types.len() - 1
                    ));
            }
            Some(Some((_, other))) if !other.has_result => {
                reader
                    .error(
                        node,
                        format!(
                            "unit {number} ({}) has no result register to read",
                            other.name
                        ),
                    )
                    .help("remove it from the list; units are numbered from 0");
            }
            Some(_) => neighbours.push(number as UnitId),
        }
    }
    neighbours.sort_unstable();
    neighbours.dedup();
    Some(neighbours)
}

/// In order of opcode.
fn latencies<'a>(
    reader: &mut Reader<'a>,
    fields: &Fields<'a>,
    unit: Option<(&Isa, (u16, &UnitType))>,
) -> Vec<(Opcode, u16)> {
    let mut latencies: Vec<(Opcode, u16)> = Vec::new();
    for entry in reader.entries_of(fields, "latencies") {
        let latency = reader.number(entry.value, "a latency", LATENCY);
        let Some((isa, (index, own))) = unit else {
            continue;
        };
        let names = isa.operations.iter().map(|operation| &*operation.name);
        let Some(opcode) = reader.choice(entry.key, "operation", names).map(Opcode) else {
            continue;
        };
        if !isa.operation(opcode).unit_types.contains(&index) {
            reader
                .error(
                    entry.key,
                    format!("a {} unit does not run `{}`", own.name, entry.name),
                )
                .help("move the latency to a unit that does");
        } else if latencies.iter().any(|&(other, _)| other == opcode) {
            reader
                .error(entry.key, format!("the key `{}` is repeated", entry.name))
                .help("keep one of them");
        }
        latencies.extend(latency.map(|latency| (opcode, latency)));
    }
    latencies.sort_unstable();
    latencies
}
