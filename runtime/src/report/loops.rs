//! How fast each inner loop runs, and what keeps it from running faster, in the terms of the source.

use crate::compiled::Compiled;
use crate::options::{Objective, OptLevel};
use bowyer_machine::lir::{BlockData, Exit, Function, Loop, LoopOutcome, Operation, Precedence};
use bowyer_model::{Effect, Target};
use bowyer_schedule::LARGEST_PIPELINED_LOOP;
use serde::Serialize;
use std::fmt;

/// The figures of one innermost loop. It displays as `--explain` shows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LoopReport {
    /// The function that holds it, once calls are inlined.
    pub function: String,
    /// Its source file, if that is known.
    pub file: Option<String>,
    /// Its source line, if that is known.
    pub line: Option<u32>,
    /// Whether its iterations overlap.
    pub pipelined: bool,
    /// The initiation interval: the cycles per iteration, unless those depend on a branch or a call.
    pub ii: Option<u32>,
    /// The least interval that the units allow, if the loop was offered to the pipeliner.
    pub resource_bound: Option<u32>,
    /// The least interval that the dependences between iterations allow, likewise.
    pub recurrence_bound: Option<u32>,
    /// Whether the interval equals the larger bound, and so is proved least for the loop's
    /// operations on this tile.
    pub optimal: bool,
    /// What keeps the loop from running faster. The wording is for people, and may change.
    pub limit: String,
    #[serde(skip)]
    pub(crate) blocks: Vec<(bowyer_machine::lir::FunctionId, bowyer_machine::lir::Block)>,
}

/// In source order.
pub fn loop_reports(compiled: &Compiled, target: &Target) -> Vec<LoopReport> {
    let mut reports = Vec::new();
    for (id, function) in &compiled.lowered.functions {
        for inner in function.loops.iter().filter(|it| it.is_innermost) {
            let (data, code) = (
                &function.blocks[inner.blocks[0]],
                &compiled.schedule.functions[id].blocks[inner.blocks[0]],
            );
            let explainer = Explainer {
                compiled,
                target,
                function,
                data,
            };
            let outcome = code.outcome.as_ref();
            let interval = outcome.and_then(|it| it.interval);
            let ii = interval.or((inner.blocks.len() == 1).then_some(code.length));
            let is_located = inner.location.line > 0;
            reports.push(LoopReport {
                blocks: inner.blocks.iter().map(|&block| (id, block)).collect(),
                function: function.name.clone(),
                file: (compiled
                    .as_read
                    .files
                    .get(inner.location.file as usize)
                    .cloned())
                .filter(|_| is_located),
                line: is_located.then_some(inner.location.line),
                pipelined: interval.is_some(),
                ii,
                resource_bound: outcome.map(|it| it.resource_bound),
                recurrence_bound: outcome.map(|it| it.recurrence_bound),
                optimal: outcome.is_some_and(|it| ii == Some(bound(it))),
                limit: match outcome.zip(ii) {
                    Some((outcome, ii)) => explainer.limit(outcome, ii),
                    None => explainer.obstacle(inner),
                },
            });
        }
    }
    let files = &compiled.as_read.files;
    reports.sort_by_cached_key(|it| {
        let file = files.iter().position(|file| Some(file) == it.file.as_ref());
        (file.is_none(), file, it.line)
    });
    reports
}

fn bound(outcome: &LoopOutcome) -> u32 {
    outcome.resource_bound.max(outcome.recurrence_bound)
}

struct Explainer<'a> {
    compiled: &'a Compiled,
    target: &'a Target,
    function: &'a Function,
    /// The loop's first block.
    data: &'a BlockData,
}

const FOR_SIZE: &str = "The objective is size, and pipelining would make the code larger.";

