//! Screening: a local search by independent walks, each with an aim of its own.
//!
//! A walk keeps its few best tiles, its *elite*. In each generation it mutates some of them, and the
//! results are measured and may join the elite. A walk sees only its own results, and each proposal
//! has a seed of its own, so neither threads, shards nor kills can change what is tried.
//!
//! Version 1 of the journal names its tiles only by their digests, and the search by weights finds them
//! again. So a change to what `moves` proposes there means that those folders no longer get the same
//! tiles measured again.

mod change;
mod draft;
mod fit;
mod moves;
mod operations;
mod prices;
mod sequencers;
mod sizes;
#[cfg(test)]
mod tests;
mod timing;
mod walk;
mod weighted;

use super::candidate::{Candidate, Trial};
use super::evaluator::Evaluator;
use super::journal::{Journal, Record};
use super::request::{Part, Progress};
use crate::space::{Error, Measure, Space};
use rayon::prelude::*;
use std::collections::HashSet;
use walk::{Turn, Walk};

/// Every distinct tile that this part's walks try, in order, with the base first.
pub fn screen(space: &Space, evaluator: &mut Evaluator, part: Part) -> Result<Vec<Trial>, Error> {
    let is_ours = |index: &usize| match part {
        Part::Shard(shard) => index % shard.count + 1 == shard.number,
        Part::Whole | Part::Merge(_) => true,
    };
    let indices = (0..space.search.walks).filter(is_ours);
    let proposals: usize = indices.clone().map(|it| walk::turns(space, it).len()).sum();
    let runs = proposals * space.searched().len() + 2 * space.programs.len();
    evaluator.report(Progress::Stage("screening", runs));
    let base = Candidate::base(space);
    let baseline = evaluator.baseline(&base)?;
    let start = |index| Walk::new(space, index, &base, &baseline, &evaluator.journal);
    let mut walks: Vec<_> = indices.map(start).collect();
    let mut tried = HashSet::from([base.id]);
    let (mut listed, mut trials) = (HashSet::from([baseline.0.tile.id]), vec![baseline.0]);
    for generation in 0..walk::generations(space) {
        evaluator.screen.forget();
        let propose =
            |walk: &mut Walk| walk.propose(generation, &evaluator.journal, &evaluator.screen);
        let batches: Vec<_> = walks.par_iter_mut().map(propose).collect();
        if let Part::Merge(_) = part {
            check_shards(space, &batches, &evaluator.journal)?;
        }
        let mut tiles: Vec<&Candidate> = Vec::new();
        for Turn {
            number,
            tile,
            proposal,
        } in batches.iter().flatten()
        {
            if !evaluator.journal.own.proposals.contains_key(number) {
                (evaluator.journal).record(Record::Proposal {
                    turn: *number,
                    proposal: proposal.clone(),
                })?;
            }
            tiles.extend(
                tile.iter()
                    .filter(|new| tiles.iter().all(|it| it.id != new.id))
                    .collect::<Vec<_>>(),
            );
        }
        let screened = evaluator.screen(&tiles, |it| !tried.insert(it.id))?;
        for (walk, batch) in walks.iter_mut().zip(&batches) {
            for tile in batch.iter().filter_map(|it| it.tile.as_ref()) {
                let place = tiles.iter().position(|it| it.id == tile.id);
                if let Some(screened) = place.and_then(|it| screened[it].as_ref()) {
                    walk.learn(tile, screened, &evaluator.journal);
                }
            }
        }
        trials.extend(
            screened
                .into_iter()
                .flatten()
                .map(|it| it.0)
                .filter(|it| listed.insert(it.tile.id)),
        );
        if evaluator.is_interrupted() {
            break;
        }
        evaluator.report(best_so_far(space, &trials));
    }
    Ok(trials)
}

fn best_so_far(space: &Space, trials: &[Trial]) -> Progress {
    let figure = |trial: &Trial| {
        let time = trial.time(trial.screened.as_ref().ok()?);
        match space.measure {
            Measure::Area => Some(time * trial.tile.cost),
            Measure::Weights => (trial.tile.cost <= trials[0].tile.cost).then_some(time),
        }
    };
    let best = trials.iter().filter_map(figure).fold(f64::MAX, f64::min);
    let name = if space.measure == Measure::Area {
        "area times run time"
    } else {
        "cycles"
    };
    Progress::Best(figure(&trials[0]).map_or(1.0, |base| best / base), name)
}

/// A merge must not quietly do a lost shard's work on a machine that was not meant for it.
fn check_shards(space: &Space, batches: &[Vec<Turn>], journal: &Journal) -> Result<(), Error> {
    let is_screened = |turn: &Turn| {
        let mut compilers = journal.others.values().chain([&journal.own]);
        (turn.tile.iter())
            .all(|tile| compilers.any(|it| it.outcome(space, tile.id, it.screening).is_some()))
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
