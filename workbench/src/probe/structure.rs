//! What exists: a machine refuses a listing that names a bus, link, register or byte that it lacks.

use super::Result;
use super::listing::{Listing, Operand};
use super::outline::{MAX_BUSES, MAX_MEMORY, MAX_REGISTERS, MIN_MEMORY, Outline};
use super::search::{largest, sift};
use super::session::Session;
use super::stimulus::{Stimuli, evaluate};
use bowyer_model::{DataType, Opcode, OperandKind, Outcome, UnitId};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;

pub struct Wiring {
    pub buses: u16,
    /// By unit; `None` where the machine runs nothing that could read one.
    pub neighbours: Vec<Option<Vec<UnitId>>>,
    /// By unit.
    pub registers: Vec<u16>,
}

impl Wiring {
    pub fn links(&self, from: UnitId, to: UnitId) -> bool {
        let neighbours = self.neighbours[usize::from(to)].as_deref();
        neighbours.is_some_and(|neighbours| neighbours.binary_search(&from).is_ok())
    }
}

pub fn wiring(session: &mut Session) -> Result<Wiring> {
    let readers: Vec<_> = (session.outline.units())
        .map(|unit| Reader::of(session, unit))
        .collect();
    let buses = largest(0..=MAX_BUSES, |count| {
        session.accepts(|listing| {
            let source = fresh_bus(listing, count - 1);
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

/// The sizes that local memory may have: one, if the machine can load a byte.
pub fn memory(session: &mut Session) -> Result<RangeInclusive<u32>> {
    let outline = session.outline;
    let load = outline.isa.roles.load;
    let unit = outline.first_with(load).ok_or("no unit can load")?;
    let load_last = |listing: &mut Listing, own: DataType, count: u32| {
        let operands = [(count - 1) * own.bytes(), 0].map(Operand::Immediate);
        listing.issue(unit, load, own, &operands);
    };
    let mut types = outline.isa.operation(load).types.to_vec();
    types.sort_by_key(|own| own.bytes());
    types.dedup_by_key(|own| own.bytes());
    for own in types {
        let grain = own.bytes();
        let (least, most) = (MIN_MEMORY / grain, MAX_MEMORY / grain);
        if !session.accepts(|listing| load_last(listing, own, least))? {
            continue;
        }
        let load_last = |listing: &mut Listing, count| load_last(listing, own, count);
        let least = climb(session, least..=most, load_last)?;
        let count = largest(least..=most, |count| {
            session.accepts(|listing| load_last(listing, count))
        })?;
        return Ok(count * grain..=count * grain + grain - 1);
    }
    Err(format!(
        "the machine refuses every load from the first {MIN_MEMORY} bytes of memory"
    ))
}

/// A number of the range at which `step` does not fault. A listing tries many and prints after
/// each, so this is the largest, unless a fault makes the machine lose its output.
fn climb(
    session: &mut Session,
    range: RangeInclusive<u32>,
    step: impl Fn(&mut Listing, u32),
) -> Result<u32> {
    const RUNGS: u32 = 1024;
    let outline = session.outline;
    let (mut fits, mut beyond) = (*range.start(), range.end() + 1);
    let printer = session
        .print
        .and_then(|it| Some((outline.first_with(it)?, it)));
    while let Some((unit, print)) = printer
        && fits + 1 < beyond
    {
        let spacing = (beyond - fits).div_ceil(RUNGS);
        let rungs: Vec<_> = (fits + spacing..beyond).step_by(spacing as usize).collect();
        let mut listing = Listing::new(outline);
        for &rung in &rungs {
            step(&mut listing, rung);
            listing.issue_filled(unit, print, 0, |_| Operand::Immediate(rung));
        }
        let printed = session.run(&listing)?.numbers();
        let passed = rungs
            .iter()
            .zip(printed)
            .take_while(|(a, b)| *a == b)
            .count();
        fits = rungs[..passed].last().copied().unwrap_or(fits);
        beyond = rungs.get(passed).copied().unwrap_or(beyond);
    }
    Ok(fits)
}

/// `stimuli` is by opcode. Each operation is tried on the first unit that has it.
pub fn refused_operations(session: &mut Session, stimuli: &[Stimuli]) -> Result<BTreeSet<Opcode>> {
    let outline = session.outline;
    let placed: Vec<_> = (outline.isa.opcodes())
        .filter_map(|opcode| Some((opcode, outline.first_with(opcode)?)))
        .collect();
    let working = sift(&placed, 0.999, |group| {
        session.accepts(|listing| {
            for &(opcode, unit) in group {
                let stimuli = &stimuli[usize::from(opcode.0)];
                match stimuli.choices.is_empty() {
                    true => listing.issue_filled(unit, opcode, 0, |_| Operand::Immediate(1)),
                    false => listing.stimulate(unit, stimuli, 0),
                }
                listing.settle();
            }
        })
    })?;
    let refused = placed.iter().filter(|it| !working.contains(it));
    Ok(refused.map(|&(opcode, _)| opcode).collect())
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
    let links = sift(&pairs, 0.75, |group| {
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
                let source = neighbour.map_or_else(|| fresh_bus(listing, 0), Operand::Result);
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
        larger = sift(&larger, 0.3, |files| all_have(files, size + 1))?;
    }
    Ok(sizes)
}

/// A bus that the next bundle may read, even if it holds its value for one cycle only.
fn fresh_bus(listing: &mut Listing, bus: u32) -> Operand {
    let outline = listing.outline;
    if let Some(driver) = outline.units().find(|&unit| outline.drives_buses(unit)) {
        listing.drive_bus(bus, driver);
    }
    Operand::Bus(bus)
}

/// How a unit can name an undefined register without a fault.
struct Reader {
    unit: UnitId,
    /// An operation and which of its operands to use, for a unit with no file to write.
    operation: Option<(Opcode, usize)>,
    /// A branch past that operation, if it needs a defined operand.
    bypass: Option<Bypass>,
}

#[derive(Clone, Copy)]
struct Bypass {
    unit: UnitId,
    opcode: Opcode,
    operand: u32,
}

impl Reader {
    fn of(session: &Session, unit: UnitId) -> Option<Reader> {
        let outline = session.outline;
        let reader = |operation, bypass| Reader {
            unit,
            operation,
            bypass,
        };
        if outline.unit_type(unit).has_file {
            return Some(reader(None, None));
        }
        let with_register = |opcode| {
            let mut kinds = outline.isa.operation(opcode).operands.iter();
            Some((opcode, kinds.position(|&kind| kind == OperandKind::Any)?))
        };
        let own = (outline.opcodes_of(unit)).filter(|&opcode| session.runs(unit, opcode));
        let candidates: Vec<_> = own.filter_map(with_register).collect();
        match candidates.iter().find(|&&it| takes_undefined(outline, it)) {
            Some(&harmless) => Some(reader(Some(harmless), None)),
            None => Some(reader(
                Some(*candidates.first()?),
                Some(Bypass::find(session)?),
            )),
        }
    }

    fn read(&self, listing: &mut Listing, source: Operand) {
        let Some((opcode, position)) = self.operation else {
            return listing.write_file(self.unit, 0, source);
        };
        if let Some(bypass) = self.bypass {
            let fill = |_| Operand::Immediate(bypass.operand);
            listing.issue_filled(bypass.unit, bypass.opcode, 1, fill);
        }
        listing.issue_filled(self.unit, opcode, 0, |index| match index == position {
            true => source,
            false => Operand::Immediate(1),
        });
    }
}

fn takes_undefined(outline: &Outline, (opcode, position): (Opcode, usize)) -> bool {
    let operands = |index| (index != position).then_some(1);
    let outcome = evaluate(outline.isa.operation(opcode), operands);
    matches!(outcome, Ok(Outcome::Value(_)))
}

impl Bypass {
    fn find(session: &Session) -> Option<Bypass> {
        let outline = session.outline;
        let working = (outline.isa.opcodes()).filter(|opcode| !session.refused.contains(opcode));
        let mut tries = working.flat_map(|opcode| [(opcode, 0), (opcode, 1)]);
        tries.find_map(|(opcode, operand)| {
            let outcome = evaluate(outline.isa.operation(opcode), |_| Some(operand));
            let unit = outline.first_with(opcode)?;
            (outcome == Ok(Outcome::Branch(true))).then_some(Bypass {
                unit,
                opcode,
                operand,
            })
        })
    }
}
