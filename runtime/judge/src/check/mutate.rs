//! Small random changes to a listing, for mutation testing of the checker.

use bowyer_machine::asm::{Instruction, Kind, Listing, Operand};
use bowyer_model::{Effect, StateId, Target, UnitId, Width};
use fastrand::Rng;
use std::ops::Range;

/// Changes one instruction of these bundles, and says how. The result may equal the original.
pub fn mutate(
    listing: &mut Listing,
    bundles: Range<usize>,
    target: &Target,
    rng: &mut Rng,
) -> Option<&'static str> {
    let count = listing.bundles.len();
    let (at, index) = choose(listing, bundles, rng)?;
    let nearby = at.saturating_sub(2)..count.min(at + 3);
    let mut chosen = listing.bundles[at].remove(index);
    let (way, to) = match rng.u8(..7) {
        0 => return Some("dropped"),
        1 => ("moved", rng.usize(nearby)),
        2 => {
            listing.bundles[at].push(chosen.clone());
            ("repeated", rng.usize(nearby))
        }
        3 => {
            let (other, index) = choose(listing, nearby, rng)?;
            let partner = listing.bundles[other].remove(index);
            listing.bundles[at].push(partner);
            ("swapped", other)
        }
        4 => {
            change_destination(&mut chosen, target, rng);
            ("given another destination", at)
        }
        5 if chosen.claim.is_none()
            && matches!(chosen.effect(target), Effect::Load | Effect::Store) =>
        {
            change_width(&mut chosen, rng);
            ("given another width", at)
        }
        _ => {
            change_operand(&mut chosen, target, rng);
            ("given another operand", at)
        }
    };
    listing.bundles[to].push(chosen);
    listing.sort_bundles();
    Some(way)
}

/// An instruction, as its bundle and its index there.
fn choose(listing: &Listing, bundles: Range<usize>, rng: &mut Rng) -> Option<(usize, usize)> {
    let in_bundle = |at: usize| (0..listing.bundles[at].len()).map(move |index| (at, index));
    rng.choice(bundles.flat_map(in_bundle).collect::<Vec<_>>())
}

fn change_destination(instruction: &mut Instruction, target: &Target, rng: &mut Rng) {
    if let Some(unit) = instruction
        .kind
        .unit()
        .filter(|_| !instruction.destinations.is_empty() && rng.bool())
        && let Some(destination) = rng.choice(&mut instruction.destinations[..])
    {
        *destination = match *destination {
            Operand::State(state, _) => state_register(state, target, rng),
            _ => Operand::File(low(target.unit(unit).registers, rng)),
        };
        return;
    }
    match &mut instruction.kind {
        Kind::Main { unit, .. } => *unit = any_unit(target, rng),
        Kind::Write { unit, register } => *register = low(target.unit(*unit).registers, rng),
        Kind::Global { bus } => *bus = low(target.datapath.buses, rng),
    }
}

/// Keeps to what the unit may read, since an illegal operand is too easy to refuse.
fn change_operand(instruction: &mut Instruction, target: &Target, rng: &mut Rng) {
    let unit = instruction.kind.unit().map(|unit| target.unit(unit));
    let Some(operand) = rng.choice(&mut instruction.operands[..]) else {
        return;
    };
    *operand = match (*operand, unit, rng.u8(..4)) {
        (Operand::Immediate(number), _, 0..=2) => {
            Operand::Immediate(number.wrapping_add_signed([-4, -1, 1, 4][rng.usize(..4)]))
        }
        (Operand::State(state, _), ..) => state_register(state, target, rng),
        (_, None, _) => Operand::Result(any_unit(target, rng)),
        (_, Some(unit), 0 | 1) => Operand::File(low(unit.registers, rng)),
        (_, Some(_), 2) => Operand::Bus(low(target.datapath.buses, rng)),
        (_, Some(unit), _) => Operand::Result(*rng.choice(&unit.neighbours[..]).unwrap_or(&0)),
    };
}

/// Gives a spill or a reload another width.
fn change_width(instruction: &mut Instruction, rng: &mut Rng) {
    if let Kind::Main { data_type, .. } = &mut instruction.kind {
        *data_type = Width::ALL[rng.usize(..Width::ALL.len())].spill_type();
    }
}

fn state_register(state: StateId, target: &Target, rng: &mut Rng) -> Operand {
    Operand::State(state, low(target.isa.state(state).registers, rng))
}

fn any_unit(target: &Target, rng: &mut Rng) -> UnitId {
    rng.usize(..target.datapath.units.len()) as UnitId
}

/// Schedules fill a file from its start, so the first registers are those that hold something.
fn low(count: u16, rng: &mut Rng) -> u16 {
    rng.u16(..count.clamp(1, 6))
}
