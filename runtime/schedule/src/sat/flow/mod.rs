//! The flow of values through the tile over time, as clauses.
//!
//! There is a variable for each way to issue a task in a cycle, for each move, and for each value
//! being in each bank in each cycle. The clauses say:
//!
//! - every task issues, after what it waits for, with each operand in a bank that its unit can read;
//! - a value is in a bank only if it was there the cycle before, or a task or a move lands it there;
//! - a move needs the value in one of its sources;
//! - no resource is claimed beyond its capacity, and a register holds one value;
//! - accesses that are known to meet in a bank of memory issue in different cycles.
//!
//! A loop kernel differs from a block only by its *period*, the initiation interval. Cycles that are
//! equal modulo the period compete for resources and registers, and an operand that was computed `d`
//! iterations earlier is read `d` periods later on its own iteration's clock.
//!
//! Variables that no schedule could use are left out, which is most of them: those before a value
//! can reach a bank, and those after it could still get from there to a reader.

mod tasks;
mod values;

use super::banks::{BankId, Banks};
use super::clauses::{ClauseSink, Lit};
use super::variables::{FlowVars, ValueVars};
use crate::problem::*;
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

/// The cycles that a flow spans.
#[derive(Default)]
pub struct Timeline {
    /// Everything lands by this cycle.
    pub horizon: u32,
    pub period: Option<u32>,
    /// A block that is shorter than its horizon starts late. Entry `k` says that it can start more
    /// than `k` cycles late.
    pub spare: Vec<Lit>,
    /// Entry `t` says that nothing has issued by cycle `t`. That cycle will be cut off, so a bus does
    /// not lose its value in it, and a landing starts after it. Empty where neither matters.
    pub padding: Vec<Lit>,
    /// That the block needs more cycles than its horizon. This frees it of all its constraints.
    pub overflows: Lit,
}

/// The value that an operand reads, as computed so many iterations earlier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ValueSource {
    pub value: Local,
    pub distance: u32,
}

/// A way for a value to appear in a bank in a cycle, other than by a move or by waiting. Without a
/// literal it is put there from outside.
pub type Definition = (u32, BankId, Option<Lit>);

/// An access, a cycle, and the ways for it to issue then.
type TimedAccess = (Access, u32, SmallVec<[Lit; 4]>);

/// Tasks must be added in order, and after the other values that they read.
pub struct Flow<'a, S> {
    pub sink: &'a mut S,
    pub timeline: &'a Timeline,
    pub vars: FlowVars,
    /// For each value as an operand, what it reads. At first that is the value itself.
    pub sources: PrimaryMap<Local, ValueSource>,
    network: &'a Network,
    banks: &'a Banks,
    block: &'a BlockProblem,
    /// For each value and place, the last cycle in which being there can serve a reader. Empty for a
    /// value that nothing reads.
    deadlines: PrimaryMap<Local, PrimaryMap<Place, Option<u32>>>,
    /// For each row of the reservation table, what may claim each resource, once for each unit of it.
    claims: Vec<PrimaryMap<Resource, Vec<Lit>>>,
    /// For each row, the accesses that may issue.
    accesses: Vec<Vec<TimedAccess>>,
    /// For each row, the values that may be in each bank that is a single register.
    holders: Vec<PrimaryMap<BankId, Vec<Lit>>>,
}

impl<'a, S: ClauseSink> Flow<'a, S> {
    pub fn new(
        sink: &'a mut S,
        block: &'a BlockProblem,
        timeline: &'a Timeline,
        network: &'a Network,
        banks: &'a Banks,
    ) -> Self {
        let rows = timeline.period.unwrap_or_else(|| timeline.horizon + 1) as usize;
        let own = |value| ValueSource { value, distance: 0 };
        Flow {
            sink,
            timeline,
            vars: FlowVars {
                values: block.per_value(ValueVars::default()),
                tasks: PrimaryMap::new(),
            },
            sources: block.values.keys().map(own).collect(),
            network,
            banks,
            block,
            deadlines: block.per_value(PrimaryMap::new()),
            claims: vec![filled(network.capacities.len(), Vec::new()); rows],
            accesses: vec![Vec::new(); rows],
            holders: vec![filled(banks.all.len(), Vec::new()); rows],
        }
    }

