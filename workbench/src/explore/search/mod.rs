//! Screening: a local search by independent walks, each for the fastest tile within a cost budget.
//!
//! A walk keeps its few best tiles, its *elite*. In each generation it mutates some of them, and the
//! results are measured and may join the elite. A walk sees only its own results, and each proposal
//! has a seed of its own, so neither threads, shards nor kills can change what is tried.
//!
//! A stored journal names its tiles only by their digests, and this search finds them again. So a
//! change to what it proposes means that older folders no longer get the same tiles measured again.

mod draft;
mod fit;
mod moves;
#[cfg(test)]
mod tests;
mod walk;
mod weighted;

use super::candidate::{Candidate, Trial};
use super::error::Error;
use super::evaluator::Evaluator;
use super::journal::Journal;
use super::request::{Part, Progress};
use super::space::Space;
use super::workload::Engine;
use rayon::prelude::*;
use std::collections::HashSet;
use walk::Walk;

/// Every distinct tile that this part's walks try, in order, with the base first.
pub fn screen(space: &Space, evaluator: &mut Evaluator, part: Part) -> Result<Vec<Trial>, Error> {
    let is_ours = |index: &usize| match part {
        Part::Shard(shard) => index % shard.count + 1 == shard.number,
        Part::Whole | Part::Merge(_) => true,
    };
    let indices = (0..space.search.walks).filter(is_ours);
    let proposals: usize = indices.clone().map(|it| walk::turns(space, it).len()).sum();
    evaluator.report(Progress::Stage(
        "screening",
        (proposals + 1) * space.programs.len(),
    ));
    let base = Candidate::base(space);
    let baseline = evaluator.baseline(&base)?;
    let start = |index| Walk::new(space, index, &base, &evaluator.journal);
    let mut walks: Vec<_> = indices.map(start).collect();
    let (base_cost, base_cycles, mut best) = (base.cost, baseline.mean, 1.0);
    let mut tried = HashSet::from([base.id]);
    let mut trials = vec![Trial::new(base, Ok(baseline))];
    for generation in 0..walk::generations(space) {
        let propose = |walk: &mut Walk| walk.propose(generation, &evaluator.journal);
        let batches: Vec<_> = walks.par_iter_mut().map(propose).collect();
        if let Part::Merge(_) = part {
            check_shards(space, &batches, &evaluator.journal)?;
        }
        let tiles: Vec<_> = (batches.iter().flatten().filter(|it| tried.insert(it.id))).collect();
        for (&tile, outcome) in tiles.iter().zip(evaluator.measure(&tiles, Engine::Fast)?) {
            if let (Some(Ok(cycles)), true) = (&outcome, tile.cost <= base_cost) {
                best = f64::min(best, cycles.mean / base_cycles);
            }
            trials.extend(outcome.map(|outcome| Trial::new(tile.clone(), outcome)));
        }
        if evaluator.is_interrupted() {
            break;
        }
        evaluator.report(Progress::Best(best));
        for (walk, batch) in walks.iter_mut().zip(&batches) {
            (batch.iter()).for_each(|tile| walk.learn(tile, &evaluator.journal));
        }
    }
    Ok(trials)
}

/// A merge must not quietly do a lost shard's work on a machine that was not meant for it.
fn check_shards(space: &Space, batches: &[Vec<Candidate>], journal: &Journal) -> Result<(), Error> {
    let is_screened = |tile: &Candidate| {
        let mut compilers = journal.others.values().chain([&journal.own]);
        compilers.any(|it| it.outcome(space, tile.id, Engine::Fast).is_some())
    };
    match batches.iter().position(|it| !it.iter().all(is_screened)) {
        None => Ok(()),
        Some(walk) => Err(Error::new(format!(
            "no shard has finished walk {} of {}",
            walk + 1,
            batches.len()
        ))
        .help("run the shards again, as each resumes; or leave out `--merge` to finish here")),
    }
}
