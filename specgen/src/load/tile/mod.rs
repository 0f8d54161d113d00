//! Reads a tile file.

mod forms;
mod neighbours;
mod units;
mod validity;

pub use validity::is_valid;

use super::isa::{self, Sources};
use crate::error::Error;
use crate::load::format::{self, BUSES, CODE_MEMORY, DEFAULT_MEMORY, MEMORY};
use crate::yaml::{Document, Node, NodeId, Reader, keys};
use bowyer_model::{AddressRange, Banks, CommonMemory, Datapath, Immediates, Isa, Width};
use std::ops::RangeInclusive;
use std::path::Path;
use units::{Defaults, UnitList};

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
    reader.check_format(format::VERSION)?;
    match (read_tile(&mut reader, path), reader.check()) {
        (Err(in_isa), Err(ours)) => Err(ours.and(in_isa)),
        (Err(error), _) | (_, Err(error)) => Err(error),
        (Ok(tile), Ok(())) => Ok(tile.expect("a tile is missing only after an error")),
    }
}

/// Errors in the tile's own file are noted in `reader`, and those in its instruction set returned.
fn read_tile(reader: &mut Reader, path: &Path) -> Result<Option<Tile>, Error> {
    let Some(fields) = reader.fields(&reader.document.root, "a tile", &keys::<format::Tile>())
    else {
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
        .and_then(|node| units::file_size(reader, node));
    let memory = fields.get("memory").map_or(Some(DEFAULT_MEMORY), |node| {
        reader.number(node, "the size of memory", MEMORY)
    });
    let code_memory = (fields.get("code_memory"))
        .and_then(|node| reader.number(node, "the size of code memory", CODE_MEMORY));
    let reserved = (fields.get("reserved")).and_then(|node| reserved_range(reader, node, memory?));
    let banks = fields.get("banks").and_then(|node| banks(reader, node));
    let common_memory = (fields.get("common_memory")).and_then(|node| common_memory(reader, node));
    let immediates = fields
        .get("immediates")
        .and_then(|it| immediates(reader, it));
    let defaults = Defaults {
        registers,
        width: (fields.get("width")).map_or(Some(Width::Word), |it| units::width(reader, it)),
        neighbours: fields.get("neighbours"),
    };
    let nodes = reader.required(&fields, "units", "[{type: ALU, neighbours: [0]}]");
    let list = nodes.and_then(|node| UnitList::read(reader, node));
    let reference = reader.required(&fields, "isa", bowyer_isas::BUILT_IN[0].0);
    let isa = reference
        .map(|node| isa::read(reader, node, path))
        .transpose()?
        .flatten();
    let known = isa.as_ref().map(|(isa, sources)| (isa, &sources.type_sets));
    let units = list
        .as_ref()
        .and_then(|list| list.units(reader, known, &defaults));
    let assemble = || {
        let ((isa, sources), nodes) = (isa?, list?.nodes());
        let tile = Tile {
            name: name?.into(),
            isa_reference: reader.text(reference?, "a name")?.into(),
            isa,
            sources,
            datapath: Datapath {
                buses: buses?,
                bus_holds,
                memory: memory?,
                code_memory,
                reserved: reserved.unwrap_or_default(),
                immediates,
                banks,
                common_memory,
                units: units?.into(),
            },
            name_node: fields.get("name")?.id,
            units: nodes.iter().map(|node| node.id).collect(),
        };
        // A misread link would be reported again as a missing route.
        if !reader.has_errors() {
            let units_key = fields.entry("units")?.key;
            validity::check(reader, &tile.isa, &tile.datapath, units_key, &nodes);
        }
        Some(tile)
    };
    Ok(assemble())
}

fn reserved_range<'a>(
    reader: &mut Reader<'a>,
    node: &'a Node,
    memory: u32,
) -> Option<AddressRange> {
    let fields = reader.fields(node, "`reserved`", &keys::<format::Reserved>())?;
    let (start, bytes) = (
        reader.required(&fields, "start", "0x8000"),
        reader.required(&fields, "bytes", "256"),
    );
    let start = reader.number(start?, "the first reserved address", 0..=memory - 1)?;
    let bytes = reader.number(bytes?, "the number of reserved bytes", 1..=memory - start)?;
    Some(AddressRange { start, bytes })
}

fn banks<'a>(reader: &mut Reader<'a>, node: &'a Node) -> Option<Banks> {
    let fields = reader.fields(node, "`banks`", &keys::<format::Banks>())?;
    let count = reader.required(&fields, "count", "2")?;
    let (least, most) = format::BANKS.into_inner();
    let count = power_of_two(
        reader,
        count,
        "the number of banks",
        least.into()..=most.into(),
    );
    let bytes = fields
        .get("bytes")
        .map_or(Some(format::DEFAULT_BANK_BYTES), |node| {
            power_of_two(reader, node, "the width of a bank", format::BANK_BYTES)
        });
    Some(Banks {
        count: count? as u16,
        bytes: bytes?,
    })
}

fn common_memory<'a>(reader: &mut Reader<'a>, node: &'a Node) -> Option<CommonMemory> {
    let fields = reader.fields(node, "`common_memory`", &keys::<format::CommonMemory>())?;
    let usual = CommonMemory::default();
    let [bytes, latency, bandwidth] = [
        ("bytes", "the size of common memory", MEMORY, usual.bytes),
        (
            "latency",
            "the latency of common memory",
            format::COMMON_LATENCY,
            usual.latency,
        ),
        (
            "bandwidth",
            "the bandwidth",
            format::BANDWIDTH,
            usual.bandwidth,
        ),
    ]
    .map(|(key, what, range, usual)| {
        (fields.get(key)).map_or(Some(usual), |node| reader.number(node, what, range))
    });
    Some(CommonMemory {
        bytes: bytes?,
        latency: latency?,
        bandwidth: bandwidth?,
    })
}

fn power_of_two(
    reader: &mut Reader,
    node: &Node,
    what: &str,
    range: RangeInclusive<u32>,
) -> Option<u32> {
    let number = reader.number(node, what, range)?;
    if !number.is_power_of_two() {
        (reader.error(node, format!("{what} cannot be {number}"))).help("use a power of two");
    }
    Some(number)
}

fn immediates<'a>(reader: &mut Reader<'a>, node: &'a Node) -> Option<Immediates> {
    let fields = reader.fields(node, "`immediates`", &keys::<format::Immediates>())?;
    let bits = (reader.required(&fields, "bits", "8"))
        .and_then(|node| reader.number(node, "the width of an immediate", format::IMMEDIATE_BITS));
    let long = fields.get("long").map_or(Some(1), |node| {
        reader.number(
            node,
            "the number of long immediates",
            format::LONG_IMMEDIATES,
        )
    });
    Some(Immediates {
        bits: bits?,
        long: long?,
    })
}
