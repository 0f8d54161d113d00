//! The clauses of tasks: each issues, with its operands at hand, after what it waits for.

use super::{Flow, ValueSource};
use crate::problem::*;
use crate::sat::clauses::{ClauseSink, IssueTime, Lit};
use crate::sat::variables::{IssueVar, TaskVars};
use smallvec::SmallVec;
use std::ops::Range;

impl<S: ClauseSink> Flow<'_, S> {
    /// Adds the next task, which issues in one of `cycles`. Its results are added separately.
    pub fn add_task(&mut self, task: &Task, cycles: Range<u32>) {
        let runs_once = self.timeline.period.is_some() || task.runs_once();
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
            if let Some(access) = task.access {
                self.add_access(access, cycle, &ways);
            }
            let by_now = time.extend(self.sink, &ways);
            self.limit_spare(by_now, cycle.saturating_sub(task.head));
        }
        self.sink.add([self.timeline.overflows, time.ever()]);
        self.vars.tasks.push(TaskVars { issues, time });
    }

    /// The variable for one choice in one cycle, if a schedule could use it.
    fn issue(&mut self, task: &Task, choice: ChoiceId, cycle: u32) -> Option<IssueVar> {
        let data = &task.choices[choice];
        let is_wasted = |(value, Landing { place, latency })| {
            self.is_read(value) && !self.is_useful(value, place, cycle + latency)
        };
        let is_out_of_reach = |(operand, inputs): (Local, &Inputs)| {
            let ValueSource { value, distance } = self.sources[operand];
            let mut banks = self.banks.of(inputs.places());
            distance == 0 && banks.all(|it| self.vars.values[value].at(it, cycle).is_false())
        };
        if cycle + data.span > self.timeline.horizon
            || task.writes(choice).any(is_wasted)
            || task.inputs(choice, self.network).any(is_out_of_reach)
        {
            return None;
        }
        let literal = self.sink.variable();
        let issue = IssueVar {
            cycle,
            choice,
            literal,
        };
        if !self.reads_earlier_iteration(task) {
            self.require_operands(task, issue);
        }
        self.claim(&data.reservation, cycle, literal);
        self.end_padding(literal, cycle);
        if let Some(before) = cycle.checked_sub(1).filter(|_| task.is_landing()) {
            self.sink
                .implies(literal, [self.timeline.padding[before as usize]]);
        }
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
        let readable = |(operand, inputs): (Local, &Inputs), has_port| -> SmallVec<[Lit; 16]> {
            let ValueSource { value, distance } = self.sources[operand];
            let (vars, cycle) = (&self.vars.values[value], issue.cycle + distance * period);
            let banks = banks.of(inputs.places_given_port(has_port));
            banks.map(|bank| vars.at(bank, cycle)).collect()
        };
        let inputs = task.choices[issue.choice].inputs.iter().copied();
        let mut operands: SmallVec<[_; 4]> = task.reads(issue.choice).iter().zip(inputs).collect();
        operands.sort_unstable();
        operands.dedup();
        for (&value, inputs) in operands {
            let operand = (value, self.network.inputs(inputs));
            self.sink.implies(issue.literal, readable(operand, true));
        }
        for operands in task.read_port_conflicts(issue.choice, self.network) {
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
            let latency = tasks[from].choices[first.choice].latency;
            let lands = first.cycle + latency;
            match kind {
                DependenceKind::Order(Wait::Landed) if latency > gap => {
                    let too_soon = later.time.by(lands, 1 + shift);
                    self.sink.implies(too_soon, [!first.literal]);
                }
                DependenceKind::Order(Wait::InOrder) if latency > tasks[to].min_latency() => {
                    for second in &later.issues {
                        let cycle = second.cycle + shift;
                        let latency = tasks[to].choices[second.choice].latency;
                        if cycle > first.cycle && cycle + latency <= lands {
                            self.sink.implies(first.literal, [!second.literal]);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}
