//! The options of an exploration, and its reports of progress.
//!
//! An exploration has two stages. *Screening* measures many tiles with the fast solver, in several
//! independent searches called walks. *Refining* measures the best again with the optimal solver.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub struct Request<'a> {
    /// The folder of the journal, which records each measurement so that a search can resume.
    pub folder: &'a Path,
    pub part: Part<'a>,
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
    /// Screens some of the walks, and refines nothing.
    Shard(Shard),
    /// Refines what shards have screened, in the request's folder and in these.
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
    /// The fewest cycles so far of a tile that costs no more than the base tile, as a fraction of
    /// the base's cycles.
    Best(f64),
}
