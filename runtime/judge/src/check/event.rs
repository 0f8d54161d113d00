//! A block reduced to its reads and writes of places, which is all that the dataflow needs.

use super::filter::Filter;
use super::subject::Place;
use bowyer_machine::lir::Value;

/// What happens to places in a block, in order of time.
#[derive(Clone, Copy)]
pub enum Event {
    /// The place must hold the value.
    Use {
        place: Place,
        value: Value,
        bundle: u32,
    },
    /// A move reads a place. `transfer` numbers the move within its block.
    Send {
        place: Place,
        transfer: u32,
        filter: Filter,
    },
    /// That move writes its destination.
    Receive { place: Place, transfer: u32 },
    /// An operation's result is written.
    Define { place: Place, value: Value },
    /// The place holds nothing known.
    Lose { place: Place },
    /// A pipelined loop gives a parameter new values, so no place holds the old one.
    Forget { value: Value },
}
