//! The options of a search for operations.

use crate::synth::Model;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub struct Request<'a> {
    /// The most operations to add.
    pub count: usize,
    pub model: &'a Model,
    /// How many programs to compile at once. The default is one for each core.
    pub jobs: Option<usize>,
    /// Setting this ends the search with an error.
    pub interrupt: Arc<AtomicBool>,
    /// Is told of each step, in a line.
    pub on_progress: &'a (dyn Fn(String) + Sync),
}
