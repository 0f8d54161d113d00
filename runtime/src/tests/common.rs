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

/// A listing with the tile's header. `;` breaks a line.
pub fn listing(target: &Target, arguments: &str, body: &str) -> String {
    let units = 0..target.datapath.units.len() as u16;
    let names: Vec<_> = units.map(|unit| &*target.unit_type(unit).name).collect();
    let count = arguments.split_whitespace().count();
    format!(
        "1 1\n{} {}\n{count} {arguments}\n{}",
        names.len(),
        names.join(" "),
        body.replace(';', "\n")
    )
}
