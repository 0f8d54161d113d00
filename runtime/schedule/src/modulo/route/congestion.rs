//! A modulo reservation table that may be overbooked, and what each of its slots costs.

use super::prices::{self, CONFLICT, RISE};
use crate::problem::{Network, Place, Reservation, Resource};
use cranelift_entity::EntityRef;

/// A place or a resource, in the cycles that are equal modulo the II.
pub type SlotId = usize;

#[derive(Clone, Copy)]
struct Slot {
    /// Negative if it is overbooked.
    room: i32,
    base: u32,
    /// What it has risen by for being overbooked.
    history: u32,
}

#[derive(Clone)]
pub struct Congestion {
    interval: u32,
    /// 2^64 over the II, rounded up. It gives remainders without a division, by Lemire's method.
    reciprocal: u64,
    /// A row has a column for each place, and then one for each resource.
    places: usize,
    columns: usize,
    slots: Vec<Slot>,
    /// For each slot, what one more user pays.
    prices: Vec<u32>,
}

impl Slot {
    fn price(self, amount: i32) -> u32 {
        let excess = (amount - self.room).clamp(0, amount) as u32;
        self.base + self.history + excess * (CONFLICT + self.history)
    }
}

impl Congestion {
    pub fn new(network: &Network, interval: u32) -> Self {
        let places = (network.places.values())
            .map(|it| (it.registers.count_ones() as i32, prices::of_wait(it.kind)));
        let resources = network.capacities.values().map(|&it| (it.into(), 0));
        let row = Vec::from_iter(places.chain(resources).map(|(room, base)| Slot {
            room,
            base,
            history: 0,
        }));
        let slots = row.repeat(interval as usize);
        Congestion {
            interval,
            reciprocal: (u64::MAX / u64::from(interval)).wrapping_add(1),
            places: network.places.len(),
            columns: row.len(),
            prices: slots.iter().map(|it| it.price(1)).collect(),
            slots,
        }
    }

    fn row_start(&self, cycle: u32) -> usize {
        let fraction = self.reciprocal.wrapping_mul(cycle.into());
        ((u128::from(fraction) * u128::from(self.interval)) >> 64) as usize * self.columns
    }

    pub fn column(&self, resource: Resource) -> usize {
        self.places + resource.index()
    }

    /// The prices of a cycle, by column.
    pub fn row(&self, cycle: u32) -> &[u32] {
        &self.prices[self.row_start(cycle)..][..self.columns]
    }

    pub fn slot(&self, place: Place, cycle: u32) -> SlotId {
        self.row_start(cycle) + place.index()
    }

    /// The slots of an issue in `cycle`, each with the amount that it takes.
    fn claims(&self, reservation: &Reservation, cycle: u32) -> impl Iterator<Item = (SlotId, i32)> {
        (reservation.at(cycle)).map(|(at, it)| {
            (
                self.row_start(at) + self.column(it.resource),
                it.amount.into(),
            )
        })
    }

    pub fn price(&self, reservation: &Reservation, cycle: u32) -> u32 {
        let claims = self.claims(reservation, cycle);
        claims
            .map(|(slot, amount)| self.slots[slot].price(amount))
            .sum()
    }

    /// A negative amount is given back.
    pub fn take(&mut self, slot: SlotId, amount: i32) {
        self.slots[slot].room -= amount;
        self.prices[slot] = self.slots[slot].price(1);
    }

    /// A `sign` of -1 gives the slots back.
    pub fn reserve(&mut self, reservation: &Reservation, cycle: u32, sign: i32) {
        for (at, claim) in reservation.at(cycle) {
            self.take(
                self.row_start(at) + self.column(claim.resource),
                sign * i32::from(claim.amount),
            );
        }
    }

    pub fn is_overbooked(&self, place: Place, cycle: u32) -> bool {
        self.slots[self.slot(place, cycle)].room < 0
    }

    pub fn is_contested(&self, reservation: &Reservation, cycle: u32) -> bool {
        (self.claims(reservation, cycle)).any(|(slot, _)| self.slots[slot].room < 0)
    }

    /// Makes a resource dearer in every cycle.
    pub fn add_to_base(&mut self, resource: Resource, price: u32) {
        for slot in (self.column(resource)..self.slots.len()).step_by(self.columns) {
            self.slots[slot].base += price;
            self.take(slot, 0);
        }
    }

    /// Raises the price of each overbooked slot, and lowers all a little if it `forgets`. Returns the excess in all.
    pub fn end_round(&mut self, forgets: bool) -> u32 {
        let mut total = 0;
        for (slot, price) in self.slots.iter_mut().zip(&mut self.prices) {
            let excess = (-slot.room).max(0) as u32;
            slot.history += excess * RISE;
            if forgets {
                slot.history = prices::faded(slot.history);
            }
            *price = slot.price(1);
            total += excess;
        }
        total
    }
}
