//! The options of an exploration, and its reports of progress.

use crate::synth::Model;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub struct Request<'a> {
    /// The folder of the journal, which records each measurement so that a search can resume.
    pub folder: &'a Path,
    pub part: Part<'a>,
    pub model: &'a Model,
    /// How many measurements run at once. The default is one for each core.
    pub jobs: Option<usize>,
    /// Setting this ends the search early, with the results so far.
    pub interrupt: Arc<AtomicBool>,
    pub on_progress: &'a (dyn Fn(Progress) + Sync),
}

/// How much of the search this process does. Several machines can share one search.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    Whole,
    /// Screens some of the walks, and goes no further.
    Shard(Shard),
    /// Finishes what shards have screened, in the request's folder and in these.
    Merge(&'a [PathBuf]),
}

/// One of `count` shares of the walks.
#[derive(Clone, Copy)]
pub struct Shard {
    /// From 1 to `count`.
    pub number: usize,
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// The named stage starts. It makes at most this many measurements.
    Stage(&'static str, usize),
    /// One measurement was made, or found in the journal.
    Step,
    /// The best tile so far, as a fraction of the base's figure that is named.
    Best(f64, &'static str),
}
