//! How fast each inner loop runs, and what keeps it from running faster, in the terms of the source.

use super::remarks::remarks_on;
use crate::compiled::Compiled;
use crate::options::{Objective, OptLevel};
use bowyer_ir::LARGEST_PIPELINED_LOOP;
use bowyer_ir::LoopRole;
use bowyer_machine::lir::{
    Action, BlockCode, BlockData, Callee, Exit, Function, Loop, LoopOutcome, Operation, Precedence,
    Scarce,
};
use bowyer_model::{Effect, Target, UnitId};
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
    /// It includes the stall of the taken branch, as do the bounds.
    pub ii: Option<u32>,
    /// The least interval that the units, the long immediates and the banks allow, if the loop was offered to the pipeliner.
    pub resource_bound: Option<u32>,
    /// The least interval that the dependences between iterations allow, likewise.
    pub recurrence_bound: Option<u32>,
    /// Whether the interval equals the larger bound, and so is proved least for the loop's
    /// operations on this tile.
    pub optimal: bool,
    /// What keeps the loop from running faster. The wording is for people, and may change.
    pub limit: String,
    /// How many of the source's iterations each of its own does.
    pub iterations: u32,
    /// What the optimiser did to it, or why not. The wording may change too.
    pub remarks: Vec<String>,
    #[serde(skip)]
    pub(crate) stream: Option<u16>,
    #[serde(skip)]
    pub(crate) blocks: Vec<(bowyer_machine::lir::FunctionId, bowyer_machine::lir::Block)>,
}

