//! What a caller asks of an exploration, and what it hears meanwhile.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub struct Request<'a> {
    /// Where the journal is kept.
    pub folder: &'a Path,
    pub part: Part<'a>,
    /// How many measurements run at once. Otherwise one for each core.
    pub jobs: Option<usize>,
    /// Set it to end with what has been measured.
    pub interrupt: Arc<AtomicBool>,
    pub on_progress: &'a (dyn Fn(Progress) + Sync),
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Whole,
    /// Screens some of the walks, and refines nothing.
    Shard(Shard),
    /// Refines what shards have screened, in the request's folder and in these.
    Merge(&'a [PathBuf]),
}

#[derive(Clone, Copy)]
pub struct Shard {
    /// From 1 to `count`.
    pub number: usize,
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// A stage starts, of this many measurements at most.
    Stage(&'static str, usize),
    /// One of them was made, or found in the journal.
    Step,
    /// The least share of the base's cycles so far, among tiles that cost no more than it.
    Best(f64),
}
