//! A program with its arguments, and what every measurement of one needs.

use super::error::Error;
use bowyer_model::Target;
use bowyer_runtime::{Argument, Options, Prepared, Program, RunOptions, Solver, Source};
use serde::{Deserialize, Serialize};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// A run that takes this many times the base's cycles is taken never to end.
const CYCLE_LIMIT_FACTOR: u64 = 100;
const LEAST_CYCLE_LIMIT: u64 = 100_000;
/// The stack of each thread that compiles, which must be as deep as the main thread's.
const STACK_BYTES: usize = 64 << 20;

pub struct Workload {
    pub name: String,
    /// Its weight, as a fraction of all the programs'. One that is only checked has none.
    pub share: f64,
    pub text: Text,
    /// As it is for the space's base.
    pub program: Prepared,
    pub arguments: Vec<Argument>,
    /// A digest of the code and the arguments, with the contents of their files.
    pub digest: u64,
    /// Its sources, headers and array files.
    pub files: Vec<PathBuf>,
    /// The version of the clang that compiled it or its library, if one did.
    pub clang: Option<String>,
}

/// The sources of a program, and how to read them.
#[derive(Default)]
pub struct Text {
    pub sources: Vec<Source>,
    pub entry: Option<String>,
    pub include_folders: Vec<PathBuf>,
    pub definitions: Vec<String>,
}

/// How hard the scheduler works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    /// The router's first schedule, which takes a fraction of the fast solver's time.
    Draft,
    Fast,
    /// With this percentage of its usual budget.
    Optimal(u32),
}

/// What a run shows, whatever the tile.
#[derive(Clone, PartialEq)]
pub struct Ending {
    printed: blake3::Hash,
    returned: Option<String>,
}

impl Text {
    pub fn options(&self) -> Options<'static> {
        let mut options = Options::default();
        options.entry.clone_from(&self.entry);
        options.include_folders.clone_from(&self.include_folders);
        options.definitions.clone_from(&self.definitions);
        options
    }

    pub fn prepare(&self, tile: &Target) -> Result<Prepared, bowyer_runtime::Error> {
        Prepared::new(&self.sources, tile, &self.options())
    }
}

impl Workload {
    /// Gives the cycles, and what else the run showed.
    pub fn run(
        &self,
        program: &Program,
        options: RunOptions,
    ) -> Result<(u64, Ending), bowyer_runtime::Error> {
        let mut printed = blake3::Hasher::new();
        let report = program.run(&self.arguments, &mut printed, options)?;
        let ending = Ending {
            printed: printed.finalize(),
            returned: report.result.map(|it| it.to_string()),
        };
        Ok((report.cycles.expect("the program has run"), ending))
    }

    /// For a run on another tile than the base, if the cycles there are known.
    pub fn run_options(
        base_cycles: Option<u64>,
        interrupt: &Arc<AtomicBool>,
    ) -> RunOptions<'static> {
        let mut options = RunOptions::default();
        let limit = |it: u64| it.saturating_mul(CYCLE_LIMIT_FACTOR).max(LEAST_CYCLE_LIMIT);
        options.cycle_limit = base_cycles.map_or(options.cycle_limit, limit);
        options.interrupt = interrupt.clone();
        options
    }

    /// The error of a program that fails on the base.
    pub fn fails_on(&self, base: &Target, error: &str) -> Error {
        Error(format!(
            "{error}\n\nerror: the program `{}` must run on the base tile, `{}`",
            self.name, base.name
        ))
    }
}

impl Effort {
    pub fn options(self, interrupt: &Arc<AtomicBool>) -> Options<'static> {
        let mut options = Options::default();
        options.interrupt = interrupt.clone();
        (options.solver, options.effort) = match self {
            Effort::Draft => (Solver::Fast, Some(0.0)),
            Effort::Fast => (Solver::Fast, None),
            Effort::Optimal(percent) => (Solver::Optimal, Some(f64::from(percent) / 100.0)),
        };
        options
    }
}

/// Threads that can compile. The default is one for each core.
pub fn thread_pool(jobs: Option<usize>) -> Result<rayon::ThreadPool, Error> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(jobs.unwrap_or(0));
    (builder.stack_size(STACK_BYTES).build())
        .map_err(|cause| Error::new(format!("cannot start threads: {cause}")))
}

/// Turns an error or a panic into its message, so that one tile cannot stop a search.
pub fn catch_failure<T>(
    job: impl FnOnce() -> Result<T, bowyer_runtime::Error>,
) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(job)) {
        Ok(outcome) => outcome.map_err(|error| error.to_string()),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied());
            Err(format!(
                "error: a bug in Bowyer: {}",
                text.unwrap_or("it panicked")
            ))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_failed_measurement() {
        let index = std::hint::black_box(3);
        let measured = catch_failure::<()>(|| panic!("no unit {index}"));
        assert_eq!(measured, Err("error: a bug in Bowyer: no unit 3".into()));
    }
}
