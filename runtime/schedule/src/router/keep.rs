//! Keeps values within reach: each one that is still needed has an open booking, its anchor, in a
//! file or in memory. When registers run out, anchors move to memory.

use super::block::{Attempt, BACKFILL};
use super::board::{OPEN, StayId};
use super::search::{Arrival, Via, unpaid};
use crate::network::{Place, Spot};
use crate::problem::Local;
use std::ops::RangeInclusive;

/// Where a value should come to rest.
#[derive(Clone, Copy)]
pub enum Goal {
    At(Spot),
    /// Any free register that the value can leave again.
    Haven,
    /// The same, but not one that a value must end the block in.
    SpareHaven,
    Spill,
    /// A spill slot that is no value's home.
    ScratchSlot,
}

impl Attempt<'_, '_> {
    /// Books a way for a value that is at hand in cycle `since` to outlast everything placed later.
    pub fn anchor(&mut self, value: Local, since: u32) -> Option<StayId> {
        let cycles = since..=since + self.network.span;
        let is_safe = |spot: &Spot| {
            spot.place == self.network.memory || self.network.places[spot.place].is_haven
        };
        let home = self
            .request
            .outlook
            .demands_of(value)
            .iter()
            .copied()
            .find(is_safe);
        // A home in memory is too slow for a value that the block still reads.
        let is_read = self.pending[value] as usize > self.request.outlook.demands_of(value).len();
        let home = home.filter(|spot| !is_read || spot.place != self.network.memory);
        let goals = home
            .map(Goal::At)
            .into_iter()
            .chain([Goal::Haven, Goal::Spill]);
        goals
            .into_iter()
            .find_map(|goal| self.hold(value, goal, cycles.clone(), OPEN))
    }

    /// Moves the value's anchor to `goal`, for good, and frees whatever else it held.
    pub fn evict(&mut self, value: Local, goal: Goal, deadline: Option<u32>) -> Option<()> {
        let stay = self.hold(value, goal, self.window(deadline), OPEN)?;
        self.board.need(stay, self.board.stays[stay].from);
        self.board.release(value, Some(stay));
        Some(())
    }

    /// The cycles in which a route that is booked now may run.
    pub fn window(&self, deadline: Option<u32>) -> RangeInclusive<u32> {
        let now = deadline.unwrap_or(self.board.frontier());
        now.saturating_sub(BACKFILL)..=deadline.unwrap_or(now + 2 * self.network.span)
    }

    /// The values anchored in `place`, or in any register.
    fn residents(&self, place: Option<Place>) -> Vec<Local> {
        let open = self
            .board
            .stays
            .iter()
            .filter(|stay| !stay.is_dropped && stay.booked == OPEN);
        let inside = open
            .filter(|stay| stay.needed != Some(OPEN))
            .filter(|stay| {
                place.map_or(stay.spot.place != self.network.memory, |place| {
                    stay.spot.place == place
                })
            });
        inside.map(|stay| stay.value).collect()
    }

    /// Frees a register in the file of one of the task's units, from the value needed last.
    pub fn make_room(&mut self, task: usize) -> Option<()> {
        let (data, outlook) = (&self.request.block.tasks[task], self.request.outlook);
        let file = self.network.reader(data.choices[0].reader).file?;
        let others = self
            .residents(Some(file))
            .into_iter()
            .filter(|value| !data.uses.contains(value));
        let next_use = |&value: &Local| {
            let mut users = outlook.users_of(value).iter().copied();
            users
                .find(|&user| self.issues[user].is_none())
                .unwrap_or(usize::MAX)
        };
        self.evict(others.max_by_key(next_use)?, Goal::Spill, None)
    }

    pub fn evict_all(&mut self) -> Option<()> {
        let residents = self.residents(None);
        residents
            .into_iter()
            .try_for_each(|value| self.evict(value, Goal::Spill, None))
    }

    /// The registers of `place` that `goal` accepts; for memory, any bit stands for a slot.
    fn accepted(&self, goal: Goal, place: Place) -> u64 {
        let is_haven = self.network.places[place].is_haven;
        match goal {
            Goal::At(spot) if spot.place == place => 1 << (spot.index % u64::BITS),
            Goal::Haven if is_haven => u64::MAX,
            Goal::SpareHaven if is_haven => !self.terms.wanted[place],
            Goal::Spill | Goal::ScratchSlot if place == self.network.memory => u64::MAX,
            _ => 0,
        }
    }

