//! What the modulo router pays for each part of a kernel, before conflicts have raised that.

use crate::problem::PlaceKind;
use bowyer_model::CopyKind;

/// For overbooking a slot or a bank.
pub const CONFLICT: u32 = 45;
/// What a round of conflict adds to a price.
pub const RISE: u32 = 20;
/// For a dependence that is not kept, and for each cycle that it is short by.
pub const BROKEN_EDGE: u32 = 120;
pub const LATE_CYCLE: u32 = 60;
/// For a cycle on a unit that the tasks are expected to fill.
pub const SCARCE_UNIT: u32 = 48;
/// For the moves that keep a value for one more II.
pub const PASSING_ON: u32 = 24;
/// In the first placement, for a cycle of delay and for a cycle of routing to a reader.
pub const DELAY: u32 = 16;
pub const DISTANCE: u32 = 24;
/// A delay of a whole II costs at most this, so that a long iteration is spread out rather than overbooked.
pub const INTERVAL_DELAY: u32 = 144;
/// The random part of a task's price is less than this.
pub const NOISE: u32 = 8;

pub fn of_move(kind: CopyKind) -> u32 {
    match kind {
        CopyKind::Write(_) => 10,
        _ => 24,
    }
}

/// For an invariant in one more file, where the code before the loop must put it. Registers are
/// scarce if the loop has many.
pub fn of_invariant(count: usize) -> u32 {
    12 + 3 * count as u32
}

/// For each cycle that a value lies in a place.
pub fn of_wait(kind: PlaceKind) -> u32 {
    match kind {
        PlaceKind::Result(_) | PlaceKind::Bus(_) => 8,
        PlaceKind::State(_) => 4,
        PlaceKind::File(_) | PlaceKind::Memory => 1,
    }
}

pub fn faded(rise: u32) -> u32 {
    rise - rise.div_ceil(8)
}