/// In source order.
pub fn loop_reports(compiled: &Compiled, target: &Target) -> Vec<LoopReport> {
    let mut reports = Vec::new();
    for (id, function) in &compiled.lowered.functions {
        for inner in function
            .loops
            .iter()
            .filter(|it| it.is_innermost && it.role != LoopRole::Wait)
        {
            let (data, code) = (
                &function.blocks[inner.blocks[0]],
                &compiled.schedule.functions[id].blocks[inner.blocks[0]],
            );
            let explainer = Explainer {
                compiled,
                target,
                function,
                data,
                code,
            };
            let outcome = code.outcome.as_ref();
            let interval = outcome.and_then(|it| it.interval);
            let ii = interval.or((inner.blocks.len() == 1).then_some(code.length));
            let [stall, least_stall] = [explainer.stall(), explainer.least_stall()];
            let is_located = inner.location.line > 0;
            reports.push(LoopReport {
                blocks: inner.blocks.iter().map(|&block| (id, block)).collect(),
                function: function.name.clone(),
                stream: function.stream,
                file: (compiled
                    .as_read
                    .files
                    .get(inner.location.file as usize)
                    .cloned())
                .filter(|_| is_located),
                line: is_located.then_some(inner.location.line),
                iterations: match inner.role {
                    LoopRole::Widened(count) => count.into(),
                    _ => 1,
                },
                remarks: remarks_on(compiled, &function.name, inner),
                pipelined: interval.is_some(),
                ii: ii.map(|it| it + stall),
                resource_bound: outcome.map(|it| it.resource_bound + least_stall),
                recurrence_bound: outcome.map(|it| it.recurrence_bound + least_stall),
                optimal: outcome.is_some_and(|it| ii == Some(bound(it)) && stall == least_stall),
                limit: match outcome.zip(ii) {
                    Some((outcome, ii)) => explainer.limit(outcome, ii),
                    None => explainer.obstacle(inner),
                } + &ii.map_or(String::new(), |_| explainer.remarks()),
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

/// Without the copies of a loop that later streams run alike.
pub fn distinct_loop_reports(compiled: &Compiled, target: &Target) -> Vec<LoopReport> {
    let all = loop_reports(compiled, target);
    let figures = |it: &LoopReport| {
        (
            it.function.clone(),
            it.line,
            it.iterations,
            it.ii,
            it.pipelined,
        )
    };
    let repeats = |own: &LoopReport| {
        all.iter()
            .any(|it| it.stream.is_some() && it.stream < own.stream && figures(it) == figures(own))
    };
    all.iter().filter(|it| !repeats(it)).cloned().collect()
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
    code: &'a BlockCode,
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
            Exit::Call { callee, .. } => Some(callee),
            _ => None,
        });
        let operations = self.data.operations.len();
        if self.compiled.opt_level < OptLevel::O2 {
            "Loops are pipelined only at -O2.".into()
        } else if self.compiled.objective != Objective::Time {
            FOR_SIZE.into()
        } else if let Some(Callee::Among(_)) = callee {
            "It calls through a pointer, and a loop with a call is not pipelined.".into()
        } else if let Some(Callee::Direct(callee)) = callee {
            let callee = &self.compiled.lowered.functions[callee].name;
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
            self.shortage(outcome)
        } else {
            format!(
                "{}, which needs an II of {}",
                self.recurrence(&outcome.recurrence),
                least + self.least_stall()
            )
        };
        let mut text = if ii <= least {
            let (first, rest) = cause.split_at(1);
            format!("{}{rest}.", first.to_uppercase())
        } else if outcome.oversized.is_some_and(|it| it < ii) {
            format!(
                "A lower II would need too much code to finish short runs. The next limit is that {cause}."
            )
        } else if outcome.interval.is_some() {
            let datapath = &self.target.datapath;
            let limits = [
                Some("routes"),
                Some("registers"),
                datapath.immediates.map(|_| "long immediates"),
                datapath.banks.map(|_| "banks"),
            ];
            let limits = in_words(&limits.into_iter().flatten().collect::<Vec<_>>());
            format!(
                "No lower II was found with the tile's {limits}. The next limit is that {cause}."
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

    /// What else a loop of one block spends cycles on.
    fn remarks(&self) -> String {
        let mut text = String::new();
        match self.stall() {
            0 => {}
            1 => text += " The taken branch stalls for 1 cycle, which the II includes.",
            stall => {
                text +=
                    &format!(" The taken branch stalls for {stall} cycles, which the II includes.")
            }
        }
        if self.target.datapath.banks.is_some() && self.has_parallel_accesses() {
            text += " Accesses that share a bundle stall whenever they meet in a bank, which the II leaves out.";
        }
        if let Some(trips @ 1..) = self.code.outcome.as_ref().map(|it| it.restarted_trips) {
            text += &format!(
                " To keep the code small, a run of at most {trips} iterations is not pipelined."
            );
        }
        text
    }

    /// Each issue of an operation, as its cycle, its index, its form's and its unit.
    fn issues(&self) -> impl Iterator<Item = (u32, u32, usize, UnitId)> {
        self.code.steps.iter().filter_map(|step| match step.action {
            Action::Issue {
                operation,
                alternative,
                unit,
                ..
            } => Some((step.cycle, operation, alternative.into(), unit)),
            Action::Move { .. } => None,
        })
    }

    /// The cycles that the tile stands still when the block's branch is taken.
    fn stall(&self) -> u32 {
        let branch = self
            .issues()
            .filter(|it| self.effect(it.1) == Effect::Branch)
            .last();
        branch.map_or(0, |(_, operation, form, unit)| {
            let opcode = self.data.operations[operation as usize].alternatives[form].opcode;
            u32::from(self.target.latency(unit, opcode)) - 1
        })
    }

    /// The same for its quickest form.
    fn least_stall(&self) -> u32 {
        let forms = self
            .data
            .operations
            .last()
            .into_iter()
            .flat_map(|it| &it.alternatives);
        let placements = forms.flat_map(|it| self.target.placements(it.opcode, it.data_type));
        placements
            .map(|it| u32::from(it.latency) - 1)
            .fold(self.stall(), u32::min)
    }

    fn is_access(&self, operation: u32) -> bool {
        matches!(self.effect(operation), Effect::Load | Effect::Store)
    }

    fn has_parallel_accesses(&self) -> bool {
        let accesses: Vec<u32> = self
            .issues()
            .filter(|it| self.is_access(it.1))
            .map(|it| it.0)
            .collect();
        accesses.windows(2).any(|pair| pair[0] == pair[1])
    }

    /// What sets a resource bound of more than 1.
    fn shortage(&self, outcome: &LoopOutcome) -> String {
        let (work, cycles) = (&outcome.shortage.operations, outcome.resource_bound);
        let (units, occupancies) = match &outcome.shortage.scarce {
            Scarce::Units { units, occupancies } => (units, occupancies),
            Scarce::Bank => {
                return format!(
                    "{} accesses to one bank of memory need {cycles} cycles",
                    work.len()
                );
            }
            Scarce::LongImmediates { count } => {
                let room = self.target.datapath.immediates.map_or(0, |it| it.long);
                return format!(
                    "{count} long immediates need {cycles} cycles, since a bundle has room for {room}"
                );
            }
        };
        let types = in_words(&distinct(
            units.iter().map(|&unit| &*self.target.unit_type(unit).name),
        ));
        let longest = occupancies.iter().zip(work).max().filter(|it| *it.0 > 1);
        let busy = longest.map(|(cycles, &operation)| {
            let opcode = self.data.operations[operation as usize].alternatives[0].opcode;
            format!(
                "`{}` keeps its unit busy for {cycles} cycles",
                self.target.isa.operation(opcode).name
            )
        });
        let units = match units.len() {
            1 => format!("the one {types} unit"),
            count => format!("{count} {types} units"),
        };
        let kind = match work.iter().all(|&it| self.is_access(it)) {
            true => "accesses",
            false => "operations",
        };
        let need = format!("{} {kind} on {units} need {cycles} cycles", work.len());
        match busy {
            Some(busy) if occupancies.contains(&cycles) => busy,
            Some(busy) => format!("{need}, since {busy}"),
            None => need,
        }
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
        let [from, to] = [link.from, link.to].map(|it| &self.data.operations[it as usize]);
        let back = self
            .data
            .exit
            .edges()
            .next()
            .filter(|_| link.distance > 0 && !link.through_memory)?;
        let is_read = |index: usize| {
            to.alternatives[0]
                .values()
                .any(|it| it == self.data.params[index])
        };
        let carriers = from
            .results()
            .filter_map(|result| back.arguments.iter().position(|&it| it == result));
        let index = carriers.max_by_key(|&it| is_read(it))?;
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
        write!(f, "\n  {}", self.limit)?;
        match &self.remarks[..] {
            [] => Ok(()),
            all => write!(f, "\n  {}", all.join(" ")),
        }
    }
}
