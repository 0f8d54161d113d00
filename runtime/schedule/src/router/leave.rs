//! Ends a block: places its branch, and brings each value to where the successors expect it.

use super::block::Attempt;
use super::board::OPEN;
use super::keep::Goal;
use crate::problem::Fact;

/// How many lengths are tried with the branch placed before the demands.
const TIGHT_LENGTHS: u32 = 4;

impl Attempt<'_, '_> {
    /// Returns the block's length.
    pub fn leave(&mut self) -> Option<u32> {
        let tasks = &self.request.block.tasks;
        let branch = tasks
            .len()
            .checked_sub(1)
            .filter(|&last| tasks[last].is_branch());
        let least = self
            .needed_length()
            .max(branch.map_or(0, |branch| self.ready(branch) + 1));
        let most = self.request.limit.unwrap_or(least + TIGHT_LENGTHS - 1);
        for length in least..=most {
            let (mark, pending) = (self.board.mark(), self.pending.clone());
            if self.leave_after(length, branch).is_some() {
                return Some(length);
            }
            self.board.roll_back(mark);
            self.pending = pending;
            branch
                .into_iter()
                .for_each(|branch| self.issues[branch] = None);
        }
        if self.request.limit.is_some() {
            return None;
        }
        // With no deadline every delivery succeeds, and the branch can follow them all.
        self.deliver_all(None)?;
        if let Some(branch) = branch {
            let (first, span) = (self.needed_length().max(least) - 1, self.network.span);
            self.place_in(
                branch,
                first..=self.board.frontier().max(first) + 2 * span,
                span,
                false,
            )?;
        }
        Some(self.needed_length())
    }

    fn leave_after(&mut self, length: u32, branch: Option<usize>) -> Option<()> {
        if let Some(branch) = branch {
            self.place_in(branch, length - 1..=length - 1, self.network.span, true)?;
        }
        self.deliver_all(Some(length))
    }

    /// The cycles that everything committed so far takes to land.
    fn needed_length(&self) -> u32 {
        let stays = self.board.stays.iter().filter(|stay| stay.needed.is_some());
        let tasks = (0..self.issues.len()).map(|task| self.lands(task));
        stays.map(|stay| stay.from).chain(tasks).max().unwrap_or(0)
    }

    /// The demands are a parallel copy: one waits while another value still needs its spot.
    fn deliver_all(&mut self, deadline: Option<u32>) -> Option<()> {
        let mut waiting = self.request.demands.to_vec();
        waiting.sort_by_key(|demand| !self.network.is_transient(demand.spot.place));
        waiting.retain(|&demand| !self.is_met_for_free(demand, deadline));
        while !waiting.is_empty() {
            let mut blocked = Vec::new();
            for &demand in &waiting {
                match self.blocker(demand) {
                    Some(_) => blocked.push(demand),
                    None => self.deliver(demand, deadline)?,
                }
            }
            if blocked.len() == waiting.len() {
                let blocker = self.blocker(blocked[0])?;
                let goals = [Goal::SpareHaven, Goal::ScratchSlot];
                goals
                    .into_iter()
                    .find_map(|goal| self.evict(blocker, goal, deadline))?;
                if self.blocker(blocked[0]) == Some(blocker) {
                    return None;
                }
            }
            waiting = blocked;
        }
        Some(())
    }

    /// Most demands are for values that merely pass through.
    fn is_met_for_free(&mut self, demand: Fact, deadline: Option<u32>) -> bool {
        let there = self.board.stays_of(demand.value).find(|(_, stay)| {
            stay.spot == demand.spot && stay.booked == OPEN && stay.from <= deadline.unwrap_or(OPEN)
        });
        let Some((stay, _)) = there else { return false };
        self.board.need(stay, OPEN);
        self.consume(demand);
        true
    }

    fn blocker(&self, demand: Fact) -> Option<usize> {
        let (place, memory) = (demand.spot.place, self.network.memory);
        if place != memory && self.board.free(place, OPEN..=OPEN) >> demand.spot.index & 1 == 1 {
            return None;
        }
        let open = self
            .board
            .stays
            .iter()
            .filter(|stay| !stay.is_dropped && stay.booked == OPEN);
        let mut holders = open
            .filter(|stay| stay.spot == demand.spot)
            .map(|stay| stay.value);
        holders.find(|&holder| holder != demand.value)
    }

    fn deliver(&mut self, demand: Fact, deadline: Option<u32>) -> Option<()> {
        let cycles = self.window(deadline);
        let is_transient = self.network.is_transient(demand.spot.place);
        let until = if is_transient { deadline? } else { OPEN };
        if deadline.is_some() && self.pending[demand.value] == 1 {
            self.board.loosen(demand.value, *cycles.start());
        }
        let stay = self.hold(demand.value, Goal::At(demand.spot), cycles, until)?;
        self.board.need(stay, until);
        self.consume(demand);
        Some(())
    }

    fn consume(&mut self, demand: Fact) {
        self.pending[demand.value] -= 1;
        if self.pending[demand.value] == 0 {
            self.board.release(demand.value, None);
        }
    }
}
