//! Runs programs on a tile's Verilog, and compares that with the simulator.
//!
//! The `testbench` depends on the tile and their number alone, and reads a program from the files of `memories`. So one
//! build by a `tool` serves every program. For a comparison it writes a `trace`, which `compare` reads
//! as it comes, in step with the simulator.

mod compare;
mod memories;
mod testbench;
mod tool;
mod trace;

pub use bowyer_runtime::inspect::hardware::Run;
pub use tool::Tool;

use crate::process::Workspace;
use bowyer_model::Grid;
use bowyer_runtime::inspect::{self, hardware::Load};
use bowyer_runtime::{Argument, Error, Program, Target};
use bowyer_specgen::Format;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use tool::Design;

/// The names of the files of [`folder`].
pub fn file_names() -> impl Iterator<Item = &'static str> {
    Design::FILES.into_iter().chain(memories::FILES)
}

/// The names and the texts of the files that run a program under a Verilog simulator.
pub fn folder(
    program: &Program,
    arguments: &[Argument],
    cycle_limit: u64,
) -> Result<Vec<(&'static str, String)>, Error> {
    let (target, load) = (inspect::target(program), Load::new(program, arguments)?);
    let design = [
        bowyer_specgen::emit(target, Format::Verilog),
        testbench::text(target, load.tiles)?,
    ];
    let texts = (design.into_iter()).chain(memories::texts(&load, target, cycle_limit));
    Ok(file_names().zip(texts).collect())
}

/// How to make a [`Bench`].
#[derive(Default)]
pub struct Options<'a> {
    pub grid: Grid,
    /// By default, whichever installed tool should be quicker.
    pub tool: Option<Tool>,
    /// Verilog to stand for the tile's own.
    pub tile: Option<String>,
    /// The folder that keeps Verilator's builds.
    pub cache: Option<PathBuf>,
    pub interrupt: Arc<AtomicBool>,
    /// Is told what the bench is busy with.
    pub on_progress: Option<&'a dyn Fn(String)>,
}

/// A tile's Verilog, built and ready to be compared with any number of runs.
pub struct Bench<'a> {
    pub tool: Tool,
    workspace: Workspace<'a>,
    /// What the tool has built.
    built: PathBuf,
    on_progress: &'a dyn Fn(String),
}

impl<'a> Bench<'a> {
    /// The tool is chosen for runs of so many cycles in all.
    pub fn new(target: &Target, cycles: u64, options: &'a Options) -> Result<Self, Error> {
        let generate = || bowyer_specgen::emit(target, Format::Verilog);
        let design = Design {
            tile: options.tile.clone().unwrap_or_else(generate),
            testbench: testbench::text(target, options.grid.tiles())?,
            cache: options.cache.as_deref(),
        };
        let tool = design.choose(options.tool, cycles)?;
        let on_progress = options.on_progress.unwrap_or(&drop);
        on_progress(format!("building the Verilog with {}", tool.name()));
        let workspace = Workspace::new(&options.interrupt)?;
        Ok(Bench {
            tool,
            built: design.build(tool, &workspace)?,
            workspace,
            on_progress,
        })
    }

    /// Repeats a run of a program for the same tiles. A difference is an error.
    pub fn compare(&self, run: &Run) -> Result<(), Error> {
        let (target, cycles) = (inspect::target(run.program), run.last_cycle);
        // The comparison ends by itself. This limit only stops a tile that issues nothing.
        let texts = memories::texts(&run.load, target, cycles.saturating_add(1000));
        for (name, text) in memories::FILES.into_iter().zip(texts) {
            self.workspace.write(name, &text)?;
        }
        self.workspace
            .write("answers.hex", &memories::answers(&run.answers))?;
        let process = self.workspace.start(self.tool.command(&self.built))?;
        let tool = self.tool.name();
        compare::in_step(run, trace::Trace::new(process, run.load.tiles), &|cycle| {
            (self.on_progress)(format!("comparing under {tool}: cycle {cycle} of {cycles}"));
        })
    }
}
