//! The moves that change how many sequencers a tile has.

use super::draft::Draft;
use super::moves::Move;
use crate::space::Space;
use fastrand::Rng;

/// There are none if the space fixes the number.
pub fn all(space: &Space) -> Vec<(Move, f64)> {
    match space.sequencers().count() {
        1 => Vec::new(),
        _ => vec![(add, 0.7), (remove, 0.7)],
    }
}

fn add(draft: &mut Draft, space: &Space, random: &mut Rng) -> Option<String> {
    let last = draft.sequencers(space).into_iter().max()?;
    (usize::from(last) + 1 < *space.sequencers().end()).then(|| {
        draft.copy_sequencer(space, random.usize(..draft.units.len()));
        "copy a sequencer with its units".into()
    })
}

/// The last is the one that lockstep code needs least.
fn remove(draft: &mut Draft, space: &Space, _: &mut Rng) -> Option<String> {
    let numbers = draft.sequencers(space);
    let last = usize::from(*numbers.iter().max()?);
    (last >= *space.sequencers().start()).then(|| {
        let own = (0..numbers.len()).filter(|&it| usize::from(numbers[it]) == last);
        own.rev().for_each(|at| draft.remove_unit(at));
        let buses = draft.buses.len();
        draft.buses.truncate(buses - buses / (last + 1));
        "remove a sequencer with its units".into()
    })
}
