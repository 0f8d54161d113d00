//! A run, as the page shows it.
//!
//! The program runs twice. The first run is counted and profiled to its end, and all its output is
//! kept. The second records the registers in the cycles that can be stepped through. Doing that in
//! every cycle would be slow, and which cycles are the last is known only after the first run.

use super::call_tree::{Profile, Profiler};
use super::output::{ByteCounter, Output, SharedOutput};
use crate::analyze::Counts;
use bowyer_model::{Contents, Sequencers};
use bowyer_runtime::inspect::{self, Moment};
use bowyer_runtime::{Argument, Error, Program, Report, RunOptions};
use serde::Serialize;
use serde_json::Value;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;

/// The most cycles that are recorded, and the most instructions that they may hold.
const MOST_CYCLES: u64 = 20_000;
const MOST_INSTRUCTIONS: u64 = 400_000;

pub struct Run {
    pub(super) counts: Counts,
    pub(super) profile: Profile,
    pub(super) output: Output,
    pub(super) errors: Output,
    pub(super) recording: Recording,
    pub ending: Result<Report, Error>,
}

/// Lists with one entry for each recorded moment: the start of a cycle, or the end of the run.
#[derive(Default, Serialize)]
pub(super) struct Recording {
    cycles: Vec<u64>,
    /// The one that issues, or that has caused the stall.
    bundles: Vec<usize>,
    /// The sequencers and the bundle of every stream, by the index of a moment that has several.
    streams: BTreeMap<usize, Vec<(Sequencers, usize)>>,
    /// The cause of each stall, by the index of its moment.
    stalls: BTreeMap<usize, String>,
    /// The registers that differ from the moment before, each with its number.
    changes: Vec<Vec<(usize, Value)>>,
    /// How many bytes of the output have been printed.
    printed: Vec<usize>,
}

impl Run {
    /// Records from cycle `first` on; without one, the run's start and its end. A run that faults is
    /// recorded too. It is an error only if there is nothing to record.
    pub fn new(
        program: &Program,
        arguments: &[Argument],
        first: Option<u64>,
        mut options: RunOptions,
    ) -> Result<Run, Refusal> {
        let code = inspect::code(program);
        let (mut profiler, mut output) = (Profiler::new(&code), Output::default());
        let errors = SharedOutput::default();
        options.host.set_errors(errors.clone());
        options.host.repeat_first_run();
        let (counts, ending) =
            Counts::until_stopped(program, arguments, &mut output, &options, |moment| {
                profiler.count(moment)
            });
        let cycles = counts.cycles(0..counts.issues.len()) as u64;
        let moments = cycles + u64::from(ending.is_ok());
        let streams = usize::from(inspect::target(program).datapath.sequencers());
        let widest = code.bundles.iter().map(|it| it.len() * streams).max();
        let most = MOST_CYCLES.min(MOST_INSTRUCTIONS / widest.unwrap_or(0).max(1) as u64);
        let stretches = match (first, &ending) {
            (_, Err(error)) if cycles == 0 => return Err(Refusal::Arguments(error.clone())),
            (Some(first), _) if first >= moments => return Err(Refusal::TooShort { cycles }),
            (Some(first), _) => [0..0, first..moments.min(first + most)],
            (None, _) if moments <= most => [0..0, 0..moments],
            (None, _) => [0..most / 2, moments - most / 2..moments],
        };
        // Other tiles may go on after the one that is shown.
        if inspect::grid(program).tiles() == 1 {
            options.cycle_limit = cycles.min(stretches[1].end);
        }
        let recording = record(program, arguments, &stretches, &options);
        if recording.cycles.last() != Some(&(stretches[1].end - 1)) {
            return Err(Refusal::Unrepeatable);
        }
        Ok(Run {
            counts,
            profile: profiler.finish(),
            output,
            errors: errors.0.take(),
            recording,
            ending,
        })
    }

    /// What the program wrote to standard error.
    pub fn errors(&self) -> &[u8] {
        self.errors.bytes()
    }
}

/// Why there is no run to show.
pub enum Refusal {
    Arguments(Error),
    /// It ends before the first cycle that was asked for.
    TooShort {
        cycles: u64,
    },
    /// It was interrupted, or an array's file has changed.
    Unrepeatable,
}

fn record(
    program: &Program,
    arguments: &[Argument],
    stretches: &[Range<u64>],
    options: &RunOptions,
) -> Recording {
    let mut recording = Recording::default();
    let mut known = vec![None; inspect::registers(inspect::target(program)).len()];
    let printed = Cell::new(0);
    let mut watcher = |moment: Moment| {
        if stretches.iter().any(|it| it.contains(&moment.cycle)) {
            let stall = moment
                .stall
                .map(|it| (recording.cycles.len(), it.to_string()));
            recording.stalls.extend(stall);
            if moment.streams.len() > 1 {
                let streams = moment.streams.iter().map(|it| (it.sequencers, it.bundle));
                (recording.streams).insert(recording.cycles.len(), streams.collect());
            }
            recording.cycles.push(moment.cycle);
            recording.bundles.push(moment.bundle);
            recording
                .changes
                .push(changes(&mut known, moment.registers));
            recording.printed.push(printed.get());
        }
    };
    // How the run ends is known already.
    _ = inspect::watch(
        program,
        arguments,
        &mut ByteCounter(&printed),
        options,
        &mut watcher,
    );
    recording
}

fn changes(known: &mut [Contents], now: &[Contents]) -> Vec<(usize, Value)> {
    let mut changes = Vec::new();
    for (register, (known, &now)) in known.iter_mut().zip(now).enumerate() {
        if std::mem::replace(known, now) != now {
            // A script's numbers hold 53 bits.
            let value = |bits: u128| match u32::try_from(bits) {
                Ok(scalar) => Value::from(scalar),
                Err(_) => format!("{bits:#x}").into(),
            };
            changes.push((register, now.map_or(Value::Null, value)));
        }
    }
    changes
}
