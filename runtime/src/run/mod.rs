//! Runs a program on the simulator, and on the interpreter to verify or to profile it.

mod compare;
mod explain;
pub mod hardware;
mod options;
mod replay;

pub use options::RunOptions;

use crate::arguments::{Argument, Bound};
use crate::compiled::Compiled;
use crate::host::{self, Record, Transcript};
use crate::profile;
use crate::program::Program;
use crate::report::{Report, Stalls, TileReport};
use bowyer_ir as ir;
use bowyer_ir::channel::Channel;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::input::{Input, Outputs};
use bowyer_ir::interpret;
use bowyer_judge::sim::{self, Finish, Stop, TileFinish};
use bowyer_model::Target;
use compare::{Ending, Observed, Recorder, Recording};
use explain::{explain, on_tile};
use replay::Replay;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::Ordering;

impl Program<'_> {
    /// Simulates the program, which prints to `output`. A fault is an error.
    pub fn run(
        &self,
        arguments: &[Argument],
        output: &mut dyn Write,
        mut options: RunOptions,
    ) -> Result<Report> {
        let bound = Bound::new(arguments, &self.listing.arguments)?;
        self.run_bound(&bound, output, &mut options)
    }

    fn run_bound(
        &self,
        bound: &Bound,
        output: &mut dyn Write,
        options: &mut RunOptions,
    ) -> Result<Report> {
        let inputs = &bound.inputs;
        let finish = match (&self.compiled, options.verify) {
            (_, false) => {
                let (finish, _) = self.simulate(inputs, output, options)?;
                finish.map_err(|stop| explain(self, stop, options.cycle_limit))?
            }
            (Some(compiled), true) if self.listing.uses_grid(self.target) => {
                let (finish, _) = self.simulate(inputs, output, options)?;
                let mut finish = finish.map_err(|stop| explain(self, stop, options.cycle_limit))?;
                for (number, tile) in finish.tiles.iter_mut().enumerate() {
                    (self.verify_tile(&compiled.as_read, inputs, tile, options))
                        .map_err(|error| on_tile(error, number))?;
                }
                finish
            }
            (Some(compiled), true) => {
                self.run_verified(&compiled.as_read, inputs, output, options)?
            }
            (None, true) => {
                return Err(Error::new(
                    "a listing that runs as it stands has no source to be verified against",
                ));
            }
        };
        Ok(Report {
            verified: options.verify,
            ..self.report_run(bound, finish)
        })
    }

    fn report_run(&self, bound: &Bound, mut finish: Finish) -> Report {
        Report {
            cycles: Some(finish.cycles),
            stalls: Stalls {
                branch: finish.stalls.branch,
                bank: finish.stalls.bank,
                grid: finish.stalls.grid,
            },
            tiles: (finish.tiles.iter())
                .map(|it| TileReport {
                    cycles: it.cycles,
                    copy_waits: it.waits.copies,
                    barrier_waits: it.waits.barrier,
                })
                .collect(),
            common_busy: (!finish.tiles.is_empty()).then_some(finish.common_busy),
            arrays: bound.arrays(std::mem::take(&mut finish.outputs.arrays)),
            ..self.report().with_result(finish.outputs.returned())
        }
    }

    /// How often each block runs on these arguments, as the text for [`crate::Options::profile`].
    /// Only a compiled program has blocks. What it prints is dropped.
    pub fn profile(&self, arguments: &[Argument], options: &RunOptions) -> Result<String> {
        let Some(Compiled { as_read, .. }) = &self.compiled else {
            return Err(Error::new("a listing must be compiled to be profiled"));
        };
        if self.listing.uses_grid(self.target) {
            return Err(Error::new("a program for the grid cannot be profiled"));
        }
        let inputs = Bound::new(arguments, &self.listing.arguments)?.inputs;
        options.host.protect(self.files());
        let counts = count_blocks(
            as_read,
            self.target,
            &inputs,
            self.listing.reserved,
            options,
        )?;
        Ok(profile::write(as_read, &counts))
    }

    /// The files that the program was made from.
    fn files(&self) -> impl Iterator<Item = &Path> {
        let named = self.compiled.iter().flat_map(|it| &it.as_read.files);
        self.sources
            .iter()
            .map(Source::path)
            .chain(named.map(Path::new))
    }

    fn simulate(
        &self,
        inputs: &[Input],
        output: &mut dyn Write,
        options: &mut RunOptions,
    ) -> Result<(std::result::Result<Finish, Stop<'_>>, Record)> {
        let settings = sim::Settings {
            cycle_limit: options.cycle_limit,
            is_hardware: false,
            checks_grid: options.verify,
            interrupt: &options.interrupt,
            trace: options.trace.as_mut().map(|trace| trace as &mut dyn Write),
            watcher: options.watcher.as_mut().map(|it| it as _),
        };
        options.host.protect(self.files());
        options.host.serve(output, options.verify, |channel| {
            sim::simulate(&self.listing, self.target, inputs, channel, settings)
        })
    }

    fn run_verified(
        &self,
        as_read: &ir::Program,
        inputs: &[Input],
        onward: &mut dyn Write,
        options: &mut RunOptions,
    ) -> Result<Finish> {
        let mut output = Recording::default();
        let (finish, record) = self.simulate(
            inputs,
            &mut Recorder {
                recording: &mut output,
                onward,
            },
            options,
        )?;
        let ending = match finish {
            Ok(ref finish) => Ok(self.comparable(finish.outputs.clone())),
            Err(Stop::Fault { cause, .. }) => Err(cause.to_string()),
            Err(stop) => return Err(explain(self, stop, options.cycle_limit)),
        };
        let transcript = record.transcript.expect("a verified run keeps it");
        let interpreted = self.interpret(as_read, inputs, transcript, options)?;
        if options.interrupt.load(Ordering::Relaxed) {
            return Err(Error::new("the verification was interrupted"));
        }
        let simulated = Observed {
            output,
            written: record.written,
            ending,
        };
        match compare::difference(&simulated, &interpreted) {
            Some(difference) => Err(difference),
            None => finish.map_err(|stop| {
                explain(self, stop, options.cycle_limit).help("the interpreter faults too")
            }),
        }
    }

    /// Interprets the program as one tile of the grid, which gets what the simulated one did.
    fn verify_tile(
        &self,
        as_read: &ir::Program,
        inputs: &[Input],
        tile: &mut TileFinish,
        options: &RunOptions,
    ) -> Result<()> {
        let (mut replay, output) = Replay::new(tile.log.take().expect("a verified run keeps it"));
        let limits = limits(self.listing.reserved, options);
        let ending = interpret::observe(as_read, self.target, inputs, limits, true, &mut replay);
        if options.interrupt.load(Ordering::Relaxed) {
            return Err(Error::new("the verification was interrupted"));
        }
        let ending =
            (self.interpreted_ending(as_read, ending)?).and_then(|it| replay.finish().map(|()| it));
        let own = Ok(self.comparable(tile.outputs.clone()));
        let [simulated, interpreted] =
            [(output, own), (replay.output, ending)].map(|(output, ending)| Observed {
                output,
                written: 0,
                ending,
            });
        compare::difference(&simulated, &interpreted).map_or(Ok(()), Err)
    }

    fn comparable(&self, outputs: Outputs) -> Ending {
        let arrays = self.listing.reserved..self.target.datapath.memory;
        Ending::new(outputs, &self.listing.arguments, arrays)
    }

    fn interpret(
        &self,
        as_read: &ir::Program,
        inputs: &[Input],
        transcript: Transcript,
        options: &RunOptions,
    ) -> Result<Observed> {
        let limits = limits(self.listing.reserved, options);
        // Scheduled code may load past the end of an array on purpose.
        let has_objects = self.sources[0].extension() != "s";
        let mut output = Recording::default();
        let mut recorder = Recorder {
            recording: &mut output,
            onward: &mut std::io::sink(),
        };
        let (ending, Record { written, .. }) =
            host::replay(transcript, &mut recorder, |channel| {
                interpret::observe(as_read, self.target, inputs, limits, has_objects, channel)
            })?;
        Ok(Observed {
            output,
            written,
            ending: self.interpreted_ending(as_read, ending)?,
        })
    }

    /// What the interpreter alone can notice is an error, and any other fault an ending.
    fn interpreted_ending(
        &self,
        as_read: &ir::Program,
        ending: std::result::Result<Outputs, interpret::Stop>,
    ) -> Result<std::result::Result<Ending, String>> {
        Ok(match ending {
            Ok(outputs) => Ok(self.comparable(outputs)),
            Err(stop) if stop.is_out_of_bounds => {
                let error = (stop.location).error(&as_read.files, &self.sources, stop.cause);
                return Err(
                    error.note("the tile does not check this, so the run cannot be trusted")
                );
            }
            Err(interpret::Stop {
                cause, location, ..
            }) => Err(match as_read.files.get(location.file as usize) {
                Some(file) if location.line > 0 => format!("{cause}, at {file}:{}", location.line),
                _ => cause,
            }),
        })
    }
}

/// Interprets a program for its counts, and drops what it prints. Array arguments go above `reserved`.
pub(crate) fn count_blocks(
    program: &ir::Program,
    target: &Target,
    inputs: &[Input],
    reserved: u32,
    options: &RunOptions,
) -> Result<interpret::BlockCounts> {
    let count = |channel: &mut dyn Channel| {
        interpret::count_blocks(program, target, inputs, limits(reserved, options), channel)
    };
    let (counts, _) = options.host.serve(&mut std::io::sink(), false, count)?;
    counts.map_err(|stop| Error::new(format!("cannot profile the run: {}", stop.cause)))
}

fn limits<'a>(reserved: u32, options: &'a RunOptions) -> interpret::Limits<'a> {
    /// One cycle does the work of many steps, the more so once it is optimised.
    const STEPS_PER_CYCLE: u64 = 64;
    interpret::Limits {
        steps: options.cycle_limit.saturating_mul(STEPS_PER_CYCLE),
        reserved,
        interrupt: Some(&options.interrupt),
    }
}
