//! Design-space exploration: a search for the tiles that run some programs in the fewest cycles
//! for their cost.
//!
//! There are two stages. *Screening* is a local search that measures many tiles with the fast
//! solver. *Refining* measures the best of them again with the optimal solver. The result is the
//! Pareto front of cycles against cost.
//!
//! A measurement is a pure function of a compiler, a tile, a program and a solver, and the search
//! is a pure function of the space and the measurements. So no state of the search is saved, only a
//! journal of measurements. To resume, or to merge shards, is to run the same search again and find
//! its measurements there.
//!
//! A journal by another compiler gives no figure of the result. It only leads the search through
//! the same tiles as before, which are measured again.

mod candidate;
mod digest;
mod error;
mod evaluator;
mod front;
mod journal;
mod measurements;
mod output;
mod request;
mod search;
mod space;
mod usage;
mod workload;

pub use error::Error;
pub use output::{Findings, Results, replaceable_files};
pub use request::{Part, Progress, Request, Shard};
pub use space::Space;

use candidate::Trial;
use evaluator::Evaluator;
use journal::Journal;
use workload::Engine;

/// The stack of each thread that compiles, which must be as deep as the main thread's.
const STACK_BYTES: usize = 64 << 20;

/// Runs the search, or the part of it that the folder's journals lack.
pub fn explore<'s>(space: &'s Space, request: &Request) -> Result<Findings<'s>, Error> {
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(request.jobs.unwrap_or(0))
        .stack_size(STACK_BYTES)
        .build()
        .map_err(|cause| Error::new(format!("cannot start threads: {cause}")))?;
    output::check_folder(request.folder)?;
    let journal = Journal::open(space, request.folder, request.part)?;
    threads.install(|| {
        let mut evaluator = Evaluator::new(space, request, journal);
        let mut trials = search::screen(space, &mut evaluator, request.part)?;
        if !matches!(request.part, Part::Shard(_)) && !evaluator.is_interrupted() {
            refine(space, &mut evaluator, &mut trials)?;
        }
        Ok(Findings::new(space, trials, evaluator.finish()))
    })
}

fn refine(space: &Space, evaluator: &mut Evaluator, trials: &mut [Trial]) -> Result<(), Error> {
    let chosen = front::worth_refining(space, trials);
    let tiles: Vec<_> = chosen.iter().map(|&it| &trials[it].tile).collect();
    evaluator.report(Progress::Stage(
        "refining",
        tiles.len() * space.programs.len(),
    ));
    let outcomes = evaluator.measure(&tiles, Engine::Optimal(space.search.effort))?;
    for (index, outcome) in chosen.into_iter().zip(outcomes) {
        trials[index].refined = outcome;
    }
    Ok(())
}
