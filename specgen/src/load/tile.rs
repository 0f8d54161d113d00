//! Reads a tile file.

use super::format::{self, BUSES, DEFAULT_MEMORY, MEMORY, keys};
use super::isa::{self, Sources};
use super::reader::Reader;
use super::units::{self, Row};
use super::validity;
use super::yaml::{Document, Node, NodeId};
use crate::Error;
use bowyer_model::{Datapath, Isa};
use std::path::Path;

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
    let tile = read_tile(&mut reader, path);
    match (reader.check(), tile) {
        (Err(ours), Err(in_isa)) => Err(ours.and(in_isa)),
        (Err(error), _) | (_, Err(error)) => Err(error),
        (Ok(()), Ok(tile)) => {
            let (tile, units_key, nodes) = tile.expect("a tile is missing only after a fault");
            validity::check(&mut reader, &tile.isa, &tile.datapath, units_key, &nodes);
            reader.check().map(|()| tile)
        }
    }
}

/// The tile, its `units` key and the entry of each unit. An `Err` is a fault in the instruction set.
type Parts<'a> = Option<(Tile, &'a Node, Vec<&'a Node>)>;

fn read_tile<'a>(reader: &mut Reader<'a>, path: &Path) -> Result<Parts<'a>, Error> {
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
    let memory = fields
        .get("memory")
        .and_then(|node| reader.number(node, "the size of memory", MEMORY));
    let nodes = reader.required(&fields, "units", "[{type: ALU, neighbours: [0]}]");
    let row = nodes.and_then(|node| Row::read(reader, node));
    let reference = reader.required(&fields, "isa", bowyer_isas::BUILT_IN[0].0);
    let isa = reference
        .map(|node| isa::read(reader, node, path))
        .transpose()?
        .flatten();
    let known = isa.as_ref().map(|(isa, _)| isa);
    let units = row
        .as_ref()
        .and_then(|row| row.units(reader, known, registers, fields.get("neighbours")));
    let assemble = || {
        let ((isa, sources), nodes) = (isa?, row?.nodes());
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
            units: nodes.iter().map(|node| node.id).collect(),
        };
        Some((tile, fields.entry("units")?.key, nodes))
    };
    Ok(assemble())
}