    /// Books the cheapest route that reaches `goal` within `cycles` and stays there through `until`.
    pub fn hold(
        &mut self,
        value: Local,
        goal: Goal,
        cycles: RangeInclusive<u32>,
        until: u32,
    ) -> Option<StayId> {
        let memory = self.network.memory;
        let slot = match goal {
            Goal::At(spot) if spot.place == memory => Some(spot.index),
            _ => None,
        };
        let mut best = self.prolongation(value, goal, *cycles.end(), until);
        if best.is_none_or(|best| best.cost > 0) {
            let vacant = slot.map_or(0, |index| {
                self.vacant_from(Spot {
                    place: memory,
                    index,
                })
            });
            let places: smallvec::SmallVec<[(Place, u64); 16]> = (0..self.network.places.len())
                .map(|place| (place, self.accepted(goal, place)))
                .filter(|&(place, registers)| {
                    registers & self.board.free(place, until..=until) != 0
                })
                .collect();
            self.begin_search(0, value, *cycles.start());
            // An open booking is best started early; one that ends, late.
            let mut last = if places.is_empty() {
                None
            } else {
                Some(*cycles.end())
            };
            let mut cycle = match goal {
                Goal::At(spot) if self.network.places[spot.place].is_fleeting => until,
                _ => vacant.max(*cycles.start()),
            };
            while Some(cycle) <= last {
                for &(place, registers) in &places {
                    let found =
                        self.searches[0].arrival(self.board, self.terms, place, registers, cycle);
                    let Some(mut arrival) = found else { continue };
                    arrival.registers &= self.board.free(place, cycle..=until);
                    arrival.cost += self.resting_price(value, place, cycle, until);
                    if arrival.registers != 0 && best.is_none_or(|best| arrival.cost < best.cost) {
                        best = Some(arrival);
                    }
                }
                if best.is_some() && until == OPEN {
                    last = last.min(Some(cycle + u32::from(cycle == 0)));
                }
                cycle += 1;
            }
        }
        Some(self.searches[0].book_arrival(self.board, self.terms, best?, until, slot))
    }

    fn resting_price(&self, value: Local, place: Place, cycle: u32, until: u32) -> u32 {
        if until != OPEN {
            return (until - cycle) * self.terms.wait_prices[place];
        }
        // Rest near the next reader, and in the file of the unit that made the value.
        let mut users = self.request.outlook.users_of(value).iter();
        let next = users.find(|&&user| self.issues[user].is_none());
        let choices = next.map_or(&[][..], |&user| &self.request.block.tasks[user].choices);
        let delay = choices
            .iter()
            .map(|choice| self.network.reader(choice.reader).delay[place])
            .min();
        let is_own = self
            .board
            .stays_of(value)
            .any(|(_, stay)| self.network.is_same_unit(stay.spot.place, place));
        2 * delay.unwrap_or(0).min(3) + u32::from(!is_own)
    }

    /// The cheapest stay that the value already has at `goal` and can keep through `until`.
    fn prolongation(&self, value: Local, goal: Goal, deadline: u32, until: u32) -> Option<Arrival> {
        let stays = self.board.stays_of(value).filter(|(_, stay)| {
            let Spot { place, index } = stay.spot;
            let bit = 1 << (index % u64::BITS);
            let is_accepted = match goal {
                Goal::At(spot) => spot == stay.spot,
                Goal::ScratchSlot if index < self.terms.scratch_slot => false,
                _ => self.accepted(goal, place) & bit != 0,
            };
            let can_stay = || {
                place != self.network.memory
                    && !self.network.places[place].is_fleeting
                    && self.board.free(place, stay.booked + 1..=until) & bit != 0
            };
            is_accepted && stay.from <= deadline && (stay.booked >= until || can_stay())
        });
        let arrivals = stays.map(|(id, stay)| Arrival {
            cost: unpaid(self.board, self.terms, id),
            place: stay.spot.place,
            registers: 0,
            cycle: stay.from,
            via: Via::Booked(id as u32),
        });
        arrivals.min_by_key(|arrival| arrival.cost)
    }

    /// The first cycle after every booking of the spot; [`OPEN`] if one has no end.
    fn vacant_from(&self, spot: Spot) -> u32 {
        let there = self
            .board
            .stays
            .iter()
            .filter(|stay| stay.spot == spot && !stay.is_dropped);
        there
            .map(|stay| stay.booked.saturating_add(1))
            .max()
            .unwrap_or(0)
    }
}
