//! Makes a tile with several sequencers from copies of one with a single sequencer.

use super::design::{Design, Unit};
use crate::choice::{percent, pick};
use fastrand::Rng;

/// No more units than this are made of a larger tile's copies.
const MOST_UNITS: usize = 24;

/// The copies differ a little, and have some links between them. The result may be invalid.
pub fn repeated(one: &Design, rng: &mut Rng) -> Design {
    let size = one.units.len();
    let count = rng.usize(2..=(MOST_UNITS / size).clamp(2, 5));
    let mut design = Design {
        buses: (one.buses * count).max(1) + rng.usize(..2),
        units: Vec::new(),
        ..one.clone()
    };
    for (copy, unit) in (0..count).flat_map(|copy| one.units.iter().map(move |it| (copy, it))) {
        let mut neighbours = Vec::from_iter(unit.neighbours.iter().map(|it| it + copy * size));
        let other = (copy + rng.usize(1..count)) % count;
        neighbours.extend(
            unit.neighbours
                .iter()
                .filter(|_| percent(rng, 25))
                .map(|it| it + other * size),
        );
        let grows = unit.registers > 0 && percent(rng, 4);
        design.units.push(Unit {
            sequencer: (unit.kind != "BR").then_some(copy),
            neighbours,
            registers: unit.registers + usize::from(grows),
            ..unit.clone()
        });
    }
    // A further sequencer with a single unit is no cluster, and the last copy may need that unit.
    if percent(rng, 25) {
        let branching = design.units.iter().find(|it| it.kind == "BR");
        design
            .units
            .push(branching.expect("every tile has a BR unit").clone());
        let last = (count - 1) * size..count * size;
        let moved = pick(
            rng,
            &Vec::from_iter(last.filter(|&it| design.units[it].kind != "BR")),
        );
        design.units[moved].sequencer = Some(count);
    }
    design
}
