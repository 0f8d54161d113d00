//! The proof of a pipelined block, by running its bundles on symbols for every trip count.
//!
//! On any path, the nth issue of an operation is iteration n, and a place holds the result of some
//! operation in some iteration, or what some place held on entry, or nothing known. The run takes
//! the loop's branch again and again. At each, a copy of it falls through to the block's end, where
//! the iterations so far must be complete. Iterations are counted from the one whose branch comes
//! next, so once a state comes round again, all longer runs repeat what has been checked.
//!
//! A way out may instead come to the *restart*, if it has not stored or printed. From there the proof
//! begins anew, with the contents that all such ways agree on.
//!
//! To the dataflow, the block is then a straight one that runs once: it needs some values on entry,
//! keeps or moves the contents of some places, and leaves its outputs in others.

mod state;
mod steps;

use super::decode::{Action, Decoder, Definition};
use super::event::Event;
use super::subject::{Place, Subject, Verdict};
use bowyer_machine::asm::Instruction;
use bowyer_machine::link_map::PipelineMap;
use bowyer_machine::lir::{Block, BlockData, Exit, Function, Value};
use bowyer_model::Effect;
use state::{Source, State, Symbol};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use steps::{Step, decode};

pub(super) fn summarise(
    mut decoder: Decoder,
    block: Block,
    bundles: Range<u32>,
    map: &PipelineMap,
) -> Verdict<Vec<Event>> {
    let (subject, data) = (decoder.subject, decoder.data);
    let starts = &subject.layout.starts[decoder.function];
    let next_values = match &data.exit {
        Exit::Local {
            taken: Some(back),
            next: Some(exit),
        } if back.to == block && exit.to > block && starts[exit.to] == bundles.end => {
            data.params.iter().zip(&back.arguments)
        }
        _ => return Err("it is pipelined, but is no loop of one block".into()),
    };
    let function = &subject.program.functions[decoder.function];
    let outputs = map
        .outputs
        .iter()
        .map(|&(value, home)| Ok((decoder.place(home)?, value)));
    let mut proof = Proof {
        subject,
        function,
        data,
        next_values: next_values.map(|(&param, &new)| (param, new)).collect(),
        results: (data.operations.iter())
            .flat_map(|it| it.results())
            .collect(),
        outputs: outputs.collect::<Verdict<_>>()?,
        code: decode(&mut decoder, bundles.clone())?,
        dependences: dependences(data, subject),
        bundles,
        trips: 0,
        has_read_initial: false,
        needs: BTreeSet::new(),
        exit_state: None,
        restart: map.restart,
        restart_state: None,
    };
    proof.run_every_trip_count(State::new(proof.bundles.start, data.operations.len()))?;
    proof.restart = None;
    if let Some(state) = proof.restart_state.take() {
        (proof.run_every_trip_count(state))
            .map_err(|cause| format!("having restarted, {cause}"))?;
    }
    Ok(proof.events())
}

struct Proof<'a> {
    subject: &'a Subject<'a>,
    function: &'a Function,
    data: &'a BlockData,
    /// Each parameter's argument on the back edge.
    next_values: BTreeMap<Value, Value>,
    results: BTreeSet<Value>,
    outputs: Vec<(Place, Value)>,
    bundles: Range<u32>,
    code: Vec<Vec<Step<'a>>>,
    dependences: Vec<Vec<Dependence>>,
    /// How often the loop's branch has been taken.
    trips: i64,
    /// Whether this trip has read a parameter's initial value, which later trips would not.
    has_read_initial: bool,
    /// What places must hold on entry.
    needs: BTreeSet<(Place, Value)>,
    /// A state at the block's end, with the contents that all trip counts agree on.
    exit_state: Option<State>,
    /// The bundle at which a run may start again, and likewise the state there.
    restart: Option<u32>,
    restart_state: Option<State>,
}

/// An effect that must come first: that of the operation `distance` or more iterations back.
struct Dependence {
    operation: usize,
    distance: i64,
    /// It is a print, which is written before anything else in its bundle faults.
    may_share_bundle: bool,
}

