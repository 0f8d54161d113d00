//! The storage that a model tells apart.
//!
//! The registers of a file are interchangeable, and a variable for each would make the solver try
//! every permutation of them. So a file is normally one *bank*, a pool whose registers are assigned
//! afterwards by colouring. Only where that fails is it *split* into a bank for each register.

use crate::problem::{Cell, Network, Place, index_types};
use cranelift_entity::{PrimaryMap, iter_entity_range};
use std::ops::Range;

index_types! {
    /// A single register, or a pool of registers or spill slots.
    BankId;
}

#[derive(Clone, Copy)]
pub struct Bank {
    pub place: Place,
    /// The one register, where the bank is not a pool.
    pub register: Option<u32>,
}

#[derive(Default)]
pub struct Banks {
    pub all: PrimaryMap<BankId, Bank>,
    of_place: PrimaryMap<Place, Range<BankId>>,
}

impl Banks {
    pub fn new(network: &Network, split: &[Place]) -> Self {
        let Banks {
            mut all,
            mut of_place,
        } = Banks::default();
        for (place, data) in &network.places {
            let (first, bank) = (all.next_key(), |register| Bank { place, register });
            if data.capacity == 1 || split.contains(&place) {
                all.extend((0..data.capacity).map(Some).map(bank));
            } else {
                all.push(bank(None));
            }
            of_place.push(first..all.next_key());
        }
        Banks { all, of_place }
    }

    pub fn of(&self, places: impl IntoIterator<Item = Place>) -> impl Iterator<Item = BankId> {
        (places.into_iter()).flat_map(|place| iter_entity_range(self.of_place[place].clone()))
    }

    pub fn at(&self, cell: Cell) -> BankId {
        let first = self.of_place[cell.place].start;
        BankId(first.0 + if self.is_pool(first) { 0 } else { cell.index })
    }

    pub fn place(&self, bank: BankId) -> Place {
        self.all[bank].place
    }

    pub fn is_pool(&self, bank: BankId) -> bool {
        self.all[bank].register.is_none()
    }
}
