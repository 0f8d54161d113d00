//! Takes the candidate that gains most, until there are enough.
//!
//! A gain is measured by compiling and running with the operations so far. Most measurements use the
//! router's first schedule, and only the leaders get the fast solver. As in a lazy greedy search, a
//! figure is renewed only when its candidate is among the leaders and its program has changed.

use super::bench::{Bench, Run, Tile};
use super::definition::Definition;
use super::mine::{self, Candidate};
use super::price::Pricer;
use super::request::Request;
use crate::prose::percent;
use crate::space::{Effort, Error};
use bowyer_runtime::inspect::Phase;
use rayon::prelude::*;
use std::collections::{BTreeMap, HashSet};

/// How many leaders get the fast solver in a round, and how many have their figures renewed at once.
const FINALISTS: usize = 4;
const RENEWED: usize = 8;
/// Gains are logarithms of the mean cycles. One below this is within the scheduler's noise.
const LEAST_GAIN: f64 = 0.003;
/// What a more general form of an operation may lose, and what more units for it must gain.
const GENERALITY_WORTH: f64 = 0.002;
const MORE_UNITS_COST: f64 = 0.01;
/// A program is served if it gains this much, and each further one raises a candidate's score by a share.
const SERVED: f64 = 0.02;
const SHARING_BONUS: f64 = 0.1;
/// The rounds that may end with no choice, and the choices that may be taken back.
const MOST_IDLE_ROUNDS: usize = 3;
const MOST_RETRACTIONS: usize = 3;

/// How much of some programs is mined.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    /// The best candidates that have not been tried.
    Whole,
    /// Those among the best that the last choice has brought up. It does not change the scalar code.
    News,
}

struct Entry {
    candidate: Candidate,
    /// By program: the gain of the router's first schedule, and the program's version at that time.
    gains: BTreeMap<usize, (f64, usize)>,
}

/// A program with the operations so far.
struct Standing {
    draft_cycles: u64,
    run: Run,
    /// Counts the choices that have changed its code.
    version: usize,
}

/// A candidate with each program's run under the fast solver.
struct Trial {
    candidate: Candidate,
    /// What the tile calls it.
    name: String,
    runs: Vec<Run>,
    score: f64,
}

struct Search<'a> {
    bench: &'a Bench<'a>,
    pricer: &'a Pricer<'a>,
    shares: Vec<f64>,
    chosen: Vec<Definition>,
    programs: Vec<Standing>,
    pool: Vec<Entry>,
    /// Every candidate so far, with its types.
    seen: HashSet<String>,
}

/// Gives the operations, and the number of candidates that were measured.
pub fn choose(
    bench: &Bench,
    pricer: &Pricer,
    request: &Request,
) -> Result<(Vec<Definition>, usize), Error> {
    let shares = Vec::from_iter(bench.space.searched().iter().map(|it| it.share));
    let mut changed = Vec::from_iter(0..shares.len());
    let mut search = Search {
        bench,
        pricer,
        shares,
        chosen: Vec::new(),
        programs: Vec::new(),
        pool: Vec::new(),
        seen: HashSet::new(),
    };
    let (mut idle, mut retractions, mut depth) = (0, 0, Depth::Whole);
    (request.on_progress)("mining the hot code, and trying the candidates".into());
    search.measure(&changed)?;
    loop {
        if search.chosen.len() < request.count && idle < MOST_IDLE_ROUNDS {
            search.mine(&std::mem::take(&mut changed), depth)?;
            let Some(best) = search.best()? else {
                (idle, depth, changed) = (
                    idle + 1,
                    Depth::Whole,
                    Vec::from_iter(0..search.shares.len()),
                );
                continue;
            };
            depth = Depth::News;
            changed = search.take(best)?;
            let (name, left) = (
                &search.chosen[search.chosen.len() - 1].name,
                percent(search.share_left()),
            );
            (request.on_progress)(format!("with {name}, {left} of the cycles are left"));
        } else if let Some(place) = search.needless()? {
            let gone = search.chosen.remove(place);
            (request.on_progress)(format!("{} is no longer needed", gone.name));
            search.measure(&Vec::from_iter(0..search.shares.len()))?;
            retractions += 1;
            idle = if retractions > MOST_RETRACTIONS {
                MOST_IDLE_ROUNDS
            } else {
                idle
            };
        } else {
            return Ok((search.chosen, search.seen.len()));
        }
    }
}

