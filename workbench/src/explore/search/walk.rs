//! One walk of the search: which tiles it keeps, and how it proposes the next ones.

use super::draft::Draft;
use super::moves;
use crate::explore::candidate::{Candidate, TileId};
use crate::explore::digest::digest;
use crate::explore::journal::Journal;
use crate::explore::space::Space;
use crate::explore::workload::Engine;
use fastrand::Rng;
use std::collections::HashSet;

/// The number of tiles that a walk proposes before it looks at their results.
const BATCH_SIZE: usize = 3;
const ELITE_SIZE: usize = 6;
/// How often a walk tries to make a tile that is valid and new, before it skips a turn.
const ATTEMPTS: usize = 40;
/// The weights of a tile's cost against its cycles, on a logarithmic scale. Within the budget, a
/// tenth of the cost is worth a hundredth of the cycles.
const COST_WEIGHT_WITHIN_BUDGET: f64 = 0.1;
const COST_WEIGHT_OVER_BUDGET: f64 = 4.0;

pub struct Walk<'s> {
    space: &'s Space,
    index: usize,
    budget: f64,
    seen: HashSet<TileId>,
    /// The best tiles, best first, by the figures of each other compiler and last by this one's.
    elites: Vec<Vec<Parent>>,
}

struct Parent {
    name: String,
    score: f64,
    draft: Draft,
}

pub fn generations(space: &Space) -> usize {
    space.search.tiles.div_ceil(space.search.walks * BATCH_SIZE)
}

/// The proposals of the whole search are numbered, and the walks take turns at them.
pub fn turns(space: &Space, walk: usize) -> impl ExactSizeIterator<Item = usize> {
    (walk..space.search.tiles).step_by(space.search.walks)
}

impl<'s> Walk<'s> {
    pub fn new(space: &'s Space, index: usize, base: &Candidate, journal: &Journal) -> Self {
        let budgets = &space.search.budgets;
        let mut walk = Walk {
            space,
            index,
            budget: budgets[index % budgets.len()],
            seen: HashSet::from([base.id]),
            elites: (0..=journal.others.len()).map(|_| Vec::new()).collect(),
        };
        walk.learn(base, journal);
        walk
    }

    /// Repeats another compiler's proposals as far as its journal goes, and then makes its own.
    pub fn propose(&mut self, generation: usize, journal: &Journal) -> Vec<Candidate> {
        let (own, others) = self
            .elites
            .split_last()
            .expect("this compiler has an elite");
        let others = others.iter().zip(journal.others.values());
        for (elite, measurements) in others.filter(|(elite, _)| !elite.is_empty()) {
            let mut seen = self.seen.clone();
            let batch = self.batch(generation, elite, &mut seen);
            if batch.is_empty()
                || (batch.iter()).any(|it| measurements.has_tried(self.space, it.id))
            {
                self.seen = seen;
                return batch;
            }
        }
        let mut seen = std::mem::take(&mut self.seen);
        let batch = self.batch(generation, own, &mut seen);
        self.seen = seen;
        batch
    }

    /// Enters a tile in the elite of each compiler that has measured it and found it good.
    pub fn learn(&mut self, tile: &Candidate, journal: &Journal) {
        let excess = libm::log((tile.cost + 1.0) / (self.budget + 1.0));
        let weight = match excess > 0.0 {
            true => COST_WEIGHT_OVER_BUDGET,
            false => COST_WEIGHT_WITHIN_BUDGET,
        };
        let compilers = journal.others.values().chain([&journal.own]);
        for (elite, measurements) in self.elites.iter_mut().zip(compilers) {
            let Some(Ok(cycles)) = measurements.outcome(self.space, tile.id, Engine::Fast) else {
                continue;
            };
            let score = libm::log(cycles.mean) + weight * excess;
            // The newer of two equals goes first, so that the walk can cross a plateau.
            let rank = elite.partition_point(|other| other.score < score);
            if rank < ELITE_SIZE {
                let name = tile.name.clone();
                let draft = Draft::new(&tile.datapath, &measurements.usage(self.space, tile.id));
                elite.insert(rank, Parent { name, score, draft });
                elite.truncate(ELITE_SIZE);
            }
        }
    }

    fn batch(
        &self,
        generation: usize,
        elite: &[Parent],
        seen: &mut HashSet<TileId>,
    ) -> Vec<Candidate> {
        let space = self.space;
        let child = |turn: usize| {
            let mut random = Rng::with_seed(digest(&format!("{} {turn}", space.search.seed)));
            let mut attempts = (0..ATTEMPTS).map(|_| self.mutate(elite, &mut random));
            attempts.find(|it| {
                space.limits.admit(&it.datapath) && seen.insert(it.id) && it.target(space).is_ok()
            })
        };
        let turns = turns(space, self.index).skip(generation * BATCH_SIZE);
        turns.take(BATCH_SIZE).filter_map(child).collect()
    }

    /// Changes one of the elite. Each is half as likely to be chosen as the one before it.
    fn mutate(&self, elite: &[Parent], random: &mut Rng) -> Candidate {
        let parent = elite.iter().find(|_| random.bool()).unwrap_or(&elite[0]);
        let mut draft = parent.draft.clone();
        let changes = moves::change(&mut draft, self.space, self.budget, random);
        let origin = format!("{}: {}", parent.name, changes.join("; "));
        Candidate::new(self.space, draft.datapath(self.space), origin)
    }
}
