//! Tiles with all that constrains a schedule, and the way from low-level IR to a run.

use crate::{Options, Program, RunOptions, Solver, Target};
use bowyer_judge::check::check;
use bowyer_lower::link::link;
use bowyer_machine::lir;
use bowyer_schedule::{Schedule, schedule};
use bowyer_specgen::Spec;

/// A tile for `isa.yaml`, or why it is not valid. Each state has so many registers.
pub fn tile([acc, lc, flag]: [u32; 3], keys: &str) -> Result<Target, String> {
    let states = format!(
        "state:
  acc: {{type: s64, units: [MAC], count: {acc}, latency: 1}}
  lc: {{type: u32, units: [ALU], shared: true, count: {lc}}}
  flag: {{type: bool, units: [ALU], shared: true, count: {flag}}}\n"
    );
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/tests/schedule/isa.yaml");
    let isa = std::fs::read_to_string(path).unwrap() + &states;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("isa.yaml"), isa).unwrap();
    let text = format!("name: test\nisa: isa.yaml\n{keys}");
    let spec = Spec::parse(&text, folder.path().join("tile.yaml"));
    spec.map(Spec::into_target).map_err(|it| it.to_string())
}

pub struct Outcome {
    pub schedule: Schedule,
    pub listing: String,
    pub output: String,
    pub cycles: f64,
}

/// Schedules, links, checks and simulates the program.
pub fn run(lowered: &lir::Program, target: &Target, solver: Solver, effort: f64) -> Outcome {
    let options = Options {
        solver,
        effort: Some(effort),
        ..Options::default()
    };
    let schedule = schedule(lowered, target, &options.for_scheduling()).unwrap();
    let (listing, layout) = link(lowered, &schedule.functions, target).unwrap();
    let text = listing.display(target).to_string();
    let code = text.lines().filter(|line| !line.starts_with(".data"));
    let text = code.collect::<Vec<_>>().join("\n");
    if let Err(error) = check(lowered, &listing, &layout, target) {
        panic!("{error}\n{text}");
    }
    let program = Program {
        target,
        listing,
        sources: Vec::new(),
        compiled: None,
        code_size: None,
    };
    let mut output = Vec::new();
    let report = (program.run(&[], &mut output, RunOptions::default())).unwrap();
    Outcome {
        schedule,
        listing: text,
        output: String::from_utf8(output).unwrap(),
        cycles: report.cycles.unwrap() as f64,
    }
}