/// For each operation, the effects that it must not overtake.
fn dependences(data: &BlockData, subject: &Subject) -> Vec<Vec<Dependence>> {
    let operations = &data.operations;
    let effect = |index: usize| {
        let opcode = operations[index].alternatives[0].opcode;
        subject.target.isa.operation(opcode).effect()
    };
    let may_fault = |index: usize| operations[index].may_fault(subject.target);
    let dependence = |operation: usize, later: usize| {
        let least = u32::from(operation >= later);
        let distance = match (effect(operation), effect(later)) {
            (Effect::Print, Effect::Print) => least,
            (Effect::Print, _) if may_fault(later) => least,
            (_, Effect::Print) if may_fault(operation) => least,
            (Effect::Store, Effect::Load | Effect::Store) | (Effect::Load, Effect::Store) => {
                operations[operation].overlap(&operations[later], least)?
            }
            _ => return None,
        };
        let distance = distance.into();
        Some(Dependence {
            operation,
            distance,
            may_share_bundle: effect(operation) == Effect::Print && effect(later) != Effect::Print,
        })
    };
    let all = 0..operations.len();
    all.clone()
        .map(|later| all.clone().filter_map(|it| dependence(it, later)).collect())
        .collect()
}

impl Proof<'_> {
    fn run_every_trip_count(&mut self, mut state: State) -> Verdict {
        self.trips = 0;
        let reach = self.data.params.len();
        let trip_limit = 2 * (self.code.iter().map(|it| it.len() + 1).sum::<usize>() + reach);
        let mut seen = BTreeSet::new();
        while seen.insert(state.clone()) {
            if self.trips > trip_limit as i64 {
                return Err("its pipeline never reaches a steady state".into());
            }
            let trips = self.trips;
            let to = self
                .trip(&mut state)
                .map_err(|cause| format!("after {trips} trips, {cause}"))?;
            state.take_branch(to, reach);
            self.trips += 1;
            if std::mem::take(&mut self.has_read_initial) {
                seen.clear();
            }
        }
        Ok(())
    }

    /// Runs to the loop's branch, checks the way out from there, and returns where the loop goes on.
    fn trip(&mut self, state: &mut State) -> Verdict<u32> {
        let ways = self.run_to_branch(state, None)?;
        let [on, out] = ways.ok_or("control leaves without the loop's branch")?;
        if !self.bundles.contains(&on) || !(self.bundles.start..=self.bundles.end).contains(&out) {
            return Err("the loop's branch leads out of its block".into());
        }
        let mut last = state.clone();
        last.bundle = out;
        if self.run_to_branch(&mut last, self.restart)?.is_some() {
            return Err("the loop's branch issues after the last iteration".into());
        }
        match Some(last.bundle) == self.restart {
            true => self.start_again(last)?,
            false => self.finish(last)?,
        }
        Ok(on)
    }

    /// Returns the bundles to which the next loop branch leads if the loop goes on and if it ends, or
    /// nothing on coming to `stop` or to the block's end.
    fn run_to_branch(&mut self, state: &mut State, stop: Option<u32>) -> Verdict<Option<[u32; 2]>> {
        let (code, target) = (std::mem::take(&mut self.code), self.subject.target);
        let mut ways = None;
        while ways.is_none() && state.bundle < self.bundles.end && Some(state.bundle) != stop {
            let (bundle, issued) = (state.bundle, state.issued.clone());
            state.bundle += 1;
            let mut branches = 0;
            for step in &code[(bundle - self.bundles.start) as usize] {
                let (instruction, next) = (step.instruction, bundle + 1);
                let describe = |cause: String| self.subject.describe(instruction, bundle, &cause);
                (state.reservations.issue(instruction, target)).map_err(describe)?;
                let to = instruction.branch_target(target);
                branches += u32::from(to.is_some());
                let Some(action) = &step.action else {
                    state.bundle = to.unwrap_or(next);
                    continue;
                };
                ways = ways.or(to.map(|to| {
                    if step.is_inverse {
                        [next, to]
                    } else {
                        [to, next]
                    }
                }));
                self.issue(instruction, action, &issued, state)
                    .map_err(|cause| self.subject.describe(instruction, bundle, &cause))?;
            }
            if branches > 1 {
                return Err(format!("bundle {bundle} has two branches"));
            }
            for place in self.subject.expiring_buses(bundle) {
                state.write(place, None, 1);
            }
            if !state.tick() {
                return Err(format!("two results reach one place after bundle {bundle}"));
            }
        }
        self.code = code;
        Ok(ways)
    }

    /// `issued` is the state's count as it was before this bundle.
    fn issue(
        &mut self,
        instruction: &Instruction,
        action: &Action,
        issued: &[i64],
        state: &mut State,
    ) -> Verdict {
        let target = self.subject.target;
        let latency = instruction.latency(target);
        let (index, reads, writes) = match *action {
            Action::Move {
                from,
                to,
                latency,
                filter,
            } => {
                let moved = state.held(from).map(|it| it.through(filter));
                state.write(to, moved, latency);
                return Ok(());
            }
            Action::Operation {
                index,
                ref reads,
                ref writes,
            } => (index, reads, writes),
        };
        let (iteration, effect) = (issued[index], instruction.effect(target));
        if state.issued[index] > iteration && !matches!(effect, Effect::Pure | Effect::Load) {
            return Err("issues twice".into());
        }
        if iteration > 0 && !self.may_run_ahead(index) {
            return Err("runs ahead of the branch that decides whether it should".into());
        }
        for &(place, value) in reads {
            self.require(state.held(place), value, iteration)?;
        }
        let acts_in = if effect == Effect::Store { latency } else { 1 };
        for dependence in &self.dependences[index] {
            let latest = iteration - dependence.distance;
            let issued = if dependence.may_share_bundle {
                &state.issued
            } else {
                issued
            };
            let is_in_flight = state.lands_in(dependence.operation, latest) >= acts_in;
            if issued[dependence.operation] <= latest || is_in_flight && effect != Effect::Print {
                return Err(format!(
                    "is out of order with operation {}",
                    dependence.operation
                ));
            }
        }
        for &Definition {
            place,
            value,
            latency,
        } in writes
        {
            let made = Symbol::from(Source::Result { value, iteration });
            state.write(place, Some(made), latency);
        }
        if effect == Effect::Store {
            state.store(index, iteration, latency);
        }
        state.issued[index] = iteration + 1;
        Ok(())
    }

    fn may_run_ahead(&self, index: usize) -> bool {
        self.data.operations[index].can_run_ahead(self.subject.target)
    }

    /// The symbol must be what `value` is in that iteration.
    fn require(&mut self, symbol: Option<Symbol>, value: Value, iteration: i64) -> Verdict {
        let lacks = || format!("may not have {value}");
        let (mut source, mut made_in) = (value, iteration);
        while let Some(&next_value) = self.next_values.get(&source) {
            if made_in + self.trips == 0 {
                self.has_read_initial = true;
                break;
            }
            if iteration - made_in == self.next_values.len() as i64 {
                return Err(format!("reads {value}, which no operation ever updates"));
            }
            (source, made_in) = (next_value, made_in - 1);
        }
        let is_whole = |it: &Symbol| it.filter.passes(source, self.function);
        match symbol.filter(is_whole).ok_or_else(lacks)?.source {
            Source::Result { value, iteration } if (value, iteration) == (source, made_in) => {}
            Source::Entry(place) if !self.results.contains(&source) => {
                self.needs.insert((place, source));
            }
            _ => return Err(lacks()),
        }
        Ok(())
    }

    /// Checks the state at the block's end.
    fn finish(&mut self, state: State) -> Verdict {
        if state.is_busy() {
            return Err("a latency ends after the block".into());
        }
        // No iteration past the last can have issued unless it may run ahead.
        if let Some(index) = state.issued.iter().position(|&next| next < 1) {
            return Err(format!("operation {index} is missing from some iteration"));
        }
        for index in 0..self.outputs.len() {
            let (place, value) = self.outputs[index];
            self.require(state.held(place), value, 0)
                .map_err(|cause| format!("the block's end {cause}"))?;
        }
        state.meet_into(&mut self.exit_state);
        Ok(())
    }

    /// Checks the state at the restart.
    fn start_again(&mut self, mut state: State) -> Verdict {
        if state.is_busy() {
            return Err("a latency ends after the restart".into());
        }
        for (index, operation) in self.data.operations.iter().enumerate() {
            let opcode = operation.alternatives[0].opcode;
            let effect = self.subject.target.isa.operation(opcode).effect();
            if matches!(effect, Effect::Store | Effect::Print)
                && state.issued[index] + self.trips > 0
            {
                return Err(format!("the restart repeats operation {index}"));
            }
        }
        state.forget_iterations();
        state.meet_into(&mut self.restart_state);
        Ok(())
    }

    fn events(&self) -> Vec<Event> {
        let bundle = self.bundles.start;
        let need = |&(place, value): &(Place, Value)| Event::Use {
            place,
            value,
            bundle,
        };
        let mut events: Vec<_> = self.needs.iter().map(need).collect();
        let params = self.data.params.iter();
        events.extend(params.map(|&value| Event::Forget { value }));
        let mut landings = Vec::new();
        for (place, symbol) in self.exit_state.iter().flat_map(State::written) {
            let transfer = events.len() as u32;
            landings.push(match symbol.map(|it| (it.source, it.filter)) {
                Some((Source::Entry(from), filter)) => {
                    events.push(Event::Send {
                        place: from,
                        transfer,
                        filter,
                    });
                    Event::Receive { place, transfer }
                }
                _ => Event::Lose { place },
            });
        }
        events.extend(landings);
        let outputs = self.outputs.iter();
        events.extend(outputs.map(|&(place, value)| Event::Define { place, value }));
        events
    }
}