    fn row(&self, cycle: u32) -> usize {
        self.timeline.period.map_or(cycle, |period| cycle % period) as usize
    }

    /// The cycles between the starts of two iterations that are `distance` apart.
    fn shift(&self, distance: u32) -> u32 {
        distance * self.timeline.period.unwrap_or(0)
    }

    /// Notes a reader of the value in `cycle`, which takes `delay` cycles to reach from a place. All
    /// readers must be noted before any value or task is added.
    pub fn note_read(&mut self, operand: Local, cycle: u32, delay: impl Fn(Place) -> u32) {
        let ValueSource { value, distance } = self.sources[operand];
        let cycle = cycle + self.shift(distance);
        if self.deadlines[value].is_empty() {
            self.deadlines[value] = self.network.per_place(None);
        }
        let routes = self.block.routes(value, self.network);
        for (place, deadline) in &mut self.deadlines[value] {
            // A kernel has no spill slots.
            let exists = self.timeline.period.is_none() || place != self.network.memory;
            if exists && routes.admits(place) {
                *deadline = cycle.checked_sub(delay(place)).max(*deadline);
            }
        }
    }

    /// Notes the reads of a task that issues by cycle `last`.
    pub fn note_operands(&mut self, task: &Task, last: u32) {
        for choice in task.choices.keys() {
            for (value, inputs) in task.inputs(choice, self.network) {
                self.note_read(value, last, |place| inputs.delay[place]);
            }
        }
    }

    pub fn is_read(&self, value: Local) -> bool {
        !self.deadlines[value].is_empty()
    }

    fn is_useful(&self, value: Local, place: Place, cycle: u32) -> bool {
        (self.deadlines[value].get(place)).is_some_and(|&last| Some(cycle) <= last)
    }

    fn claim(&mut self, reservation: &Reservation, cycle: u32, instruction: Lit) {
        for (cycle, claim) in reservation.at(cycle) {
            self.reserve(claim.resource, claim.amount, cycle, instruction);
        }
    }

    /// Takes some of a resource in one cycle, if the literal holds.
    pub fn reserve(&mut self, resource: Resource, amount: u16, cycle: u32, condition: Lit) {
        let row = self.row(cycle);
        self.claims[row][resource].extend(std::iter::repeat_n(condition, amount.into()));
    }

    /// Adds an access that issues in `cycle` if one of the literals holds.
    pub fn add_access(&mut self, access: Access, cycle: u32, ways: &[Lit]) {
        let row = self.row(cycle);
        for (other, at, others) in &self.accesses[row] {
            if access.meets_at(cycle, (other, *at), self.timeline.period) {
                for &way in ways {
                    others.iter().for_each(|&it| self.sink.implies(way, [!it]));
                }
            }
        }
        self.accesses[row].push((access, cycle, ways.into()));
    }

    /// If something happens `delay` cycles later than it could, the block starts at most that late.
    fn limit_spare(&mut self, literal: Lit, delay: u32) {
        if let Some(&spare) = self.timeline.spare.get(delay as usize) {
            self.sink.implies(literal, [!spare]);
        }
    }

    fn end_padding(&mut self, instruction: Lit, cycle: u32) {
        if let Some(&padding) = self.timeline.padding.get(cycle as usize) {
            self.sink.implies(instruction, [!padding]);
        }
    }

    /// Adds the limits of the resources and the single registers. Pools are the caller's to limit.
    pub fn finish(self) -> FlowVars {
        for (resource, claims) in self.claims.into_iter().flatten() {
            match self.network.capacities[resource] {
                1 => self.sink.at_most_one(&claims),
                capacity => self.sink.at_most(capacity.into(), claims),
            }
        }
        for holders in self.holders.iter().flat_map(PrimaryMap::values) {
            self.sink.at_most_one(holders);
        }
        self.vars
    }
}
