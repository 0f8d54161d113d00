//! Keeps values available for uses that are not placed yet, and spills them when registers run out.
//!
//! Each such value has an open booking in a file, a state or memory. Nothing placed later can therefore
//! cut a value off from its uses, and the router never has to backtrack.

use super::attempt::{Attempt, BACKFILL};
use super::path::{Arrival, Via, price_to_commit};
use super::table::{LiveRange, OPEN, RangeId};
use crate::problem::{Binding, Cell, Local, Place, RegisterSet, Slot, TaskId, UNREACHABLE};
use smallvec::SmallVec;
use std::ops::RangeInclusive;

/// Where a value should go.
#[derive(Clone, Copy)]
pub enum Goal {
    At(Cell),
    /// Any free register of a file that the value can leave again.
    Register,
    /// The same, in another place than this.
    RegisterOutside(Place),
    /// The same, but not one that a value must end the block in.
    SpareRegister,
    Spill,
    /// A spill slot that no value uses at a border.
    SpareSlot,
}

impl Attempt<'_> {
    /// Books a way for a value that exists in cycle `since` to outlast everything placed later.
    pub fn keep(&mut self, value: Local, since: u32) -> Option<RangeId> {
        let (network, exits) = (self.network, &self.lookahead.exit_cells[value]);
        let routes = self.block.routes(value, network);
        let is_remote = |place: Place| place == network.memory || network.is_state(place);
        let is_lasting =
            |cell: &&Cell| is_remote(cell.place) || routes.has_register_exit(cell.place);
        // Its cell at the exit is best, unless that is too slow for a value that the block still reads.
        let is_read = self.uses_left[value] as usize > exits.len();
        let exit = exits.iter().find(is_lasting);
        let exit = exit.filter(|cell| !is_read || !is_remote(cell.place));
        let goals = [
            exit.copied().map(Goal::At),
            Some(Goal::Register),
            Some(Goal::Spill),
        ];
        let mut goals = goals.into_iter().flatten();
        goals.find_map(|goal| self.hold(value, goal, since..=since + network.diameter, OPEN))
    }

    /// Moves the value's open booking to `goal` for good, and frees whatever else it held.
    pub fn evict(&mut self, value: Local, goal: Goal, deadline: Option<u32>) -> Option<()> {
        let range = self.hold(value, goal, self.route_window(deadline), OPEN)?;
        self.table.need(range, self.table[range].from);
        self.table.release(value, Some(range));
        Some(())
    }

    /// The cycles in which a route that is booked now may run.
    pub fn route_window(&self, deadline: Option<u32>) -> RangeInclusive<u32> {
        let now = deadline.unwrap_or(self.table.frontier());
        now.saturating_sub(BACKFILL)..=deadline.unwrap_or(now + 2 * self.network.diameter)
    }

    /// The values that are kept in one of the places, and could be moved out.
    pub fn kept_in(&self, is_among: impl Fn(Place) -> bool) -> Vec<Local> {
        let can_leave = |&LiveRange { value, cell, .. }: &LiveRange| {
            let routes = self.block.routes(value, self.network);
            routes.distance(cell.place, self.network.memory) < UNREACHABLE
        };
        let movable = self
            .table
            .open_ranges()
            .filter(|it| it.needed != Some(OPEN));
        let inside = movable.filter(|range| is_among(range.cell.place) && can_leave(range));
        inside.map(|range| range.value).collect()
    }

    /// Another value that is kept in the binding's cell.
    pub fn blocker(&self, Binding { value, cell }: Binding) -> Option<Local> {
        let is_register = cell.place != self.network.memory;
        if is_register && self.table.free(cell.place, OPEN..=OPEN) & cell.bit() != 0 {
            return None;
        }
        let there = self.table.open_ranges().filter(|range| range.cell == cell);
        there.map(|range| range.value).find(|&it| it != value)
    }

    /// Frees a register in the file of the task's first unit, by spilling the value needed last.
    pub fn spill_one(&mut self, task: TaskId) -> Option<()> {
        let task = &self.block.tasks[task];
        let file = self.network.file_of(task.choices.values().next()?.unit)?;
        let mut others = self.kept_in(|place| place == file);
        others.retain(|value| !task.uses.contains(value));
        let next_use = |&value: &Local| self.next_user(value).map_or(u32::MAX, TaskId::as_u32);
        self.evict(others.into_iter().max_by_key(next_use)?, Goal::Spill, None)
    }

    pub fn spill_all(&mut self) -> Option<()> {
        let mut values = self.kept_in(|it| it != self.network.memory).into_iter();
        values.try_for_each(|value| self.evict(value, Goal::Spill, None))
    }

    /// The registers of `place` that `goal` accepts. For memory, any bit stands for a slot.
    #[inline]
    fn accepted(&self, value: Local, goal: Goal, place: Place) -> RegisterSet {
        let can_leave = (self.block.routes(value, self.network)).has_register_exit(place);
        match goal {
            Goal::At(cell) if cell.place == place => cell.bit(),
            Goal::Register if can_leave => RegisterSet::MAX,
            Goal::RegisterOutside(other) if can_leave && other != place => RegisterSet::MAX,
            Goal::SpareRegister if can_leave => !self.prices.exit_registers[place],
            Goal::Spill | Goal::SpareSlot if place == self.network.memory => RegisterSet::MAX,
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
    ) -> Option<RangeId> {
        let (mut first, mut last) = (*cycles.start(), *cycles.end());
        let mut slot = None;
        match goal {
            Goal::At(cell) if cell.place == self.network.memory => {
                (first, slot) = (first.max(self.vacant_from(cell)), Some(cell.index))
            }
            Goal::At(cell) if self.network.places[cell.place].expires_each_cycle => first = until,
            _ => {}
        }
        let mut best = self.extension(value, goal, last, until);
        if best.is_none_or(|best| best.cost > 0) {
            let targets: SmallVec<[(Place, RegisterSet); 16]> = (self.network.places.keys())
                .map(|place| (place, self.accepted(value, goal, place)))
                .filter(|&(place, them)| them & self.table.free(place, until..=until) != 0)
                .collect();
            self.begin_search(0, value, *cycles.start());
            let mut cycle = first;
            while cycle <= last && !targets.is_empty() {
                let found = targets
                    .iter()
                    .filter_map(|&it| self.arrival(value, it, cycle, until));
                best = best.into_iter().chain(found).min_by_key(|it| it.cost);
                // An open booking is best started early, so the first cycle with a route will do.
                if best.is_some() && until == OPEN {
                    last = last.min(cycle.max(1));
                }
                cycle += 1;
            }
        }
        Some(self.searches[0].book_arrival(&mut self.table, self.prices, best?, until, slot))
    }

    /// The cheapest way into `target` in `cycle`, with the price of staying there through `until`.
    fn arrival(
        &mut self,
        value: Local,
        target: (Place, RegisterSet),
        cycle: u32,
        until: u32,
    ) -> Option<Arrival> {
        let mut arrival = self.searches[0].arrival(&self.table, self.prices, target, cycle)?;
        arrival.registers &= self.table.free(arrival.place, cycle..=until);
        arrival.cost += match until {
            OPEN => self.price_of_keeping(value, arrival.place),
            _ => (until - cycle) * self.prices.waits[arrival.place],
        };
        (arrival.registers != 0).then_some(arrival)
    }

    /// A value is best kept near its next reader, and in the file of the unit that computed it.
    fn price_of_keeping(&self, value: Local, place: Place) -> u32 {
        let delay = self.next_user(value).and_then(|user| {
            let user = &self.block.tasks[user];
            let delay = |choice| user.inputs_of(choice, value, self.network).delay[place];
            user.choices.keys().map(delay).min()
        });
        let mut ranges = self.table.ranges_of(value);
        let is_own = ranges.any(|(_, range)| self.network.is_same_unit(range.cell.place, place));
        2 * delay.unwrap_or(0).min(3) + u32::from(!is_own)
    }

    /// The cheapest live range that the value already has at `goal` and can keep through `until`.
    fn extension(&self, value: Local, goal: Goal, deadline: u32, until: u32) -> Option<Arrival> {
        let suits = |&LiveRange {
                         cell, from, booked, ..
                     }: &LiveRange| {
            let is_accepted = match goal {
                Goal::At(wanted) => wanted == cell,
                Goal::SpareSlot if Slot::at(cell.index).number < self.prices.first_free_slot => {
                    false
                }
                _ => self.accepted(value, goal, cell.place) & cell.bit() != 0,
            };
            let can_stay = || {
                cell.place != self.network.memory
                    && !self.network.places[cell.place].expires_each_cycle
                    && self.table.free(cell.place, booked + 1..=until) & cell.bit() != 0
            };
            is_accepted && from <= deadline && (booked >= until || can_stay())
        };
        let ranges = self.table.ranges_of(value).filter(|it| suits(it.1));
        let arrivals = ranges.map(|(id, range)| Arrival {
            cost: price_to_commit(&self.table, self.prices, id),
            place: range.cell.place,
            registers: 0,
            cycle: range.from,
            via: Via::Booked(id),
        });
        arrivals.min_by_key(|arrival| arrival.cost)
    }

    /// The first cycle after every booking of the cell, or [`OPEN`] if one has no end.
    fn vacant_from(&self, cell: Cell) -> u32 {
        let there = self.table.ranges().filter(|range| range.cell == cell);
        let ends = there.map(|range| range.booked.saturating_add(1));
        ends.max().unwrap_or(0)
    }
}
