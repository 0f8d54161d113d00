//! One walk of the search: which tiles it keeps, and how it proposes the next ones.

use super::change;
use super::draft::Draft;
use super::operations;
use crate::explore::candidate::{Candidate, Failure, TileId};
use crate::explore::evaluator::Screened;
use crate::explore::journal::Journal;
use crate::explore::measurements::{Measurements, Proposal};
use crate::explore::screen::Screen;
use crate::space::{Effort, Measure, Space, digest};
use bowyer_model::Opcode;
use fastrand::Rng;
use std::collections::{BTreeSet, HashSet};

/// The number of tiles that a walk proposes before it looks at their results.
const BATCH_SIZE: usize = 3;
const ELITE_SIZE: usize = 6;
/// How often a walk tries to make a tile that is valid and new, before it skips a turn.
const ATTEMPTS: usize = 40;
/// The weights of a tile's cost against its cycles, on a logarithmic scale. Within the budget, a
/// tenth of the cost is worth a hundredth of the cycles.
const COST_WEIGHT_WITHIN_BUDGET: f64 = 0.1;
const COST_WEIGHT_OVER_BUDGET: f64 = 4.0;
/// The same for area against time. The walks take these in turn, which spreads them along the front.
const AREA_WEIGHTS: [f64; 4] = [1.0, 0.4, 1.0, 2.0];

pub struct Walk<'s> {
    space: &'s Space,
    index: usize,
    seen: HashSet<TileId>,
    /// The operations that only the checked programs need, and that nothing can stand in for.
    kept: BTreeSet<Opcode>,
    /// The best tiles, best first.
    elite: Vec<Parent>,
    /// The same by the figures of each journal of version 1, which [`replayed`] gives.
    earlier_elites: Vec<Vec<Parent>>,
}

pub struct Turn {
    pub number: usize,
    pub tile: Option<Candidate>,
    pub proposal: Proposal,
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
pub fn turns(space: &Space, walk: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
    (walk..space.search.tiles).step_by(space.search.walks)
}

/// The measurements of the journals that do not hold their proposals.
fn replayed(journal: &Journal) -> impl Iterator<Item = &Measurements> {
    (journal.others.values()).filter(|it| it.screening == Effort::Fast)
}

impl<'s> Walk<'s> {
    pub fn new(
        space: &'s Space,
        index: usize,
        base: &Candidate,
        baseline: &Screened,
        journal: &Journal,
    ) -> Self {
        let mut walk = Walk {
            space,
            index,
            seen: HashSet::from([base.id]),
            kept: operations::irreplaceable(space, journal.own.checked_usage(space, base.id)),
            elite: Vec::new(),
            earlier_elites: replayed(journal).map(|_| Vec::new()).collect(),
        };
        walk.learn(base, baseline, journal);
        walk
    }

    fn budget(&self) -> f64 {
        let budgets = &self.space.search.budgets;
        budgets[self.index % budgets.len()]
    }

    /// Repeats what any compiler has proposed as far as the journals go, and then makes its own.
    pub fn propose(&mut self, generation: usize, journal: &Journal, screen: &Screen) -> Vec<Turn> {
        let space = self.space;
        let numbers = turns(space, self.index)
            .skip(generation * BATCH_SIZE)
            .take(BATCH_SIZE);
        let earlier = self.earlier_elites.iter().zip(replayed(journal));
        for (elite, measurements) in earlier.filter(|(elite, _)| !elite.is_empty()) {
            let mut seen = self.seen.clone();
            let batch = Vec::from_iter(
                numbers
                    .clone()
                    .map(|it| self.turn(it, elite, &mut seen, screen, false)),
            );
            let mut tiles = batch.iter().filter_map(|it| it.tile.as_ref()).peekable();
            if tiles.peek().is_none() || tiles.any(|it| measurements.has_tried(space, it.id)) {
                self.seen = seen;
                return batch;
            }
        }
        let mut seen = std::mem::take(&mut self.seen);
        let turn = |number| match journal
            .proposal(number)
            .and_then(|it| stored(space, number, it))
        {
            Some(turn) => {
                seen.extend(turn.tile.as_ref().map(|it| it.id));
                turn
            }
            None => self.turn(number, &self.elite, &mut seen, screen, true),
        };
        let batch = numbers.map(turn).collect();
        self.seen = seen;
        batch
    }

