//! Fits a scheduled block to new borders without moving any task.
//!
//! The code is booked in a table again, less the moves whose source has gone from the entry and those
//! that nothing needs any more. Whatever a task or the exit then lacks is routed through the free
//! slots. That is far quicker than routing the block anew, and keeps what earlier search has won.

use super::path::PathSearch;
use super::prices::Prices;
use super::table::{OPEN, RangeId, Source, Table};
use crate::problem::*;

/// What it costs the predecessors to leave a value in a cell, if they can.
pub type Offer<'a> = &'a dyn Fn(Binding) -> Option<u32>;

pub struct Patch<'a> {
    pub block: &'a BlockProblem,
    pub code: &'a BlockPlan,
    pub network: &'a Network,
    pub prices: &'a Prices,
    pub search: &'a mut PathSearch,
    pub table: Table<'a>,
}

impl Patch<'_> {
    pub fn apply(mut self, exit: &[Binding], offer: Offer) -> Option<BlockPlan> {
        let (tasks, length) = (&self.block.tasks, self.code.length);
        self.book_code();
        let mut issues = self.code.issues.clone();
        let mut unread = Vec::new();
        for (index, issue) in issues.iter().enumerate() {
            for (position, read) in issue.reads(tasks).enumerate() {
                if !self.need(read, issue.cycle) {
                    unread.push((issue.cycle, index, position, read.value));
                }
            }
        }
        let mut missing = exit.to_vec();
        missing.retain(|&binding| !self.need(binding, length));
        let mut is_wanted = self.block.per_value(false);
        unread.iter().for_each(|it| is_wanted[it.3] = true);
        missing.iter().for_each(|it| is_wanted[it.value] = true);
        for (value, _) in is_wanted.iter().filter(|it| !it.1) {
            self.table.release(value, None);
        }
        unread.sort_unstable();
        for (_, index, position, _) in unread {
            issues[index].sources[position] = self.fetch(&issues[index], position)?;
        }
        for binding in missing {
            self.deliver(binding, offer)?;
        }
        let mut code = self.table.plan(length, issues);
        code.compact(tasks, self.network);
        Some(code)
    }

    fn book_code(&mut self) {
        for &Binding { value, cell } in &self.code.entry {
            self.table.add(value, cell, 0..=0, Source::Entry(0));
        }
        for issue in &self.code.issues {
            self.table.issue(issue, &self.block.tasks);
        }
        let mut moves = self.code.moves.clone();
        moves.sort_by_key(|step| step.cycle);
        for step in moves {
            if let Some(source) = self.extend(step.reads(), step.cycle) {
                let (lands, source) = (
                    step.lands(self.network),
                    Source::Move(step.transfer, source),
                );
                self.table.add(step.value, step.to, lands..=lands, source);
            }
        }
    }

    /// Books the value's live range in the cell up to `cycle`, if it is still there then.
    fn extend(&mut self, Binding { value, cell }: Binding, cycle: u32) -> Option<RangeId> {
        let ranges = self.table.ranges_of(value);
        let there = ranges.filter(|(_, it)| it.cell == cell && it.from <= cycle);
        let (id, range) = there.max_by_key(|(_, it)| it.from)?;
        if range.booked < cycle {
            let cycles = range.booked + 1..=cycle;
            let overwrites =
                |step: &Move| step.to == cell && cycles.contains(&step.lands(self.network));
            let stays = match cell.place == self.network.memory {
                true => !self.code.moves.iter().any(overwrites),
                false => {
                    !self.network.places[cell.place].expires_each_cycle
                        && self.table.free(cell.place, cycles.clone()) & cell.bit() != 0
                }
            };
            stays.then(|| self.table.rebook(id, cycle))?;
        }
        Some(id)
    }

    fn need(&mut self, binding: Binding, cycle: u32) -> bool {
        let range = self.extend(binding, cycle);
        range.inspect(|&it| self.table.need(it, cycle)).is_some()
    }

    fn begin_search(&mut self, value: Local) {
        let data = &self.block.values[value];
        self.search.begin(&self.table, self.prices, value, data, 0);
    }

    /// Routes one operand of an issue, and returns the cell that it is read from.
    fn fetch(&mut self, issue: &Issue, position: usize) -> Option<Cell> {
        let task = &self.block.tasks[issue.task];
        let (value, inputs) = task.inputs(issue.choice, self.network).nth(position)?;
        let others = issue
            .sources
            .iter()
            .enumerate()
            .filter(|it| it.0 != position);
        let ports = others.filter(|it| self.network.is_file(it.1.place)).count();
        self.begin_search(value);
        self.search.extend(&self.table, self.prices, issue.cycle);
        let places = inputs.places_given_port(ports < self.network.read_ports);
        let (_, place) = self.search.cheapest(places, issue.cycle)?;
        let range = (self.search).book(&mut self.table, self.prices, place, issue.cycle);
        self.table.need(range, issue.cycle);
        Some(self.table[range].cell)
    }

    /// Moves the value to the cell by the block's end, or has it enter there, whichever costs less.
    fn deliver(&mut self, binding @ Binding { value, cell }: Binding, offer: Offer) -> Option<()> {
        let (place, length) = (cell.place, self.code.length);
        if place == self.network.memory {
            return None;
        }
        if self.need(binding, length) {
            return Some(());
        }
        let lasts = |table: &Table, since: u32| {
            (since == length || !table.network.places[place].expires_each_cycle)
                && table.free(place, since..=length) & cell.bit() != 0
        };
        let offered = lasts(&self.table, 0).then(|| offer(binding)).flatten();
        let mut best = None;
        if offered != Some(0) {
            self.begin_search(value);
            let arrivals = (1..=length)
                .filter(|&it| lasts(&self.table, it))
                .filter_map(|cycle| {
                    (self.search).arrival(&self.table, self.prices, (place, cell.bit()), cycle)
                });
            best =
                arrivals.min_by_key(|it| it.cost + (length - it.cycle) * self.prices.waits[place]);
        }
        let range = match best.filter(|it| it.cost <= offered.unwrap_or(OPEN)) {
            Some(it) => (self.search).book_arrival(&mut self.table, self.prices, it, length, None),
            None => (self.table).add(value, cell, 0..=length, Source::Entry(offered?)),
        };
        self.table.need(range, length);
        Some(())
    }
}
