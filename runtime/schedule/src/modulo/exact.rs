//! The folded model for the SAT solver: units, cycles, routes and registers of a kernel together.
//!
//! A value has at most one register in each file, so one that outlives the interval is passed along
//! from place to place. That and the horizon are restrictions: a failure here proves nothing.

use super::Kernel;
use super::body::Body;
use crate::budget::Budget;
use crate::exact::{Answer, Counter, Ladder, Lit, Sat};
use crate::network::{Network, Place, Spot};
use crate::plan::{Issue, Move};
use crate::problem::{Fact, Local};
use crate::tasks::{Choice, Wait};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The least work that a model is worth building with, for each task, cycle and link.
const WORK_PER_CELL: u64 = 30;

/// A kernel whose iteration takes at most `slack` cycles more than its critical path.
pub fn kernel(
    body: &Body,
    interval: u32,
    slack: u32,
    network: &Network,
    budget: &mut Budget,
) -> Option<Kernel> {
    let timing = body.timing(interval)?;
    let horizon = timing.length + slack;
    let size = body.tasks.len() * horizon as usize * network.links.len();
    if size as u64 * WORK_PER_CELL > budget.left() {
        return None;
    }
    let mut model = Model {
        body,
        interval,
        network,
        sat: Sat::new(&budget.alarm, budget.left(), budget.seed),
        issues: Vec::new(),
        at: FxHashMap::default(),
        moves: FxHashMap::default(),
        resident: BTreeMap::new(),
        rivals: BTreeMap::new(),
    };
    let latest: Vec<u32> = timing.tails.iter().map(|tail| horizon - tail).collect();
    model.encode(&timing.heads, &latest);
    let answer = model.sat.solve(&[]);
    budget.spent += model.sat.work();
    (answer == Answer::Sat).then(|| model.kernel())?
}

/// Things of which there can be one in each cycle of the kernel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scarce {
    Resource(usize),
    Transient(Place),
    Register(Place, Local),
}

struct Model<'a> {
    body: &'a Body,
    interval: u32,
    network: &'a Network,
    sat: Sat,
    /// For each task: cycle, choice and variable.
    issues: Vec<Vec<(u32, usize, Lit)>>,
    at: FxHashMap<(Local, Place, u32), Lit>,
    /// By value, link and landing cycle.
    moves: FxHashMap<(Local, usize, u32), Lit>,
    /// The value takes a register of the file.
    resident: BTreeMap<(Place, Local), Lit>,
    rivals: BTreeMap<(Scarce, u32), Vec<Lit>>,
}

