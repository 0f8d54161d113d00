//! Finds registers for a task's destinations and state operands, and frees some if there are none.
//!
//! Such a register must be in one given file or state. A destination keeps its register for as long
//! as it has uses, or until another task needs it.

use super::attempt::Attempt;
use super::keep::Goal;
use super::prices::CYCLE;
use super::table::OPEN;
use crate::problem::{
    Binding, Cell, ChoiceId, Issue, Landing, Local, Place, RegisterSet, Task, TaskId,
};
use smallvec::SmallVec;

/// About what it costs to move a value into the register beside the one that it landed in.
const DETOUR: u32 = CYCLE * 3 / 2;

impl Attempt<'_> {
    /// The last cycle for which a destination that lands in `cycle` needs its register.
    fn needed_until(&self, value: Local, cycle: u32) -> u32 {
        if self.uses_left[value] > 0 {
            OPEN
        } else {
            cycle
        }
    }

    /// The registers of `place` that the value must end the block in.
    fn homes(&self, value: Local, place: Place) -> RegisterSet {
        let cells = self.lookahead.exit_cells[value].iter();
        let cells = cells.filter(|cell| cell.place == place);
        cells.fold(0, |homes, cell| homes | cell.bit())
    }

    /// The registers of `place` that are free from `cycle` on once the task has read its operands.
    fn vacated(&self, task: &Task, place: Place, cycle: u32) -> RegisterSet {
        let dying = task.uses.iter().filter(|&&it| self.uses_left[it] == 1);
        let ranges = dying.flat_map(|&value| self.table.ranges_of(value));
        let ranges = ranges.filter(|(_, it)| it.cell.place == place && it.needed < Some(cycle));
        let open = ranges.filter(|(_, it)| it.booked == OPEN);
        open.fold(0, |vacated, (_, it)| vacated | it.cell.bit())
    }

    /// Returns nothing if some destination would find no register.
    pub fn price_of_destinations(&self, task: &Task, choice: ChoiceId, cycle: u32) -> Option<u32> {
        let mut price = 0;
        for (value, Landing { place, latency }) in task.destinations(choice) {
            let lands = cycle + latency;
            let free = self
                .table
                .free(place, lands..=self.needed_until(value, lands));
            let free = Some(free | self.vacated(task, place, lands)).filter(|&it| it != 0)?;
            let homes = self.homes(value, place);
            price += DETOUR * u32::from(homes != 0 && homes & free == 0);
        }
        Some(price)
    }

    /// Books a register for each destination, its own at the block's end if that is free.
    pub fn book_destinations(&mut self, issue: &mut Issue) -> Option<()> {
        let task = &self.block.tasks[issue.task];
        for (value, Landing { place, latency }) in task.destinations(issue.choice) {
            let lands = issue.cycle + latency;
            let until = self.needed_until(value, lands);
            let free = self.table.free(place, lands..=until);
            let wishes = [
                self.homes(value, place),
                !self.prices.exit_registers[place],
                free,
            ];
            let registers = wishes.map(|it| it & free).into_iter().find(|&it| it != 0)?;
            let cell = Cell::new(place, registers.trailing_zeros());
            // No move can follow a branch.
            let exits = &self.lookahead.exit_cells[value];
            if task.is_branch() && exits.iter().any(|&exit| exit != cell) {
                return None;
            }
            self.table.land(Binding { value, cell }, lands..=until);
            issue.destinations.push(cell);
        }
        Some(())
    }

    /// The states that the choice reads and that do not have its operand yet.
    fn states_to_fill(&self, task: &Task, choice: ChoiceId) -> SmallVec<[Place; 2]> {
        let is_there = |value: Local, place: Place| {
            let mut ranges = self.table.ranges_of(value);
            ranges.any(|(_, it)| it.cell.place == place && it.booked == OPEN)
        };
        let operands = task.inputs(choice, self.network);
        let states = operands.filter_map(|(value, inputs)| Some((value, inputs.state?)));
        let missing = states.filter(|&(value, place)| !is_there(value, place));
        missing.map(|(_, place)| place).collect()
    }

    /// The places that are full though the task needs a register there, on its most likely unit.
    fn full_places(&self, task: &Task) -> SmallVec<[Place; 2]> {
        let may_need = |&value: &Local| self.block.values[value].state.is_some();
        if !task.has_destinations() && !task.uses.iter().any(may_need) {
            return SmallVec::new();
        }
        let of_choice = |choice: ChoiceId| {
            let mut places = self.states_to_fill(task, choice);
            let moves = places.len();
            let is_full = |place| self.table.free(place, OPEN..=OPEN) == 0;
            places.retain(|place| is_full(*place));
            for (_, Landing { place, .. }) in task.destinations(choice) {
                if is_full(place)
                    && self.vacated(task, place, OPEN) == 0
                    && !places.contains(&place)
                {
                    places.push(place);
                }
            }
            (2 * moves + places.len(), places)
        };
        let best = task.choices.keys().map(of_choice).min_by_key(|it| it.0);
        best.map(|(_, places)| places).unwrap_or_default()
    }

    /// Moves the value that is needed last out of each place that is too full for the task.
    pub fn make_room(&mut self, task: TaskId) {
        for place in self.full_places(&self.block.tasks[task]) {
            let next_use = |&value: &Local| self.next_use_in(place, value, task);
            let victim = self
                .kept_in(|it| it == place)
                .into_iter()
                .max_by_key(next_use);
            // If this fails, so does the task, and a later resort takes over.
            _ = victim.and_then(|value| {
                (self.evict(value, Goal::RegisterOutside(place), None))
                    .or_else(|| self.evict(value, Goal::Spill, None))
            });
        }
    }

    /// Ranks the value by when a task other than `task`, or else the exit, next wants it in the place.
    fn next_use_in(&self, place: Place, value: Local, task: TaskId) -> u32 {
        let reads_there = |&user: &TaskId| {
            let data = &self.block.tasks[user];
            let delay = |choice| data.inputs_of(choice, value, self.network).delay[place];
            user != task
                && self.issues[user].is_none()
                && data.choices.keys().any(|it| delay(it) == 0)
        };
        let mut users = self.lookahead.users[value].iter().copied();
        let at_the_end = u32::MAX - u32::from(self.homes(value, place) != 0);
        users.find(reads_there).map_or(at_the_end, TaskId::as_u32)
    }

    /// Whether the task had better wait for others to be placed: it would evict a value, or the home
    /// of a destination holds one that a task is about to read.
    pub fn is_premature(&self, task: TaskId) -> bool {
        let data = &self.block.tasks[task];
        let is_imminent = |&user: &TaskId| {
            let reader = &self.block.tasks[user];
            let is_ready = || reader.after.iter().all(|it| self.issues[it.on].is_some());
            let is_pending = user != task && self.issues[user].is_none() && !reader.is_closing();
            is_pending && (user < task || is_ready())
        };
        let mut blockers = data.outputs().iter().flat_map(|&value| {
            let cells = self.lookahead.exit_cells[value].iter();
            cells.filter_map(move |&cell| self.blocker(Binding { value, cell }))
        });
        blockers.any(|value| self.lookahead.users[value].iter().any(is_imminent))
            || !self.full_places(data).is_empty()
    }
}
