//! Confirms the best tiles of a front with outside tools: by synthesis, and by running their Verilog.

use super::candidate::Trial;
use super::journal::Record;
use super::measurements::Synthesis;
use super::output::Findings;
use crate::rtl::{self, Bench, Run};
use crate::space::{Effort, Error, Space, Workload};
use crate::synth::{self, Flow};
use std::sync::atomic::Ordering;

impl Findings<'_> {
    /// Synthesises the base, and so many tiles of the front. `on_tile` is told each one's name.
    pub fn synthesise(
        &mut self,
        count: usize,
        flow: &Flow,
        on_tile: &dyn Fn(&str),
    ) -> Result<(), Error> {
        let others = self
            .best_first()
            .into_iter()
            .take(count)
            .filter(|&it| it != 0);
        for index in others.chain([0]) {
            let tile = &self.trials[index].tile;
            on_tile(&tile.name);
            let report = synth::Synthesis::new(&tile.target(self.space)?, flow)?.report();
            let synthesis = Synthesis {
                library: report.library,
                logic_area: report.area,
                memory_area: report.memory_area,
                period_ns: report.period_ns,
            };
            self.journal.record(Record::Synthesis {
                tile: tile.id,
                synthesis,
            })?;
        }
        self.journal.sync()
    }

    /// Runs every program on the Verilog of so many tiles of the front, in step with the simulator.
    pub fn run_verilog(
        &mut self,
        count: usize,
        options: &rtl::Options,
        on_tile: &dyn Fn(&str),
    ) -> Result<(), Error> {
        for index in self.best_first().into_iter().take(count) {
            let trial = &self.trials[index];
            if self.journal.own.comparisons.get(&trial.tile.id) != Some(&Ok(())) {
                on_tile(&trial.tile.name);
                let verilog = compare(self.space, trial, options)?;
                self.journal.record(Record::Comparison {
                    tile: trial.tile.id,
                    verilog,
                })?;
            }
        }
        self.journal.sync()
    }
}

/// The inner error is a difference, and the outer one says why there was no comparison.
fn compare(
    space: &Space,
    trial: &Trial,
    options: &rtl::Options,
) -> Result<Result<(), String>, Error> {
    let target = trial.tile.target(space)?;
    let cycles = trial.best().map_or(0, |it| it.by_program.iter().sum());
    let bench = Bench::new(&target, cycles, options)?;
    for workload in space.searched() {
        let program = workload
            .program
            .compile(&target, &Effort::Fast.options(&options.interrupt))?;
        let run_options = Workload::run_options(None, &options.interrupt);
        let run = Run::new(
            &program,
            &workload.arguments,
            &mut std::io::sink(),
            run_options,
        )?;
        match bench.compare(&run) {
            Err(error) if options.interrupt.load(Ordering::Relaxed) => return Err(error.into()),
            Err(error) => return Ok(Err(format!("{}: {}", workload.name, error.message()))),
            Ok(()) => {}
        }
    }
    Ok(Ok(()))
}
