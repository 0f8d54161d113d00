//! Finds kernels by negotiated congestion, as PathFinder routes circuits.
//!
//! Every task has a unit and a cycle at all times, even if that overbooks the tile or comes too early
//! for an operand. In each round, the tasks that have a part in such a conflict are taken back and placed
//! again where they and their routes cost least. What is still in conflict then gets dearer, until all
//! but one of the rivals go elsewhere.

mod congestion;
mod mapping;
mod paths;
mod placer;
mod prices;
mod registers;
mod tree;

use super::body::{Body, Timing};
use super::kernel::Kernel;
use crate::budget::Budget;
use crate::problem::*;
use cranelift_entity::PrimaryMap;
use mapping::Mapping;
use placer::{Placer, Window};
use prices::{CONFLICT, DELAY, INTERVAL_DELAY, LATE_CYCLE, RISE, SCARCE_UNIT};
use std::cmp::Reverse;

/// The cycle in which the first placement starts an iteration, which leaves room to start earlier.
const ORIGIN: u32 = 256;
/// The cycles by which a task moves at most, unless it keeps its unit for long.
const REACH: u32 = 6;
/// After so many rounds without fewer conflicts, an iteration may get longer at either end.
const ROUNDS_TO_LENGTHEN: u32 = 5;
/// After so many, another start is more likely to succeed.
const ROUNDS_TO_GIVE_UP: u32 = 400;
/// Prices fade once in so many rounds, which keeps them bounded.
const ROUNDS_TO_FADE: u32 = 64;
/// A row of costs takes a unit of work for so many of the tile's transfers.
const TRANSFERS_PER_WORK: u64 = 12;

pub struct Router<'a> {
    mapping: Mapping<'a>,
    placer: Placer,
    timing: Timing,
    /// An iteration must lie between these cycles.
    origin: u32,
    deadline: u32,
    /// Whether those stay as they are when the rounds make no headway.
    is_length_fixed: bool,
    /// Whether the next round also moves the tasks that have no conflict.
    moves_all: bool,
    rounds: u32,
}

impl<'a> Router<'a> {
    /// Places every task for the first time. Returns nothing if there can be no kernel.
    pub fn new(body: &'a Body<'a>, interval: u32, network: &'a Network, seed: u64) -> Option<Self> {
        let mapping = Mapping::new(body, interval, network);
        let mut router = Router {
            timing: body.timing(interval)?,
            placer: Placer::new(&mapping, seed),
            mapping,
            origin: ORIGIN,
            deadline: 0,
            is_length_fixed: false,
            rounds: 0,
            moves_all: true,
        };
        router.price_scarce_units();
        for task in router.first_order() {
            let window = router.first_window(task);
            router.placer.place(&mut router.mapping, task, &window)?;
        }
        router.deadline = router.extent()[1] + 2;
        Some(router)
    }

    /// Keeps moves, and tasks that have a choice, off the units that most tasks need.
    fn price_scarce_units(&mut self) {
        let Mapping {
            body,
            network,
            interval,
            table,
            ..
        } = &mut self.mapping;
        let mut demands: PrimaryMap<Resource, u32> = filled(network.capacities.len(), 0);
        for task in body.tasks.values() {
            for choice in task.choices.values() {
                demands[choice.resource] += 256 * choice.occupancy() / task.choices.len() as u32;
            }
        }
        for (resource, demand) in &demands {
            let load = (demand / *interval).min(256);
            table.add_to_base(resource, (SCARCE_UNIT * load * load) >> 16);
        }
    }

    /// The branch goes first, with what it waits for, since every access waits for it in turn. Apart
    /// from that, the tasks go by their tails.
    fn first_order(&mut self) -> Vec<TaskId> {
        let body = self.mapping.body;
        let mut feeds_branch = filled(body.tasks.len(), false);
        for task in body.block.tasks.keys().rev() {
            let mut edges = self.mapping.edges_of(task).map(|it| it.1);
            feeds_branch[task] = task == body.branch
                || edges.any(|it| it.from == task && it.distance == 0 && feeds_branch[it.to]);
        }
        let mut order = Vec::from_iter(body.tasks.keys());
        self.placer.rng.shuffle(&mut order);
        order.sort_by_key(|&it| Reverse((feeds_branch[it], self.timing.tails[it])));
        order
    }

    /// Arithmetic starts as late as it can, so that its results wait least.
    fn first_window(&self, task: TaskId) -> Window {
        let (data, interval, timing) = (
            &self.mapping.body.tasks[task],
            self.mapping.interval,
            &self.timing,
        );
        let start = match data.can_speculate {
            true => timing.critical_path - timing.tails[task],
            false => timing.heads[task],
        };
        let first = self.allowed(task)[0].max(ORIGIN + start);
        let routing = self.mapping.network.diameter.min(4 * data.max_latency());
        Window {
            cycles: first..=first + interval.min(4 * self.reach(task)) + routing,
            delay: (INTERVAL_DELAY / interval).clamp(1, DELAY),
        }
    }

    /// How far a task may move at once. One that keeps its unit for long may have just one row with room.
    fn reach(&self, task: TaskId) -> u32 {
        let is_long = self.mapping.body.tasks[task].most(Choice::occupancy) > 1;
        let whole = self.mapping.interval / 2 + 2;
        if is_long { whole } else { whole.min(REACH) }
    }

    /// The first and the last cycle that the task's edges allow, on the best of units.
    fn allowed(&self, task: TaskId) -> [u32; 2] {
        let (mut first, mut last) = (0, u32::MAX / 2);
        for (_, edge) in self.mapping.edges_of(task) {
            let span = edge.distance * self.mapping.interval;
            if let Some(from) = self.mapping.placements[edge.from] {
                first = first.max((from.cycle + edge.gap).saturating_sub(span));
            } else if let Some(to) = self.mapping.placements[edge.to] {
                last = last.min((to.cycle + span).saturating_sub(edge.gap));
            }
        }
        [first, last]
    }