impl Explainer<'_> {
    /// Why the pipeliner did not take the loop.
    fn obstacle(&self, inner: &Loop) -> String {
        let mut exits = inner
            .blocks
            .iter()
            .map(|&it| &self.function.blocks[it].exit);
        let callee = exits.find_map(|exit| match *exit {
            Exit::Call { callee, .. } => Some(&self.compiled.lowered.functions[callee].name),
            _ => None,
        });
        let operations = self.data.operations.len();
        if self.compiled.opt_level < OptLevel::O2 {
            "Loops are pipelined only at -O2.".into()
        } else if self.compiled.objective != Objective::Time {
            FOR_SIZE.into()
        } else if let Some(callee) = callee {
            format!("It calls `{callee}`, and a loop with a call is not pipelined.")
        } else if inner.blocks.len() > 1 {
            "It has a branch inside, and only a loop of one block is pipelined.".into()
        } else if self.data.exit.edges().count() < 2 {
            "It has no exit.".into()
        } else if self.data.repeat.is_none() {
            "It is expected to run too few iterations for a pipeline to save cycles.".into()
        } else if operations > LARGEST_PIPELINED_LOOP {
            format!(
                "It has too many operations to pipeline: {operations}, where the limit is {LARGEST_PIPELINED_LOOP}."
            )
        } else {
            "It only copies some variable from one iteration to the next, which a pipeline cannot do.".into()
        }
    }

    fn limit(&self, outcome: &LoopOutcome, ii: u32) -> String {
        let least = bound(outcome);
        let cause = if least == 1 {
            "every iteration needs a cycle for its branch".into()
        } else if outcome.resource_bound == least {
            format!("{} need {least} cycles", self.busiest_units(outcome))
        } else {
            format!(
                "{}, which needs an II of {least}",
                self.recurrence(&outcome.recurrence)
            )
        };
        let mut text = if ii <= least {
            let (first, rest) = cause.split_at(1);
            format!("{}{rest}.", first.to_uppercase())
        } else if outcome.interval.is_some() {
            format!(
                "No lower II was found with the tile's routes and registers. The next limit is that {cause}."
            )
        } else if self.compiled.objective != Objective::Time {
            return FOR_SIZE.into();
        } else {
            format!(
                "No pipeline was found that saves cycles at the expected trip count. The next limit is that {cause}."
            )
        };
        if outcome.resource_bound < least && self.confusable(&outcome.recurrence).is_some() {
            text += " Declare the pointers `restrict` if they never overlap.";
        }
        text
    }

    fn busiest_units(&self, outcome: &LoopOutcome) -> String {
        let units = outcome.busiest_units.iter();
        let types = distinct(units.map(|&unit| &*self.target.unit_type(unit).name));
        let units = match outcome.busiest_units.len() {
            1 => format!("the one {} unit", in_words(&types)),
            count => format!("{count} {} units", in_words(&types)),
        };
        let work = &outcome.their_operations;
        let all = |effects: &[Effect]| work.iter().all(|&it| effects.contains(&self.effect(it)));
        let kind = if all(&[Effect::Load, Effect::Store]) {
            "accesses"
        } else {
            "operations"
        };
        format!("{} {kind} on {units}", work.len())
    }

    /// The pairs of operations that the cycle keeps in order for their effects.
    fn ordered_pairs(&self, cycle: &[Precedence]) -> impl Iterator<Item = [&Operation; 2]> {
        let orders = cycle.iter().filter(|it| it.through_memory);
        orders.map(|it| [it.from, it.to].map(|index| &self.data.operations[index as usize]))
    }

    /// Two objects that the cycle takes to overlap only for want of `restrict`.
    fn confusable(&self, cycle: &[Precedence]) -> Option<(&str, &str)> {
        self.ordered_pairs(cycle).find_map(|[a, b]| a.confusable(b))
    }

    fn recurrence(&self, cycle: &[Precedence]) -> String {
        let branch = self.data.operations.len() as u32 - 1;
        let variables = distinct(cycle.iter().filter_map(|it| self.carrier(it)));
        let is_print = |it: &Precedence| {
            [it.from, it.to]
                .map(|it| self.effect(it))
                .contains(&Effect::Print)
        };
        if cycle.iter().any(|it| it.through_memory && is_print(it)) {
            "prints and possible faults keep their order".into()
        } else if let Some((one, other)) = self.confusable(cycle) {
            let names = quoted(&distinct([one, other].into_iter()));
            format!("{names} may overlap, so their accesses keep their order")
        } else if cycle.iter().any(|it| it.through_memory) {
            let accesses = self.ordered_pairs(cycle).flatten();
            let arrays = distinct(accesses.filter_map(|it| it.footprint.as_ref()?.name.as_deref()));
            let memory = if arrays.is_empty() {
                "memory".into()
            } else {
                quoted(&arrays)
            };
            format!("an iteration may touch the same part of {memory} as an earlier one")
        } else if cycle.iter().any(|it| it.from == branch) {
            "an iteration waits for the exit test of the one before".into()
        } else {
            let line = |it: &Precedence| self.data.operations[it.to as usize].location.line;
            let value = match cycle.iter().map(line).max() {
                _ if !variables.is_empty() => quoted(&variables),
                Some(line @ 1..) => format!("a result of line {line}"),
                _ => "a result".into(),
            };
            format!("an iteration waits for {value} from an earlier one")
        }
    }

    /// The variable that takes a result into a later iteration.
    fn carrier(&self, link: &Precedence) -> Option<&str> {
        let result = self.data.operations[link.from as usize].result;
        let result = result.filter(|_| link.distance > 0 && !link.through_memory)?;
        let back = self.data.exit.edges().next()?;
        let index = back.arguments.iter().position(|&it| it == result)?;
        self.function.names[self.data.params[index]].as_deref()
    }

    fn effect(&self, operation: u32) -> Effect {
        let opcode = self.data.operations[operation as usize].alternatives[0].opcode;
        self.target.isa.operation(opcode).effect()
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    names.dedup();
    names
}

fn quoted(names: &[&str]) -> String {
    let names: Vec<_> = names.iter().map(|name| format!("`{name}`")).collect();
    in_words(&names.iter().map(String::as_str).collect::<Vec<_>>())
}

fn in_words(items: &[&str]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

impl fmt::Display for LoopReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            write!(f, "{file}:{line}: ")?;
        }
        let how = if self.pipelined { "" } else { "not " };
        write!(f, "loop in `{}`, {how}pipelined", self.function)?;
        if let Some(ii) = self.ii {
            write!(f, ": II {ii}")?;
        }
        if let (Some(resource), Some(recurrence)) = (self.resource_bound, self.recurrence_bound) {
            let proved = if self.optimal { "" } else { "not " };
            write!(
                f,
                ", {proved}proved least for these operations (resource bound {resource}, recurrence bound {recurrence})"
            )?;
        }
        write!(f, "\n  {}", self.limit)
    }
}
