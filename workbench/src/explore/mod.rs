//! A search for the tiles that run a set of programs in the fewest cycles for their cost.
//!
//! A measurement is a pure function of a tile, a program and a solver, and the search is a pure
//! function of the space and the measurements. The journal is therefore only a table of
//! measurements: to resume, or to merge shards, is to run the same search again and find them there.

mod candidate;
mod front;
mod journal;
mod lab;
mod output;
mod search;
mod space;
mod usage;
mod workload;

pub use output::Findings;
pub use space::Space;

use candidate::Trial;
use journal::Journal;
use lab::Lab;
use search::Walk;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// The compiler recurses as deeply here as on a main thread.
const STACK_BYTES: usize = 64 << 20;

/// Why an exploration could not be done, ready to show.
#[derive(Debug)]
pub struct Error(pub String);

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

/// Runs the search, or what the folder's journals leave of it.
pub fn explore<'s>(space: &'s Space, request: &Request) -> Result<Findings<'s>, Error> {
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(request.jobs.unwrap_or(0))
        .stack_size(STACK_BYTES)
        .build()
        .map_err(|cause| Error::new(format!("cannot start threads: {cause}")))?;
    output::check_folder(request.folder)?;
    let journal = Journal::open(space, request.folder, request.part)?;
    threads.install(|| {
        let mut lab = Lab::new(space, request, journal);
        let mut trials = search::screen(space, &mut lab, walks(space, request.part))?;
        if !matches!(request.part, Part::Shard(_)) && !lab.is_interrupted() {
            refine(space, &mut lab, &mut trials)?;
        }
        Ok(Findings::new(space, trials, lab.tally()))
    })
}

fn walks(space: &Space, part: Part) -> Vec<Walk> {
    let is_ours = |index: &usize| match part {
        Part::Shard(shard) => index % shard.count + 1 == shard.number,
        Part::Whole | Part::Merge(_) => true,
    };
    let ours = (0..space.search.walks).filter(is_ours);
    ours.map(|index| Walk::new(space, index)).collect()
}

fn refine(space: &Space, lab: &mut Lab, trials: &mut [Trial]) -> Result<(), Error> {
    let chosen = front::worth_refining(space, trials);
    let tiles: Vec<_> = chosen.iter().map(|&it| &trials[it].tile).collect();
    let steps = tiles.len() * space.programs.len();
    lab.tell(Progress::Stage("refining", steps));
    let outcomes = lab.refine(&tiles)?;
    for (index, outcome) in chosen.into_iter().zip(outcomes) {
        trials[index].refined = outcome;
    }
    Ok(())
}

impl Error {
    fn new(message: impl std::fmt::Display) -> Self {
        Error(format!("error: {message}"))
    }

    fn help(self, help: impl std::fmt::Display) -> Self {
        Error(format!("{}\n  = help: {help}", self.0))
    }

    fn on_file(verb: &str, path: &Path, cause: impl std::fmt::Display) -> Self {
        Error::new(format!("cannot {verb} {}: {cause}", path.display()))
    }
}

impl From<bowyer_specgen::Error> for Error {
    fn from(error: bowyer_specgen::Error) -> Self {
        Error(error.to_string())
    }
}

impl From<bowyer_runtime::Error> for Error {
    fn from(error: bowyer_runtime::Error) -> Self {
        Error(error.to_string())
    }
}

/// Digests are stored and compared between machines, so this is a hash that never changes.
fn digest(text: &str) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    std::hash::Hasher::write(&mut hasher, text.as_bytes());
    std::hash::Hasher::finish(&hasher)
}
