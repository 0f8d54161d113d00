//! The places that the model needs.

use crate::problem::*;
use cranelift_entity::PrimaryMap;
use std::collections::{BTreeMap, BTreeSet};

pub type UsefulPlaces = BTreeMap<ValueClass, PrimaryMap<Place, bool>>;

/// The places that a value of the class can use, less each result register that only moves write and
/// for which one file can stand in. The model's files never fill up, so it loses nothing by that.
pub fn useful_places(
    problem: &Problem,
    class: ValueClass,
    network: &Network,
) -> PrimaryMap<Place, bool> {
    let routes = network.routes(class);
    let transfers = || {
        (network.transfers.iter())
            .filter(|it| routes.allows(it.0))
            .map(|it| it.1)
    };
    let (mut is_fixed, mut operands) = (network.per_place(false), BTreeSet::new());
    for block in problem.blocks.values() {
        (block.arrivals.iter().chain(&block.pins)).for_each(|it| is_fixed[it.cell.place] = true);
        for choice in block.tasks.values().flat_map(|it| it.choices.values()) {
            choice
                .landings
                .iter()
                .for_each(|it| is_fixed[it.place] = true);
            operands.extend(choice.inputs.iter().copied());
        }
    }
    let can_stand_in = |file: Place, place: Place| {
        let reaches_file = |source: &Place| {
            [file, place].contains(source)
                || transfers().any(|it| it.to == file && it.sources.contains(source))
        };
        let reads_both = |sources: &[Place]| !sources.contains(&place) || sources.contains(&file);
        let suits = |it: &Transfer| match it.to {
            to if to == place => it.sources.iter().all(reaches_file),
            to => to == file || reads_both(&it.sources),
        };
        operands
            .iter()
            .all(|&it| reads_both(&Vec::from_iter(network.inputs(it).places())))
            && transfers().all(suits)
    };
    let is_useful = |place: Place| {
        let mut files = network
            .places
            .keys()
            .filter(|&it| network.is_file(it) && routes.admits(it));
        let is_spare =
            matches!(network.places[place].kind, PlaceKind::Result(_)) && !is_fixed[place];
        routes.admits(place) && !(is_spare && files.any(|file| can_stand_in(file, place)))
    };
    network.places.keys().map(is_useful).collect()
}
