//! What the unit tests share.

use crate::error::Result;
use crate::{Argument, Program, Report, RunOptions, Source, Target};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// One of the tiles in `specs/tiles`.
pub fn tile(name: &str) -> Target {
    static LOADED: Mutex<BTreeMap<String, Target>> = Mutex::new(BTreeMap::new());
    let path = format!("{}/../specs/tiles/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
    let load = || bowyer_specgen::Spec::load(&path).unwrap().into_target();
    LOADED
        .lock()
        .unwrap()
        .entry(path.clone())
        .or_insert_with(load)
        .clone()
}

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
