//! Every schedule of one block, built from its last cycle back to its first.
//!
//! A state says which value each place must hold at some moment. Going back a cycle, each such value
//! either was there already or has just landed, and whatever issues in that cycle needs its operands
//! somewhere. So every move serves a need, and schedules that leave the same needs are one state.

use super::TooLarge;
use super::jobs::{Job, Jobs, NEVER, Operations};
use super::machine::{Kind, Place, READ_PORTS};
use super::sketch::Value;
use rustc_hash::FxHashMap;

const PLACES: usize = 24;
const PORTS: usize = 12;
const LONGEST_LATENCY: usize = 3;
const FREE: Value = Value::MAX;
const IDLE: u16 = u16::MAX;

/// The value that each place must hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Needs([Value; PLACES]);

/// Some schedule of the block has this cost, and needs this of its predecessors.
#[derive(Clone, Copy)]
pub struct Start {
    pub needs: Needs,
    pub cost: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct State {
    needs: Needs,
    /// The jobs that issue in each of the cycles before this moment, latest first, by port.
    due: [[u16; PORTS]; LONGEST_LATENCY],
    /// The operations that issue at this moment or later.
    issued: Operations,
}

/// How much of the answer is wanted.
#[derive(PartialEq)]
pub enum Wanted {
    Cheapest,
    /// All but those that need more than another which costs no more.
    All,
}

/// The ways to start the block that meet `end` within `budget`, cheapest first.
pub fn starts(
    jobs: &Jobs,
    end: Needs,
    budget: u32,
    wanted: Wanted,
    steps: &mut u64,
) -> Result<Vec<Start>, TooLarge> {
    let mut search = Search {
        jobs,
        queue: vec![Vec::new(); budget as usize + 1],
        seen: FxHashMap::default(),
        estimate: 0,
        cost: 0,
        steps: 0,
    };
    let mut last = State {
        needs: end,
        due: [[IDLE; PORTS]; LONGEST_LATENCY],
        issued: 0,
    };
    if jobs.operations.last().is_some_and(|it| it.name == "brnz") {
        let branch = jobs.forms[jobs.operations.len() - 1][0];
        last.due[0][jobs.all[branch].way.port] = branch as u16;
    }
    search.reach(last, 0);
    let mut found: Vec<Start> = Vec::new();
    while let Some((state, cost)) = search.next() {
        if search.is_outdone(&state, cost) {
            continue;
        }
        if search.is_start(&state) {
            let needs = state.needs;
            if found.iter().any(|it| it.needs.is_within(&needs)) {
                continue;
            }
            found.push(Start { needs, cost });
            if wanted == Wanted::Cheapest {
                break;
            }
        }
        search.cost = cost;
        search.land(state, &state, 0);
        *steps = steps
            .checked_sub(std::mem::take(&mut search.steps))
            .ok_or(TooLarge)?;
    }
    Ok(found)
}

struct Search<'a> {
    jobs: &'a Jobs<'a>,
    /// States with their costs so far, by the least that a whole schedule through them costs.
    queue: Vec<Vec<(State, u32)>>,
    seen: FxHashMap<State, u32>,
    /// The part of the queue that is being worked on.
    estimate: usize,
    /// Of the state that is being worked on.
    cost: u32,
    steps: u64,
}

impl<'a> Search<'a> {
    fn next(&mut self) -> Option<(State, u32)> {
        loop {
            match self.queue.get_mut(self.estimate)?.pop() {
                Some((state, cost)) if self.seen[&state] == cost => return Some((state, cost)),
                Some(_) => {}
                None => self.estimate += 1,
            }
        }
    }

    fn reach(&mut self, state: State, cost: u32) {
        self.steps += 1;
        let estimate = ((cost + self.remaining(&state)) as usize).max(self.estimate);
        if estimate < self.queue.len() && self.seen.get(&state).is_none_or(|&old| cost < old) {
            self.seen.insert(state, cost);
            self.queue[estimate].push((state, cost));
        }
    }

    fn affords(&self, spent: u32, more: u32) -> bool {
        ((spent + more) as usize) < self.queue.len()
    }

