//! Measures tiles on all cores, unless the journal already has the answer.

use super::candidate::{Candidate, Cycles, Failure, Outcome};
use super::journal::{Journal, Key};
use super::space::Space;
use super::usage::Usage;
use super::workload::{Engine, Measurement};
use super::{Error, Part, Progress, Request};
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock};

/// A run that takes this many times the base's cycles, and some more, is taken never to end.
const PATIENCE: u64 = 100;
const LEAST_CYCLE_LIMIT: u64 = 100_000;

pub struct Lab<'a> {
    space: &'a Space,
    request: &'a Request<'a>,
    journal: Mutex<Journal>,
    /// By program, once the base is measured.
    cycle_limits: Vec<u64>,
    made: AtomicUsize,
    recalled: usize,
}

/// How the measurements were come by.
pub struct Tally {
    pub made: usize,
    pub recalled: usize,
    pub damaged: usize,
    pub interrupted: bool,
}

/// One program on one of a batch's tiles.
type Job = (usize, usize);

impl<'a> Lab<'a> {
    pub fn new(space: &'a Space, request: &'a Request, journal: Journal) -> Self {
        Lab {
            space,
            request,
            journal: Mutex::new(journal),
            cycle_limits: Vec::new(),
            made: AtomicUsize::new(0),
            recalled: 0,
        }
    }

    /// A program that fails on the base is the user's to mend, so then nothing is recorded.
    pub fn baseline(&mut self, base: &Candidate) -> Result<Cycles, Error> {
        let (jobs, results) = (self.missing(&[base], Engine::Fast), Mutex::new(Vec::new()));
        self.run(&[base], &jobs, Engine::Fast, |key, measurement| {
            let mut results = results.lock().expect("a push does not panic");
            results.push((key, measurement));
            Ok(())
        })?;
        let results = results.into_inner().expect("a push does not panic");
        for (program, workload) in self.space.programs.iter().enumerate() {
            let own = Key::new(base.id, program, Engine::Fast);
            if let Some((_, Measurement::Failed(error))) = results.iter().find(|it| it.0 == own) {
                return Err(Error(format!(
                    "{error}\n\nerror: the program `{}` must run on the base tile, `{}`",
                    workload.name, base.name
                )));
            }
        }
        for (key, measurement) in results {
            self.journal().record(key, measurement)?;
        }
        let Some(Ok(cycles)) = self.outcome(base, Engine::Fast) else {
            return Err(Error::new("interrupted before any tile was measured"));
        };
        let limit = |cycles: &u64| cycles.saturating_mul(PATIENCE).max(LEAST_CYCLE_LIMIT);
        self.cycle_limits = cycles.by_program.iter().map(limit).collect();
        Ok(cycles)
    }

    /// After an interrupt, some tiles have no outcome.
    pub fn screen(&mut self, tiles: &[&Candidate]) -> Result<Vec<Option<Outcome>>, Error> {
        self.measure(tiles, Engine::Fast)
    }

    pub fn refine(&mut self, tiles: &[&Candidate]) -> Result<Vec<Option<Outcome>>, Error> {
        self.measure(tiles, Engine::Optimal(self.space.search.effort))
    }

    /// Whether a merge lacks this tile, which some shard should have screened.
    pub fn awaits_shard(&self, tile: &Candidate) -> bool {
        matches!(self.request.part, Part::Merge(_)) && self.outcome(tile, Engine::Fast).is_none()
    }

    /// What each screened run used, with the factor that makes its counts shares of the whole time.
    pub fn usage(&self, tile: &Candidate) -> Vec<(f64, Usage)> {
        let programs = self.space.programs.iter().enumerate();
        let runs = programs.filter_map(|(program, workload)| {
            let key = Key::new(tile.id, program, Engine::Fast);
            match self.journal().get(&key)? {
                Measurement::Ran { cycles, usage } => {
                    Some((workload.share / (*cycles).max(1) as f64, usage.clone()))
                }
                Measurement::Failed(_) => None,
            }
        });
        runs.collect()
    }

    pub fn tell(&self, progress: Progress) {
        (self.request.on_progress)(progress);
    }

    pub fn is_interrupted(&self) -> bool {
        self.request.interrupt.load(Ordering::Relaxed)
    }

    pub fn tally(&self) -> Tally {
        Tally {
            made: self.made.load(Ordering::Relaxed),
            recalled: self.recalled,
            damaged: self.journal().damaged,
            interrupted: self.is_interrupted(),
        }
    }

    fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().expect("the journal does not panic")
    }

    fn measure(
        &mut self,
        tiles: &[&Candidate],
        engine: Engine,
    ) -> Result<Vec<Option<Outcome>>, Error> {
        let jobs = self.missing(tiles, engine);
        self.run(tiles, &jobs, engine, |key, measurement| {
            self.journal().record(key, measurement)
        })?;
        self.journal().sync()?;
        Ok(tiles.iter().map(|it| self.outcome(it, engine)).collect())
    }

    fn missing(&mut self, tiles: &[&Candidate], engine: Engine) -> Vec<Job> {
        let mut jobs = Vec::new();
        for (index, tile) in tiles.iter().enumerate() {
            for program in 0..self.space.programs.len() {
                let key = Key::new(tile.id, program, engine);
                if self.journal().get(&key).is_none() {
                    jobs.push((index, program));
                } else {
                    self.recalled += 1;
                    self.tell(Progress::Step);
                }
            }
        }
        jobs
    }

    /// Hands each measurement to `keep` as soon as it is made.
    fn run(
        &self,
        tiles: &[&Candidate],
        jobs: &[Job],
        engine: Engine,
        keep: impl Fn(Key, Measurement) -> Result<(), Error> + Sync,
    ) -> Result<(), Error> {
        let targets: Vec<_> = tiles.iter().map(|_| OnceLock::new()).collect();
        jobs.iter().par_bridge().try_for_each(|&(index, program)| {
            if self.is_interrupted() {
                return Ok(());
            }
            let (tile, limit) = (tiles[index], self.cycle_limits.get(program).copied());
            let workload = &self.space.programs[program];
            let measurement = match targets[index].get_or_init(|| tile.target(self.space)) {
                Ok(target) => workload.measure(target, engine, limit, &self.request.interrupt),
                Err(error) => Measurement::Failed(error.to_string()),
            };
            // What an interrupt cut short is not what a resumed run would find.
            if self.is_interrupted() {
                return Ok(());
            }
            self.made.fetch_add(1, Ordering::Relaxed);
            self.tell(Progress::Step);
            keep(Key::new(tile.id, program, engine), measurement)
        })
    }

    fn outcome(&self, tile: &Candidate, engine: Engine) -> Option<Outcome> {
        let mut results = Vec::new();
        for program in 0..self.space.programs.len() {
            let key = Key::new(tile.id, program, engine);
            results.push(match self.journal().get(&key)? {
                Measurement::Ran { cycles, .. } => Ok(*cycles),
                Measurement::Failed(error) => Err(Failure {
                    program,
                    error: error.clone(),
                }),
            });
        }
        let by_program: Result<Vec<u64>, Failure> = results.into_iter().collect();
        Some(by_program.map(|by_program| Cycles {
            mean: self.space.mean(&by_program),
            by_program,
            solver: engine.solver(),
        }))
    }
}
