//! Measures tiles on all cores, unless the journal already has the answer.

use super::candidate::{Candidate, Cycles, Outcome};
use super::error::Error;
use super::journal::Journal;
use super::measurements::Key;
use super::request::{Progress, Request};
use super::space::Space;
use super::workload::{Engine, Measurement};
use rayon::prelude::*;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, OnceLock};

/// A run that takes this many times the base's cycles is taken never to end.
const CYCLE_LIMIT_FACTOR: u64 = 100;
const LEAST_CYCLE_LIMIT: u64 = 100_000;

pub struct Evaluator<'a> {
    space: &'a Space,
    request: &'a Request<'a>,
    pub journal: Journal,
    /// By program, once the base is measured.
    cycle_limits: Vec<u64>,
    made: usize,
    recalled: usize,
}

/// Where the measurements came from.
pub struct Statistics {
    pub made: usize,
    pub recalled: usize,
    pub damaged: usize,
    pub interrupted: bool,
    /// The digest of the compiler that made them all.
    pub compiler: String,
    pub has_other_compilers: bool,
}

impl<'a> Evaluator<'a> {
    pub fn new(space: &'a Space, request: &'a Request, journal: Journal) -> Self {
        Evaluator {
            space,
            request,
            journal,
            cycle_limits: Vec::new(),
            made: 0,
            recalled: 0,
        }
    }

    /// Measures the base. If a program fails there, nothing is recorded, since the user must change
    /// that program and a journal would then refuse it.
    pub fn baseline(&mut self, base: &Candidate) -> Result<Cycles, Error> {
        let mut results = Vec::new();
        self.run_missing(&[base], Engine::Fast, |_, key, measurement| {
            results.push((key, measurement));
            Ok(())
        })?;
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
            self.journal.record(key, measurement)?;
        }
        let Some(Ok(cycles)) = (self.journal.own).outcome(self.space, base.id, Engine::Fast) else {
            return Err(Error::new("interrupted before any tile was measured"));
        };
        let limit = |it: &u64| it.saturating_mul(CYCLE_LIMIT_FACTOR).max(LEAST_CYCLE_LIMIT);
        self.cycle_limits = cycles.by_program.iter().map(limit).collect();
        Ok(cycles)
    }

    /// After an interrupt, some tiles have no outcome.
    pub fn measure(
        &mut self,
        tiles: &[&Candidate],
        engine: Engine,
    ) -> Result<Vec<Option<Outcome>>, Error> {
        self.run_missing(tiles, engine, Journal::record)?;
        self.journal.sync()?;
        let outcome = |tile: &&Candidate| self.journal.own.outcome(self.space, tile.id, engine);
        Ok(tiles.iter().map(outcome).collect())
    }

    pub fn report(&self, progress: Progress) {
        (self.request.on_progress)(progress);
    }

    pub fn is_interrupted(&self) -> bool {
        self.request.interrupt.load(Ordering::Relaxed)
    }

    pub fn finish(self) -> Statistics {
        Statistics {
            made: self.made,
            recalled: self.recalled,
            damaged: self.journal.damaged,
            interrupted: self.is_interrupted(),
            compiler: self.journal.compiler().into(),
            has_other_compilers: !self.journal.others.is_empty(),
        }
    }

    /// Runs each program on each tile unless the journal has that run, and hands each measurement
    /// to `keep` as soon as it is made.
    fn run_missing(
        &mut self,
        tiles: &[&Candidate],
        engine: Engine,
        keep: impl FnMut(&mut Journal, Key, Measurement) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let (space, request) = (self.space, self.request);
        let targets: Vec<_> = tiles.iter().map(|_| OnceLock::new()).collect();
        let mut jobs = Vec::new();
        for (&tile, target) in tiles.iter().zip(&targets) {
            for program in 0..space.programs.len() {
                if self.journal.own.get(tile.id, program, engine).is_none() {
                    jobs.push((tile, target, program));
                } else {
                    self.recalled += 1;
                    self.report(Progress::Step);
                }
            }
        }
        let is_interrupted = || request.interrupt.load(Ordering::Relaxed);
        let shared = Mutex::new((&mut self.journal, &mut self.made, keep));
        (jobs.into_iter().par_bridge()).try_for_each(|(tile, target, program)| {
            if is_interrupted() {
                return Ok(());
            }
            let (workload, limit) = (&space.programs[program], self.cycle_limits.get(program));
            let measurement = match target.get_or_init(|| tile.target(space)) {
                Ok(target) => workload.measure(target, engine, limit.copied(), &request.interrupt),
                Err(error) => Measurement::Failed(error.to_string()),
            };
            // An interrupt may have cut this measurement short, so a resumed search repeats it.
            if is_interrupted() {
                return Ok(());
            }
            (request.on_progress)(Progress::Step);
            let (journal, made, keep) = &mut *shared.lock().expect("recording does not panic");
            **made += 1;
            keep(journal, Key::new(tile.id, program, engine), measurement)
        })
    }
}
