//! What a caller can choose about running.

use crate::host::Host;
use bowyer_judge::sim::Moment;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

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
    /// The program's standard input, standard error and files.
    pub host: Host,
    pub(crate) watcher: Option<&'a mut dyn FnMut(Moment)>,
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        RunOptions {
            cycle_limit: 4_000_000_000,
            trace: None,
            verify: false,
            host: Host::default(),
            watcher: None,
            interrupt: Arc::default(),
        }
    }
}
