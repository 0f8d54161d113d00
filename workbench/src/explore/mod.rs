//! Design-space exploration: a search for the tiles that run some programs in the least time for
//! their area, or in the fewest cycles for a sum of weights.
//!
//! | stage | what happens |
//! |---|---|
//! | screening | a local search counts the cycles of many tiles, from the router's first schedules |
//! | verifying | each tile that would be on the Pareto front is compiled with the fast solver, run, and compared with the interpreter |
//! | refining | the best are compiled again with the optimal solver |
//!
//! A measurement is a pure function of a compiler, a tile, a program and an effort, and the search
//! is a pure function of the space and the measurements. So no state of the search is saved, only a
//! journal of proposals and measurements. To resume, or to merge shards, is to run the same search
//! again and find those there.
//!
//! A journal by another compiler gives no figure of the result. It only leads the search through
//! the same tiles as before, which are measured again.

mod assessment;
mod candidate;
mod counting;
mod evaluator;
mod front;
mod hardware;
mod header;
mod journal;
mod measurements;
mod memory;
mod outline;
mod output;
mod request;
mod screen;
mod search;
mod usage;

pub use output::{Findings, Results, replaceable_files};
pub use request::{Part, Progress, Request, Shard};

use crate::space::{Effort, Error, Measure, Space, thread_pool};
use candidate::Trial;
use evaluator::Evaluator;
use journal::Journal;

/// Runs the search, or the part of it that the folder's journals lack. The space takes the measure
/// that the search began with, and its base gets the local memory that the programs need.
pub fn explore<'s>(space: &'s mut Space, request: &Request) -> Result<Findings<'s>, Error> {
    let threads = thread_pool(request.jobs)?;
    output::check_folder(request.folder)?;
    if !space.is_measure_given {
        space.measure = journal::measure_in(request.folder, request.part)?.unwrap_or(space.measure);
    }
    let journal = Journal::open(space, request)?;
    threads.install(move || {
        if space.measure == Measure::Area {
            memory::fit(space, &request.interrupt)?;
        }
        let mut evaluator = Evaluator::new(space, request, journal);
        let mut trials = search::screen(space, &mut evaluator, request.part)?;
        if !matches!(request.part, Part::Shard(_)) {
            let leaders = front::leaders(space, &trials);
            verify(&mut evaluator, &mut trials, |_| leaders.clone())?;
            verify(&mut evaluator, &mut trials, |it| front::members(space, it))?;
            refine(space, &mut evaluator, &mut trials)?;
            verify(&mut evaluator, &mut trials, |it| front::members(space, it))?;
        }
        let (journal, statistics) = evaluator.finish();
        Ok(Findings::new(space, trials, journal, statistics))
    })
}

/// A tile's real figures may put it off the front, and another on it. So this goes on until all that
/// `choose` gives are verified.
fn verify(
    evaluator: &mut Evaluator,
    trials: &mut [Trial],
    choose: impl Fn(&[Trial]) -> Vec<usize>,
) -> Result<(), Error> {
    loop {
        let chosen = choose(trials);
        if evaluator.is_interrupted() || chosen.iter().all(|&it| trials[it].verified.is_some()) {
            return Ok(());
        }
        evaluator.run(trials, &chosen, Effort::Fast)?;
    }
}

fn refine(space: &Space, evaluator: &mut Evaluator, trials: &mut [Trial]) -> Result<(), Error> {
    let chosen = front::worth_refining(space, trials);
    loop {
        // Each keeps the better of its two figures, so it needs both.
        verify(evaluator, trials, |_| chosen.clone())?;
        if evaluator.is_interrupted() || chosen.iter().all(|&it| trials[it].refined.is_some()) {
            return Ok(());
        }
        evaluator.run(trials, &chosen, Effort::Optimal(space.search.effort))?;
    }
}
