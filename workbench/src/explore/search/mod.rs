//! The screening search: independent walks, each after the fastest tile within its budget.
//!
//! A walk proposes a few tiles at a time from its own earlier results alone, and each proposal has a
//! seed of its own. So neither threads, shards nor kills can change what is tried.

mod draft;
mod fit;
mod moves;
#[cfg(test)]
mod tests;

use super::candidate::{Candidate, Cycles, Trial};
use super::lab::Lab;
use super::space::Space;
use super::{Error, Progress, digest};
use draft::Draft;
use fastrand::Rng;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};

/// The tiles that a walk proposes before it looks at any of their results.
const BROOD: usize = 3;
/// The best tiles of a walk, which it goes on from.
const ELITE: usize = 6;
/// Tries at a tile that is valid and new, before the walk passes its turn.
const ATTEMPTS: usize = 40;

pub struct Walk {
    index: usize,
    budget: f64,
    seen: HashSet<u64>,
    /// Best first.
    elite: Vec<Parent>,
}

struct Parent {
    name: String,
    score: f64,
    draft: Draft,
}

/// Every distinct tile that the walks try, in order, with the base first.
pub fn screen(space: &Space, lab: &mut Lab, mut walks: Vec<Walk>) -> Result<Vec<Trial>, Error> {
    let turns: usize = walks.iter().map(|walk| walk.turns(space).len()).sum();
    let steps = (turns + 1) * space.programs.len();
    lab.tell(Progress::Stage("screening", steps));
    let base = Candidate::base(space);
    let baseline = lab.baseline(&base)?;
    for walk in &mut walks {
        walk.seen.insert(base.id);
        walk.learn(&base, &baseline, lab);
    }
    let (base_cost, base_cycles, mut best) = (base.cost, baseline.mean, 1.0);
    let mut numbers = HashMap::from([(base.id, 0)]);
    let mut trials = vec![Trial {
        tile: base,
        screened: Ok(baseline),
        refined: None,
    }];
    for generation in 0..space.search.tiles.div_ceil(space.search.walks * BROOD) {
        let propose = |walk: &mut Walk| walk.propose(space, generation);
        let broods: Vec<_> = walks.par_iter_mut().map(propose).collect();
        check_shards(&walks, &broods, lab)?;
        let mut ids = HashSet::new();
        let is_new = |tile: &&Candidate| !numbers.contains_key(&tile.id) && ids.insert(tile.id);
        let tiles: Vec<_> = broods.iter().flatten().filter(is_new).collect();
        for (&tile, outcome) in tiles.iter().zip(lab.screen(&tiles)?) {
            let Some(screened) = outcome else { continue };
            if let (Ok(cycles), true) = (&screened, tile.cost <= base_cost) {
                best = f64::min(best, cycles.mean / base_cycles);
            }
            numbers.insert(tile.id, trials.len());
            trials.push(Trial {
                tile: tile.clone(),
                screened,
                refined: None,
            });
        }
        if lab.is_interrupted() {
            break;
        }
        lab.tell(Progress::Best(best));
        for (walk, brood) in walks.iter_mut().zip(&broods) {
            for tile in brood {
                if let Ok(cycles) = &trials[numbers[&tile.id]].screened {
                    walk.learn(tile, cycles, lab);
                }
            }
        }
    }
    Ok(trials)
}

/// A merge must not quietly do a lost shard's work on a machine that was not meant for it.
fn check_shards(walks: &[Walk], broods: &[Vec<Candidate>], lab: &Lab) -> Result<(), Error> {
    let is_behind = |brood: &[Candidate]| brood.iter().any(|tile| lab.awaits_shard(tile));
    match walks.iter().zip(broods).find(|(_, brood)| is_behind(brood)) {
        None => Ok(()),
        Some((walk, _)) => Err(Error::new(format!(
            "no shard has finished walk {} of {}",
            walk.index + 1,
            walks.len()
        ))
        .help("run the shards again, as each resumes; or leave out `--merge` to finish here")),
    }
}

impl Walk {
    pub fn new(space: &Space, index: usize) -> Self {
        let budgets = &space.search.budgets;
        Walk {
            index,
            budget: budgets[index % budgets.len()],
            seen: HashSet::new(),
            elite: Vec::new(),
        }
    }

    /// The proposals are numbered through the whole search, and dealt round to the walks.
    fn turns(&self, space: &Space) -> impl ExactSizeIterator<Item = usize> + use<> {
        (self.index..space.search.tiles).step_by(space.search.walks)
    }

    fn propose(&mut self, space: &Space, generation: usize) -> Vec<Candidate> {
        let turns = self.turns(space).skip(generation * BROOD).take(BROOD);
        let child = |turn: usize| {
            let seed = digest(&format!("{} {turn}", space.search.seed));
            let mut random = Rng::with_seed(seed);
            (0..ATTEMPTS).find_map(|_| self.attempt(space, &mut random))
        };
        turns.filter_map(child).collect()
    }

    fn attempt(&mut self, space: &Space, random: &mut Rng) -> Option<Candidate> {
        let rank = (0..self.elite.len()).find(|_| random.bool());
        let parent = &self.elite[rank.unwrap_or(0)];
        let mut draft = parent.draft.clone();
        let changes = moves::change(&mut draft, space, self.budget, random);
        let origin = format!("{}: {}", parent.name, changes.join("; "));
        let tile = Candidate::new(space, draft.datapath(space), origin);
        let is_new = space.limits.admit(&tile.datapath) && self.seen.insert(tile.id);
        (is_new && tile.target(space).is_ok()).then_some(tile)
    }

    fn learn(&mut self, tile: &Candidate, cycles: &Cycles, lab: &Lab) {
        /// Within the budget, a hundredth of the cycles is worth a tenth of the cost.
        const THRIFT: f64 = 0.1;
        const OVERDRAFT: f64 = 4.0;
        let spent = libm::log((tile.cost + 1.0) / (self.budget + 1.0));
        let price = if spent > 0.0 { OVERDRAFT } else { THRIFT };
        let score = libm::log(cycles.mean) + price * spent;
        // The newer of two equals goes first, so that the walk can cross a plateau.
        let rank = self.elite.partition_point(|other| other.score < score);
        if rank < ELITE {
            let parent = Parent {
                name: tile.name.clone(),
                score,
                draft: Draft::new(&tile.datapath, &lab.usage(tile)),
            };
            self.elite.insert(rank, parent);
            self.elite.truncate(ELITE);
        }
    }
}

/// One of the choices, as likely as its weight.
fn weighted<T>(choices: impl IntoIterator<Item = (T, f64)>, random: &mut Rng) -> Option<T> {
    let (mut total, mut chosen) = (0.0, None);
    for (choice, weight) in choices.into_iter().filter(|choice| choice.1 > 0.0) {
        total += weight;
        if random.f64() * total < weight {
            chosen = Some(choice);
        }
    }
    chosen
}
