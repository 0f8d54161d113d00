//! The compiler's insides as plain data, for the designer's tools.
//!
//! This is an interface between Bowyer's own crates, and no part of the `bowyer` library.

mod code;
mod graph;
mod mutant;

pub use bowyer_front::clang_version;
pub use bowyer_judge::sim::Moment;
pub use bowyer_machine::asm::Kind;
pub use bowyer_schedule::Wait;
pub use code::{Block, Branch, Code, Exit, Instruction, Loop, Operand, Pipeline, Role, code};
pub use graph::{Graph, Graphs, Node, graphs, unscheduled_graphs};
pub use mutant::{Mutant, mutants};

use crate::{Argument, Options, Program, Report, RunOptions, Source};
use bowyer_ir as ir;
use bowyer_ir::diagnostics::Result;
use bowyer_model::{Register, Target, UnitId};
use std::io::Write;
use std::path::PathBuf;

pub fn target<'t>(program: &Program<'t>) -> &'t Target {
    program.target
}

/// The files that compiling these sources reads through `#include`.
pub fn headers(sources: &[Source], target: &Target, options: &Options) -> Result<Vec<PathBuf>> {
    bowyer_front::headers(sources, &options.for_reading(), target)
}

/// A line of one of the program's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub file: usize,
    /// From 1.
    pub line: u32,
}

impl Location {
    fn known(ir::Location { file, line, .. }: ir::Location) -> Option<Self> {
        let file = file as usize;
        (line > 0).then_some(Location { file, line })
    }
}

/// Runs a program with no trace, and shows `watcher` every cycle and then the end. If it is shown
/// nothing, the arguments were refused.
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

/// Every register of a tile, in the order of [`Moment::registers`].
pub fn registers(target: &Target) -> Vec<Register> {
    let units = 0..target.datapath.units.len() as UnitId;
    let file = |unit| (0..target.unit(unit).registers).map(move |it| Register::File(unit, it));
    (units.clone().map(Register::Result))
        .chain((0..target.datapath.buses).map(Register::Bus))
        .chain(units.flat_map(file))
        .collect()
}