    /// Whether a state with one need less was reached at no greater cost.
    fn is_outdone(&self, state: &State, cost: u32) -> bool {
        state.needs.each().any(|(place, _)| {
            let mut easier = *state;
            easier.needs.0[place] = FREE;
            self.seen.get(&easier).is_some_and(|&own| own <= cost)
        })
    }

    fn is_start(&self, state: &State) -> bool {
        self.remaining(state) == 0
    }

    /// What the cycles before this state cost at least. It is 0 only if there need be none.
    fn remaining(&self, state: &State) -> u32 {
        let (jobs, counts_cycles) = (self.jobs, self.jobs.counts_cycles);
        let mut longest = 0;
        for (place, value) in state.needs.each() {
            longest = longest.max(jobs.soonest[place][usize::from(value)]);
        }
        let mut waiting = self.unissued(state);
        for (delay, job) in self.due(state) {
            longest = longest.max(job.ready + job.price(counts_cycles, delay + 1));
            waiting &= !job.operation.map_or(0, |it| 1 << it);
        }
        for (operation, forms) in jobs.forms.iter().enumerate() {
            if waiting >> operation & 1 == 1 {
                let forms = forms.iter().map(|&it| &jobs.all[it]);
                let ends = forms.map(|it| it.ready + it.price(counts_cycles, it.way.latency));
                longest = longest.max(ends.min().unwrap_or(NEVER));
            }
        }
        match counts_cycles {
            true => longest,
            false => longest + self.unissued(state).count_ones(),
        }
    }

    fn unissued(&self, state: &State) -> Operations {
        !state.issued & ((1 << self.jobs.operations.len()) - 1)
    }

    /// Each with the cycles that lie between its issue and this moment.
    fn due(&self, state: &State) -> impl Iterator<Item = (usize, &'a Job)> {
        let (all, slots) = (&self.jobs.all, state.due.as_flattened().iter().enumerate());
        let taken = slots.filter(|&(_, &job)| job != IDLE);
        taken.map(move |(slot, &job)| (slot / PORTS, &all[usize::from(job)]))
    }

    /// For each needed value from this place on, chooses whether it has just landed, and from what.
    fn land(&mut self, state: State, before: &State, from: Place) {
        let Some((place, value)) = state.needs.each().find(|&(place, _)| place >= from) else {
            return self.finish(state, before, 0);
        };
        if !self.jobs.machine.forgets(place) {
            self.land(state, before, place + 1);
        }
        for &job in &self.jobs.writers[place][usize::from(value)] {
            if let Some(mut next) = self.book(&state, job) {
                next.needs.0[place] = FREE;
                self.land(next, before, place + 1);
            }
        }
    }

    /// For each operation from this one on that no need calls for, chooses whether it has just ended.
    fn finish(&mut self, state: State, before: &State, operation: usize) {
        let jobs = self.jobs;
        let Some(forms) = jobs.forms.get(operation) else {
            let issuing: Vec<_> = self
                .due(&state)
                .filter(|it| it.0 == 0)
                .map(|it| it.1)
                .collect();
            return self.issue(state, &issuing);
        };
        self.finish(state, before, operation + 1);
        let is_due = |state, operation| self.due(state).any(|it| it.1.operation == Some(operation));
        let own = &jobs.operations[operation];
        // A store lands after earlier stores, and before later loads issue.
        let is_blocked_by = |later: usize| {
            (jobs.followers[operation] & !state.issued) >> later & 1 == 1
                && own.name == "st"
                && jobs.operations[later].name != "printLn"
                && (jobs.operations[later].name == "ld" || !is_due(before, later))
        };
        if state.issued >> operation & 1 == 1
            || is_due(&state, operation)
            || (0..jobs.operations.len()).any(is_blocked_by)
            || own.result.is_some_and(|it| self.is_awaited(&state, it))
        {
            return;
        }
        for &job in forms {
            // An unused result overwrites its register all the same.
            let to = jobs.all[job].way.to;
            let is_rival =
                |(delay, it): (usize, &Job)| it.way.to == to && it.way.latency == delay + 1;
            let collides = to.is_some_and(|place| {
                before.needs.0[place] != FREE || self.due(&state).any(is_rival)
            });
            if let Some(next) = self.book(&state, job).filter(|_| !collides) {
                self.finish(next, before, operation + 1);
            }
        }
    }

