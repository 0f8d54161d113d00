//! A program with its arguments, and its measurement on one tile.

use super::usage::Usage;
use crate::analyze::Counts;
use bowyer_model::Target;
use bowyer_runtime::{Argument, Options, Prepared, RunOptions, Solver};
use serde::{Deserialize, Serialize};
use std::io::sink;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub struct Workload {
    pub name: String,
    /// Its weight, as a fraction of all the programs'.
    pub share: f64,
    pub program: Prepared,
    pub arguments: Vec<Argument>,
    /// A digest of the code and the arguments, with the contents of their files.
    pub digest: u64,
    /// Its sources, headers and array files.
    pub files: Vec<PathBuf>,
    /// The version of the clang that compiled it or its library, if one did.
    pub clang: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measurement {
    Ran {
        cycles: u64,
        usage: Usage,
        /// The result, as `run` shows it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        returned: Option<String>,
    },
    Failed(String),
}

/// The fast solver, or the optimal one with this percentage of its usual budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Fast,
    Optimal(u32),
}

impl Workload {
    /// Compiles, simulates, and compares the run with the interpreter's.
    pub fn measure(
        &self,
        target: &Target,
        engine: Engine,
        cycle_limit: Option<u64>,
        interrupt: &Arc<AtomicBool>,
    ) -> Measurement {
        let mut options = Options::default();
        options.interrupt = interrupt.clone();
        match engine {
            Engine::Fast => options.solver = Solver::Fast,
            Engine::Optimal(percent) => options.effort = Some(f64::from(percent) / 100.0),
        }
        let mut run = RunOptions::default();
        run.cycle_limit = cycle_limit.unwrap_or(run.cycle_limit);
        (run.verify, run.interrupt) = (true, interrupt.clone());
        catch_failure(|| {
            let program = self.program.clone().compile(target, &options)?;
            let (counts, report) = Counts::measure(&program, &self.arguments, &mut sink(), &run)?;
            Ok(Measurement::Ran {
                cycles: report.cycles.expect("the program has run"),
                usage: Usage::new(&program, &counts),
                returned: report.result.map(|it| it.to_string()),
            })
        })
    }
}

impl Engine {
    pub fn solver(self) -> &'static str {
        match self {
            Engine::Fast => "fast",
            Engine::Optimal(_) => "optimal",
        }
    }
}

/// Turns an error or a panic into a result, so that one tile cannot stop the search.
fn catch_failure(job: impl FnOnce() -> Result<Measurement, bowyer_runtime::Error>) -> Measurement {
    match catch_unwind(AssertUnwindSafe(job)) {
        Ok(Ok(measurement)) => measurement,
        Ok(Err(error)) => Measurement::Failed(error.to_string()),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied());
            Measurement::Failed(format!(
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
        let measured = catch_failure(|| panic!("no unit {index}"));
        let expected = Measurement::Failed("error: a bug in Bowyer: no unit 3".into());
        assert_eq!(measured, expected);
    }
}
