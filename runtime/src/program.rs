//! A program that is ready to write out or to run.

use crate::arguments::{Argument, Bound};
use crate::compiled::Compiled;
use crate::host::{self, Record, Transcript};
use crate::profile;
use crate::report::{Report, loop_reports};
use crate::run_options::RunOptions;
use crate::verify::{self, Ending, Observed, Recorder, Recording};
use bowyer_ir as ir;
use bowyer_ir::channel::Channel;
use bowyer_ir::diagnostics::{Error, Result, Source};
use bowyer_ir::input::{Input, Outputs};
use bowyer_ir::interpret;
use bowyer_judge::sim::{self, Cause, Finish, Stop};
use bowyer_lower::link;
use bowyer_machine::asm::{FaultAddress, Instruction, Listing, read_legal};
use bowyer_model::{Fault, Target};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::Ordering;

/// Legal code for one tile, from [`compile`](crate::compile) or [`Program::from_assembly`].
pub struct Program<'t> {
    pub(crate) target: &'t Target,
    pub(crate) listing: Listing,
    /// The files that were given. Instructions may also name headers.
    pub(crate) sources: Vec<Source>,
    pub(crate) compiled: Option<Compiled>,
}

impl<'t> Program<'t> {
    /// Takes a listing as it stands, unless the tile could not issue one of its bundles.
    pub fn from_assembly(source: &Source, target: &'t Target) -> Result<Self> {
        let listing = read_legal(source, target)?;
        Ok(Program {
            target,
            listing,
            sources: vec![source.clone()],
            compiled: None,
        })
    }

    /// The listing, as text.
    pub fn assembly(&self) -> String {
        self.listing.display(self.target).to_string()
    }

    /// The schedule as bundled MIR. Only a compiled program has it.
    pub fn mir(&self) -> Option<String> {
        let Compiled {
            lowered, schedule, ..
        } = self.compiled.as_ref()?;
        Some(link::bundled_mir(lowered, &schedule.functions, self.target).to_string())
    }

    /// The optimised IR, as the text of a `.ir` file. Only a compiled program has it.
    pub fn ir(&self) -> Option<String> {
        Some(ir::text::print(&self.compiled.as_ref()?.optimised))
    }

    /// The figures that are known without a run.
    pub fn report(&self) -> Report {
        let schedule = self.compiled.as_ref().map(|compiled| &compiled.schedule);
        Report {
            cost: schedule.map(|schedule| schedule.cost),
            lower_bound: schedule.map(|schedule| schedule.lower_bound),
            optimal: schedule.is_some_and(|schedule| schedule.optimal),
            bundles: self.listing.bundles.len(),
            instructions: self.listing.instructions().count(),
            loops: (self.compiled.iter())
                .flat_map(|it| loop_reports(it, self.target))
                .collect(),
            ..Report::default()
        }
    }

    /// Simulates the program, which prints to `output`. A fault is an error.
    pub fn run(
        &self,
        arguments: &[Argument],
        output: &mut dyn Write,
        mut options: RunOptions,
    ) -> Result<Report> {
        let bound = Bound::new(arguments, &self.listing.arguments)?;
        let inputs = &bound.inputs;
        let mut finish = match (&self.compiled, options.verify) {
            (_, false) => {
                let (finish, _) = self.simulate(inputs, output, &mut options)?;
                finish.map_err(|stop| self.explain(stop, &options))?
            }
            (Some(compiled), true) => {
                self.run_verified(&compiled.as_read, inputs, output, &mut options)?
            }
            (None, true) => {
                return Err(Error::new(
                    "a listing that runs as it stands has no source to be verified against",
                ));
            }
        };
        Ok(Report {
            cycles: Some(finish.cycles),
            verified: options.verify,
            arrays: bound.arrays(std::mem::take(&mut finish.outputs.arrays)),
            ..self.report().with_result(finish.outputs.returned())
        })
    }

