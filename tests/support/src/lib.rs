//! What the tests of the compiler's crates share.

pub mod random_ir;

use bowyer_ir as ir;
use bowyer_ir::diagnostics::{Result, Source};
use bowyer_ir::input::Input;
use bowyer_model::Target;
use std::collections::BTreeMap;
use std::sync::Mutex;

/// One of the tiles in `specs/tiles`.
pub fn tile(name: &str) -> Target {
    static LOADED: Mutex<BTreeMap<String, Target>> = Mutex::new(BTreeMap::new());
    let path = format!(
        "{}/../../specs/tiles/{name}.yaml",
        env!("CARGO_MANIFEST_DIR")
    );
    let load = || bowyer_specgen::Spec::load(&path).unwrap().into_target();
    LOADED
        .lock()
        .unwrap()
        .entry(path.clone())
        .or_insert_with(load)
        .clone()
}

/// The tile of `showcase.yaml`, which has every feature of the machine model, with these further keys.
pub fn showcase(keys: &str) -> Target {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/showcase.yaml");
    let text = format!("{}{keys}", include_str!("../showcase.yaml"));
    bowyer_specgen::Spec::parse(&text, path)
        .unwrap()
        .into_target()
}

/// Reads a program from a file of this name.
pub fn read_text(name: &str, text: &str, target: &Target) -> Result<ir::Program> {
    let program = bowyer_front::read(
        &[Source::new(name, text)],
        &bowyer_front::Options::default(),
        target,
    )?;
    ir::verify(&program).unwrap();
    Ok(program)
}

/// What the interpreter prints, then ` -> ` and any return value, or ` ! ` and any fault.
pub fn outcome(program: &ir::Program, target: &Target, inputs: &[Input]) -> String {
    let limits = bowyer_ir::interpret::Limits {
        steps: 5_000_000,
        reserved: 1 << 15,
        interrupt: None,
    };
    let mut output = Vec::new();
    let ending = match bowyer_ir::interpret::interpret(program, target, inputs, limits, &mut output)
    {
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
