//! What a caller can choose about compiling and running.

use crate::schedule::{Objective, Progress, Settings, Solver};
use crate::sim::Moment;
use crate::source::Source;
use bowyer_model::Target;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// How far a program is changed before it is scheduled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum OptLevel {
    /// Every operation of the input issues, in its own block, with its operands unchanged.
    O0,
    /// Scalar optimisation.
    O1,
    /// Loop transformations too.
    #[default]
    O2,
}

/// How to [`compile`](crate::compile). Start from [`Options::default`] and set fields.
#[derive(Default)]
#[non_exhaustive]
pub struct Options<'a> {
    /// How far to optimise.
    pub opt_level: OptLevel,
    /// Which engine schedules.
    pub solver: Solver,
    /// What the schedule's cost counts.
    pub objective: Objective,
    /// Replaces the search's deterministic budget, so that the result may vary from run to run.
    pub time_limit: Option<Duration>,
    /// The share of the deterministic budget that the search may spend, if not all.
    #[doc(hidden)]
    pub effort: Option<f64>,
    /// The function to start in. Otherwise `main`, or else the last function.
    pub entry: Option<String>,
    /// Where C's preprocessor looks for headers, as with `-I`.
    pub include_folders: Vec<PathBuf>,
    /// Macros for C's preprocessor, each `NAME` or `NAME=VALUE`, as with `-D`.
    pub definitions: Vec<String>,
    /// The tile that a listing was written for.
    pub listing_tile: Option<&'a Target>,
    /// Failing that, the tiles to look among for the listing's own, besides the target.
    pub known_tiles: &'a [&'a Target],
    /// Block counts from [`Program::profile`](crate::Program::profile), to take as frequencies.
    pub profile: Option<&'a Source>,
    /// Makes code in Bach's format, with `g` operands and no `gl`. No value then waits on a bus.
    pub bach_format: bool,
    /// Set it, from any thread, to end the search with the best schedule so far.
    pub interrupt: Arc<AtomicBool>,
    /// Called as the search improves its cost or its bound.
    pub on_progress: Option<&'a dyn Fn(Progress)>,
    /// Called with clang's warnings about a C file.
    pub on_warning: Option<&'a dyn Fn(&str)>,
}

impl Options<'_> {
    pub(crate) fn search(&self) -> Settings<'_> {
        Settings {
            solver: self.solver,
            objective: self.objective,
            time_limit: self.time_limit,
            effort: self.effort.unwrap_or(1.0),
            names_bus_sources: self.bach_format,
            interrupt: self.interrupt.clone(),
            on_progress: self.on_progress.unwrap_or(&|_| ()),
        }
    }
}

/// How to [`run`](crate::Program::run). Start from [`RunOptions::default`] and set fields.
#[non_exhaustive]
pub struct RunOptions<'a> {
    /// A program that needs more cycles than this faults.
    pub cycle_limit: u64,
    /// Takes a line for each instruction that issues.
    pub trace: Option<&'a mut dyn Write>,
    /// Also interprets the program as it was read. Any difference is an error.
    pub verify: bool,
    /// Set it, from any thread, to stop the run with an error.
    pub interrupt: Arc<AtomicBool>,
    pub(crate) watcher: Option<&'a mut dyn FnMut(Moment)>,
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        RunOptions {
            cycle_limit: 4_000_000_000,
            trace: None,
            verify: false,
            watcher: None,
            interrupt: Arc::default(),
        }
    }
}
