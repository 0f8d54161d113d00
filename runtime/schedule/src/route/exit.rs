//! Ends a block: places its branch and what stays in flight, and brings each value to where the
//! successors expect it.

use super::attempt::{Attempt, Deferral};
use super::keep::Goal;
use super::prices::CYCLE;
use super::table::OPEN;
use crate::problem::{Binding, Cell, Local, Place, Task, TaskId, UNREACHABLE};

/// Without a limit, this many lengths are tried before the branch is left to follow all the moves.
const TIGHT_LENGTHS: u32 = 4;

/// How many cycles before the block's end a closing task issues.
fn lead(task: &Task) -> u32 {
    if task.is_branch() { 1 } else { task.min_span() }
}

impl Attempt<'_> {
    /// Returns the block's length.
    pub fn finish(&mut self) -> Option<u32> {
        let last = self.block.tasks.last();
        let branch = last.filter(|it| it.1.is_branch()).map(|(id, _)| id);
        branch.into_iter().for_each(|it| self.prepare_for(it));
        let tasks = &self.block.tasks;
        let closing = Vec::from_iter(tasks.keys().rev().filter(|&it| tasks[it].is_closing()));
        let least = closing.iter().map(|&it| self.ready(it) + lead(&tasks[it]));
        let least = least.fold(self.length(), u32::max);
        let lengths = least..=self.request.limit.unwrap_or(least + TIGHT_LENGTHS - 1);
        let may_defer = !self.request.deferrable.is_empty();
        let last_resort = lengths.clone().last().filter(|_| may_defer);
        let tries = (lengths.map(|it| (it, false))).chain(last_resort.map(|it| (it, true)));
        for (length, may_defer) in tries {
            let deliver = |this: &mut Self| this.deliver_all(Some(length), &[], may_defer);
            if self.try_to_close(&closing, length, true, deliver) {
                return Some(length);
            }
        }
        if self.request.limit.is_some() {
            return None;
        }
        // With no deadline every move succeeds.
        let last_results = branch.map_or(&[][..], |it| self.block.tasks[it].outputs());
        self.deliver_all(None, last_results, false)?;
        if closing.len() > usize::from(branch.is_some()) {
            // These compete for the last cycles, so this alone can fail.
            let first = self.length().max(least);
            let mut lengths = first..=self.table.frontier().max(first) + 3 * self.network.diameter;
            return lengths.find(|&length| {
                let has_landed = |this: &mut Self| (this.length() == length).then_some(());
                self.try_to_close(&closing, length, false, has_landed)
            });
        } else if let Some(branch) = branch {
            let (first, diameter) = (self.length().max(least) - 1, self.network.diameter);
            let last = self.table.frontier().max(first) + 2 * diameter;
            (self.place_in(branch, first..=last, diameter, false))
                .or_else(|| self.place_alone(branch))?;
        }
        Some(self.length())
    }

    /// Frees the registers that the branch needs, above all those that its results must land in.
    fn prepare_for(&mut self, branch: TaskId) {
        let task = &self.block.tasks[branch];
        let results = self
            .request
            .exit
            .iter()
            .filter(|it| task.results.contains(&it.value));
        for &result in results {
            let outlasts = |it: &Local| self.uses_left[*it] > u32::from(task.uses.contains(it));
            if let Some(blocker) = self.blocker(result).filter(outlasts) {
                _ = self.move_aside(blocker, None);
            }
        }
        self.make_room(branch);
    }

    /// Moves a value to a cell that no value must end the block in.
    fn move_aside(&mut self, value: Local, deadline: Option<u32>) -> Option<()> {
        (self.evict(value, Goal::SpareRegister, deadline))
            .or_else(|| self.evict(value, Goal::SpareSlot, deadline))
    }

    /// Places the closing tasks for this length, and then does `rest`. If that fails, it is all undone.
    fn try_to_close(
        &mut self,
        closing: &[TaskId],
        length: u32,
        may_reroute: bool,
        rest: impl FnOnce(&mut Self) -> Option<()>,
    ) -> bool {
        let (mark, uses_left) = (self.table.mark(), self.uses_left.clone());
        let place = |&task: &TaskId| {
            let cycle = length - lead(&self.block.tasks[task]);
            (self.place_in(task, cycle..=cycle, self.network.diameter, may_reroute)).is_some()
        };
        let fits = closing.iter().all(place) && rest(self).is_some();
        if !fits {
            self.table.roll_back(mark);
            self.uses_left = uses_left;
            closing.iter().for_each(|&it| self.issues[it] = None);
        }
        fits
    }

    /// The cycles that everything committed so far takes to land.
    fn length(&self) -> u32 {
        let ranges = self.table.ranges().filter(|range| range.needed.is_some());
        let issues = self.issues.values().flatten();
        let issues = issues.map(|issue| issue.lands(&self.block.tasks));
        ranges.map(|it| it.from).chain(issues).max().unwrap_or(0)
    }

    /// The exit bindings are a parallel copy: one waits while another value still needs its cell. If
    /// all of them wait, they form a cycle, which is broken by moving one value aside.
    fn deliver_all(
        &mut self,
        deadline: Option<u32>,
        except: &[Local],
        may_defer: bool,
    ) -> Option<()> {
        let mut waiting = self.request.exit.to_vec();
        waiting.retain(|it| !except.contains(&it.value));
        waiting.sort_by_key(|it| !self.network.is_transient(it.cell.place));
        waiting.retain(|&it| !self.deliver_in_place(it, deadline));
        while !waiting.is_empty() {
            let mut blocked = Vec::new();
            for &binding in &waiting {
                match self.blocker(binding) {
                    Some(_) => blocked.push(binding),
                    None if may_defer => self.deliver_or_defer(binding, deadline?)?,
                    None => self.deliver(binding, deadline)?,
                }
            }
            if blocked.len() == waiting.len() {
                let blocker = self.blocker(blocked[0])?;
                self.move_aside(blocker, deadline)?;
                if self.blocker(blocked[0]) == Some(blocker) {
                    return None;
                }
            }
            waiting = blocked;
        }
        Some(())
    }

    /// Succeeds if the value is kept in that cell already, as most that only pass through are.
    fn deliver_in_place(&mut self, binding: Binding, deadline: Option<u32>) -> bool {
        let there = self.table.ranges_of(binding.value).find(|(_, it)| {
            it.cell == binding.cell && it.booked == OPEN && it.from <= deadline.unwrap_or(OPEN)
        });
        let Some((range, _)) = there else {
            return false;
        };
        self.table.need(range, OPEN);
        self.count_use(binding.value);
        true
    }

    fn deliver(&mut self, Binding { value, cell }: Binding, deadline: Option<u32>) -> Option<()> {
        let cycles = self.route_window(deadline);
        let is_transient = self.network.is_transient(cell.place);
        let until = if is_transient { deadline? } else { OPEN };
        if deadline.is_some() && self.uses_left[value] == 1 {
            self.table.release_moves(value, *cycles.start());
        }
        let range = self.hold(value, Goal::At(cell), cycles, until)?;
        self.table.need(range, until);
        self.count_use(value);
        Some(())
    }

    fn deliver_or_defer(&mut self, wanted: Binding, deadline: u32) -> Option<()> {
        let (mark, value, network) = (self.table.mark(), wanted.value, self.network);
        if self.deliver(wanted, Some(deadline)).is_some() {
            return Some(());
        }
        self.request.deferrable.binary_search(&wanted).ok()?;
        self.table.roll_back(mark);
        self.begin_search(0, value, *self.route_window(Some(deadline)).start());
        let (search, routes) = (&mut self.searches[0], self.block.routes(value, network));
        search.extend(&self.table, self.prices, deadline);
        let is_taken = |cell: Cell| {
            let mut exit = self.request.exit.iter();
            exit.any(|it| it.cell == cell && it.value != value)
        };
        // The successors have to take the value the rest of the way.
        let price = |place: Place| {
            let is_open = place != network.memory
                && network.can_enter_in(place, usize::MAX)
                && !(network.is_transient(place) && is_taken(Cell::new(place, 0)));
            let (price, _) = search
                .cheapest([place].into_iter(), deadline)
                .filter(|_| is_open)?;
            let rest = routes.distance(place, wanted.cell.place);
            (rest < UNREACHABLE).then_some((price + rest * CYCLE / 2, place))
        };
        let (_, place) = network.places.keys().filter_map(price).min()?;
        let range = search.book(&mut self.table, self.prices, place, deadline);
        let left_in = Some(self.table[range].cell).filter(|&it| !is_taken(it))?;
        self.table.need(range, deadline);
        self.count_use(value);
        self.deferrals.push(Deferral { wanted, left_in });
        Some(())
    }

    fn count_use(&mut self, value: Local) {
        self.uses_left[value] -= 1;
        if self.uses_left[value] == 0 {
            self.table.release(value, None);
        }
    }
}
