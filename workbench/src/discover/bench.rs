//! Compiles and runs the space's programs on its base, with some operations added.

use super::definition::{Definition, distinct_names, isa_file};
use crate::space::{Effort, Ending, Error, Space, Workload, catch_failure, digest, reread};
use bowyer_model::{DataType, Opcode, Target};
use bowyer_runtime::RunOptions;
use bowyer_runtime::inspect::{self, Code, HotCode, Kind, Phase};
use bowyer_specgen::design::TileFile;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub struct Bench<'s> {
    pub space: &'s Space,
    pub interrupt: Arc<AtomicBool>,
    /// By program: its cycles on the base under the fast solver, and what it showed.
    base: Vec<(u64, Ending)>,
    /// By program, effort and code.
    runs: Mutex<HashMap<(usize, Effort, u64), Run>>,
}

/// The base with operations added.
pub struct Tile {
    pub target: Target,
    /// For each of those, in order.
    pub opcodes: Vec<Opcode>,
}

impl Tile {
    pub fn name(&self, opcode: Opcode) -> &str {
        &self.target.isa.operation(opcode).name
    }
}

#[derive(Clone)]
pub struct Run {
    pub cycles: u64,
    /// A digest of the code that was scheduled.
    pub code: u64,
    /// The added operations that the listing has, by name.
    pub forms: BTreeSet<(String, DataType)>,
}

impl<'s> Bench<'s> {
    /// Every program must run on the base as the interpreter runs it.
    pub fn new(space: &'s Space, interrupt: &Arc<AtomicBool>) -> Result<Self, Error> {
        let on_base = |workload: &Workload| {
            let mut options = Workload::run_options(None, interrupt);
            options.verify = true;
            let compile = || {
                workload
                    .program
                    .compile(&space.base, &Effort::Fast.options(interrupt))
            };
            catch_failure(|| workload.run(&compile()?, options))
                .map_err(|error| workload.fails_on(&space.base, &error))
        };
        let runs: Vec<_> = space.programs.par_iter().map(on_base).collect();
        let mut bench = Bench {
            space,
            interrupt: interrupt.clone(),
            base: Vec::new(),
            runs: Mutex::default(),
        };
        bench.check_interrupt()?;
        bench.base = runs.into_iter().collect::<Result<_, _>>()?;
        Ok(bench)
    }

    pub fn base_cycles(&self, program: usize) -> u64 {
        self.base[program].0
    }

    pub fn check_interrupt(&self) -> Result<(), Error> {
        match self.interrupt.load(Ordering::Relaxed) {
            true => Err(Error::new(
                "the search was interrupted, and nothing was written",
            )),
            false => Ok(()),
        }
    }

    /// Goes through the text of the ISA file, so that what is measured is what the user gets.
    pub fn tile(&self, definitions: &[Definition]) -> Result<Tile, Error> {
        self.check_interrupt()?;
        let base = &self.space.base;
        let text = isa_file("trial", self.space, definitions);
        let write = || {
            let mut file = tempfile::Builder::new().suffix(".yaml").tempfile()?;
            file.write_all(text.as_bytes()).map(|()| file)
        };
        let file = write()
            .map_err(|cause| Error::new(format!("cannot write a temporary file: {cause}")))?;
        let target = reread(TileFile {
            isa_reference: &file.path().display().to_string(),
            ..TileFile::of(base)
        })?
        .into_target();
        let names = distinct_names(definitions, &base.isa);
        let opcodes = names
            .iter()
            .filter_map(|it| target.isa.opcode(it))
            .collect();
        Ok(Tile { target, opcodes })
    }

    pub fn run_options(&self, program: usize) -> RunOptions<'static> {
        Workload::run_options(Some(self.base_cycles(program)), &self.interrupt)
    }

    /// Code that has been run before is not scheduled again. A run that ends otherwise than on the base is an error.
    pub fn run(&self, tile: &Tile, program: usize, effort: Effort) -> Result<Run, String> {
        let (workload, options) = (
            &self.space.programs[program],
            effort.options(&self.interrupt),
        );
        let known = || self.runs.lock().unwrap_or_else(|it| it.into_inner());
        catch_failure(|| {
            let target = &tile.target;
            let lowered = workload
                .program
                .optimise(target, &options)?
                .lower(target, &options)?;
            let code = digest(&lowered.content(target));
            if let Some(run) = known().get(&(program, effort, code)) {
                return Ok(run.clone());
            }
            let compiled = lowered.schedule(target, &options)?;
            let (cycles, ending) = workload.run(&compiled, self.run_options(program))?;
            if ending != self.base[program].1 {
                return Err(bowyer_runtime::Error::new(
                    "the run differs from that on the base",
                ));
            }
            let run = Run {
                cycles,
                code,
                forms: forms(&inspect::code(&compiled), tile),
            };
            known().insert((program, effort, code), run.clone());
            Ok(run)
        })
    }

    /// As [`Self::run`], where a failure ends the search.
    pub fn must_run(&self, tile: &Tile, program: usize, effort: Effort) -> Result<Run, Error> {
        let run = self.run(tile, program, effort);
        self.check_interrupt()?;
        run.map_err(|error| self.failure(program, &error))
    }

    /// By program: the fast solver's cycles if the operation at this place is left out.
    pub fn cycles_without(&self, all: &[Definition], place: usize) -> Result<Vec<u64>, Error> {
        let tile = self.tile(&[&all[..place], &all[place + 1..]].concat())?;
        let programs = (0..self.space.searched().len()).into_par_iter();
        programs
            .map(|it| Ok(self.must_run(&tile, it, Effort::Fast)?.cycles))
            .collect()
    }

    pub fn failure(&self, program: usize, error: &str) -> Error {
        let name = &self.space.programs[program].name;
        Error(format!(
            "{error}\n\nerror: the program `{name}` fails with the operations that were chosen"
        ))
    }

    pub fn hot_code(
        &self,
        tile: &Tile,
        program: usize,
        values: usize,
        phases: &[Phase],
    ) -> Result<Vec<HotCode>, Error> {
        let (workload, options) = (&self.space.programs[program], self.run_options(program));
        let (prepared, arguments) = (&workload.program, &workload.arguments);
        let hot = catch_failure(|| {
            inspect::hot_code(prepared, &tile.target, arguments, values, phases, &options)
        });
        self.check_interrupt()?;
        hot.map_err(|error| self.failure(program, &error))
    }
}

fn forms(code: &Code, tile: &Tile) -> BTreeSet<(String, DataType)> {
    let added = code
        .bundles
        .iter()
        .flatten()
        .filter_map(|it| match it.kind {
            Kind::Main {
                opcode, data_type, ..
            } if tile.opcodes.contains(&opcode) => Some((tile.name(opcode).into(), data_type)),
            _ => None,
        });
    added.collect()
}
