//! The changes that lead from a tile to the next: most answer what limited it, and some are blind.

use super::draft::{Draft, FRESH};
use super::{fit, weighted};
use crate::explore::space::Space;
use fastrand::Rng;

/// Changes a draft, and says how. It gives up if the limits leave it nothing to change.
type Move = fn(&mut Draft, &Space, &mut Rng) -> Option<String>;

/// Makes a few moves, and fits the result to the limits and the budget. Returns what was done.
pub fn change(draft: &mut Draft, space: &Space, budget: f64, random: &mut Rng) -> Vec<String> {
    const TRIMS: f64 = 0.15;
    const FILLS: f64 = 0.7;
    let mut changes = Vec::new();
    let trims = random.f64() < TRIMS;
    if trims {
        drop_unused(draft, space, random);
        changes.push("drop what is unused".into());
    } else {
        for _ in 0..*random.choice(&[1, 1, 2, 2, 3, 4]).unwrap_or(&1) {
            let chosen = weighted(moves(draft), random);
            changes.extend(chosen.and_then(|chosen| chosen(draft, space, random)));
        }
    }
    fit::conform(draft, space, random);
    if draft.cost(space) > budget {
        fit::shed(draft, space, budget, random);
        changes.push("shed cold parts".into());
    }
    let cost = draft.cost(space);
    if !trims && random.f64() < FILLS {
        fit::fill(draft, space, budget, random);
        changes.extend((draft.cost(space) > cost).then(|| "spend the rest on links".into()));
    }
    changes
}

/// Each move, as likely as the sign of the limit that it answers is strong.
fn moves(draft: &Draft) -> [(Move, f64); 10] {
    const BLIND: f64 = 0.25;
    let scarcity = draft.scarcity.values().sum::<f64>();
    let detours: f64 = draft.detours.values().sum();
    let traffic = draft.buses.iter().copied().fold(1.0, f64::min);
    let is_full = (0..draft.slots.len()).any(|at| has_full_file(draft, at));
    let files = f64::from(is_full) * (0.5 + 20.0 * draft.spills);
    [
        (add_scarce_unit, (12.0 * scarcity).min(4.0)),
        (add_missed_links, (4.0 * detours).min(2.0)),
        (add_bus, BLIND + 2.0 * traffic * traffic),
        (grow_full_files, files.min(4.0)),
        (add_any_unit, BLIND),
        (remove_any_unit, BLIND),
        (swap_units, BLIND),
        (move_links, BLIND),
        (remove_bus, BLIND),
        (resize_any_file, BLIND),
    ]
}

fn add_scarce_unit(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let open = (draft.scarcity.iter()).filter(|(unit_type, _)| draft.can_add(space, **unit_type));
    let unit_type = weighted(open.map(|(&it, &lost)| (it, lost)), random)?;
    let heats = (draft.of_type(unit_type)).map(|at| (at, draft.slots[at].work));
    let model = weighted(heats, random)?;
    draft.add_unit(space, unit_type, model, random.bool());
    *draft.scarcity.entry(unit_type).or_default() /= 2.0;
    let name = &space.unit_type(unit_type).name;
    Some(format!("relieve the busy {name} with another"))
}

fn add_missed_links(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let mut added = 0;
    for _ in 0..random.u8(1..=6) {
        let open = draft.open_links(space).into_iter();
        let missed = open.map(|(from, to)| ((from, to), draft.detour(from, to)));
        if let Some((from, to)) = weighted(missed, random) {
            draft.link(space, from, to, FRESH);
            added += 1;
        }
    }
    (added > 0).then(|| format!("shorten {added} of the detours with links"))
}

fn add_bus(draft: &mut Draft, space: &Space, _: &mut Rng) -> Option<String> {
    (draft.buses.len() < *space.limits.buses.end()).then(|| {
        draft.buses.push(FRESH);
        "add a bus".into()
    })
}

fn has_full_file(draft: &Draft, at: usize) -> bool {
    let slot = &draft.slots[at];
    (1..=slot.registers_used).contains(&slot.unit.registers)
}

fn grow_full_files(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let mut grown = false;
    for at in 0..draft.slots.len() {
        if has_full_file(draft, at) {
            let (slot, size) = (&mut draft.slots[at], space.limits.registers.clone());
            let old = slot.unit.registers;
            slot.unit.registers = (old + random.u16(1..=old.div_ceil(2))).min(*size.end());
            slot.registers_used = slot.unit.registers;
            grown |= slot.unit.registers > old;
        }
    }
    grown.then(|| "enlarge the full files".into())
}

/// Sometimes only a part of it, since a tile stripped to one schedule may not get that one again.
fn drop_unused(draft: &mut Draft, space: &Space, random: &mut Rng) {
    let zeal = if random.bool() { 1.0 } else { random.f64() };
    for at in (0..draft.slots.len()).rev() {
        let slot = &mut draft.slots[at];
        (slot.links).retain(|_, heat| *heat > 0.0 || random.f64() >= zeal);
        if slot.unit.registers > 0 && random.f64() < zeal {
            slot.unit.registers = space.limits.file_size(slot.registers_used);
        }
        if slot.heat() == 0.0 && draft.can_remove(space, at) {
            draft.remove_unit(at);
        }
    }
    draft.buses.retain(|&heat| heat > 0.0);
}

fn add_any_unit(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let types = (0..space.limits.units.len() as u16).filter(|&it| draft.can_add(space, it));
    let unit_type = weighted(types.map(|it| (it, 1.0)), random)?;
    let model = any_unit(draft, random);
    draft.add_unit(space, unit_type, model, random.bool());
    Some(format!("add one {}", space.unit_type(unit_type).name))
}

/// Even the last of its type, as the instruction set may have another way to do its work.
fn remove_any_unit(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    const RASH: f64 = 0.1;
    let chance = |at: usize| {
        let unit_type = draft.slots[at].unit.unit_type;
        let is_spare = draft.count(unit_type) > *space.limits.units[usize::from(unit_type)].start();
        let chance = if draft.can_remove(space, at) {
            1.0
        } else {
            RASH
        };
        (at, f64::from(is_spare) * chance)
    };
    let at = weighted((0..draft.slots.len()).map(chance), random)?;
    let name = &space.unit_type(draft.slots[at].unit.unit_type).name;
    draft.remove_unit(at);
    Some(format!("remove one {name}"))
}

/// The order decides which links are within reach, and where arguments and the stack pointer are.
fn swap_units(draft: &mut Draft, _: &Space, random: &mut Rng) -> Option<String> {
    let (a, b) = (any_unit(draft, random), any_unit(draft, random));
    draft.slots.swap(a, b);
    (a != b).then(|| "swap two units".into())
}

fn move_links(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    for _ in 0..random.u8(1..=4) {
        let at = any_unit(draft, random);
        let links = &mut draft.slots[at].links;
        if let Some(from) = weighted(links.keys().map(|&from| (from, 1.0)), random) {
            links.remove(&from);
        }
        let open = draft.open_links(space).into_iter();
        if let Some((from, to)) = weighted(open.map(|link| (link, 1.0)), random) {
            draft.link(space, from, to, FRESH);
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
    let slot = &mut draft.slots[at];
    let old = slot.unit.registers;
    (old > 0).then(|| {
        slot.unit.registers = space.limits.file_size(random.u16(old / 2..=old * 2));
        slot.registers_used = slot.unit.registers;
        "resize a file".into()
    })
}

fn any_unit(draft: &Draft, random: &mut Rng) -> usize {
    random.usize(..draft.slots.len())
}
