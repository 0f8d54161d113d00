//! The checks that both campaigns make of a tile.

use crate::driver::{Failure, Tally};
use bowyer_model::Target;
use bowyer_random::exercise::Exercise;
use bowyer_runtime::inspect::hardware::Ending;
use bowyer_runtime::{Program, RunOptions, Source};
use bowyer_specgen::Format;
use bowyer_workbench::rtl::{Bench, Run, Tool};
use std::process::Command;

pub fn parse_tool(name: &str) -> Result<Tool, &'static str> {
    let mut tools = [Tool::Icarus, Tool::Verilator].into_iter();
    (tools.find(|it| it.name().eq_ignore_ascii_case(name))).ok_or("expected icarus or verilator")
}

pub fn lint(target: &Target) -> Result<(), Failure> {
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    let text = bowyer_specgen::emit(target, Format::Verilog);
    std::fs::write(folder.path().join("tile.v"), text).expect("it can be written to");
    let mut command = Command::new("verilator");
    command
        .args(["--lint-only", "-Wall", "tile.v"])
        .current_dir(&folder);
    let output = command
        .output()
        .map_err(|it| Failure::new("cannot run verilator", it))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    match messages
        .split(':')
        .next()
        .filter(|_| !output.status.success())
    {
        Some(warning) => Err(Failure::new(&format!("lint: {warning}"), &messages)),
        None => Ok(()),
    }
}

pub fn compare(stage: &str, bench: &Bench, run: &Run, tally: &mut Tally) -> Result<(), Failure> {
    bench.compare(run).map_err(|it| Failure::of(stage, it))?;
    tally.add("cycles compared", run.ending.cycles());
    let how = match run.ending {
        Ending::Finished { .. } => "to their end",
        Ending::Fault { .. } => "to a fault",
        Ending::CycleLimit(_) => "to the cycle limit",
    };
    tally.add(&format!("runs of {stage} compared {how}"), 1);
    Ok(())
}

pub fn operations(
    bench: &Bench,
    target: &Target,
    exercise: &Exercise,
    tally: &mut Tally,
) -> Result<(), Failure> {
    for (number, text) in exercise.listings.iter().enumerate() {
        let refused = |error| Failure::of("an exercise", error);
        let source = Source::new(format!("exercise-{number}.s"), text);
        let program = Program::from_assembly(&source, target).map_err(refused)?;
        let run = Run::new(&program, &[], &mut std::io::sink(), RunOptions::default())
            .map_err(refused)?;
        compare("exercises", bench, &run, tally)?;
        run.report.map_err(refused)?;
    }
    tally.add(
        "operations at a type on a unit, issued",
        exercise.issued as u64,
    );
    tally.add(
        "operations at a type on a unit, with no operands found",
        exercise.missed.len() as u64,
    );
    Ok(())
}
