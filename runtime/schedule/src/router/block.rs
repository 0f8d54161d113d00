//! Routes one block: takes its tasks by priority, and books a unit and operand routes for each.

use super::board::{Board, OPEN, Origin};
use super::outlook::Outlook;
use super::search::{CYCLE, Search, Terms};
use crate::budget::Alarm;
use crate::network::{Network, Spot};
use crate::plan::{BlockPlan, Issue};
use crate::problem::{BlockProblem, Fact, Local};
use crate::tasks::{Choice, Wait};
use fastrand::Rng;
use smallvec::SmallVec;
use std::cmp::Reverse;

use std::ops::RangeInclusive;

/// How many cycles before the frontier a task may still fill a gap. It keeps the work linear.
pub const BACKFILL: u32 = 40;

/// The borders that a block must keep to.
pub struct Request<'a> {
    pub block: &'a BlockProblem,
    /// What holds on entry, each with its price.
    pub entry: &'a [(Fact, u32)],
    pub demands: &'a [Fact],
    pub outlook: &'a Outlook,
    /// Give up on a longer schedule. Without a limit, routing succeeds whenever the entry and the
    /// demands name only memory and files that a value can leave.
    pub limit: Option<u32>,
    pub style: Style,
}

/// How one attempt differs from the next.
#[derive(Clone, Copy, Default)]
pub struct Style {
    pub noise: u32,
    pub in_source_order: bool,
    /// How many times each few tasks are tried out before the best way is kept.
    pub rehearsals: u32,
}

/// Scratch space that all attempts share.
pub struct Workspace<'a> {
    pub board: Board<'a>,
    pub terms: Terms,
    pub searches: Vec<Search>,
    pub rng: Rng,
    /// Cuts rehearsals short.
    pub alarm: Alarm,
}

pub struct Attempt<'a, 'n> {
    pub request: &'a Request<'a>,
    pub network: &'n Network,
    pub board: &'a mut Board<'n>,
    pub terms: &'a Terms,
    pub searches: &'a mut Vec<Search>,
    pub rng: &'a mut Rng,
    pub alarm: &'a Alarm,
    /// For each value, the tasks and demands that still need it.
    pub pending: Vec<u32>,
    pub issues: Vec<Option<Issue>>,
    /// The length that the tasks placed so far lead us to expect.
    pub expected: u32,
}

impl<'n> Workspace<'n> {
    pub fn new(network: &'n Network, scratch_slot: u32, seed: u64) -> Self {
        Workspace {
            board: Board::new(network),
            terms: Terms::new(network, scratch_slot),
            searches: vec![Search::default()],
            rng: Rng::with_seed(seed),
            alarm: Alarm::default(),
        }
    }

    pub fn work(&self) -> u64 {
        self.searches.iter().map(|search| search.work).sum()
    }

    pub fn route(&mut self, request: &Request) -> Option<BlockPlan> {
        let (block, network) = (request.block, self.board.network);
        self.board.reset(block.values.len());
        self.terms.wanted.fill(0);
        let mut pending = vec![0; block.values.len()];
        for demand in request.demands {
            pending[demand.value] += 1;
            self.terms.wanted[demand.spot.place] |= 1 << (demand.spot.index % u64::BITS);
        }
        for &value in block.tasks.iter().flat_map(|task| &task.uses) {
            pending[value] += 1;
        }
        self.searches[0].work += 4 + request.entry.len() as u64 / 2;
        let mut attempt = Attempt {
            request,
            network,
            board: &mut self.board,
            terms: &self.terms,
            searches: &mut self.searches,
            rng: &mut self.rng,
            alarm: &self.alarm,
            pending,
            issues: vec![None; block.tasks.len()],
            expected: block.floor,
        };
        attempt.enter();
        attempt.place_all()?;
        let length = attempt.leave()?;
        Some(attempt.plan(length))
    }
}

impl Attempt<'_, '_> {
    fn enter(&mut self) {
        let entry = || {
            self.request
                .entry
                .iter()
                .filter(|(fact, _)| self.pending[fact.value] > 0)
        };
        let mut exposed = Vec::new();
        for &(Fact { value, spot }, price) in entry() {
            let until = if self.network.is_transient(spot.place) {
                0
            } else {
                OPEN
            };
            self.board
                .add(value, spot, 0..=until, Origin::Entry { price });
            if until == 0 {
                exposed.push(value);
            }
        }
        // A value that will not be saved may still be read in time, so only later steps can fail.
        for value in exposed {
            _ = self.anchor(value, 0);
        }
    }

    /// Places a task as well as it can, making room by ever stronger means. Returns the price.
    pub fn place(&mut self, task: usize) -> Option<u32> {
        let data = &self.request.block.tasks[task];
        let (ready, span) = (self.ready(task), self.network.span);
        let first = ready.max(self.board.frontier().saturating_sub(BACKFILL));
        let window = |attempt: &Self| first..=attempt.board.frontier().max(first) + 2 * span;
        if let Some(limit) = self.request.limit {
            let last = limit.checked_sub(data.tail)?.min(*window(self).end());
            return self.place_in(task, first..=last, span, true);
        }
        for evictions in 0..=self.network.read_ports + 1 {
            if let Some(price) = self.place_in(task, window(self), span, evictions == 0) {
                return Some(price);
            }
            if evictions > 0 && self.make_room(task).is_none() {
                break;
            }
        }
        self.place_serially(task)
    }

