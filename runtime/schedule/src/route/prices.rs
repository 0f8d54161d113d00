//! What the router pays for each step of a route.

use crate::problem::{Local, Network, Place, PlaceKind, RegisterSet, Transfer, TransferId};
use bowyer_model::CopyKind;
use cranelift_entity::PrimaryMap;

/// The price of one cycle on the critical path. All other prices are set against it.
pub const CYCLE: u32 = 24;

pub struct Prices {
    pub transfers: PrimaryMap<TransferId, u32>,
    /// For each cycle that a value waits in the place.
    pub waits: PrimaryMap<Place, u32>,
    /// The registers that some value must end the block in, which other values avoid.
    pub exit_registers: PrimaryMap<Place, RegisterSet>,
    /// Empty unless the block may choose where its values enter.
    pub entry_options: EntryOptions,
    /// The number of the first spill slot that no value uses at a border.
    pub first_free_slot: u32,
}

/// For each value that is live on entry, an option for every place, or no options at all.
pub type EntryOptions = PrimaryMap<Local, PrimaryMap<Place, EntryOption>>;

/// The terms on which a block's predecessors could leave a value in one place.
#[derive(Clone, Copy, Default)]
pub struct EntryOption {
    pub registers: RegisterSet,
    pub preferred: RegisterSet,
    pub price: u32,
}

impl Prices {
    pub fn new(network: &Network, first_free_slot: u32) -> Self {
        let transfer = |transfer: &Transfer| match transfer.kind {
            CopyKind::Write(_) => 3,
            CopyKind::Copy(_) | CopyKind::Global(_) => 7,
            CopyKind::Get(..) | CopyKind::Set(..) => 8,
            CopyKind::Store(_) | CopyKind::Load(_) => 20,
        };
        let wait = |kind| match kind {
            PlaceKind::State(_) => 1,
            PlaceKind::Result(_) => 2,
            PlaceKind::Bus(_) => 4,
            PlaceKind::File(_) | PlaceKind::Memory => 0,
        };
        Prices {
            transfers: network.transfers.values().map(transfer).collect(),
            waits: network.places.values().map(|it| wait(it.kind)).collect(),
            exit_registers: network.per_place(0),
            entry_options: PrimaryMap::new(),
            first_free_slot,
        }
    }

    pub fn entry_option(&self, value: Local, place: Place) -> Option<&EntryOption> {
        self.entry_options.get(value)?.get(place)
    }
}