    /// How often each block runs on these arguments, as the text for [`crate::Options::profile`].
    /// Only a compiled program has blocks. What it prints is dropped.
    pub fn profile(&self, arguments: &[Argument], options: &RunOptions) -> Result<String> {
        let Some(Compiled { as_read, .. }) = &self.compiled else {
            return Err(Error::new("a listing must be compiled to be profiled"));
        };
        let inputs = Bound::new(arguments, &self.listing.arguments)?.inputs;
        let count = |channel: &mut dyn Channel| {
            interpret::count_blocks(as_read, self.target, &inputs, self.limits(options), channel)
        };
        options.host.protect(self.files());
        let (counts, _) = options.host.serve(&mut std::io::sink(), false, count)?;
        let counts =
            counts.map_err(|stop| Error::new(format!("cannot profile the run: {}", stop.cause)))?;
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
            Err(Stop::Fault { cause, .. }) => Err(describe(cause)),
            Err(stop) => return Err(self.explain(stop, options)),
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
        match verify::difference(&simulated, &interpreted) {
            Some(difference) => Err(difference),
            None => finish.map_err(|stop| {
                self.explain(stop, options)
                    .help("the interpreter faults too")
            }),
        }
    }

    fn comparable(&self, outputs: Outputs) -> Ending {
        let arrays = self.listing.reserved..self.target.datapath.memory;
        Ending::new(outputs, &self.listing.arguments, arrays)
    }

    fn limits<'a>(&self, options: &'a RunOptions) -> interpret::Limits<'a> {
        /// One cycle does the work of many steps, the more so once it is optimised.
        const STEPS_PER_CYCLE: u64 = 64;
        interpret::Limits {
            steps: options.cycle_limit.saturating_mul(STEPS_PER_CYCLE),
            reserved: self.listing.reserved,
            interrupt: Some(&options.interrupt),
        }
    }

    fn interpret(
        &self,
        as_read: &ir::Program,
        inputs: &[Input],
        transcript: Transcript,
        options: &RunOptions,
    ) -> Result<Observed> {
        let limits = self.limits(options);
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
        if let Err(stop) = &ending
            && stop.is_out_of_bounds
        {
            let error = stop
                .location
                .error(&as_read.files, &self.sources, stop.cause.clone());
            return Err(
                error.note("the tile does not fault on this, but what follows cannot be trusted")
            );
        }
        let ending = ending
            .map(|outputs| self.comparable(outputs))
            .map_err(|stop| {
                match as_read
                    .files
                    .get(stop.location.file as usize)
                    .filter(|_| stop.location.line > 0)
                {
                    Some(file) => format!("{}, at {file}:{}", stop.cause, stop.location.line),
                    None => stop.cause,
                }
            });
        Ok(Observed {
            output,
            written,
            ending,
        })
    }

    fn explain(&self, stop: Stop, options: &RunOptions) -> Error {
        let cycle_limit = options.cycle_limit;
        match stop {
            Stop::Refused(cause) => Error::new(cause),
            Stop::Fault {
                cause,
                instruction,
                bundle,
                cycle,
            } => {
                let text = instruction.display(self.target);
                let labels = self
                    .listing
                    .labels
                    .iter()
                    .take_while(|(start, _)| *start as usize <= bundle);
                let block = labels
                    .last()
                    .map(|(_, name)| format!(" ({name})"))
                    .unwrap_or_default();
                let error = self.error_at(instruction, describe(cause)).note(format!(
                    "in cycle {cycle}, at `{text}` in bundle {bundle}{block}"
                ));
                if cause == Cause::Meaning(Fault::Undefined) && !self.target.datapath.bus_holds {
                    return error
                        .help("on this tile a bus is defined only in the cycle after its `gl`");
                }
                error
            }
            Stop::CycleLimit => Error::new(format!(
                "the program is still running at the cycle limit of {cycle_limit}"
            ))
            .help("if it should take longer, raise `--max-cycles`"),
            Stop::Interrupted { cycle } => {
                Error::new(format!("the run was interrupted in cycle {cycle}"))
            }
            Stop::Host(cause, instruction) => self.error_at(instruction, cause),
            Stop::Output(cause) => {
                Error::new(format!("cannot write the program's output: {cause}"))
            }
        }
    }

    fn error_at(&self, instruction: &Instruction, message: String) -> Error {
        let at = instruction.location;
        match &self.compiled {
            Some(compiled) => at.error(&compiled.as_read.files, &self.sources, message),
            None => self.sources[0].error_on_line(at.line, message),
        }
    }
}

/// Compiled code raises its own faults by loading from addresses that stand for them.
fn describe(cause: Cause) -> String {
    let meant = match cause {
        Cause::Meaning(Fault::Misaligned { address, .. }) => FaultAddress::explain(address),
        _ => None,
    };
    meant.map_or_else(|| cause.to_string(), str::to_owned)
}
