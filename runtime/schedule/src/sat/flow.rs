//! The flow of values through the tile over time, as clauses.
//!
//! There is a variable for each way to issue a task in a cycle, for each move, and for each value
//! being in each bank in each cycle. The clauses say:
//!
//! - every task issues, after what it waits for, with each operand in a bank that its unit can read;
//! - a value is in a bank only if it was there the cycle before, or a task or a move lands it there;
//! - a move needs the value in one of its sources;
//! - a resource starts one instruction in a cycle, and a register holds one value.
//!
//! A loop kernel differs from a block only by its *period*, the initiation interval. Cycles that are
//! equal modulo the period compete for resources and registers, and an operand that was computed `d`
//! iterations earlier is read `d` periods later on its own iteration's clock.
//!
//! Variables that no schedule could use are left out, which is most of them: those before a value
//! can reach a bank, and those after it could still get from there to a reader.

use super::banks::{BankId, Banks};
use super::clauses::{ClauseSink, IssueTime, Lit};
use super::variables::{FlowVars, IssueVar, MoveVar, TaskVars, ValueVars};
use crate::problem::*;
use bowyer_model::{CopyKind, Effect};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use std::ops::Range;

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
    /// not lose its value in it. Empty where no bus does.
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
    /// For each row of the reservation table, what may start on each resource.
    starts: Vec<PrimaryMap<Resource, Vec<Lit>>>,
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
            starts: vec![filled(network.resources, Vec::new()); rows],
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
        for (place, deadline) in &mut self.deadlines[value] {
            // A kernel has no spill slots.
            if self.timeline.period.is_none() || place != self.network.memory {
                *deadline = cycle.checked_sub(delay(place)).max(*deadline);
            }
        }
    }

    /// Notes the reads of a task that issues by cycle `last`.
    pub fn note_operands(&mut self, task: &Task, last: u32) {
        for choice in task.choices.values() {
            let delay = &self.network.inputs(choice.inputs).delay;
            for &value in &task.uses {
                self.note_read(value, last, |place| delay[place]);
            }
        }
    }

    pub fn is_read(&self, value: Local) -> bool {
        !self.deadlines[value].is_empty()
    }

    fn is_useful(&self, value: Local, place: Place, cycle: u32) -> bool {
        (self.deadlines[value].get(place)).is_some_and(|&last| Some(cycle) <= last)
    }

    /// Adds a loop invariant, which is in each file either throughout or not at all.
    pub fn add_invariant(&mut self, value: Local) {
        let variable = |bank| match self.network.is_file(self.banks.place(bank)) {
            true => self.sink.variable(),
            false => Lit::FALSE,
        };
        self.vars.values[value] = ValueVars {
            banks: self.banks.all.len(),
            at: self.banks.all.keys().map(variable).collect(),
            is_invariant: true,
            ..ValueVars::default()
        };
    }

    /// Adds the next task, which issues in one of `cycles`. Its result is added separately.
    pub fn add_task(&mut self, task: &Task, cycles: Range<u32>) {
        // In a block, a computation or a load may run on several units at once, to save a route.
        let runs_once =
            self.timeline.period.is_some() || task.effect == Effect::Print && task.result.is_some();
        let (mut issues, mut time) = (Vec::new(), IssueTime::new(cycles.start));
        for cycle in cycles {
            let known = issues.len();
            issues.extend(
                task.choices
                    .keys()
                    .filter_map(|it| self.issue(task, it, cycle)),
            );
            let ways: SmallVec<[Lit; 16]> = issues[known..].iter().map(|it| it.literal).collect();
            if runs_once {
                self.sink.at_most_one(&ways);
            }
            let by_now = time.extend(self.sink, &ways);
            self.limit_spare(by_now, cycle.saturating_sub(task.head));
        }
        self.sink.add([self.timeline.overflows, time.ever()]);
        self.vars.tasks.push(TaskVars { issues, time });
    }

    /// The variable for one choice in one cycle, if a schedule could use it.
    fn issue(&mut self, task: &Task, choice: ChoiceId, cycle: u32) -> Option<IssueVar> {
        let data = task.choices[choice];
        let (inputs, lands) = (self.network.inputs(data.inputs), cycle + data.latency);
        let is_wasted = |Binding { value, cell }| {
            self.is_read(value) && !self.is_useful(value, cell.place, lands)
        };
        let is_out_of_reach = |&operand: &Local| {
            let ValueSource { value, distance } = self.sources[operand];
            let mut banks = self.banks.of(inputs.places());
            distance == 0 && banks.all(|it| self.vars.values[value].at(it, cycle).is_false())
        };
        if lands > self.timeline.horizon
            || task.writes(choice).is_some_and(is_wasted)
            || task.uses.iter().any(is_out_of_reach)
        {
            return None;
        }
        let literal = self.sink.variable();
        let issue = IssueVar {
            cycle,
            lands,
            choice,
            literal,
        };
        if !self.reads_earlier_iteration(task) {
            self.require_operands(task, issue);
        }
        self.start(data.resource, cycle, literal);
        self.end_padding(literal, cycle);
        Some(issue)
    }

    fn reads_earlier_iteration(&self, task: &Task) -> bool {
        task.uses.iter().any(|&it| self.sources[it].distance > 0)
    }

    /// Adds the operands of a task that reads earlier iterations, once those values all exist.
    pub fn add_carried_operands(&mut self, id: TaskId, task: &Task) {
        if self.reads_earlier_iteration(task) {
            for issue in self.vars.tasks[id].issues.clone() {
                self.require_operands(task, issue);
            }
        }
    }

    fn require_operands(&mut self, task: &Task, issue: IssueVar) {
        let (banks, period) = (self.banks, self.shift(1));
        let inputs = self.network.inputs(task.choices[issue.choice].inputs);
        let readable = |operand: Local, has_port| {
            let ValueSource { value, distance } = self.sources[operand];
            let (vars, cycle) = (&self.vars.values[value], issue.cycle + distance * period);
            (banks.of(inputs.places_given_port(has_port))).map(move |bank| vars.at(bank, cycle))
        };
        for &operand in &task.uses {
            self.sink.implies(issue.literal, readable(operand, true));
        }
        for operands in task.read_port_conflicts(issue.choice, self.network.read_ports) {
            let bypasses = operands.flat_map(|operand| readable(operand, false));
            self.sink.implies(issue.literal, bypasses);
        }
    }

    /// Makes task `to` wait for task `from` of `distance` iterations earlier.
    pub fn add_dependence(
        &mut self,
        tasks: &Tasks,
        (from, to): (TaskId, TaskId),
        kind: DependenceKind,
        distance: u32,
    ) {
        let (gap, shift) = (
            tasks[to].gap(&tasks[from], kind, self.network),
            self.shift(distance),
        );
        let (earlier, later) = (&self.vars.tasks[from], &self.vars.tasks[to]);
        for cycle in later.time.cycles() {
            let in_time = earlier.time.by(cycle + shift, gap);
            self.sink.implies(later.time.by(cycle, 0), [in_time]);
        }
        // The gap is that of the quickest units. A slower one needs more, which for a data
        // dependence the flow of the value ensures.
        for first in &earlier.issues {
            let latency = first.lands - first.cycle;
            match kind {
                DependenceKind::Order(Wait::Landed) if latency > gap => {
                    let too_soon = later.time.by(first.lands, 1 + shift);
                    self.sink.implies(too_soon, [!first.literal]);
                }
                DependenceKind::Order(Wait::InOrder) if latency > tasks[to].min_latency() => {
                    for second in &later.issues {
                        if second.cycle + shift > first.cycle && second.lands + shift <= first.lands
                        {
                            self.sink.implies(first.literal, [!second.literal]);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Adds the result of a task that has been added.
    pub fn add_result(&mut self, id: TaskId, task: &Task) {
        let Some(value) = task.result else { return };
        let definitions = self.vars.tasks[id].issues.iter().filter_map(|issue| {
            let bank = self.banks.at(task.writes(issue.choice)?.cell);
            Some((issue.lands, bank, Some(issue.literal)))
        });
        self.add_value(value, definitions.collect());
    }

    /// Adds a value, cycle by cycle from its first definition.
    pub fn add_value(&mut self, value: Local, mut definitions: Vec<Definition>) {
        definitions.sort_by_key(|&(cycle, bank, _)| (cycle, bank));
        let horizon = self.timeline.horizon;
        let may_overflow = self.block.values[value].live_out && !self.timeline.overflows.is_false();
        let deadlines = self.deadlines[value].values().copied().flatten();
        let ends = deadlines.chain(definitions.last().map(|it| it.0));
        let Some(last) = ends.chain(may_overflow.then_some(horizon)).max() else {
            return;
        };
        let mut vars = ValueVars {
            first: definitions.first().map_or(horizon, |it| it.0),
            banks: self.banks.all.len(),
            ..ValueVars::default()
        };
        let mut rest = &definitions[..];
        for cycle in vars.first..=last {
            for bank in self.banks.all.keys() {
                let here;
                (here, rest) =
                    rest.split_at(rest.partition_point(|it| (it.0, it.1) <= (cycle, bank)));
                let literal = self.presence(value, &mut vars, (cycle, bank), here);
                vars.at.push(literal);
            }
        }
        self.vars.values[value] = vars;
    }

    /// The variable for the value being in a bank in a cycle, which implies one of its causes.
    fn presence(
        &mut self,
        value: Local,
        vars: &mut ValueVars,
        (cycle, bank): (u32, BankId),
        definitions: &[Definition],
    ) -> Lit {
        let issues = || definitions.iter().filter_map(|it| it.2);
        let is_useful = self.is_useful(value, self.banks.place(bank), cycle);
        let is_given = definitions.iter().any(|it| it.2.is_none()) && (is_useful || cycle > 0);
        let mut causes: SmallVec<[Lit; 8]> = issues().collect();
        if is_useful && !is_given {
            causes.push(self.wait(vars, bank, cycle));
            for &transfer in &self.network.places[self.banks.place(bank)].transfers_in {
                causes.extend(self.transfer(vars, transfer, bank, cycle));
            }
        }
        if cycle == self.timeline.horizon && self.block.values[value].live_out {
            causes.push(self.timeline.overflows);
        }
        let is_register = !self.banks.is_pool(bank);
        if !is_given && causes.iter().all(|cause| cause.is_false())
            || is_register && (self.block.reserved.iter()).any(|&it| self.banks.at(it) == bank)
        {
            return Lit::FALSE;
        }
        let (here, row) = (self.sink.variable(), self.row(cycle));
        if !is_given {
            self.sink.implies(here, causes);
        }
        // A result overwrites its register whether it is wanted or not.
        issues().for_each(|issue| self.sink.implies(issue, [here]));
        if is_register {
            self.holders[row][bank].push(here);
        }
        here
    }

    /// That the value is in the bank in `cycle` because it was there before.
    fn wait(&mut self, vars: &ValueVars, bank: BankId, cycle: u32) -> Lit {
        // With a period of one, each cycle brings the next iteration's value.
        if cycle == 0 || self.timeline.period == Some(1) {
            return Lit::FALSE;
        }
        let before = vars.at(bank, cycle - 1);
        if before.is_false() || !self.network.places[self.banks.place(bank)].expires_each_cycle {
            return before;
        }
        let Some(&padding) = self.timeline.padding.get(cycle as usize - 1) else {
            return Lit::FALSE;
        };
        let waits = self.sink.variable();
        self.sink.implies(waits, [before]);
        self.sink.implies(waits, [padding]);
        waits
    }

    /// The variable for a move of the value that lands in the bank, if it can be at a source in time.
    fn transfer(
        &mut self,
        vars: &mut ValueVars,
        transfer: TransferId,
        bank: BankId,
        lands: u32,
    ) -> Option<Lit> {
        let data = &self.network.transfers[transfer];
        let cycle = lands.checked_sub(data.latency)?;
        let sources = self.banks.of(data.sources.iter().copied());
        let sources: SmallVec<[Lit; 16]> = sources.map(|it| vars.at(it, cycle)).collect();
        if sources.iter().all(|source| source.is_false()) {
            return None;
        }
        let literal = self.sink.variable();
        self.sink.implies(literal, sources);
        self.limit_spare(literal, cycle - vars.first);
        self.end_padding(literal, cycle);
        // A bus has one writer, so holding one value already limits it to one start.
        if !matches!(data.kind, CopyKind::Global(_)) {
            self.start(data.resource, cycle, literal);
        }
        vars.moves.push(MoveVar {
            lands,
            bank,
            transfer,
            literal,
        });
        Some(literal)
    }

    fn start(&mut self, resource: Resource, cycle: u32, instruction: Lit) {
        let row = self.row(cycle);
        self.starts[row][resource].push(instruction);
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

    /// Keeps every instruction off a resource in one cycle.
    pub fn reserve(&mut self, resource: Resource, cycle: u32) {
        for &literal in &self.starts[self.row(cycle)][resource] {
            self.sink.add([!literal]);
        }
    }

    /// Adds the limits of the resources and the single registers. Pools are the caller's to limit.
    pub fn finish(self) -> FlowVars {
        let starts = self.starts.iter().flat_map(PrimaryMap::values);
        for literals in starts.chain(self.holders.iter().flat_map(PrimaryMap::values)) {
            self.sink.at_most_one(literals);
        }
        self.vars
    }
}
