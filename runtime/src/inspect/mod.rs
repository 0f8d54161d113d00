//! What the compiler knows of a program, as plain data for the workbench and the tests.
//!
//! This is an interface between Bowyer's own crates, and no part of the `bowyer` library.

mod code;
mod describe;
mod fragments;
mod graph;
mod location;
mod mutant;
mod regions;

pub use crate::run::hardware;
pub use bowyer_front::{cache_folder, clang_version};
pub use bowyer_judge::sim::{Moment, Stall, Stream};
pub use bowyer_lower::fragments as dataflow;
pub use bowyer_machine::asm::{Kind, Write as RegisterWrite, all_registers as registers};
pub use bowyer_machine::binary::is_image;
pub use bowyer_schedule::{SOLVER_TRACE_VARIABLES, Wait};
pub use code::{Block, Branch, Code, Exit, Instruction, Loop, Operand, Pipeline, Repetition, Role};
pub use describe::code;
pub use fragments::{Fragment, HotCode, Phase, hot_code};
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

pub fn code_size(program: &Program) -> Option<bowyer_machine::binary::CodeSize> {
    program.code_size
}

/// Which block may follow which, in the order of [`Code::blocks`]. Two programs with the same optimised
/// IR and the same such text run their blocks alike.
pub fn control_flow(program: &Program) -> String {
    let functions = (program.compiled.iter()).flat_map(|it| it.lowered.functions.values());
    let successors = |block: &bowyer_machine::lir::BlockData| {
        let edges = block.exit.edges().map(|edge| format!("{} ", edge.to));
        edges.collect::<String>() + "\n"
    };
    (functions.flat_map(|it| it.blocks.values()).map(successors)).collect()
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

/// Whether it runs on several tiles, or calls the grid.
pub fn uses_grid(program: &Program) -> bool {
    program.listing.uses_grid(program.target)
}

pub fn grid(program: &Program) -> bowyer_model::Grid {
    program.listing.grid
}
