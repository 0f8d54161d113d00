//! A program as a tile's hardware takes it, and a run for that hardware to be compared with.
//!
//! Hardware has no undefined values: its registers start as 0, and its buses always hold. So a run is
//! made once in the ordinary way, which alone reads input and writes files. It is then repeated
//! under the hardware's rules, with the host's answers replayed.

pub use bowyer_ir::{ResultArea, Scalar};
pub use bowyer_judge::sim::{Cause, Start};
pub use bowyer_machine::asm::FaultAddress;
pub use bowyer_machine::binary::MachineCode;

use super::explain::explain;
use super::options::RunOptions;
use crate::arguments::{Argument, Bound};
use crate::host::{self, Transcript};
use crate::program::Program;
use crate::report::Report;
use bowyer_ir::channel::Channel;
use bowyer_ir::diagnostics::{Error, Result};
use bowyer_judge::sim::{self, Finish, Moment, Stop};
use bowyer_machine::binary;
use bowyer_model::Fault;
use std::cell::{Cell, RefCell};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

/// All that a host puts into a tile for one run, and where it finds the result.
pub struct Load {
    pub code: MachineCode,
    pub start: Start,
    pub result: Option<ResultArea>,
    pub tiles: usize,
}

impl Load {
    pub fn new(program: &Program, arguments: &[Argument]) -> Result<Self> {
        Self::of(program, &Bound::new(arguments, &program.listing.arguments)?)
    }

    fn of(
        Program {
            listing, target, ..
        }: &Program,
        bound: &Bound,
    ) -> Result<Self> {
        Ok(Load {
            code: binary::assemble(listing, target)?,
            start: sim::start(&bound.inputs, listing, target).map_err(Error::new)?,
            result: listing.result.clone(),
            tiles: listing.grid.tiles(),
        })
    }
}

/// The ways to end that hardware can show.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Finished {
        cycles: u64,
        result: Option<String>,
    },
    Fault {
        tile: usize,
        cause: Cause,
        cycle: u64,
    },
    CycleLimit(u64),
}

impl Ending {
    /// `None` for a fault that only the simulator finds, and for a run that was stopped from outside.
    fn of(outcome: &std::result::Result<Finish, Stop>, cycle_limit: u64) -> Option<Self> {
        match *outcome {
            Ok(ref finish) => Some(Ending::Finished {
                cycles: finish.cycles,
                result: finish.outputs.returned().map(|it| it.to_string()),
            }),
            Err(Stop::CycleLimit) => Some(Ending::CycleLimit(cycle_limit)),
            Err(Stop::OnTile(tile, ref stop)) => Ending::of_fault(tile, stop),
            Err(ref stop) => Ending::of_fault(0, stop),
        }
    }

    fn of_fault(tile: usize, stop: &Stop) -> Option<Self> {
        match *stop {
            Stop::Fault {
                cause:
                    cause @ (Cause::Meaning(Fault::DivisionByZero | Fault::Misaligned { .. })
                    | Cause::OutsideMemory { .. }
                    | Cause::BranchOutside(_)),
                cycle,
                ..
            } => Some(Ending::Fault { tile, cause, cycle }),
            _ => None,
        }
    }

    pub fn cycles(&self) -> u64 {
        match *self {
            Ending::Finished { cycles, .. } | Ending::CycleLimit(cycles) => cycles,
            Ending::Fault { cycle, .. } => cycle,
        }
    }
}