    /// The cycles in which the task can issue, if the iteration is to keep its bounds.
    fn bounds(&self, task: TaskId) -> [u32; 2] {
        [
            self.origin + self.timing.heads[task],
            self.deadline - self.timing.tails[task],
        ]
    }

    /// The tightest origin and deadline that hold for the tasks as they are.
    fn extent(&self) -> [u32; 2] {
        let placed = self
            .mapping
            .placements
            .iter()
            .filter_map(|(task, it)| Some((task, (*it)?.cycle)));
        placed.fold([u32::MAX, 0], |[first, last], (task, cycle)| {
            [
                first.min(cycle - self.timing.heads[task]),
                last.max(cycle + self.timing.tails[task]),
            ]
        })
    }

    /// A task may overstep its edges a little, which then pushes its neighbours along.
    fn place_again(&mut self, task: TaskId) {
        let Some(old) = self.mapping.remove(task) else {
            return;
        };
        let ([first, last], [least, most], reach) =
            (self.allowed(task), self.bounds(task), self.reach(task));
        let (low, high) = (first.min(last).saturating_sub(1), first.max(last) + 1);
        let centre = old.cycle.clamp(low, high);
        let cycles = [
            low.max(centre.saturating_sub(reach)),
            high.min(centre + reach),
        ];
        let [start, end] = cycles.map(|it| it.clamp(least, most));
        let window = Window {
            cycles: start..=end,
            delay: 0,
        };
        self.placer.place(&mut self.mapping, task, &window);
    }

    fn is_out_of_bounds(&self, task: TaskId) -> bool {
        let [least, most] = self.bounds(task);
        self.mapping.placements[task].is_none_or(|it| !(least..=most).contains(&it.cycle))
    }

    /// Returns how many conflicts are left.
    fn round(&mut self) -> u32 {
        let moves_all = std::mem::take(&mut self.moves_all);
        let mut order = Vec::from_iter(self.mapping.body.tasks.keys());
        self.placer.rng.shuffle(&mut order);
        for task in order {
            if moves_all || self.is_out_of_bounds(task) || self.mapping.is_in_conflict(task) {
                self.place_again(task);
            }
        }
        self.rounds += 1;
        self.mapping.rows += self.mapping.placements.len() as u64 / 2;
        self.raise_prices()
    }

    fn raise_prices(&mut self) -> u32 {
        let (mapping, forgets) = (
            &mut self.mapping,
            self.rounds.is_multiple_of(ROUNDS_TO_FADE),
        );
        let mut conflicts = mapping.table.end_round(forgets);
        let mut update = |price: &mut u32, least: u32, is_in_conflict: bool| {
            conflicts += u32::from(is_in_conflict);
            *price += u32::from(is_in_conflict) * RISE;
            if forgets {
                *price = least + prices::faded(*price - least);
            }
        };
        for (&is_broken, price) in mapping.is_broken.iter().zip(&mut self.placer.edge_prices) {
            update(price, LATE_CYCLE, is_broken);
        }
        for (task, price) in &mut self.placer.bank_prices {
            let meets = mapping.placements[task]
                .is_some_and(|it| mapping.bank_conflicts(task, it.cycle) > 0);
            update(price, CONFLICT, meets);
        }
        conflicts
    }

    /// Runs rounds until there is no conflict, or no hope or budget is left. Each call gives another kernel.
    pub fn negotiate(&mut self, budget: &mut Budget) -> Option<Kernel> {
        let row_work = 1 + self.mapping.network.transfers.len() as u64 / TRANSFERS_PER_WORK;
        let (mut fewest, mut idle) = (u32::MAX, 0);
        while budget.left() > 0 && idle < ROUNDS_TO_GIVE_UP {
            let conflicts = self.round();
            budget.spent += std::mem::take(&mut self.mapping.rows) * row_work;
            self.moves_all = conflicts == 0;
            if conflicts == 0
                && let Some(kernel) = registers::kernel(&self.mapping)
            {
                return Some(kernel);
            }
            idle = if conflicts < fewest { 0 } else { idle + 1 };
            fewest = fewest.min(conflicts);
            if (idle + 1) % ROUNDS_TO_LENGTHEN == 0 && !self.is_length_fixed {
                self.lengthen(1 + conflicts / 8);
            }
        }
        None
    }

    fn lengthen(&mut self, cycles: u32) {
        let [first, last] = self.extent();
        self.deadline = self.deadline.max(last + cycles);
        self.origin = self.origin.min(first.saturating_sub(cycles));
    }

    /// Asks for a kernel that leaves one more register of each file unused.
    pub fn leave_spare_register(&mut self) {
        self.mapping.leave_spare_register();
    }

    /// Asks for an iteration that is shorter than the present one. Returns false if there can be none.
    pub fn shorten(&mut self) -> bool {
        [self.origin, self.deadline] = self.extent();
        (self.is_length_fixed, self.moves_all) = (true, false);
        let surplus = self.deadline - self.origin - self.timing.critical_path;
        for _ in 0..surplus.div_ceil(8) {
            let tight = |side: usize| {
                let placed = self.mapping.placements.iter();
                placed
                    .filter(|(task, it)| it.is_some_and(|it| it.cycle == self.bounds(*task)[side]))
                    .count()
            };
            match tight(0) < tight(1) {
                true => self.origin += 1,
                false => self.deadline -= 1,
            }
        }
        surplus > 0
    }
}
