//! Brings a draft within the space's limits and the walk's budget.

use super::draft::{Draft, UnitKey};
use super::weighted::weighted;
use crate::space::Space;
use fastrand::Rng;

/// Adds what the limits demand, and removes the least used of what they forbid.
pub fn enforce_limits(draft: &mut Draft, space: &Space, random: &mut Rng) {
    let limits = &space.limits;
    for (unit_type, counts) in (0..).zip(&limits.units) {
        while draft.count(unit_type) < *counts.start() {
            let model = draft.of_type(unit_type).last();
            let model = model.unwrap_or_else(|| random.usize(..draft.units.len()));
            draft.add_unit(space, unit_type, model, true);
        }
        while draft.count(unit_type) > *counts.end() {
            let loads = (draft.of_type(unit_type)).map(|at| (at, draft.units[at].load()));
            draft.remove_unit(least(loads).expect("there are too many"));
        }
    }
    let buses = (draft.buses.len()).clamp(*limits.buses.start(), *limits.buses.end());
    draft.buses.resize(buses, 0.0);
    let keys: Vec<_> = draft.units.iter().map(|slot| slot.key).collect();
    for (to, slot) in draft.units.iter_mut().enumerate() {
        if slot.unit.registers > 0 {
            slot.unit.registers = limits.file_size(slot.unit.registers);
        }
        for (from, key) in keys.iter().enumerate() {
            if !limits.reaches(from, to, slot.unit.unit_type) {
                slot.links.remove(key);
            }
        }
        while slot.links.len() > limits.neighbours {
            let loads = slot.links.iter().map(|(&key, &load)| (key, load));
            slot.links
                .remove(&least(loads).expect("there are too many"));
        }
    }
}

/// A part that could be removed.
enum Cut {
    Unit(usize),
    Link { to: usize, from: UnitKey },
    Bus,
    Registers { at: usize, remaining: u16 },
}

/// Removes the parts that seem to save the fewest cycles for their cost, until the budget is met or
/// nothing more can go.
pub fn trim_to_budget(
    draft: &mut Draft,
    space: &Space,
    budget: f64,
    random: &mut Rng,
) -> Option<String> {
    (draft.cost(space) > budget).then_some(())?;
    // The estimates are rough, so they get a random factor for each kind of part and for each part.
    let mut noise = || 0.4 + 2.0 * random.f64() * random.f64();
    let kind_factors = [noise(), noise(), noise(), noise()].map(|factor| factor * factor);
    while draft.cost(space) > budget {
        let priced = cuts(draft, space).into_iter().map(|(cut, harm, saving)| {
            let factor = match cut {
                Cut::Unit(_) => kind_factors[0],
                Cut::Link { .. } => kind_factors[1],
                Cut::Bus => kind_factors[2],
                Cut::Registers { .. } => kind_factors[3],
            };
            (cut, harm * factor * noise() / saving)
        });
        match least(priced.filter(|(_, price)| price.is_finite())) {
            Some(Cut::Unit(at)) => draft.remove_unit(at),
            Some(Cut::Link { to, from }) => _ = draft.units[to].links.remove(&from),
            Some(Cut::Bus) => _ = draft.buses.pop(),
            Some(Cut::Registers { at, remaining }) => draft.units[at].unit.registers = remaining,
            None => break,
        }
    }
    Some("remove the least used parts".into())
}

/// Each cut, with the share of the time that it might add, and the cost that it saves.
fn cuts(draft: &Draft, space: &Space) -> Vec<(Cut, f64, f64)> {
    /// The share of a removed part's load that becomes extra cycles. The rest finds another way.
    const HARM_PER_LOAD: f64 = 0.2;
    /// Removing even an unused part does some harm, as it gave the scheduler a choice.
    const LEAST_HARM: f64 = 0.001;
    const SPILL_HARM: f64 = 0.002;
    let (costs, limits) = (&draft.costs, &space.limits);
    let mut cuts = Vec::new();
    for (at, slot) in draft.units.iter().enumerate() {
        if draft.can_remove(space, at) {
            let harm = LEAST_HARM + HARM_PER_LOAD * (2.0 * slot.work + slot.moves);
            let links = 2.0 * slot.links.len() as f64 * costs.link;
            let saving = costs.units[usize::from(slot.unit.unit_type)] + links;
            cuts.push((Cut::Unit(at), harm, saving));
        }
        for (&from, load) in &slot.links {
            let harm = LEAST_HARM + HARM_PER_LOAD * load;
            cuts.push((Cut::Link { to: at, from }, harm, costs.link));
        }
        let size = slot.unit.registers;
        if size > *limits.registers.start() {
            let spare = size.saturating_sub(slot.registers_used);
            let remaining = limits.file_size(size - spare.div_ceil(2).max(1));
            let harm = if spare > 0 {
                LEAST_HARM / 4.0
            } else {
                SPILL_HARM
            };
            let saving = f64::from(size - remaining) * costs.register;
            cuts.push((Cut::Registers { at, remaining }, harm, saving));
        }
    }
    if draft.buses.len() > *limits.buses.start() {
        let load = draft.buses.last().copied().unwrap_or(0.0);
        cuts.push((Cut::Bus, LEAST_HARM + HARM_PER_LOAD * load, costs.bus));
    }
    cuts
}

/// Spends what is left on links: those that would have saved a detour, and those between busy units.
pub fn spend_on_links(
    draft: &mut Draft,
    space: &Space,
    budget: f64,
    random: &mut Rng,
) -> Option<String> {
    let before = draft.cost(space);
    while draft.cost(space) + draft.costs.link <= budget {
        let load = |at: usize| draft.units[at].load().min(0.5) + 0.01;
        let weight = |(from, to)| {
            let weight = draft.detour(from, to) + 0.1 * load(from) * load(to);
            ((from, to), weight)
        };
        let Some((from, to)) = weighted(draft.open_links(space).into_iter().map(weight), random)
        else {
            break;
        };
        draft.link(space, from, to, 0.0);
    }
    (draft.cost(space) > before).then(|| "spend the rest on links".into())
}

fn least<T>(loads: impl Iterator<Item = (T, f64)>) -> Option<T> {
    let least = loads.min_by(|a, b| a.1.total_cmp(&b.1));
    least.map(|(part, _)| part)
}