    /// With every value in memory and an empty stretch of cycles, a valid tile can run any task.
    fn place_serially(&mut self, task: usize) -> Option<u32> {
        self.evict_all()?;
        let operands = self.request.block.tasks[task].operands[0].len() as u32;
        let stretch = (operands + 1) * self.network.span;
        let first = self.board.frontier().max(self.ready(task)) + 1;
        self.place_in(task, first..=first + 2 * stretch, stretch, false)
    }

    /// The first cycle that the task's dependences allow on its best unit.
    pub fn ready(&self, task: usize) -> u32 {
        let tasks = &self.request.block.tasks;
        let waits = tasks[task]
            .after
            .iter()
            .map(|dependence| match dependence.kind {
                Wait::Value | Wait::Landed => self.lands(dependence.on),
                Wait::Issued | Wait::InOrder => self.issues[dependence.on]
                    .as_ref()
                    .map_or(0, |i| i.cycle + 1),
                Wait::NotBefore => self.issues[dependence.on].as_ref().map_or(0, |i| i.cycle),
            });
        waits.max().unwrap_or(0)
    }

    pub fn lands(&self, task: usize) -> u32 {
        self.issues[task]
            .as_ref()
            .map_or(0, |issue| issue.lands(self.request.block))
    }

    /// Books the best unit and cycle in `cycles`, with routes that start up to `lead` cycles earlier.
    pub fn place_in(
        &mut self,
        task: usize,
        cycles: RangeInclusive<u32>,
        lead: u32,
        loosen: bool,
    ) -> Option<u32> {
        let data = &self.request.block.tasks[task];
        let (mark, start) = (self.board.mark(), cycles.start().saturating_sub(lead));
        // The search after those of the operands is for routes booked meanwhile.
        if self.searches.len() <= data.uses.len() {
            self.searches
                .resize_with(data.uses.len() + 1, Search::default);
        }
        for &value in data
            .uses
            .iter()
            .filter(|&&value| loosen && self.pending[value] == 1)
        {
            self.board.loosen(value, start);
        }
        for (index, &value) in data.uses.iter().enumerate() {
            self.begin_search(index + 1, value, start);
        }
        let biases = self.biases(task);
        let noise: SmallVec<[u32; 16]> = biases
            .iter()
            .map(|_| self.rng.u32(0..=self.request.style.noise))
            .collect();
        let prospect = |attempt: &Self, cycle: u32, choice: usize| {
            let end = cycle + attempt.request.outlook.tail(task, choice);
            end * CYCLE / 2
                + end.saturating_sub(attempt.expected) * CYCLE / 2
                + biases[choice]
                + noise[choice]
        };
        let mut options: Vec<(u32, u32, usize)> = Vec::new();
        for cycle in cycles.clone() {
            for index in 0..data.uses.len() {
                self.searches[index + 1].extend(self.board, self.terms, cycle);
            }
            for (index, choice) in data.choices.iter().enumerate() {
                let cost = self.estimate(task, choice, cycle);
                options
                    .extend(cost.map(|cost| (cost + prospect(self, cycle, index), cycle, index)));
            }
            options.sort_unstable_by_key(|&option| Reverse(option));
            let later = (0..data.choices.len()).map(|choice| prospect(self, cycle + 1, choice));
            let unbeatable = later
                .min()
                .filter(|_| cycle < *cycles.end())
                .unwrap_or(u32::MAX);
            while let Some((price, cycle, choice)) = options.pop_if(|option| option.0 <= unbeatable)
            {
                if self.commit(task, choice, cycle, start).is_some() {
                    let end = cycle + self.request.outlook.tail(task, choice);
                    self.expected = self.expected.max(end);
                    return Some(price - noise[choice] + cycle * CYCLE);
                }
            }
        }
        self.board.roll_back(mark);
        None
    }

    pub fn begin_search(&mut self, search: usize, value: Local, start: u32) {
        let is_wide = self.request.block.values[value].is_wide;
        self.searches[search].begin(self.board, self.terms, value, is_wide, start);
    }

