//! Places one task: books the cheapest unit and cycle for it, and a route for each operand.

use super::attempt::{Attempt, BACKFILL};
use super::path::PathSearch;
use super::prices::CYCLE;
use crate::problem::{Cell, ChoiceId, Cost, DependenceKind, Issue, Landing, Local, Task, TaskId};
use cranelift_entity::EntityRef;
use smallvec::{SmallVec, smallvec};
use std::cmp::Reverse;
use std::ops::RangeInclusive;

/// A number for each choice of a task.
type PerChoice = SmallVec<[u32; 16]>;

impl Attempt<'_> {
    /// Places a task as well as it can, spilling more and more if it must. Returns the price.
    pub fn place(&mut self, task: TaskId) -> Option<u32> {
        let (data, diameter) = (&self.block.tasks[task], self.network.diameter);
        self.make_room(task);
        let first = (self.ready(task)).max(self.table.frontier().saturating_sub(BACKFILL));
        let last = |this: &Self| this.table.frontier().max(first) + 2 * diameter;
        if let Some(limit) = self.request.limit {
            let last = limit.checked_sub(data.tail)?.min(last(self));
            return self.place_in(task, first..=last, diameter, true);
        }
        for failures in 0..=self.network.read_ports + 1 {
            if let Some(price) = self.place_in(task, first..=last(self), diameter, failures == 0) {
                return Some(price);
            }
            if failures > 0 && self.spill_one(task).is_none() {
                break;
            }
        }
        self.place_alone(task)
    }

    /// With every value in memory and a stretch of empty cycles, a valid tile can run any task.
    pub fn place_alone(&mut self, task: TaskId) -> Option<u32> {
        self.spill_all()?;
        let operands = self.block.tasks[task].operands[0].len() as u32;
        let stretch = (operands + 1) * self.network.diameter;
        let first = self.table.frontier().max(self.ready(task)) + 1;
        self.place_in(task, first..=first + 2 * stretch, stretch, false)
    }

    /// Books the best unit and cycle in `cycles`, with routes that start up to `lead` cycles earlier.
    /// With `may_reroute`, an operand's last use may undo the moves that keep it available.
    pub fn place_in(
        &mut self,
        task: TaskId,
        cycles: RangeInclusive<u32>,
        lead: u32,
        may_reroute: bool,
    ) -> Option<u32> {
        let (data, tails) = (&self.block.tasks[task], &self.lookahead.tails[task]);
        let (mark, start) = (self.table.mark(), cycles.start().saturating_sub(lead));
        self.begin_operand_searches(&data.uses, start, may_reroute);
        let (mut surcharges, expected) = (self.distances_to_partners(task), self.expected_length);
        self.add_stalls(data, &mut surcharges);
        self.add_upsets(task, &mut surcharges);
        let noise = |_| self.rng.u32(0..=self.request.heuristic.noise);
        let noise: PerChoice = data.choices.keys().map(noise).collect();
        let base_price = |cycle: u32, choice: ChoiceId| {
            let end = cycle + tails[choice];
            let lateness = end * CYCLE / 2 + end.saturating_sub(expected) * CYCLE / 2;
            lateness + surcharges[choice.index()] + noise[choice.index()]
        };
        let mut options: Vec<(u32, u32, ChoiceId)> = Vec::new();
        for cycle in cycles.clone() {
            for search in &mut self.searches[1..=data.uses.len()] {
                search.extend(&self.table, self.prices, cycle);
            }
            for id in data.choices.keys() {
                let routes = self.price_of_routes(task, id, cycle);
                options.extend(routes.map(|price| (price + base_price(cycle, id), cycle, id)));
            }
            options.sort_unstable_by_key(|&option| Reverse(option));
            // An option is tried as soon as no later cycle could be cheaper.
            let later = data.choices.keys().map(|id| base_price(cycle + 1, id));
            let later = later
                .min()
                .filter(|_| cycle < *cycles.end())
                .unwrap_or(u32::MAX);
            while let Some((price, cycle, choice)) = options.pop_if(|option| option.0 <= later) {
                if self.try_issue(Issue::new(cycle, task, choice), start) {
                    self.expected_length = expected.max(cycle + tails[choice]);
                    return Some(price - noise[choice.index()] + cycle * CYCLE);
                }
            }
        }
        self.table.roll_back(mark);
        None
    }

    fn begin_operand_searches(&mut self, operands: &[Local], start: u32, may_reroute: bool) {
        let count = self.searches.len().max(operands.len() + 1);
        self.searches.resize_with(count, PathSearch::default);
        for (index, &value) in operands.iter().enumerate() {
            if may_reroute && self.uses_left[value] == 1 {
                self.table.release_moves(value, start);
            }
            self.begin_search(index + 1, value, start);
        }
    }

    /// For each choice, a price for how far the results would be from their readers' other operands.
    fn distances_to_partners(&self, task: TaskId) -> PerChoice {
        let (data, network) = (&self.block.tasks[task], self.network);
        let mut prices: PerChoice = smallvec![0; data.choices.len()];
        for &reader in self.lookahead.dependents[task].iter().take(4) {
            let reader = &self.block.tasks[reader];
            let read = reader.after.iter().filter(|it| it.on == task);
            let Some(DependenceKind::Data { result, operand }) = read.map(|it| it.kind).next()
            else {
                continue;
            };
            let partners = || reader.uses.iter().filter(|&&it| it != operand);
            let gather = |there: ChoiceId| {
                let nearest = |&partner: &Local| {
                    let delay = &reader.inputs_of(there, partner, network).delay;
                    let ranges = self.table.ranges_of(partner);
                    ranges.map(|(_, range)| delay[range.cell.place]).min()
                };
                let others: u32 = partners().filter_map(nearest).sum();
                (reader.inputs_of(there, operand, network), others)
            };
            let ways: SmallVec<[_; 16]> = reader.choices.keys().map(gather).collect();
            for (price, own) in prices.iter_mut().zip(data.choices.values()) {
                let place = own.landings[usize::from(result)].place;
                let delays = ways
                    .iter()
                    .map(|(inputs, others)| others + inputs.delay[place]);
                *price += delays.min().unwrap_or(0).min(4) * 7;
            }
        }
        prices
    }

    /// Prices the choices that leave the guide, or take a result register that the exit wants for
    /// another value.
    fn add_upsets(&self, task: TaskId, prices: &mut PerChoice) {
        let data = &self.block.tasks[task];
        for (price, choice) in prices.iter_mut().zip(data.choices.keys()) {
            let strays = self.guide[task].is_some_and(|it| it.choice != choice);
            let intrudes = data.writes(choice).any(|(value, Landing { place, .. })| {
                self.network.is_transient(place)
                    && self.prices.exit_registers[place] != 0
                    && self.lookahead.exit_cells[value]
                        .iter()
                        .all(|it| it.place != place)
            });
            *price += (u32::from(strays) + u32::from(intrudes)) * CYCLE / 3;
        }
    }

    fn add_stalls(&self, task: &Task, prices: &mut PerChoice) {
        let (taken, weight) = (self.block.taken, self.block.weight.max(1));
        for (price, choice) in prices.iter_mut().zip(task.choices.values()) {
            if choice.stall > 0 {
                *price += (Cost::from(choice.stall * CYCLE) * taken.min(weight) / weight) as u32;
            }
        }
    }

    /// The price of the operands' routes, each as if it were the only one, and of the destinations.
    fn price_of_routes(&self, task: TaskId, choice: ChoiceId, cycle: u32) -> Option<u32> {
        let data = &self.block.tasks[task];
        if !self.table.can_issue(data, choice, cycle)
            || cycle < self.earliest(task, data.choices[choice].latency)
        {
            return None;
        }
        let prices = data
            .uses
            .iter()
            .zip(&self.searches[1..])
            .map(|(&value, search)| {
                let inputs = data.inputs_of(choice, value, self.network);
                Some(search.cheapest(inputs.places(), cycle)?.0)
            });
        Some(prices.sum::<Option<u32>>()? + self.price_of_destinations(data, choice, cycle)?)
    }

    /// Operands compete for transfers and read ports, so each in turn gets to be routed first.
    fn try_issue(&mut self, issue: Issue, start: u32) -> bool {
        let task = &self.block.tasks[issue.task];
        for first in 0..task.reads(issue.choice).len().max(1) {
            let mark = self.table.mark();
            if let Some(booked) = self.book(issue.clone(), first, start) {
                task.uses.iter().for_each(|&it| self.uses_left[it] -= 1);
                self.issues[issue.task] = Some(booked);
                return true;
            }
            self.table.roll_back(mark);
        }
        false
    }

    fn book(&mut self, mut issue: Issue, first: usize, start: u32) -> Option<Issue> {
        let (tasks, cycle) = (&self.block.tasks, issue.cycle);
        let (task, choice) = (&tasks[issue.task], issue.choice(tasks));
        let operands = task.reads(issue.choice);
        self.table.issue(&issue, tasks);
        issue.sources.resize(operands.len(), Cell::default());
        let mut ports = self.network.read_ports;
        // The operands' searches stay valid until a route is booked. The task's own bookings cannot
        // be in their way, since a route ends by `cycle`.
        let mut are_valid = true;
        for position in (first..operands.len()).chain(0..first) {
            let (value, inputs) = (
                operands[position],
                self.network.inputs(choice.inputs[position]),
            );
            let search = match task.uses.iter().position(|&used| used == value) {
                Some(index) if are_valid => &self.searches[index + 1],
                _ => {
                    self.begin_search(0, value, start);
                    self.searches[0].extend(&self.table, self.prices, cycle);
                    &self.searches[0]
                }
            };
            let (_, place) = search.cheapest(inputs.places_given_port(ports > 0), cycle)?;
            let mark = self.table.mark();
            let range = search.book(&mut self.table, self.prices, place, cycle);
            are_valid &= self.table.mark() == mark;
            self.table.need(range, cycle);
            ports -= usize::from(inputs.file == Some(place));
            issue.sources[position] = self.table[range].cell;
        }
        for &value in task.uses.iter().filter(|&&it| self.uses_left[it] == 1) {
            self.table.release(value, None);
        }
        self.book_destinations(&mut issue)?;
        // A branch's result stays where it lands, as the block ends there.
        if task.has_result_register && self.uses_left[task.results[0]] > 0 && !task.is_branch() {
            self.keep(task.results[0], cycle + choice.latency)?;
        }
        Some(issue)
    }
}
