//! What these tests share.

use crate::{Argument, Program, Report, RunOptions, Source, Target};
use bowyer_ir::diagnostics::Result;

/// The output and the figures of a listing, run as it stands.
pub fn run_listing(
    text: &str,
    target: &Target,
    arguments: &[Argument],
) -> Result<(String, Report)> {
    let program = Program::from_assembly(&Source::new("test.s", text), target)?;
    let mut output = Vec::new();
    let options = RunOptions {
        cycle_limit: 100_000,
        ..RunOptions::default()
    };
    let report = program.run(arguments, &mut output, options)?;
    Ok((String::from_utf8_lossy(&output).into_owned(), report))
}
