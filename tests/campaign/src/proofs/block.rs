//! Finds every schedule of one block, by an A* search from its last cycle back to its first.
//!
//! A state says which value each place must hold at some moment: its needs. Going back a cycle, each
//! such value either was there already or has just been written, and whatever issues in that cycle
//! needs its operands somewhere. So only moves that serve a need are tried, and all the schedules
//! that leave the same needs share one state.

use super::candidates::{Candidate, Candidates, NEVER, Operations};
use super::machine::{Kind, Place, READ_PORTS};
use super::program::{STEP, Value};
use rustc_hash::FxHashMap;

const PLACES: usize = 24;
const PORTS: usize = 12;
const LONGEST_LATENCY: usize = 3;
const FREE: Value = Value::MAX;
const IDLE: u16 = u16::MAX;

/// The search has used up its steps.
#[derive(Debug, PartialEq)]
pub struct TooLarge;

/// The value that each place must hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Needs([Value; PLACES]);

/// The cost of one schedule of the block, and where it needs values to be when it starts.
#[derive(Clone, Copy)]
pub struct Start {
    pub needs: Needs,
    pub cost: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct State {
    needs: Needs,
    /// The candidates that issue in each of the cycles before this moment, latest first, by port.
    in_flight: [[u16; PORTS]; LONGEST_LATENCY],
    /// The operations that issue at this moment or later.
    issued: Operations,
}

/// How much of the answer is wanted.
#[derive(PartialEq)]
pub enum Wanted {
    Cheapest,
    /// All but those that are dominated: another start needs less and costs no more.
    All,
}

/// The ways to start the block that meet `end` within `budget`, cheapest first.
pub fn starts(
    candidates: &Candidates,
    end: Needs,
    budget: u32,
    wanted: Wanted,
    steps: &mut u64,
) -> Result<Vec<Start>, TooLarge> {
    let mut search = Search {
        candidates,
        queue: vec![Vec::new(); budget as usize + 1],
        seen: FxHashMap::default(),
        estimate: 0,
        cost: 0,
        steps: 0,
    };
    let mut last = State {
        needs: end,
        in_flight: [[IDLE; PORTS]; LONGEST_LATENCY],
        issued: 0,
    };
    if candidates
        .operations
        .last()
        .is_some_and(|it| it.name == "brnz")
    {
        let branch = candidates.forms[candidates.operations.len() - 1][0];
        last.in_flight[0][candidates.all[branch].placement.port] = branch as u16;
    }
    search.reach(last, 0);
    let mut found: Vec<Start> = Vec::new();
    while let Some((state, cost)) = search.next() {
        if search.is_dominated(&state, cost) {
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
    candidates: &'a Candidates<'a>,
    /// A bucket queue of states and their costs so far. The index is a lower bound on the cost of a
    /// whole schedule through the state.
    queue: Vec<Vec<(State, u32)>>,
    seen: FxHashMap<State, u32>,
    /// The part of the queue that is being worked on.
    estimate: usize,
    /// The cost of the state that is being worked on.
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
    fn is_dominated(&self, state: &State, cost: u32) -> bool {
        state.needs.each().any(|(place, _)| {
            let mut easier = *state;
            easier.needs.0[place] = FREE;
            self.seen.get(&easier).is_some_and(|&own| own <= cost)
        })
    }

    fn is_start(&self, state: &State) -> bool {
        self.remaining(state) == 0
    }

    /// The heuristic: a lower bound on the cost of the cycles before this state. It is 0 only if the
    /// block can start here.
    fn remaining(&self, state: &State) -> u32 {
        let (candidates, counts_cycles) = (self.candidates, self.candidates.counts_cycles);
        let mut longest = 0;
        for (place, value) in state.needs.each() {
            longest = longest.max(candidates.earliest[place][usize::from(value)]);
        }
        let mut waiting = self.unissued(state);
        for (delay, candidate) in self.in_flight(state) {
            longest = longest.max(candidate.ready + candidate.added_cost(counts_cycles, delay + 1));
            waiting &= !candidate.operation.map_or(0, |it| 1 << it);
        }
        for (operation, forms) in candidates.forms.iter().enumerate() {
            if waiting >> operation & 1 == 1 {
                let forms = forms.iter().map(|&it| &candidates.all[it]);
                let ends =
                    forms.map(|it| it.ready + it.added_cost(counts_cycles, it.placement.latency));
                longest = longest.max(ends.min().unwrap_or(NEVER));
            }
        }
        match counts_cycles {
            true => longest,
            false => longest + (self.unissued(state) & !candidates.steps).count_ones(),
        }
    }

    fn unissued(&self, state: &State) -> Operations {
        !state.issued & ((1 << self.candidates.operations.len()) - 1)
    }

    /// The candidates in flight, each with the number of cycles between its issue and this moment.
    fn in_flight(&self, state: &State) -> impl Iterator<Item = (usize, &'a Candidate)> {
        let (all, slots) = (
            &self.candidates.all,
            state.in_flight.as_flattened().iter().enumerate(),
        );
        let taken = slots.filter(|&(_, &candidate)| candidate != IDLE);
        taken.map(move |(slot, &candidate)| (slot / PORTS, &all[usize::from(candidate)]))
    }

    /// For each needed value from this place on, chooses whether it has just landed, and from what.
    fn land(&mut self, state: State, before: &State, from: Place) {
        let Some((place, value)) = state.needs.each().find(|&(place, _)| place >= from) else {
            return self.finish(state, before, 0);
        };
        if !self.candidates.machine.expires_each_cycle(place) {
            self.land(state, before, place + 1);
        }
        for &candidate in &self.candidates.writers[place][usize::from(value)] {
            if let Some(mut next) = self.reserve(&state, candidate) {
                next.needs.0[place] = FREE;
                self.land(next, before, place + 1);
            }
        }
    }

    /// For each operation from this one on that no need calls for, chooses whether it has just ended.
    fn finish(&mut self, state: State, before: &State, operation: usize) {
        let candidates = self.candidates;
        let Some(forms) = candidates.forms.get(operation) else {
            let issuing: Vec<_> = self
                .in_flight(&state)
                .filter(|it| it.0 == 0)
                .map(|it| it.1)
                .collect();
            return self.issue(state, &issuing);
        };
        self.finish(state, before, operation + 1);
        let is_in_flight = |state, operation| {
            self.in_flight(state)
                .any(|it| it.1.operation == Some(operation))
        };
        let own = &candidates.operations[operation];
        // A store lands after earlier stores, and before later loads issue.
        let is_blocked_by = |later: usize| {
            (candidates.dependents[operation] & !state.issued) >> later & 1 == 1
                && own.name == "st"
                && candidates.operations[later].name != "printLn"
                && (candidates.operations[later].is_load() || !is_in_flight(before, later))
        };
        if state.issued >> operation & 1 == 1
            || is_in_flight(&state, operation)
            || (0..candidates.operations.len()).any(is_blocked_by)
            || own.result.is_some_and(|it| self.is_awaited(&state, it))
        {
            return;
        }
        for &candidate in forms {
            // An unused result overwrites its register all the same.
            let to = candidates.all[candidate].placement.to;
            let writes_there_too = |(delay, it): (usize, &Candidate)| {
                it.placement.to == to && it.placement.latency == delay + 1
            };
            let collides = to.is_some_and(|place| {
                before.needs.0[place] != FREE || self.in_flight(&state).any(writes_there_too)
            });
            if let Some(next) = self.reserve(&state, candidate).filter(|_| !collides) {
                self.finish(next, before, operation + 1);
            }
        }
    }

    /// Whether a place needs the value, or something that has yet to issue reads it.
    fn is_awaited(&self, state: &State, value: Value) -> bool {
        let mut operations = self.candidates.operations.iter().enumerate();
        state.needs.0.contains(&value)
            || self
                .in_flight(state)
                .any(|(_, candidate)| candidate.reads.contains(&value))
            || operations
                .any(|(at, it)| state.issued >> at & 1 == 0 && it.reads().any(|it| it == value))
    }

    /// The state with a candidate that ends at this moment, if it can.
    fn reserve(&self, state: &State, index: usize) -> Option<State> {
        let candidate = &self.candidates.all[index];
        let (delay, port) = (candidate.placement.latency - 1, candidate.placement.port);
        // Each holds the port from its issue on, and a greater delay is an earlier issue.
        let overlaps = |other_delay: usize| {
            let other = state.in_flight[other_delay][port];
            other != IDLE
                && delay < other_delay + candidate.placement.occupancy
                && other_delay < delay + self.candidates.all[usize::from(other)].placement.occupancy
        };
        if (0..LONGEST_LATENCY).any(overlaps)
            || !self.affords(
                self.cost,
                candidate.ready + candidate.added_cost(self.candidates.counts_cycles, delay + 1),
            )
        {
            return None;
        }
        if let Some(operation) = candidate.operation {
            let own = &self.candidates.operations[operation];
            let is_pure = !own.is_load() && own.name != STEP;
            let mut copies = self
                .in_flight(state)
                .filter(|it| it.1.operation == candidate.operation);
            if state.issued >> operation & 1 == 1
                || copies.any(|copy| copy.0 != delay || !is_pure)
                || delay == 0 && self.candidates.dependents[operation] & !state.issued != 0
            {
                return None;
            }
        }
        let mut next = *state;
        next.in_flight[delay][port] = index as u16;
        Some(next)
    }

    /// Steps back over the cycle in which these candidates issue.
    fn issue(&mut self, mut state: State, issuing: &[&Candidate]) {
        let operations = || issuing.iter().filter_map(|candidate| candidate.operation);
        let issued_now = operations().fold(state.issued, |issued, it| issued | 1 << it);
        let is_early = |operation: usize| {
            let result = self.candidates.operations[operation].result;
            self.candidates.dependents[operation] & !state.issued != 0
                || self.candidates.not_before[operation] & !issued_now != 0
                || result.is_some_and(|value| self.is_awaited(&state, value))
        };
        if operations().any(is_early) || !self.share_a_bundle(issuing) {
            self.steps += 1;
            return;
        }
        let before = std::mem::replace(&mut state.issued, issued_now);
        state.in_flight.rotate_left(1);
        state.in_flight[LONGEST_LATENCY - 1] = [IDLE; PORTS];
        let added_cost = match self.candidates.counts_cycles {
            true => 1,
            false => {
                issuing.len() as u32 - (issued_now & !before & self.candidates.steps).count_ones()
            }
        };
        self.read(&mut state, issuing, (0, 0), self.cost + added_cost);
    }

    /// Whether there is room for their long immediates, and each step issues with its load.
    fn share_a_bundle(&self, issuing: &[&Candidate]) -> bool {
        let Candidates { machine, steps, .. } = *self.candidates;
        let port_of = |operation: usize| {
            let own = issuing.iter().find(|it| it.operation == Some(operation));
            own.map(|it| it.placement.port)
        };
        let mut steps = (1..Operations::BITS as usize).filter(|it| steps >> it & 1 == 1);
        issuing.iter().filter(|it| it.placement.is_long).count() <= machine.long_immediates()
            && steps.all(|it| port_of(it) == port_of(it - 1).map(|unit| machine.write_port(unit)))
    }

    /// Chooses a place for each operand of these candidates. `placed` counts the operands of the
    /// first that have a place already, and those among them that are in a register file.
    fn read(
        &mut self,
        state: &mut State,
        candidates: &[&Candidate],
        placed: (usize, usize),
        cost: u32,
    ) {
        let Some(candidate) = candidates.first() else {
            return self.reach(*state, cost);
        };
        let Some(&value) = candidate.reads.get(placed.0) else {
            return self.read(state, &candidates[1..], (0, 0), cost);
        };
        for &place in &candidate.placement.from {
            let is_file = matches!(self.candidates.machine.places[place], Kind::File(_));
            let (old, ports) = (state.needs.0[place], placed.1 + usize::from(is_file));
            let is_near = self.affords(cost, self.candidates.earliest[place][usize::from(value)]);
            if (old == FREE || old == value) && ports <= READ_PORTS && is_near {
                state.needs.0[place] = value;
                self.read(state, candidates, (placed.0 + 1, ports), cost);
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

    /// Adds more needs, unless some place would have to hold two values.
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
