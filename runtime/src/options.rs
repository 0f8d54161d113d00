//! What a caller can choose about compiling.

use bowyer_ir::diagnostics::Source;
use bowyer_model::Target;
pub use bowyer_schedule::{Objective, Progress, Solver};
use std::num::NonZeroU16;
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
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options<'a> {
    /// How far to optimise.
    pub opt_level: OptLevel,
    /// Which engine schedules.
    pub solver: Solver,
    /// What the schedule's cost counts.
    pub objective: Objective,
    /// The most instruction streams that loops are mapped to, if not as many as the tile has. 1 is lockstep.
    pub streams: Option<NonZeroU16>,
    /// Maps every loop that can be mapped, whatever the estimate says. It is for tests.
    #[doc(hidden)]
    pub maps_eagerly: bool,
    /// Replaces the search's deterministic budget, so that the result may vary from run to run.
    pub time_limit: Option<Duration>,
    /// The share of its deterministic budget that the solver may spend, if not all.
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
    /// Called with each file that C's preprocessor has read. An error ends the compilation.
    #[doc(hidden)]
    pub check_header: Option<bowyer_front::HeaderCheck<'a>>,
    /// The passes to show the work of, by name, or `all`.
    pub dump_after: Vec<String>,
    /// Called with a function's IR each time that one of those passes has changed it.
    pub on_dump: Option<&'a dyn Fn(&str)>,
}

impl Options<'_> {
    pub(crate) fn in_lockstep(&self) -> Self {
        let streams = Some(NonZeroU16::MIN);
        Options {
            streams,
            ..self.clone()
        }
    }

    pub(crate) fn for_reading(&self) -> bowyer_front::Options<'_> {
        bowyer_front::Options {
            optimise: self.opt_level >= OptLevel::O1,
            entry: self.entry.as_deref(),
            include_folders: &self.include_folders,
            definitions: &self.definitions,
            listing_tile: self.listing_tile,
            known_tiles: self.known_tiles,
            on_warning: self.on_warning,
            check_header: self.check_header,
        }
    }

    pub(crate) fn for_scheduling(&self) -> bowyer_schedule::Settings<'_> {
        bowyer_schedule::Settings {
            solver: self.solver,
            objective: self.objective,
            time_limit: self.time_limit,
            effort: self.effort.unwrap_or(1.0),
            joins_clear_buses: self.bach_format,
            overlaps_blocks: self.opt_level >= OptLevel::O2,
            interrupt: self.interrupt.clone(),
            on_progress: self.on_progress.unwrap_or(&|_| ()),
        }
    }
}
