//! Makes a child of a tile by a few moves. Each function returns what was done, in words.

use super::draft::Draft;
use super::weighted::weighted;
use super::{fit, moves, operations, sequencers, sizes, timing};
use crate::space::Space;
use fastrand::Rng;

const TRIM_PROBABILITY: f64 = 0.15;

/// For the measure of weights. Only the units, links, buses and files change.
pub fn within_budget(
    draft: &mut Draft,
    space: &Space,
    budget: f64,
    random: &mut Rng,
) -> Vec<String> {
    const LINK_PROBABILITY: f64 = 0.7;
    let mut changes = Vec::new();
    let trims = random.f64() < TRIM_PROBABILITY;
    if trims {
        changes.extend(moves::drop_unused(draft, space, random));
    } else {
        for _ in 0..*random.choice(&[1, 1, 2, 2, 3, 4]).unwrap_or(&1) {
            let chosen = weighted(
                moves::all(draft).into_iter().chain(sequencers::all(space)),
                random,
            );
            changes.extend(chosen.and_then(|chosen| chosen(draft, space, random)));
        }
    }
    fit::enforce_limits(draft, space, random);
    changes.extend(fit::trim_to_budget(draft, space, budget, random));
    if !trims && random.f64() < LINK_PROBABILITY {
        changes.extend(fit::spend_on_links(draft, space, budget, random));
    }
    changes
}

/// For the measure of area, where everything may change and the walk's score says what paid.
pub fn freely(draft: &mut Draft, space: &Space, random: &mut Rng) -> Vec<String> {
    /// The moves of `moves` are many, and most of them add hardware.
    const STRUCTURE_WEIGHT: f64 = 3.0;
    let mut changes = Vec::from_iter(operations::drop_unneeded(draft, space));
    changes.extend(operations::add_discovered(draft, space, random));
    for _ in 0..*random.choice(&[1, 1, 2, 2, 3]).unwrap_or(&1) {
        let structure = moves::all(draft);
        let scale = STRUCTURE_WEIGHT / structure.iter().map(|it| it.1).sum::<f64>();
        let all = (structure
            .into_iter()
            .map(|(it, weight)| (it, weight * scale)))
        .chain(operations::all(draft, space))
        .chain(timing::all(draft, space))
        .chain(sizes::all(draft, space))
        .chain(sequencers::all(space));
        changes.extend(weighted(all, random).and_then(|chosen| chosen(draft, space, random)));
    }
    fit::enforce_limits(draft, space, random);
    changes.extend(space.period.and_then(|it| timing::retime(draft, space, it)));
    changes
}
