//! The moves that change a tile's units, links, buses and files. Most relieve a bottleneck that its runs
//! showed, and the rest are random.

use super::draft::{Draft, NEW_PART_LOAD};
use super::weighted::weighted;
use crate::space::Space;
use fastrand::Rng;

/// Changes a draft, and says how. It gives up if the limits leave it nothing to change.
pub type Move = fn(&mut Draft, &Space, &mut Rng) -> Option<String>;

/// Each move with its weight, which grows with the bottleneck that the move relieves.
pub fn all(draft: &Draft) -> [(Move, f64); 10] {
    const RANDOM_MOVE: f64 = 0.25;
    let scarcity = draft.scarcity.values().sum::<f64>();
    let detours: f64 = draft.detours.values().sum();
    let traffic = draft.buses.iter().copied().fold(1.0, f64::min);
    let is_full = (0..draft.units.len()).any(|at| has_full_file(draft, at));
    let files = f64::from(is_full) * (0.5 + 20.0 * draft.spills);
    [
        (add_scarce_unit, (12.0 * scarcity).min(4.0)),
        (add_missed_links, (4.0 * detours).min(2.0)),
        (add_bus, RANDOM_MOVE + 2.0 * traffic * traffic),
        (grow_full_files, files.min(4.0)),
        (add_any_unit, RANDOM_MOVE),
        (remove_any_unit, RANDOM_MOVE),
        (swap_units, RANDOM_MOVE),
        (move_links, RANDOM_MOVE),
        (remove_bus, RANDOM_MOVE),
        (resize_any_file, RANDOM_MOVE),
    ]
}

fn add_scarce_unit(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let open = (draft.scarcity.iter()).filter(|(unit_type, _)| draft.can_add(space, **unit_type));
    let unit_type = weighted(open.map(|(&it, &lost)| (it, lost)), random)?;
    let loads = (draft.of_type(unit_type)).map(|at| (at, draft.units[at].work));
    let model = weighted(loads, random)?;
    draft.add_unit(space, unit_type, model, random.bool());
    *draft.scarcity.entry(unit_type).or_default() /= 2.0;
    let name = &space.unit_type(unit_type).name;
    Some(format!("add one {name} beside a busy one"))
}

fn add_missed_links(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let mut added = 0;
    for _ in 0..random.u8(1..=6) {
        let open = draft.open_links(space).into_iter();
        let missed = open.map(|(from, to)| ((from, to), draft.detour(from, to)));
        if let Some((from, to)) = weighted(missed, random) {
            draft.link(space, from, to, NEW_PART_LOAD);
            added += 1;
        }
    }
    (added > 0).then(|| format!("add {added} of the links that values lacked"))
}

fn add_bus(draft: &mut Draft, space: &Space, _: &mut Rng) -> Option<String> {
    (draft.buses.len() < *space.limits.buses.end()).then(|| {
        draft.buses.push(NEW_PART_LOAD);
        "add a bus".into()
    })
}

fn has_full_file(draft: &Draft, at: usize) -> bool {
    let slot = &draft.units[at];
    (1..=slot.registers_used).contains(&slot.unit.registers)
}

fn grow_full_files(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let mut grown = false;
    for at in 0..draft.units.len() {
        if has_full_file(draft, at) {
            let (slot, size) = (&mut draft.units[at], space.limits.registers.clone());
            let old = slot.unit.registers;
            slot.unit.registers = (old + random.u16(1..=old.div_ceil(2))).min(*size.end());
            slot.registers_used = slot.unit.registers;
            grown |= slot.unit.registers > old;
        }
    }
    grown.then(|| "enlarge the full files".into())
}

/// Sometimes keeps a part of what is unused, since the solver may not find the same schedule on a
/// tile that has only what the schedule needs.
pub fn drop_unused(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let probability = if random.bool() { 1.0 } else { random.f64() };
    for at in (0..draft.units.len()).rev() {
        let slot = &mut draft.units[at];
        (slot.links).retain(|_, load| *load > 0.0 || random.f64() >= probability);
        if slot.unit.registers > 0 && random.f64() < probability {
            slot.unit.registers = space.limits.file_size(slot.registers_used);
        }
        if slot.load() == 0.0 && draft.can_remove(space, at) {
            draft.remove_unit(at);
        }
    }
    draft.buses.retain(|&load| load > 0.0);
    Some("drop what is unused".into())
}

fn add_any_unit(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let types = (0..space.limits.units.len() as u16).filter(|&it| draft.can_add(space, it));
    let unit_type = weighted(types.map(|it| (it, 1.0)), random)?;
    let model = any_unit(draft, random);
    draft.add_unit(space, unit_type, model, random.bool());
    Some(format!("add one {}", space.unit_type(unit_type).name))
}

/// May remove even the last of its type, as the instruction set may have another way to do its work.
fn remove_any_unit(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    const LAST_OF_TYPE: f64 = 0.1;
    let weight = |at: usize| {
        let unit_type = draft.units[at].unit.unit_type;
        let is_spare = draft.count(unit_type) > *space.limits.units[usize::from(unit_type)].start();
        let weight = if draft.can_remove(space, at) {
            1.0
        } else {
            LAST_OF_TYPE
        };
        (at, f64::from(is_spare) * weight)
    };
    let at = weighted((0..draft.units.len()).map(weight), random)?;
    let name = &space.unit_type(draft.units[at].unit.unit_type).name;
    draft.remove_unit(at);
    Some(format!("remove one {name}"))
}

/// The order decides which links are within reach, and where arguments and the stack pointer are.
fn swap_units(draft: &mut Draft, _: &Space, random: &mut Rng) -> Option<String> {
    let (a, b) = (any_unit(draft, random), any_unit(draft, random));
    draft.units.swap(a, b);
    (a != b).then(|| "swap two units".into())
}

fn move_links(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    for _ in 0..random.u8(1..=4) {
        let at = any_unit(draft, random);
        let links = &mut draft.units[at].links;
        if let Some(from) = weighted(links.keys().map(|&from| (from, 1.0)), random) {
            links.remove(&from);
        }
        let open = draft.open_links(space).into_iter();
        if let Some((from, to)) = weighted(open.map(|link| (link, 1.0)), random) {
            draft.link(space, from, to, NEW_PART_LOAD);
        }
    }
    Some("move some links".into())
}

fn remove_bus(draft: &mut Draft, space: &Space, _: &mut Rng) -> Option<String> {
    (draft.buses.len() > *space.limits.buses.start()).then(|| {
        draft.buses.pop();
        "remove a bus".into()
    })
}

fn resize_any_file(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let at = any_unit(draft, random);
    let slot = &mut draft.units[at];
    let old = slot.unit.registers;
    (old > 0).then(|| {
        slot.unit.registers = space.limits.file_size(random.u16(old / 2..=old * 2));
        slot.registers_used = slot.unit.registers;
        "resize a file".into()
    })
}

fn any_unit(draft: &Draft, random: &mut Rng) -> usize {
    random.usize(..draft.units.len())
}
