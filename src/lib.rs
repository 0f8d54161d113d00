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
//! [`Options`] and [`RunOptions`] start from their defaults. A [`Program`] gives its listing, which
//! can be stored and run again, and a [`Report`] has the figures:
//!
//! ```
//! use bowyer::{Argument, Objective, Options, Program, RunOptions, Solver, Source};
//!
//! let tile = bowyer::target("black-arrow").expect("a built-in tile");
//! let text = "int sum(int *x, int n) { int s = 0; while (n) s += x[--n]; return s; }";
//! let mut options = Options::default();
//! (options.solver, options.objective) = (Solver::Fast, Objective::Time);
//! let compiled = bowyer::compile(&[Source::new("sum.kc", text)], tile, &options)?;
//! assert_eq!(compiled.report().loops[0].resource_bound, Some(1));
//!
//! let stored = Program::from_assembly(&Source::new("sum.s", compiled.assembly()), tile)?;
//! let arguments = [Argument::Array(vec![1, 2, 3]), Argument::Integer(3)];
//! let report = stored.run(&arguments, &mut std::io::sink(), RunOptions::default())?;
//! assert_eq!(report.returned, Some(6));
//! # Ok::<(), bowyer::Error>(())
//! ```
//!
//! [`Program::image`] and [`Program::from_image`] do the same with the binary that the hardware runs.
//!
//! An [`Error`] displays as rustc's do, and gives its parts too:
//!
//! ```
//! use bowyer::{Options, Source};
//!
//! let source = Source::new("slip.kc", "int f(void) {\n  return totl;\n}");
//! let error = bowyer::compile(&[source], bowyer::targets()[0], &Options::default()).err().unwrap();
//! assert_eq!((error.line(), error.message()), (Some(2), "`totl` is not declared"));
//! ```
//!
//! A tile of your own comes from [`load_target`], or from `bowyer_specgen::build` in a build script.

#![warn(missing_docs)]

// Generated code names this crate from outside, here as anywhere else.
extern crate self as bowyer;

#[doc(hidden)]
pub use bowyer_model as __model;
pub use bowyer_runtime::{
    Argument, Array, Error, Grid, Host, LoopReport, Number, Objective, OptLevel, Options, Program,
    Progress, Report, ReshapedLoop, Returned, RunOptions, Solver, Source, Stalls, Target,
    TileReport, compile,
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
///
/// ```
/// let tile = bowyer::load_target("specs/tiles/tiny.yaml")?;
/// assert_eq!(Some(&tile), bowyer::target(tile.name()));
/// # Ok::<(), bowyer::TileError>(())
/// ```
pub fn load_target(path: impl AsRef<Path>) -> Result<Target, TileError> {
    bowyer_specgen::Spec::load(path).map(bowyer_specgen::Spec::into_target)
}
