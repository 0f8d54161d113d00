//! What the unit tests share.

use crate::error::Result;
use crate::ir;
use crate::sim::Input;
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

/// Reads a program from a file of this name.
pub fn read_text(name: &str, text: &str, target: &Target) -> Result<ir::Program> {
    let program = crate::read::read(
        &[Source::new(name, text)],
        &crate::Options::default(),
        target,
    )?;
    ir::verify(&program).unwrap();
    Ok(program)
}

/// What the interpreter prints, then ` -> ` and any return value, or ` ! ` and any fault.
pub fn outcome(program: &ir::Program, target: &Target, inputs: &[Input]) -> String {
    let limits = crate::interpret::Limits {
        steps: 5_000_000,
        reserved: 1 << 15,
        interrupt: None,
    };
    let mut output = Vec::new();
    let ending = match crate::interpret::interpret(program, target, inputs, limits, &mut output) {
        Ok(None) => String::new(),
        Ok(Some(returned)) => format!(" -> {returned}"),
        Err(stop) => format!(" ! {}", stop.cause),
    };
    String::from_utf8_lossy(&output).into_owned() + &ending
}

pub fn scalars(numbers: &[i32]) -> Vec<Input> {
    numbers
        .iter()
        .map(|&number| Input::Scalar(number as u32))
        .collect()
}

pub fn arguments(inputs: &[bowyer_random::Input]) -> Vec<Argument> {
    let argument = |input: &bowyer_random::Input| match input {
        bowyer_random::Input::Integer(number) => Argument::Integer((*number).into()),
        bowyer_random::Input::Array(all) => {
            Argument::Array(all.iter().map(|&it| it.into()).collect())
        }
    };
    inputs.iter().map(argument).collect()
}