impl Search<'_> {
    fn tile_with(&self, definition: &Definition) -> Result<Tile, Error> {
        self.bench
            .tile(&[&self.chosen[..], std::slice::from_ref(definition)].concat())
    }

    /// Brings these programs' standings up to date.
    fn measure(&mut self, programs: &[usize]) -> Result<(), Error> {
        let tile = self.bench.tile(&self.chosen)?;
        let measure = |&program: &usize| {
            Ok(Standing {
                draft_cycles: self.bench.must_run(&tile, program, Effort::Draft)?.cycles,
                run: self.bench.must_run(&tile, program, Effort::Fast)?,
                version: self.programs.get(program).map_or(0, |it| it.version + 1),
            })
        };
        let standings: Vec<Result<_, Error>> = programs.par_iter().map(measure).collect();
        for (&program, standing) in programs.iter().zip(standings) {
            match self.programs.get_mut(program) {
                Some(old) => *old = standing?,
                None => self.programs.push(standing?),
            }
        }
        Ok(())
    }

    fn share_left(&self) -> f64 {
        let space = self.bench.space;
        space.mean(self.programs.iter().map(|it| it.run.cycles as f64))
            / space.mean((0..self.programs.len()).map(|it| self.bench.base_cycles(it) as f64))
    }

    /// Adds the candidates that these programs now suggest, each tried on the programs that suggest it.
    fn mine(&mut self, programs: &[usize], depth: Depth) -> Result<(), Error> {
        let phases =
            &[Phase::Scalar, Phase::Vectorised, Phase::Legal][usize::from(depth == Depth::News)..];
        let (bench, tile) = (self.bench, self.bench.tile(&self.chosen)?);
        let values = mine::most_registers(&tile.target);
        let hot = programs
            .par_iter()
            .map(|&it| Ok((it, bench.hot_code(&tile, it, values, phases)?)));
        let hot = hot
            .collect::<Vec<Result<_, Error>>>()
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?;
        let key = |it: &Candidate| format!("{}{:?}", it.definition.identity(), it.definition.types);
        let is_open = |it: &Candidate| depth == Depth::News || !self.seen.contains(&key(it));
        let mut found = mine::candidates(&hot, &tile.target, &self.shares, is_open);
        found.retain(|it| self.seen.insert(key(it)));
        let enter = |mut candidate: Candidate| {
            self.pricer.time(&mut candidate).then_some(())?;
            let programs = Vec::from_iter(candidate.promise.keys().copied());
            let gains = BTreeMap::new();
            self.renewed(Entry { candidate, gains }, &programs)
        };
        let entries: Vec<_> = found.into_par_iter().filter_map(enter).collect();
        self.pool.extend(entries);
        bench.check_interrupt()
    }

    /// `None` if a program fails with it.
    fn renewed(&self, mut entry: Entry, programs: &[usize]) -> Option<Entry> {
        let tile = self.tile_with(&entry.candidate.definition).ok()?;
        let gain = |&program: &usize| {
            let (run, before) = (
                self.bench.run(&tile, program, Effort::Draft).ok()?,
                &self.programs[program],
            );
            Some((
                program,
                (gain(before.draft_cycles, run.cycles), before.version),
            ))
        };
        let gains: Vec<_> = programs.par_iter().map(gain).collect::<Option<_>>()?;
        entry.gains.extend(gains);
        Some(entry)
    }

    fn stale(&self, entry: &Entry) -> Vec<usize> {
        let is_fresh = |&it: &usize| {
            entry
                .gains
                .get(&it)
                .is_some_and(|own| own.1 == self.programs[it].version)
        };
        (0..self.programs.len())
            .filter(|it| !is_fresh(it))
            .collect()
    }

    fn score(&self, gains: impl Iterator<Item = (usize, f64)> + Clone) -> f64 {
        let served = gains.clone().filter(|it| it.1 >= SERVED).count().max(1);
        let total: f64 = gains
            .map(|(program, gain)| self.shares[program] * gain)
            .sum();
        total * (1.0 + SHARING_BONUS * (served - 1) as f64)
    }

    /// The leaders leave the pool if none of them gains.
    fn best(&mut self) -> Result<Option<Trial>, Error> {
        loop {
            let mut pool = std::mem::take(&mut self.pool);
            let score =
                |it: &Entry| self.score(it.gains.iter().map(|(&program, gain)| (program, gain.0)));
            pool.sort_by(|a, b| score(b).total_cmp(&score(a)));
            if pool
                .iter()
                .take(FINALISTS)
                .all(|it| self.stale(it).is_empty())
            {
                self.pool = pool;
                break;
            }
            let rest = pool.split_off(RENEWED.min(pool.len()));
            let renew = |it: Entry| {
                let stale = self.stale(&it);
                self.renewed(it, &stale)
            };
            let leaders: Vec<_> = pool.into_par_iter().filter_map(renew).collect();
            self.pool = leaders.into_iter().chain(rest).collect();
            self.bench.check_interrupt()?;
        }
        let finalists = &self.pool[..FINALISTS.min(self.pool.len())];
        let trials: Vec<_> = finalists
            .par_iter()
            .map(|it| self.trial(it.candidate.clone()))
            .collect();
        let scored = trials
            .into_iter()
            .enumerate()
            .filter_map(|(place, it)| Some((place, it?)));
        let best = scored.rev().max_by(|a, b| a.1.score.total_cmp(&b.1.score));
        self.bench.check_interrupt()?;
        Ok(match best.filter(|it| it.1.score >= LEAST_GAIN) {
            Some((place, trial)) => {
                self.pool.remove(place);
                Some(self.polished(trial))
            }
            None => {
                self.pool.drain(..FINALISTS.min(self.pool.len()));
                None
            }
        })
    }

    fn trial(&self, candidate: Candidate) -> Option<Trial> {
        let tile = self.tile_with(&candidate.definition).ok()?;
        let programs = (0..self.programs.len()).into_par_iter();
        let runs: Vec<_> = programs
            .map(|it| self.bench.run(&tile, it, Effort::Fast).ok())
            .collect::<Option<_>>()?;
        let gains = self
            .programs
            .iter()
            .zip(&runs)
            .map(|(before, run)| gain(before.run.cycles, run.cycles));
        Some(Trial {
            score: self.score(gains.enumerate()),
            name: tile.name(*tile.opcodes.last()?).into(),
            candidate,
            runs,
        })
    }

    /// Makes its constants immediates if that costs nothing, lets more units run it if that pays, and
    /// drops the types that no program uses.
    fn polished(&self, mut best: Trial) -> Trial {
        let improve = |best: &mut Trial, mut other: Candidate, least_gain: f64| {
            let is_quick = self.pricer.time(&mut other)
                && other.definition.latency <= best.candidate.definition.latency;
            if let Some(trial) = is_quick.then(|| self.trial(other)).flatten()
                && trial.score > best.score + least_gain
            {
                *best = trial;
            }
        };
        if let Some(general) = best.candidate.with_immediates() {
            improve(&mut best, general, -GENERALITY_WORTH);
        }
        for unit_type in mine::unit_types(&best.candidate, &self.bench.space.base)
            .into_iter()
            .skip(1)
        {
            let mut wider = best.candidate.clone();
            wider.definition.units.push(unit_type);
            improve(&mut best, wider, MORE_UNITS_COST);
        }
        let mut leaner = best.candidate.clone();
        let is_used = |&data_type: &_| {
            best.runs
                .iter()
                .any(|it| it.forms.contains(&(best.name.clone(), data_type)))
        };
        leaner.definition.types.retain(is_used);
        if leaner.pattern.is_some() && leaner.definition != best.candidate.definition {
            improve(&mut best, leaner, -GENERALITY_WORTH);
        }
        best
    }

    /// Returns the programs whose code it changes.
    fn take(&mut self, trial: Trial) -> Result<Vec<usize>, Error> {
        self.chosen.push(trial.candidate.definition);
        let is_changed = |&it: &usize| trial.runs[it].code != self.programs[it].run.code;
        let changed = Vec::from_iter((0..self.programs.len()).filter(is_changed));
        self.measure(&changed)?;
        Ok(changed)
    }

    /// The operation that later ones have left with the least to gain, if that is too little.
    fn needless(&self) -> Result<Option<usize>, Error> {
        let worth = |place| {
            let without = self.bench.cycles_without(&self.chosen, place).ok()?;
            let gains = without
                .into_iter()
                .zip(&self.programs)
                .map(|(it, with)| gain(it, with.run.cycles));
            Some((place, self.score(gains.enumerate())))
        };
        let worths: Vec<_> = (0..self.chosen.len())
            .into_par_iter()
            .filter_map(worth)
            .collect();
        self.bench.check_interrupt()?;
        let least = worths.into_iter().min_by(|a, b| a.1.total_cmp(&b.1));
        Ok(least.filter(|it| it.1 < LEAST_GAIN).map(|it| it.0))
    }
}

fn gain(before: u64, after: u64) -> f64 {
    libm::log(before.max(1) as f64 / after.max(1) as f64)
}