    /// Whether a place needs the value, or something that has yet to issue reads it.
    fn is_awaited(&self, state: &State, value: Value) -> bool {
        let mut operations = self.jobs.operations.iter().enumerate();
        state.needs.0.contains(&value)
            || self.due(state).any(|(_, job)| job.reads.contains(&value))
            || operations
                .any(|(at, it)| state.issued >> at & 1 == 0 && it.reads().any(|it| it == value))
    }

    /// The state with a job that ends at this moment, if it can.
    fn book(&self, state: &State, index: usize) -> Option<State> {
        let job = &self.jobs.all[index];
        let (delay, port) = (job.way.latency - 1, job.way.port);
        if state.due[delay][port] != IDLE
            || !self.affords(
                self.cost,
                job.ready + job.price(self.jobs.counts_cycles, delay + 1),
            )
        {
            return None;
        }
        if let Some(operation) = job.operation {
            let is_pure = self.jobs.operations[operation].name != "ld";
            let mut twins = self.due(state).filter(|it| it.1.operation == job.operation);
            if state.issued >> operation & 1 == 1
                || twins.any(|twin| twin.0 != delay || !is_pure)
                || delay == 0 && self.jobs.followers[operation] & !state.issued != 0
            {
                return None;
            }
        }
        let mut next = *state;
        next.due[delay][port] = index as u16;
        Some(next)
    }

    /// Steps back over the cycle in which these jobs issue.
    fn issue(&mut self, mut state: State, issuing: &[&Job]) {
        let operations = || issuing.iter().filter_map(|job| job.operation);
        let issued_now = operations().fold(state.issued, |issued, it| issued | 1 << it);
        let is_early = |operation: usize| {
            let result = self.jobs.operations[operation].result;
            self.jobs.followers[operation] & !state.issued != 0
                || self.jobs.not_before[operation] & !issued_now != 0
                || result.is_some_and(|value| self.is_awaited(&state, value))
        };
        if operations().any(is_early) {
            self.steps += 1;
            return;
        }
        state.issued = issued_now;
        state.due.rotate_left(1);
        state.due[LONGEST_LATENCY - 1] = [IDLE; PORTS];
        let price = match self.jobs.counts_cycles {
            true => 1,
            false => issuing.len() as u32,
        };
        self.read(&mut state, issuing, (0, 0), self.cost + price);
    }

    /// Chooses a place for each operand. Of the first job's, so many have one, and so many a file's.
    fn read(&mut self, state: &mut State, jobs: &[&Job], placed: (usize, usize), cost: u32) {
        let Some(job) = jobs.first() else {
            return self.reach(*state, cost);
        };
        let Some(&value) = job.reads.get(placed.0) else {
            return self.read(state, &jobs[1..], (0, 0), cost);
        };
        for &place in &job.way.from {
            let is_file = matches!(self.jobs.machine.places[place], Kind::File(_));
            let (old, ports) = (state.needs.0[place], placed.1 + usize::from(is_file));
            let is_near = self.affords(cost, self.jobs.soonest[place][usize::from(value)]);
            if (old == FREE || old == value) && ports <= READ_PORTS && is_near {
                state.needs.0[place] = value;
                self.read(state, jobs, (placed.0 + 1, ports), cost);
                state.needs.0[place] = old;
            }
        }
    }
}

impl Needs {
    pub const NONE: Needs = Needs([FREE; PLACES]);

    pub fn each(&self) -> impl Iterator<Item = (Place, Value)> + use<> {
        let all = self.0.into_iter().enumerate();
        all.filter(|&(_, value)| value != FREE)
    }

    /// With more needs, unless some place would have to hold two values.
    pub fn and(mut self, mut more: impl Iterator<Item = (Place, Value)>) -> Option<Needs> {
        let fits = more.all(|(place, value)| {
            let old = std::mem::replace(&mut self.0[place], value);
            old == FREE || old == value
        });
        fits.then_some(self)
    }

    fn is_within(&self, other: &Needs) -> bool {
        self.each().all(|(place, value)| other.0[place] == value)
    }
}
