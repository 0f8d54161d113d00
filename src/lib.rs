//! A compiler and simulator for exposed-datapath VLIW tiles.
//!
//! ```
//! use bowyer::{Argument, Options, RunOptions, Source};
//!
//! let tile = bowyer::target("tiny").expect("a built-in tile");
//! let source = Source::new("square.kc", "void square(int x) { printLn(x * x); }");
//! let program = bowyer::compile(&[source], tile, &Options::default())?;
//! assert!(program.report().optimal);
//!
//! let mut output = Vec::new();
//! program.run(&[Argument::Integer(7)], &mut output, RunOptions::default())?;
//! assert_eq!(output, b"49\n");
//! # Ok::<(), bowyer::Error>(())
//! ```
//!
//! A tile of your own comes from [`load_target`], or from `bowyer_specgen::build` in a build script.

#![warn(missing_docs)]

// Generated code names this crate from outside, here as anywhere else.
extern crate self as bowyer;

#[doc(hidden)]
pub use bowyer_model as __model;
pub use bowyer_runtime::{
    Argument, Error, LoopReport, Objective, OptLevel, Options, Program, Progress, Report,
    RunOptions, Solver, Source, Target, compile,
};
pub use bowyer_specgen::Error as TileError;

use std::path::Path;

mod built_in {
    include!(concat!(env!("OUT_DIR"), "/targets.rs"));
}

/// The tiles that were in `specs/tiles` when Bowyer was built, in order of name.
pub fn targets() -> &'static [&'static Target] {
    &built_in::TARGETS
}

/// The built-in tile with this name.
pub fn target(name: &str) -> Option<&'static Target> {
    targets().iter().copied().find(|target| target.name == name)
}

/// Reads a tile's YAML file, and the instruction set that it names.
pub fn load_target(path: impl AsRef<Path>) -> Result<Target, TileError> {
    bowyer_specgen::Spec::load(path).map(bowyer_specgen::Spec::into_target)
}
