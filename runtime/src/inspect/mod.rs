//! What the compiler knows of a program, as plain data for the workbench and the tests.
//!
//! This is an interface between Bowyer's own crates, and no part of the `bowyer` library.

mod code;
mod describe;
mod graph;
mod location;
mod mutant;
mod regions;

pub use crate::run::hardware;
pub use bowyer_front::{cache_folder, clang_version};
pub use bowyer_judge::sim::{Moment, Stall};
pub use bowyer_machine::asm::{Kind, Write as RegisterWrite, all_registers as registers};
pub use bowyer_machine::binary::is_image;
pub use bowyer_schedule::{SOLVER_TRACE_VARIABLES, Wait};
pub use code::{Block, Branch, Code, Exit, Instruction, Loop, Operand, Pipeline, Repetition, Role};
pub use describe::code;
pub use graph::{Choice, Dependence, Graph, Graphs, Node, graphs, unscheduled_graphs};
pub use location::Location;
pub use mutant::{Mutant, mutants};
pub use regions::{Region, RegionId, RegionKind, Regions};

use crate::{Argument, Options, Program, Report, RunOptions, Source};
use bowyer_ir::diagnostics::Result;
use bowyer_model::Target;
use std::io::Write;
use std::path::PathBuf;

pub fn target<'t>(program: &Program<'t>) -> &'t Target {
    program.target
}

/// The files that compiling these sources reads through `#include`.
pub fn headers(sources: &[Source], target: &Target, options: &Options) -> Result<Vec<PathBuf>> {
    bowyer_front::headers(sources, &options.for_reading(), target)
}

/// Runs a program without a trace. `watcher` is called at the start of each cycle and once at the
/// end. If it is never called, the arguments were refused.
pub fn watch(
    program: &Program,
    arguments: &[Argument],
    output: &mut dyn Write,
    options: &RunOptions,
    watcher: &mut dyn FnMut(Moment),
) -> Result<Report> {
    let options = RunOptions {
        interrupt: options.interrupt.clone(),
        host: options.host.clone(),
        trace: None,
        watcher: Some(watcher),
        ..*options
    };
    program.run(arguments, output, options)
}
