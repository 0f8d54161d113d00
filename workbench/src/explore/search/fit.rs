//! Brings a draft within the space's limits and the walk's budget.

use super::draft::Draft;
use super::weighted;
use crate::explore::space::Space;
use fastrand::Rng;

/// Mends what the limits forbid, at the expense of the coldest parts.
pub fn conform(draft: &mut Draft, space: &Space, random: &mut Rng) {
    let limits = &space.limits;
    for (unit_type, counts) in (0..).zip(&limits.units) {
        while draft.count(unit_type) < *counts.start() {
            let model = draft.of_type(unit_type).last();
            let model = model.unwrap_or_else(|| random.usize(..draft.slots.len()));
            draft.add_unit(space, unit_type, model, true);
        }
        while draft.count(unit_type) > *counts.end() {
            let heats = (draft.of_type(unit_type)).map(|at| (at, draft.slots[at].heat()));
            draft.remove_unit(coldest(heats).expect("there are too many"));
        }
    }
    let buses = (draft.buses.len()).clamp(*limits.buses.start(), *limits.buses.end());
    draft.buses.resize(buses, 0.0);
    let keys: Vec<_> = draft.slots.iter().map(|slot| slot.key).collect();
    for (to, slot) in draft.slots.iter_mut().enumerate() {
        if slot.unit.registers > 0 {
            slot.unit.registers = limits.file_size(slot.unit.registers);
        }
        for (from, key) in keys.iter().enumerate() {
            if !limits.reaches(from, to, slot.unit.unit_type) {
                slot.links.remove(key);
            }
        }
        while slot.links.len() > limits.neighbours {
            let heats = slot.links.iter().map(|(&key, &heat)| (key, heat));
            slot.links
                .remove(&coldest(heats).expect("there are too many"));
        }
    }
}

enum Cut {
    Unit(usize),
    Link { to: usize, from: usize },
    Bus,
    Registers { at: usize, leaving: u16 },
}

/// Removes what seems to be missed least for its cost, until the budget is met or nothing can go.
pub fn shed(draft: &mut Draft, space: &Space, budget: f64, random: &mut Rng) {
    // The guesses at harm are rough, so each kind of part gets its own luck, and each part too.
    let mut luck = || 0.4 + 2.0 * random.f64() * random.f64();
    let moods = [luck(), luck(), luck(), luck()].map(|mood| mood * mood);
    while draft.cost(space) > budget {
        let priced = cuts(draft, space).into_iter().map(|(cut, harm, saving)| {
            let mood = match cut {
                Cut::Unit(_) => moods[0],
                Cut::Link { .. } => moods[1],
                Cut::Bus => moods[2],
                Cut::Registers { .. } => moods[3],
            };
            (cut, harm * mood * luck() / saving)
        });
        match coldest(priced.filter(|(_, price)| price.is_finite())) {
            Some(Cut::Unit(at)) => draft.remove_unit(at),
            Some(Cut::Link { to, from }) => _ = draft.slots[to].links.remove(&from),
            Some(Cut::Bus) => _ = draft.buses.pop(),
            Some(Cut::Registers { at, leaving }) => draft.slots[at].unit.registers = leaving,
            None => break,
        }
    }
}

/// Each cut, with the share of the time that it might add, and the cost that it saves.
fn cuts(draft: &Draft, space: &Space) -> Vec<(Cut, f64, f64)> {
    /// Most of what used a lost part finds another way.
    const STRANDED: f64 = 0.2;
    /// Even an unused part gives the scheduler a choice.
    const CHOICE: f64 = 0.001;
    const SPILL: f64 = 0.002;
    let (costs, limits) = (&space.costs, &space.limits);
    let mut cuts = Vec::new();
    for (at, slot) in draft.slots.iter().enumerate() {
        if draft.can_remove(space, at) {
            let harm = CHOICE + STRANDED * (2.0 * slot.work + slot.moves);
            let links = 2.0 * slot.links.len() as f64 * costs.link;
            let saving = costs.units[usize::from(slot.unit.unit_type)] + links;
            cuts.push((Cut::Unit(at), harm, saving));
        }
        for (&from, heat) in &slot.links {
            let harm = CHOICE + STRANDED * heat;
            cuts.push((Cut::Link { to: at, from }, harm, costs.link));
        }
        let size = slot.unit.registers;
        if size > *limits.registers.start() {
            let spare = size.saturating_sub(slot.registers_used);
            let leaving = limits.file_size(size - spare.div_ceil(2).max(1));
            let harm = if spare > 0 { CHOICE / 4.0 } else { SPILL };
            let saving = f64::from(size - leaving) * costs.register;
            cuts.push((Cut::Registers { at, leaving }, harm, saving));
        }
    }
    if draft.buses.len() > *limits.buses.start() {
        let heat = draft.buses.last().copied().unwrap_or(0.0);
        cuts.push((Cut::Bus, CHOICE + STRANDED * heat, costs.bus));
    }
    cuts
}

/// Spends what is left on links: those that were missed, and those between busy units.
pub fn fill(draft: &mut Draft, space: &Space, budget: f64, random: &mut Rng) {
    while draft.cost(space) + space.costs.link <= budget {
        let heat = |at: usize| draft.slots[at].heat().min(0.5) + 0.01;
        let promise = |(from, to)| {
            let promise = draft.detour(from, to) + 0.1 * heat(from) * heat(to);
            ((from, to), promise)
        };
        let Some((from, to)) = weighted(draft.open_links(space).into_iter().map(promise), random)
        else {
            break;
        };
        draft.link(space, from, to, 0.0);
    }
}

fn coldest<T>(heats: impl Iterator<Item = (T, f64)>) -> Option<T> {
    let coldest = heats.min_by(|a, b| a.1.total_cmp(&b.1));
    coldest.map(|(part, _)| part)
}