/// What can be seen of a run, in order. A print or a request is that of the last moment's tile.
pub enum Event<'a> {
    Moment(Moment<'a>),
    Print(&'a [u8]),
    Request {
        request: u32,
        argument: u32,
        answer: u32,
    },
    /// What common memory holds once a grid has finished.
    Common(&'a [u8]),
}

pub struct Run<'p> {
    pub program: &'p Program<'p>,
    pub load: Load,
    pub ending: Ending,
    /// What [`Program::run`] would have given.
    pub report: Result<Report>,
    /// By tile, the host's answer to each request.
    pub answers: Vec<Vec<u32>>,
    /// The last that any tile reaches, which may be after another has faulted.
    pub last_cycle: u64,
    bound: Bound,
    transcript: Transcript,
    cycle_limit: u64,
}

impl<'p> Run<'p> {
    /// Runs as [`Program::run`] does. It is an error if hardware could not run or end in that way.
    pub fn new(
        program: &'p Program<'p>,
        arguments: &[Argument],
        output: &mut dyn Write,
        mut options: RunOptions,
    ) -> Result<Self> {
        let bound = Bound::new(arguments, &program.listing.arguments)?;
        let (load, cycle_limit) = (Load::of(program, &bound)?, options.cycle_limit);
        options.host.repeat_first_run();
        let mut printed = Digest(DefaultHasher::new(), output);
        let (outcome, record) = program.simulate(&bound.inputs, &mut printed, &mut options)?;
        let ending = Ending::of(&outcome, cycle_limit);
        let mut report = (outcome.map(|finish| program.report_run(&bound, finish)))
            .map_err(|stop| explain(program, stop, cycle_limit));
        let Some(ending) = ending else {
            return Err(report.expect_err("hardware can finish"));
        };
        if options.verify {
            options.trace = None;
            match program.run_bound(&bound, &mut io::sink(), &mut options) {
                Err(difference) if report.is_ok() => return Err(difference),
                verified => report = verified,
            }
        }
        let mut run = Run {
            program,
            answers: vec![Vec::new(); load.tiles],
            last_cycle: ending.cycles(),
            load,
            ending,
            report,
            bound,
            transcript: record.transcript.expect("a run that is repeated keeps it"),
            cycle_limit,
        };
        run.check_repetition(printed.0.finish(), record.written, &options.interrupt)?;
        Ok(run)
    }

    /// Repeats the run under the hardware's rules, until it ends or `see` gives an error.
    pub fn watch(&self, see: &mut dyn FnMut(Event) -> Result<()>) -> Result<()> {
        let (stop, shared) = (AtomicBool::new(false), RefCell::new((see, Ok(()))));
        let show = |event: Event| {
            let (see, seen) = &mut *shared.borrow_mut();
            if seen.is_ok() {
                *seen = see(event);
                stop.store(seen.is_err(), Ordering::Relaxed);
            }
        };
        let mut watcher = |moment: Moment| show(Event::Moment(moment));
        let ((_, common), _) = host::replay(self.transcript.clone(), &mut io::sink(), |host| {
            self.repeat(&mut Tap(&show, host), &stop, Some(&mut watcher))
        })?;
        if !common.is_empty() {
            show(Event::Common(&common));
        }
        shared.into_inner().1
    }

    /// Gives common memory too.
    fn repeat<'a>(
        &self,
        channel: &mut dyn Channel,
        interrupt: &'a AtomicBool,
        watcher: Option<&'a mut dyn FnMut(Moment)>,
    ) -> (Option<Ending>, Vec<u8>) {
        let mut holding = self.program.target.clone();
        holding.datapath.bus_holds = true;
        let settings = sim::Settings {
            cycle_limit: self.cycle_limit,
            is_hardware: true,
            checks_grid: false,
            interrupt,
            trace: None,
            watcher,
        };
        let (listing, inputs) = (&self.program.listing, &self.bound.inputs);
        let outcome = sim::simulate(listing, &holding, inputs, channel, settings);
        let ending = Ending::of(&outcome, self.cycle_limit);
        (ending, outcome.map(|it| it.common).unwrap_or_default())
    }

    /// The hardware's rules must change nothing that a user sees. Notes each tile's answers on the way.
    fn check_repetition(
        &mut self,
        printed: u64,
        written: u64,
        interrupt: &AtomicBool,
    ) -> Result<()> {
        let mut again = Digest(DefaultHasher::new(), &mut io::sink());
        let (tile, mut last_cycle) = (Cell::new(0), self.last_cycle);
        let answers = RefCell::new(std::mem::take(&mut self.answers));
        let note = |event: Event| {
            if let Event::Request { answer, .. } = event {
                answers.borrow_mut()[tile.get()].push(answer);
            }
        };
        let mut follow = |moment: Moment| {
            tile.set(moment.tile);
            last_cycle = last_cycle.max(moment.cycle);
        };
        let repeat = |host: &mut dyn Channel| {
            let watcher = (self.load.tiles > 1).then_some(&mut follow as &mut dyn FnMut(Moment));
            self.repeat(&mut Tap(&note, host), interrupt, watcher).0
        };
        let (ending, record) = host::replay(self.transcript.clone(), &mut again, repeat)?;
        (self.answers, self.last_cycle) = (answers.into_inner(), last_cycle);
        let what = if interrupt.load(Ordering::Relaxed) {
            return Err(Error::new("the comparison was interrupted"));
        } else if ending.as_ref() != Some(&self.ending) {
            "ends otherwise, or in another cycle"
        } else if (again.0.finish(), record.written) != (printed, written) {
            "writes other bytes"
        } else {
            return Ok(());
        };
        let (cause, note) = match self.program.listing.uses_grid(self.program.target) {
            true => (" or races with a copy", "; `--verify` names a race"),
            false => ("", ""),
        };
        Err(Error::new(format!(
            "in hardware the program {what}, since it uses an undefined value{cause}"
        ))
        .note(format!(
            "the hardware's registers start as 0, and its buses always hold{note}"
        )))
    }
}

/// Passes bytes on, and keeps a digest of them.
struct Digest<'a>(DefaultHasher, &'a mut dyn Write);

impl Write for Digest<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.write_all(bytes)?;
        bytes.iter().for_each(|&byte| self.0.write_u8(byte));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}

/// Shows what a program sends to its host.
struct Tap<'a>(&'a dyn Fn(Event), &'a mut dyn Channel);

impl Write for Tap<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0(Event::Print(bytes));
        self.1.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Channel for Tap<'_> {
    fn request(&mut self, request: u32, argument: u32) -> std::result::Result<u32, String> {
        let answer = self.1.request(request, argument)?;
        self.0(Event::Request {
            request,
            argument,
            answer,
        });
        Ok(answer)
    }
}