    /// Enters a tile in each elite whose compiler has measured it and found it good.
    pub fn learn(&mut self, tile: &Candidate, (trial, report): &Screened, journal: &Journal) {
        let space = self.space;
        let excess = libm::log((tile.cost + 1.0) / (self.budget() + 1.0));
        let by_weights = excess
            * if excess > 0.0 {
                COST_WEIGHT_OVER_BUDGET
            } else {
                COST_WEIGHT_WITHIN_BUDGET
            };
        let draft = |it: &Measurements| {
            Draft::new(
                space,
                &tile.datapath,
                &it.usage(space, tile.id, it.screening),
            )
        };
        for (elite, measurements) in self.earlier_elites.iter_mut().zip(replayed(journal)) {
            if let Some(Ok(figures)) = measurements.outcome(space, tile.id, Effort::Fast) {
                enter(
                    elite,
                    &tile.name,
                    libm::log(figures.mean) + by_weights,
                    || draft(measurements),
                );
            }
        }
        let Ok(figures) = &trial.screened else { return };
        let for_cost = match space.measure {
            Measure::Weights => by_weights,
            Measure::Area => {
                AREA_WEIGHTS[self.index % AREA_WEIGHTS.len()] * libm::log(trial.tile.cost)
                    + COST_WEIGHT_OVER_BUDGET * trial.excess(space, figures)
            }
        };
        enter(
            &mut self.elite,
            &trial.tile.name,
            libm::log(trial.time(figures)) + for_cost,
            || {
                let mut draft = draft(&journal.own);
                draft.kept.clone_from(&self.kept);
                report.iter().for_each(|it| draft.take_prices(space, it));
                draft
            },
        );
    }

    /// The first attempt that is new, valid and within the limits. Version 1 asked no more than that.
    fn turn(
        &self,
        number: usize,
        elite: &[Parent],
        seen: &mut HashSet<TileId>,
        screen: &Screen,
        must_compile: bool,
    ) -> Turn {
        let (space, mut failure) = (self.space, None);
        let mut random = Rng::with_seed(digest(&format!("{} {number}", space.search.seed)));
        let mut attempts = (0..ATTEMPTS).map_while(|_| self.mutate(elite, &mut random));
        let tile = attempts.find(|it| {
            let mut compiles = || {
                let tried = screen.try_compiling(it);
                tried
                    .map_err(|(program, error)| {
                        _ = failure.get_or_insert(Failure { program, error })
                    })
                    .is_ok()
            };
            space.limits.admit(&it.datapath)
                && (space.measure == Measure::Weights
                    || operations::is_general_enough(space, &it.datapath))
                && seen.insert(it.id)
                && screen.tile(it).target.is_ok()
                && (!must_compile || compiles())
        });
        let proposal = tile
            .as_ref()
            .map_or(Proposal::Skipped(failure), |it| Proposal::Tile {
                datapath: it.datapath_yaml(space),
                origin: it.origin.clone(),
            });
        Turn {
            number,
            tile,
            proposal,
        }
    }

    /// Changes one of the elite. Each is half as likely to be chosen as the one before it.
    fn mutate(&self, elite: &[Parent], random: &mut Rng) -> Option<Candidate> {
        let parent = elite.iter().find(|_| random.bool()).or(elite.first())?;
        let mut draft = parent.draft.clone();
        let changes = match self.space.measure {
            Measure::Weights => {
                change::within_budget(&mut draft, self.space, self.budget(), random)
            }
            Measure::Area => change::freely(&mut draft, self.space, random),
        };
        let origin = format!("{}: {}", parent.name, changes.join("; "));
        Some(Candidate::new(
            self.space,
            draft.datapath(self.space),
            origin,
        ))
    }
}

fn stored(space: &Space, number: usize, proposal: &Proposal) -> Option<Turn> {
    let tile = match proposal {
        Proposal::Tile { datapath, origin } => Some(Candidate::stored(space, datapath, origin)?),
        Proposal::Skipped(_) => None,
    };
    let proposal = proposal.clone();
    Some(Turn {
        number,
        tile,
        proposal,
    })
}

fn enter(elite: &mut Vec<Parent>, name: &str, score: f64, draft: impl FnOnce() -> Draft) {
    // The newer of two equals goes first, so that the walk can cross a plateau.
    let rank = elite.partition_point(|other| other.score < score);
    if rank < ELITE_SIZE {
        let (name, draft) = (name.into(), draft());
        elite.insert(rank, Parent { name, score, draft });
        elite.truncate(ELITE_SIZE);
    }
}
