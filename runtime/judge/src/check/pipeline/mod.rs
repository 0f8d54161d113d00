//! The proof of a pipelined block, by running its bundles on symbols for every trip count.
//!
//! On any path, the nth issue of an operation is iteration n, and a place holds the result of some
//! operation in some iteration, or what some place held on entry, or nothing known. The run takes
//! the loop's branch again and again. At each, a copy of it falls through to the block's end, where
//! the iterations so far must be complete. Iterations are counted from the one whose branch comes
//! next, so once a state comes round again, all longer runs repeat what has been checked.
//!
//! To the dataflow, the block is then a straight one that runs once: it needs some values on entry,
//! keeps or moves the contents of some places, and leaves its outputs in others.

mod state;

use super::decode::{Action, Decoder};
use super::event::Event;
use super::subject::{Place, Subject, Verdict};
use bowyer_machine::asm::Instruction;
use bowyer_machine::link_map::Home;
use bowyer_machine::lir::{Block, BlockData, Exit, Function, Value, Width};
use bowyer_model::Effect;
use state::{Source, State, Symbol};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(super) fn summarise(
    mut decoder: Decoder,
    block: Block,
    bundles: Range<u32>,
    outputs: &[(Value, Home)],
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
    let outputs = outputs
        .iter()
        .map(|&(value, home)| Ok((decoder.place(home)?, value)));
    let mut proof = Proof {
        subject,
        function,
        data,
        next_values: next_values.map(|(&param, &new)| (param, new)).collect(),
        results: data.operations.iter().filter_map(|it| it.result).collect(),
        outputs: outputs.collect::<Verdict<_>>()?,
        code: decode(&mut decoder, bundles.clone())?,
        dependences: dependences(data, subject),
        bundles,
        trips: 0,
        has_read_initial: false,
        needs: BTreeSet::new(),
        exit_state: None,
    };
    proof.run_every_trip_count()?;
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
}

/// An instruction and what it does, which for a jump that ends an epilogue is nothing.
type Step<'a> = (&'a Instruction, Option<Action>);

/// An effect that must come first: that of the operation `distance` or more iterations back.
struct Dependence {
    operation: usize,
    distance: i64,
    /// It is a print, which is written before anything else in its bundle faults.
    may_share_bundle: bool,
}

fn decode<'a>(decoder: &mut Decoder<'a>, bundles: Range<u32>) -> Verdict<Vec<Vec<Step<'a>>>> {
    let Subject {
        listing, target, ..
    } = decoder.subject;
    let mut step = |bundle: u32, instruction: &'a Instruction| {
        let skips = instruction.claim.is_none()
            && instruction.fixed_direction(target, None) == Some(true)
            && (instruction.branch_target(target))
                .is_some_and(|to| bundle < to && to <= bundles.end);
        let action = (!skips).then(|| decoder.decode(instruction)).transpose();
        let action =
            action.map_err(|cause| decoder.subject.describe(instruction, bundle, &cause))?;
        Ok((instruction, action))
    };
    let steps = |bundle: u32| {
        let mut instructions: Vec<_> = listing.bundles[bundle as usize].iter().collect();
        instructions.sort_by_key(|it| it.effect(target) != Effect::Print);
        instructions
            .into_iter()
            .map(|it| step(bundle, it))
            .collect()
    };
    bundles.clone().map(steps).collect()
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
    fn run_every_trip_count(&mut self) -> Verdict {
        let reach = self.data.params.len();
        let trip_limit = 2 * (self.code.iter().map(|it| it.len() + 1).sum::<usize>() + reach);
        let mut state = State::new(self.bundles.start, self.data.operations.len());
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

    /// Runs to the loop's branch, checks the way out from there, and returns the branch's target.
    fn trip(&mut self, state: &mut State) -> Verdict<u32> {
        let to = self.run_to_branch(state)?;
        let to = to.ok_or("control leaves without the loop's branch")?;
        if !self.bundles.contains(&to) {
            return Err("the loop's branch leads out of its block".into());
        }
        let mut last = state.clone();
        if self.run_to_branch(&mut last)?.is_some() {
            return Err("the loop's branch issues after the last iteration".into());
        }
        self.finish(last)?;
        Ok(to)
    }

    /// Returns the target of the next loop branch, or nothing at the block's end.
    fn run_to_branch(&mut self, state: &mut State) -> Verdict<Option<u32>> {
        let (code, target) = (std::mem::take(&mut self.code), self.subject.target);
        let mut branch = None;
        while branch.is_none() && state.bundle < self.bundles.end {
            let (bundle, issued) = (state.bundle, state.issued.clone());
            state.bundle += 1;
            for (instruction, action) in &code[(bundle - self.bundles.start) as usize] {
                let to = instruction.branch_target(target);
                let Some(action) = action else {
                    state.bundle = to.unwrap_or(state.bundle);
                    continue;
                };
                branch = branch.or(to);
                self.issue(instruction, action, &issued, state)
                    .map_err(|cause| self.subject.describe(instruction, bundle, &cause))?;
            }
            for place in self.subject.expiring_buses(bundle) {
                state.write(place, None, 1);
            }
            if !state.tick() {
                return Err(format!("two results reach one place after bundle {bundle}"));
            }
        }
        self.code = code;
        Ok(branch)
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
            Action::Move { from, to, narrow } => {
                let moved = state.held(from).map(|it| it.narrowed(narrow));
                state.write(to, moved, latency);
                return Ok(());
            }
            Action::Operation {
                index,
                ref reads,
                writes,
            } => (index, reads, writes),
        };
        let (iteration, effect) = (state.issued[index], instruction.effect(target));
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
        if let Some((place, value)) = writes {
            let made = Symbol::from(Source::Result { value, iteration });
            state.write(place, Some(made), latency);
        }
        if effect == Effect::Store {
            state.store(index, iteration, latency);
        }
        state.issued[index] += 1;
        Ok(())
    }

    fn may_run_ahead(&self, index: usize) -> bool {
        let (operation, target) = (&self.data.operations[index], self.subject.target);
        let effect = target
            .isa
            .operation(operation.alternatives[0].opcode)
            .effect();
        effect == Effect::Pure && !operation.may_fault(target)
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
        let is_whole = |it: &Symbol| !it.narrow || self.function.values[source] == Width::Scalar;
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
        match &mut self.exit_state {
            Some(exit_state) => exit_state.meet(&state),
            None => self.exit_state = Some(state),
        }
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
            landings.push(match symbol.map(|it| (it.source, it.narrow)) {
                Some((Source::Entry(from), narrow)) => {
                    events.push(Event::Send {
                        place: from,
                        transfer,
                        narrow,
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
