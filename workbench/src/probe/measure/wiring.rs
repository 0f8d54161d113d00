//! Finds the buses, the links and the sizes of the register files. A machine refuses a listing that
//! names a bus, a link or a register that it lacks.

use super::reader::Reader;
use super::search::{largest, true_claims};
use crate::probe::error::Result;
use crate::probe::limits::{MAX_BUSES, MAX_REGISTERS};
use crate::probe::listing::{Listing, Operand};
use crate::probe::outline::Outline;
use crate::probe::session::Session;
use bowyer_model::UnitId;

pub struct Wiring {
    pub buses: u16,
    /// By unit; `None` where the machine runs nothing that could read one.
    pub neighbours: Vec<Option<Vec<UnitId>>>,
    /// By unit.
    pub registers: Vec<u16>,
}

impl Wiring {
    fn links(&self, from: UnitId, to: UnitId) -> bool {
        let neighbours = self.neighbours[usize::from(to)].as_deref();
        neighbours.is_some_and(|neighbours| neighbours.binary_search(&from).is_ok())
    }

    /// Whether a result gets to a unit over a link or a bus.
    pub fn feeds(&self, outline: &Outline, from: UnitId, to: UnitId) -> bool {
        self.links(from, to) || self.buses > 0 && outline.drives_buses(from)
    }

    /// The operand by which the next bundle reads the result that a unit which feeds it has now.
    pub fn bring(&self, listing: &mut Listing, from: UnitId, to: UnitId) -> Operand {
        if self.links(from, to) {
            return Operand::Result(from);
        }
        listing.drive_bus(0, from);
        Operand::Bus(0)
    }
}

pub fn wiring(session: &mut Session) -> Result<Wiring> {
    let readers: Vec<_> = (session.outline.units())
        .map(|unit| Reader::of(session, unit))
        .collect();
    let buses = largest(0..=MAX_BUSES, |count| {
        session.accepts(|listing| {
            let source = driven_bus(listing, count - 1);
            if let Some(reader) = readers.iter().flatten().next() {
                reader.read(listing, source);
            }
        })
    })? as u16;
    let neighbours = neighbours(session, &readers)?;
    let registers = file_sizes(session, buses, &neighbours)?;
    Ok(Wiring {
        buses,
        neighbours,
        registers,
    })
}

fn neighbours(
    session: &mut Session,
    readers: &[Option<Reader>],
) -> Result<Vec<Option<Vec<UnitId>>>> {
    let outline = session.outline;
    let sources = || (outline.units()).filter(|&unit| outline.unit_type(unit).has_result);
    let mut pairs: Vec<_> = (readers.iter().flatten())
        .flat_map(|reader| sources().map(move |source| (reader, source)))
        .collect();
    // Links are mostly short, and a group of links takes only one listing.
    pairs.sort_by_key(|(reader, source)| reader.unit.abs_diff(*source));
    let links = true_claims(&pairs, 0.75, |group| {
        session.accepts(|listing| {
            for (reader, source) in group {
                reader.read(listing, Operand::Result(*source));
            }
        })
    })?;
    let of = |reader: &Reader| {
        let own = links.iter().filter(|(other, _)| other.unit == reader.unit);
        let mut neighbours: Vec<_> = own.map(|&(_, source)| source).collect();
        neighbours.sort_unstable();
        neighbours
    };
    Ok(readers.iter().map(|it| it.as_ref().map(of)).collect())
}

/// Files mostly share a size, so this finds the least, and then which files are larger.
fn file_sizes(
    session: &mut Session,
    buses: u16,
    neighbours: &[Option<Vec<UnitId>>],
) -> Result<Vec<u16>> {
    let outline = session.outline;
    let mut larger = Vec::new();
    for unit in (outline.units()).filter(|&unit| outline.unit_type(unit).has_file) {
        let neighbour = neighbours[usize::from(unit)].iter().flatten().next();
        if neighbour.is_none() && buses == 0 {
            let name = outline.unit_name(unit);
            return Err(format!(
                "the machine refuses every write to the file of {name}"
            ));
        }
        larger.push((unit, neighbour.copied()));
    }
    let mut all_have = |files: &[(UnitId, Option<UnitId>)], size: u32| {
        session.accepts(|listing| {
            for &(unit, neighbour) in files {
                let source = neighbour.map_or_else(|| driven_bus(listing, 0), Operand::Result);
                listing.write_file(unit, size - 1, source);
            }
        })
    };
    let (mut sizes, mut size) = (vec![0; outline.units().len()], 0);
    while !larger.is_empty() && size < MAX_REGISTERS {
        size = largest(size + 1..=MAX_REGISTERS, |size| all_have(&larger, size))?;
        for &(unit, _) in &larger {
            sizes[usize::from(unit)] = size as u16;
        }
        if larger.len() == 1 {
            break;
        }
        larger = true_claims(&larger, 0.3, |files| all_have(files, size + 1))?;
    }
    Ok(sizes)
}

/// Drives a bus, so that the next bundle may read it even if buses do not hold their values.
fn driven_bus(listing: &mut Listing, bus: u32) -> Operand {
    let outline = listing.outline;
    if let Some(driver) = outline.units().find(|&unit| outline.drives_buses(unit)) {
        listing.drive_bus(bus, driver);
    }
    Operand::Bus(bus)
}