impl Model<'_> {
    fn encode(&mut self, earliest: &[u32], latest: &[u32]) {
        let mut ladders = Vec::new();
        for (task, data) in self.body.tasks.iter().enumerate() {
            let (mut ladder, mut issues) = (Ladder::new(earliest[task]), Vec::new());
            for cycle in earliest[task]..=latest[task] {
                let ways: Vec<Lit> = data.choices.iter().map(|_| self.sat.fresh()).collect();
                for (index, (choice, &way)) in data.choices.iter().zip(&ways).enumerate() {
                    self.claim(Scarce::Resource(choice.resource), cycle, way);
                    issues.push((cycle, index, way));
                }
                self.sat.at_most_one(&ways);
                ladder.extend(&mut self.sat, &ways);
            }
            self.sat.add([ladder.by(Some(latest[task]))]);
            self.issues.push(issues);
            ladders.push(ladder);
        }
        for task in 0..self.body.tasks.len() {
            let reads = self
                .body
                .edges
                .iter()
                .filter(|edge| edge.from == task && edge.kind == Wait::Value);
            let last = reads
                .map(|edge| latest[edge.to] + edge.distance * self.interval)
                .max();
            self.flow(task, last.unwrap_or(0));
        }
        (0..self.body.tasks.len()).for_each(|task| self.operands(task));
        for edge in &self.body.edges {
            let (shift, tasks) = (edge.distance * self.interval, &self.body.tasks);
            // The slowest unit's latency is right for all, at the price of a rare cycle.
            let gap = match edge.kind {
                Wait::Value | Wait::Issued | Wait::NotBefore => edge.gap,
                Wait::Landed => tasks[edge.from].most_latency(),
                Wait::InOrder => (tasks[edge.from].most_latency() + 1)
                    .saturating_sub(tasks[edge.to].least_latency())
                    .max(1),
            };
            for cycle in earliest[edge.to]..=latest[edge.to] {
                self.sat.implies(
                    ladders[edge.to].by(Some(cycle)),
                    [ladders[edge.from].by((cycle + shift).checked_sub(gap))],
                );
            }
        }
        self.rivals
            .values()
            .for_each(|rivals| self.sat.at_most_one(rivals));
        for (place, data) in self.network.places.iter().enumerate() {
            let residents = self
                .resident
                .range((place, 0)..(place + 1, 0))
                .map(|(_, &literal)| literal);
            // One register is left for what enters or leaves the loop.
            let size = data.registers.count_ones() - u32::from(data.is_haven);
            Counter::new(residents.collect()).limit(&mut self.sat, size as usize);
        }
    }

    fn claim(&mut self, what: Scarce, cycle: u32, literal: Lit) {
        self.rivals
            .entry((what, cycle % self.interval))
            .or_default()
            .push(literal);
    }

    fn at(&self, value: Local, place: Place, cycle: u32) -> Lit {
        self.at.get(&(value, place, cycle)).copied().unwrap_or(0)
    }

    fn resident(&mut self, place: Place, value: Local) -> Lit {
        *self
            .resident
            .entry((place, value))
            .or_insert_with(|| self.sat.fresh())
    }

    /// Where the task's result can be, up to its `last` read.
    fn flow(&mut self, task: usize, last: u32) {
        let (data, network) = (&self.body.tasks[task], self.network);
        let Some(value) = data.result else { return };
        let landing = |&(cycle, choice, literal): &(u32, usize, Lit)| {
            (
                cycle + data.choices[choice].latency,
                data.choices[choice].result,
                literal,
            )
        };
        let births: Vec<_> = self.issues[task].iter().map(landing).collect();
        let cycles = births.iter().map(|birth| birth.0);
        for cycle in cycles.clone().min().unwrap_or(1)..=cycles.fold(last, u32::max) {
            for place in (0..network.places.len()).filter(|&place| place != network.memory) {
                let born: Vec<Lit> = births
                    .iter()
                    .filter(|b| (b.0, b.1) == (cycle, Some(place)))
                    .map(|b| b.2)
                    .collect();
                let mut causes = born.clone();
                // With an interval of one, each cycle brings the next iteration's value.
                causes.push(if self.interval > 1 && !network.places[place].is_fleeting {
                    self.at(value, place, cycle - 1)
                } else {
                    0
                });
                for &index in &network.places[place].links_in {
                    let link = &network.links[index];
                    let Some(issue) = cycle.checked_sub(link.latency).filter(|_| cycle <= last)
                    else {
                        continue;
                    };
                    let sources: Vec<Lit> = link
                        .sources
                        .iter()
                        .map(|&source| self.at(value, source, issue))
                        .collect();
                    if sources.iter().any(|&source| source != 0) {
                        let literal = self.sat.fresh();
                        self.sat.implies(literal, sources);
                        self.claim(Scarce::Resource(link.resource), issue, literal);
                        self.moves.insert((value, index, cycle), literal);
                        causes.push(literal);
                    }
                }
                if causes.iter().all(|&cause| cause == 0) {
                    continue;
                }
                let here = self.sat.fresh();
                self.at.insert((value, place, cycle), here);
                self.sat.implies(here, causes);
                born.into_iter()
                    .for_each(|issue| self.sat.implies(issue, [here]));
                if network.is_file(place) {
                    let resident = self.resident(place, value);
                    self.sat.implies(here, [resident]);
                    self.claim(Scarce::Register(place, value), cycle, here);
                } else {
                    self.claim(Scarce::Transient(place), cycle, here);
                }
            }
        }
    }

    /// The variables that say an operand is in each of `places` when its task issues in `cycle`.
    fn presence(&mut self, value: Local, places: &[Place], cycle: u32) -> Vec<Lit> {
        let literal = |&place: &Place| match self.body.sources[value] {
            Some(source) => self.at(source.value, place, cycle + source.distance * self.interval),
            None if self.network.is_file(place) => self.resident(place, value),
            None => 0,
        };
        places.iter().map(literal).collect()
    }

    fn operands(&mut self, task: usize) {
        let data = &self.body.tasks[task];
        for (cycle, choice, literal) in self.issues[task].clone() {
            let Choice {
                reader,
                alternative,
                ..
            } = data.choices[choice];
            let reader = self.network.reader(reader);
            for &value in &data.uses {
                let within_reach =
                    self.presence(value, &reader.places().collect::<Vec<_>>(), cycle);
                self.sat.implies(literal, within_reach);
            }
            for crowd in data.crowds(alternative, self.network) {
                let direct: Vec<Lit> = crowd
                    .flat_map(|value| self.presence(value, &reader.direct, cycle))
                    .collect();
                self.sat.implies(literal, direct);
            }
        }
    }

    /// Reads the kernel out of a model, with only the moves that some operand depends on.
    fn kernel(&mut self) -> Option<Kernel> {
        let mut kernel = Kernel {
            interval: self.interval,
            issues: Vec::new(),
            moves: Vec::new(),
            invariants: Vec::new(),
        };
        let mut registers: Vec<Vec<Local>> = vec![Vec::new(); self.network.places.len()];
        let network = self.network;
        let mut spot = |value: Local, place: Place| {
            let residents = &mut registers[place];
            if network.is_file(place) && !residents.contains(&value) {
                residents.push(value);
            }
            Spot {
                place,
                index: residents
                    .iter()
                    .position(|&resident| resident == value)
                    .unwrap_or(0) as u32,
            }
        };
        let (mut wanted, mut known) = (Vec::new(), FxHashSet::default());
        for (task, data) in self.body.tasks.iter().enumerate() {
            let &(cycle, choice, _) = self.issues[task]
                .iter()
                .find(|issue| self.sat.holds(issue.2))?;
            let Choice {
                reader,
                alternative,
                latency,
                result,
                ..
            } = data.choices[choice];
            known.extend(
                data.result
                    .zip(result)
                    .map(|(value, place)| (value, place, cycle + latency)),
            );
            let mut issue = Issue {
                cycle,
                task,
                choice,
                sources: Default::default(),
            };
            let places: Vec<Place> = network.reader(reader).places().collect();
            for &value in &data.operands[usize::from(alternative)] {
                // The file comes last, so it is read only where nothing else will do.
                let present = self.presence(value, &places, cycle);
                let place = places[present
                    .into_iter()
                    .position(|literal| self.sat.holds(literal))?];
                let source = self.body.sources[value];
                let spot = spot(source.map_or(value, |source| source.value), place);
                match source {
                    Some(source) => {
                        wanted.push((source.value, place, cycle + source.distance * self.interval))
                    }
                    None => kernel.invariants.push(Fact { value, spot }),
                }
                issue.sources.push(spot);
            }
            kernel.issues.push(issue);
        }
        while let Some(fact @ (value, place, lands)) = wanted.pop() {
            if !known.insert(fact) {
                continue;
            }
            if !network.places[place].is_fleeting
                && self.sat.holds(self.at(value, place, lands - 1))
            {
                wanted.push((value, place, lands - 1));
                continue;
            }
            let is_taken = |&link: &usize| {
                self.moves
                    .get(&(value, link, lands))
                    .is_some_and(|&literal| self.sat.holds(literal))
            };
            let link = network.places[place]
                .links_in
                .iter()
                .copied()
                .find(is_taken)?;
            let cycle = lands - network.links[link].latency;
            let source = *network.links[link]
                .sources
                .iter()
                .find(|&&source| self.sat.holds(self.at(value, source, cycle)))?;
            kernel.moves.push(Move {
                cycle,
                link,
                value,
                from: spot(value, source),
                to: spot(value, place),
            });
            wanted.push((value, source, cycle));
        }
        kernel.invariants.sort_unstable();
        kernel.invariants.dedup();
        Some(kernel)
    }
}
