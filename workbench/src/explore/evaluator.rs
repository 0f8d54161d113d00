//! Measures tiles on all cores, unless the journal already has the answer.

use super::assessment::Assessor;
use super::candidate::{Candidate, Trial};
use super::journal::{Journal, Record};
use super::measurements::{Key, Measurement};
use super::request::{Progress, Request};
use super::screen::Screen;
use crate::space::{Effort, Error, Space};
use crate::synth::Report;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

pub struct Evaluator<'a> {
    space: &'a Space,
    request: &'a Request<'a>,
    pub journal: Journal,
    pub screen: Screen<'a>,
    /// By program, once the base is measured.
    base_cycles: Vec<u64>,
    made: usize,
    recalled: usize,
}

/// Where the measurements came from.
pub struct Statistics {
    pub made: usize,
    pub recalled: usize,
    pub interrupted: bool,
}

/// With the cost model's report, if the measure is area.
pub type Screened = (Trial, Option<Report>);

impl<'a> Evaluator<'a> {
    pub fn new(space: &'a Space, request: &'a Request, journal: Journal) -> Self {
        Evaluator {
            space,
            request,
            journal,
            screen: Screen::new(space, &request.interrupt),
            base_cycles: Vec::new(),
            made: 0,
            recalled: 0,
        }
    }

    /// Screens and verifies the base. If a program fails there, nothing is recorded, since the user must
    /// change that program and a journal would then refuse it.
    pub fn baseline(&mut self, base: &Candidate) -> Result<Screened, Error> {
        let interrupted = || Error::new("interrupted before any tile was measured");
        let mut made = self.run_on_base(base, Effort::Draft)?;
        let (mut trial, report) = self.assessor().trial(base).ok_or_else(interrupted)?;
        loop {
            made.extend(self.run_on_base(&trial.tile, Effort::Fast)?);
            if !self.assessor().make_room(&mut trial, Effort::Fast) {
                break;
            }
        }
        for record in made {
            self.journal.record(record)?;
        }
        self.assessor().add_runs(&mut trial, Effort::Fast);
        let cycles = |program| {
            self.journal
                .own
                .get(trial.tile.id, program, Effort::Fast)?
                .cycles()
                .ok()
        };
        self.base_cycles = (0..self.space.programs.len())
            .map(cycles)
            .collect::<Option<_>>()
            .ok_or_else(interrupted)?;
        Ok((trial, report))
    }

    /// The journal knows what this gives, but has yet to store it.
    fn run_on_base(&mut self, base: &Candidate, effort: Effort) -> Result<Vec<Record>, Error> {
        let (mut made, programs) = (Vec::new(), 0..self.space.programs.len());
        self.run_missing(&[base], programs.clone(), effort, |journal, record| {
            made.push(record.clone());
            journal.note(record);
            Ok(())
        })?;
        for program in programs {
            if let Some(Measurement::Failed(error)) = self.journal.own.get(base.id, program, effort)
            {
                return Err(self.space.programs[program].fails_on(&self.space.base, error));
            }
        }
        Ok(made)
    }

    /// After an interrupt, some tiles have no trial. Those that another walk has brought are `is_known`.
    pub fn screen(
        &mut self,
        tiles: &[&Candidate],
        mut is_known: impl FnMut(&Candidate) -> bool,
    ) -> Result<Vec<Option<Screened>>, Error> {
        let new = Vec::from_iter(tiles.iter().copied().filter(|it| !is_known(it)));
        self.measure(&new, 0..self.space.searched().len(), Effort::Draft)?;
        let assessor = self.assessor();
        Ok(tiles.par_iter().map(|it| assessor.trial(it)).collect())
    }

    /// Runs the chosen trials at this effort, unless they have been. A tile that turns out to need more
    /// code memory gets it, and has then not been run.
    pub fn run(
        &mut self,
        trials: &mut [Trial],
        chosen: &[usize],
        effort: Effort,
    ) -> Result<(), Error> {
        // The programs that are only checked need no more than the fast solver.
        let (stage, programs) = match effort {
            Effort::Fast => ("verifying", 0..self.space.programs.len()),
            _ => ("refining", 0..self.space.searched().len()),
        };
        let is_due = |it: &Trial| {
            if effort == Effort::Fast {
                &it.verified
            } else {
                &it.refined
            }
            .is_none()
        };
        let due = trials
            .iter_mut()
            .enumerate()
            .filter(|it| chosen.contains(&it.0) && is_due(it.1));
        let mut due = Vec::from_iter(due.map(|it| it.1));
        self.screen.forget();
        self.report(Progress::Stage(stage, due.len() * programs.len()));
        self.measure(
            &Vec::from_iter(due.iter().map(|it| &it.tile)),
            programs,
            effort,
        )?;
        let assessor = self.assessor();
        due.par_iter_mut().for_each(|trial| {
            if !assessor.make_room(trial, effort) {
                assessor.add_runs(trial, effort);
            }
        });
        Ok(())
    }

    fn measure(
        &mut self,
        tiles: &[&Candidate],
        programs: Range<usize>,
        effort: Effort,
    ) -> Result<(), Error> {
        self.run_missing(tiles, programs, effort, Journal::record)?;
        self.journal.sync()
    }

    fn assessor(&self) -> Assessor<'_> {
        Assessor {
            space: self.space,
            model: self.request.model,
            screen: &self.screen,
            measurements: &self.journal.own,
        }
    }

    pub fn report(&self, progress: Progress) {
        (self.request.on_progress)(progress);
    }

    pub fn is_interrupted(&self) -> bool {
        self.request.interrupt.load(Ordering::Relaxed)
    }

    pub fn finish(self) -> (Journal, Statistics) {
        let statistics = Statistics {
            made: self.made,
            recalled: self.recalled,
            interrupted: self.is_interrupted(),
        };
        (self.journal, statistics)
    }

    /// Runs each program on each tile unless the journal has that run, and hands each measurement
    /// to `keep` as soon as it is made.
    fn run_missing(
        &mut self,
        tiles: &[&Candidate],
        programs: Range<usize>,
        effort: Effort,
        keep: impl FnMut(&mut Journal, Record) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let mut jobs = Vec::new();
        for (&tile, program) in tiles
            .iter()
            .flat_map(|tile| programs.clone().map(move |it| (tile, it)))
        {
            if self.journal.own.get(tile.id, program, effort).is_none() {
                jobs.push((tile, program));
            } else {
                self.recalled += 1;
                self.report(Progress::Step);
            }
        }
        let (request, screen, base_cycles) = (self.request, &self.screen, &self.base_cycles);
        let is_interrupted = || request.interrupt.load(Ordering::Relaxed);
        let shared = Mutex::new((&mut self.journal, &mut self.made, keep));
        (jobs.into_iter().par_bridge()).try_for_each(|(tile, program)| {
            if is_interrupted() {
                return Ok(());
            }
            let measurement =
                screen.measure(tile, program, effort, base_cycles.get(program).copied());
            // An interrupt may have cut this measurement short, so a resumed search repeats it.
            if is_interrupted() {
                return Ok(());
            }
            (request.on_progress)(Progress::Step);
            let (journal, made, keep) = &mut *shared.lock().expect("recording does not panic");
            **made += 1;
            let key = Key {
                tile: tile.id,
                program,
                effort,
            };
            keep(journal, Record::Run { key, measurement })
        })
    }
}
