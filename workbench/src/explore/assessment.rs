//! Turns a tile's measurements into a trial: its code memory, and its area, period and energy by the cost model.

use super::candidate::{Candidate, Hardware, Outcome, Trial};
use super::measurements::{Measurement, Measurements};
use super::screen::Screen;
use crate::space::{Effort, Measure, Space};
use crate::synth::{Model, Report};
use bowyer_model::Target;
use bowyer_specgen::design::{CODE_MEMORY, with_code_memory};

/// Code memory is this much larger than the router's first schedules need, since better ones pipeline
/// more loops. If that leaves less than the second margin above the fast solver's, it grows again.
const DRAFT_MARGIN: f64 = 1.6;
const FAST_MARGIN: f64 = 1.125;
/// The sizes of code memory between one power of two and the next.
const SIZES_PER_DOUBLING: u64 = 4;

pub struct Assessor<'a> {
    pub space: &'a Space,
    pub model: &'a Model,
    pub screen: &'a Screen<'a>,
    pub measurements: &'a Measurements,
}

impl Assessor<'_> {
    /// With the cost model's whole report, if the measure is area. `None` until the tile is screened.
    pub fn trial(&self, tile: &Candidate) -> Option<(Trial, Option<Report>)> {
        let screened = self
            .measurements
            .outcome(self.space, tile.id, Effort::Draft)?;
        let mut trial = Trial::new(tile.clone(), screened);
        if self.space.measure == Measure::Weights {
            return Some((trial, None));
        }
        let (space, measurements) = (self.space, self.measurements);
        let own = measurements
            .usage(space, tile.id, Effort::Draft)
            .into_iter()
            .map(|it| it.1);
        let needs = own.chain(measurements.checked_usage(space, Candidate::base(space).id));
        let bytes = match space.fits_code_memory() {
            true => {
                code_memory(needs.map(|it| it.code_memory).max().unwrap_or(0) as f64 * DRAFT_MARGIN)
            }
            false => {
                (space.limits.physical.code_memory).unwrap_or(space.base.datapath.code_capacity())
            }
        };
        let target = self.target(tile, bytes)?;
        let report = self.add_energy(&mut trial.screened, tile, &target, Effort::Draft);
        self.set_hardware(&mut trial, target, &report);
        Some((trial, Some(report)))
    }

    /// Gives the tile more code memory if its runs at this effort ask for that. It is then another tile,
    /// which has yet to be run. Returns whether it has grown.
    pub fn make_room(&self, trial: &mut Trial, effort: Effort) -> bool {
        let runs = (0..self.space.programs.len())
            .filter_map(|it| self.measurements.get(trial.tile.id, it, effort));
        let most = runs
            .filter_map(Measurement::usage)
            .map(|it| it.code_memory)
            .max();
        let bytes = code_memory(
            most.unwrap_or(0) as f64
                * if effort == Effort::Fast {
                    FAST_MARGIN
                } else {
                    1.0
                },
        );
        let is_short = self.space.fits_code_memory() && bytes > trial.tile.datapath.code_capacity();
        let Some(target) = is_short.then(|| self.target(&trial.tile, bytes)).flatten() else {
            return false;
        };
        let report = self.model.estimate(&target);
        self.set_hardware(trial, target, &report);
        (trial.verified, trial.refined, trial.checked) = (None, None, Vec::new());
        true
    }

    /// Gives a trial, which has its code memory, what has been measured of it at this effort.
    pub fn add_runs(&self, trial: &mut Trial, effort: Effort) {
        let (space, tile) = (self.space, &trial.tile);
        let mut outcome = self.measurements.outcome(space, tile.id, effort);
        if let Some(outcome) = outcome.as_mut().filter(|_| space.measure == Measure::Area)
            && let Some(target) = self.target(tile, tile.datapath.code_capacity())
        {
            self.add_energy(outcome, tile, &target, effort);
        }
        if effort == Effort::Fast {
            let checked = (space.searched().len()..space.programs.len())
                .map_while(|it| self.measurements.get(tile.id, it, effort));
            (trial.checked, trial.verified) = (checked.map(Measurement::cycles).collect(), outcome);
        } else {
            trial.refined = outcome;
        }
    }

    fn target(&self, tile: &Candidate, code_memory: u32) -> Option<Target> {
        Some(with_code_memory(
            self.screen.tile(tile).target.as_ref().ok()?,
            code_memory,
        ))
    }

    fn set_hardware(&self, trial: &mut Trial, target: Target, report: &Report) {
        trial.tile = trial.tile.with_datapath(self.space, target.datapath);
        trial.tile.cost = report.area + report.memory_area;
        trial.hardware = Some(Hardware {
            logic_area: report.area,
            memory_area: report.memory_area,
            period_ns: report.period_ns,
        });
    }

    fn add_energy(
        &self,
        outcome: &mut Outcome,
        tile: &Candidate,
        target: &Target,
        effort: Effort,
    ) -> Report {
        let usage = self.measurements.usage(self.space, tile.id, effort);
        let runs = Vec::from_iter(usage.iter().map(|it| &it.1.activity));
        let (report, energies) = self.model.estimate_with_runs(target, &runs);
        if let Ok(figures) = outcome {
            figures.energy_pj = Some(self.space.mean(energies.iter().map(|it| it.energy_pj)));
        }
        report
    }
}

/// The next round size.
fn code_memory(needed: f64) -> u32 {
    let needed = (needed as u64).clamp((*CODE_MEMORY.start()).into(), (*CODE_MEMORY.end()).into());
    needed.next_multiple_of((1 << needed.ilog2()) / SIZES_PER_DOUBLING) as u32
}