    /// For each choice, how far it would put the result from the values that it will meet.
    fn biases(&self, task: usize) -> SmallVec<[u32; 16]> {
        let Request { block, outlook, .. } = self.request;
        let data = &block.tasks[task];
        let mut biases: SmallVec<[u32; 16]> = data.choices.iter().map(|_| 0).collect();
        for &consumer in outlook.followers(task).iter().take(4) {
            let consumer = &block.tasks[consumer];
            if !data
                .result
                .is_some_and(|result| consumer.uses.contains(&result))
            {
                continue;
            }
            let mut gathering: SmallVec<[u32; 16]> = consumer.choices.iter().map(|_| 0).collect();
            for &partner in consumer
                .uses
                .iter()
                .filter(|&&value| Some(value) != data.result)
            {
                for (sum, choice) in gathering.iter_mut().zip(&consumer.choices) {
                    let delays = &self.network.reader(choice.reader).delay;
                    let stays = self.board.stays_of(partner);
                    *sum += stays
                        .map(|(_, stay)| delays[stay.spot.place])
                        .min()
                        .unwrap_or(0);
                }
            }
            for (bias, choice) in biases.iter_mut().zip(&data.choices) {
                let meetings = consumer
                    .choices
                    .iter()
                    .zip(&gathering)
                    .map(|(there, others)| {
                        others
                            + choice
                                .result
                                .map_or(0, |p| self.network.reader(there.reader).delay[p])
                    });
                *bias += meetings.min().unwrap_or(0).min(4) * 7;
            }
        }
        biases
    }

    /// The cost of the operands' routes, each as if it were the only one.
    fn estimate(&self, task: usize, choice: &Choice, cycle: u32) -> Option<u32> {
        let data = &self.request.block.tasks[task];
        let lands = cycle + choice.latency;
        let overtakes = (data.after.iter()).any(|dependence| {
            dependence.kind == Wait::InOrder && lands <= self.lands(dependence.on)
        });
        let is_taken = |place| self.board.row(lands)[place] != 0;
        if overtakes
            || !self.board.is_idle(choice.resource, cycle)
            || choice.result.is_some_and(is_taken)
        {
            return None;
        }
        let reader = self.network.reader(choice.reader);
        let searches = self.searches[1..=data.uses.len()].iter();
        searches
            .map(|search| Some(search.cheapest(reader.places(), cycle)?.0))
            .sum()
    }

    /// Operands compete for links and read ports, so each in turn gets to go first.
    fn commit(&mut self, task: usize, choice: usize, cycle: u32, start: u32) -> Option<()> {
        let data = &self.request.block.tasks[task];
        let operands = &data.operands[usize::from(data.choices[choice].alternative)];
        for first in 0..operands.len().max(1) {
            let mark = self.board.mark();
            let issue = Issue {
                cycle,
                task,
                choice,
                sources: SmallVec::new(),
            };
            if let Some(issue) = self.book_task(issue, operands, first, start) {
                data.uses.iter().for_each(|&value| self.pending[value] -= 1);
                self.issues[task] = Some(issue);
                return Some(());
            }
            self.board.roll_back(mark);
        }
        None
    }

    fn book_task(
        &mut self,
        mut issue: Issue,
        operands: &[Local],
        first: usize,
        start: u32,
    ) -> Option<Issue> {
        let data = &self.request.block.tasks[issue.task];
        let (choice, cycle) = (data.choices[issue.choice], issue.cycle);
        let (reader, lands) = (self.network.reader(choice.reader), cycle + choice.latency);
        self.board.occupy(choice.resource, cycle);
        if let Some((value, place)) = data.result.zip(choice.result) {
            let stay = self.board.add(
                value,
                Spot { place, index: 0 },
                lands..=lands,
                Origin::Result,
            );
            self.board.need(stay, lands);
        }
        issue
            .sources
            .resize(operands.len(), Spot { place: 0, index: 0 });
        let mut ports = self.network.read_ports;
        // A route ends by `cycle`, so the task's own bookings cannot be in its way.
        let mut is_current = true;
        for position in (first..operands.len()).chain(0..first) {
            let value = operands[position];
            let search = match data.uses.iter().position(|&used| used == value) {
                Some(index) if is_current => index + 1,
                _ => {
                    self.begin_search(0, value, start);
                    self.searches[0].extend(self.board, self.terms, cycle);
                    0
                }
            };
            let places = reader
                .direct
                .iter()
                .copied()
                .chain(reader.file.filter(|_| ports > 0));
            let (_, place) = self.searches[search].cheapest(places, cycle)?;
            let mark = self.board.mark();
            let stay = self.searches[search].book(self.board, self.terms, place, cycle);
            is_current &= self.board.mark() == mark;
            self.board.need(stay, cycle);
            ports -= usize::from(reader.file == Some(place));
            issue.sources[position] = self.board.stays[stay].spot;
        }
        for &value in data.uses.iter().filter(|&&value| self.pending[value] == 1) {
            self.board.release(value, None);
        }
        if let Some(value) = data.result.filter(|&value| self.pending[value] > 0) {
            self.anchor(value, lands)?;
        }
        Some(issue)
    }

    fn plan(&mut self, length: u32) -> BlockPlan {
        let entry =
            self.board.stays.iter().filter(|stay| {
                stay.needed.is_some() && matches!(stay.origin, Origin::Entry { .. })
            });
        BlockPlan {
            length,
            entry: entry
                .map(|stay| Fact {
                    value: stay.value,
                    spot: stay.spot,
                })
                .collect(),
            issues: self.issues.drain(..).flatten().collect(),
            moves: self.board.needed_moves(),
        }
    }
}
