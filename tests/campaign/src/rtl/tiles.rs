//! Gives each of the project's tiles every operation on awkward values, and then its programs.

use super::steps;
use crate::driver::{FAILED, Failure, Tally};
use bowyer_model::Target;
use bowyer_random::exercise::exercise;
use bowyer_runtime::inspect::hardware::Ending;
use bowyer_runtime::{Argument, RunOptions, Solver, Source, compile, inspect};
use bowyer_specgen::Spec;
use bowyer_workbench::rtl::{Bench, Options, Run, Tool};
use fastrand::Rng;
use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
/// A folder of tiles, and the folder of their programs.
const SETS: [(&str, &str); 2] = [
    ("specs/tiles", "tests/programs"),
    ("examples/extensions", "examples/extensions"),
];

#[derive(clap::Args)]
pub struct Selection {
    /// Only the tiles of these names
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub tiles: Vec<String>,
    /// Only the programs whose paths have one of these words
    #[arg(long, value_name = "WORD", value_delimiter = ',')]
    pub programs: Vec<String>,
    /// How often each unit runs each operation at each type
    #[arg(long, default_value_t = 100, value_name = "N")]
    pub rounds: usize,
    /// Compare only the first N cycles of a longer program
    #[arg(long, value_name = "N")]
    pub cycles: Option<u64>,
    /// icarus or verilator
    #[arg(long, default_value = "verilator", value_parser = steps::parse_tool)]
    pub tool: Tool,
}

/// Prints a line for each program. The listings of an exercise that fails go into `out`.
pub fn run_tiles(selection: &Selection, out: &Path) -> Tally {
    let mut tally = Tally::default();
    for (tiles, programs) in SETS {
        let is_tile = |it: &PathBuf| {
            it.extension() == Some("yaml".as_ref()) && !it.to_string_lossy().ends_with("-isa.yaml")
        };
        for path in files(&Path::new(ROOT).join(tiles))
            .into_iter()
            .filter(is_tile)
        {
            let target = Spec::load(path)
                .expect("the project's tiles are valid")
                .into_target();
            if selection.tiles.is_empty() || selection.tiles.iter().any(|it| *it == target.name) {
                let outcome = run_tile(&target, programs, selection, out, &mut tally);
                tell(target.name(), outcome.map(|()| "done".into()), &mut tally);
            }
        }
    }
    tally
}

fn run_tile(
    target: &Target,
    programs: &str,
    selection: &Selection,
    out: &Path,
    tally: &mut Tally,
) -> Result<(), Failure> {
    let options = Options {
        tool: Some(selection.tool),
        cache: inspect::cache_folder(),
        ..Options::default()
    };
    let bench = Bench::new(target, 0, &options).map_err(|it| Failure::of("the build", it))?;
    let exercise = exercise(&mut Rng::with_seed(0), target, &|_, _| selection.rounds);
    let outcome = match exercise.missed.is_empty() {
        false => Err(Failure::new("never issued", exercise.missed.join(", "))),
        true => steps::operations(&bench, target, &exercise, tally)
            .map(|()| format!("{} agree", exercise.issued)),
    };
    for (number, text) in exercise
        .listings
        .iter()
        .enumerate()
        .filter(|_| outcome.is_err())
    {
        let path = out.join(format!("{}-exercise-{number}.s", target.name));
        (fs::create_dir_all(out).and_then(|()| fs::write(path, text)))
            .expect("the folder for failures can be written");
    }
    tell(&format!("{} operations", target.name), outcome, tally);

    for path in files(&Path::new(ROOT).join(programs)) {
        let name = path.strip_prefix(ROOT).unwrap_or(&path).to_string_lossy();
        let is_program = [".kc", ".mir", ".c", ".cpp"]
            .iter()
            .any(|it| name.ends_with(it));
        if is_program
            && (selection.programs.is_empty()
                || selection.programs.iter().any(|it| name.contains(it)))
        {
            let outcome = run_program(&bench, target, &path, selection.cycles, tally);
            tell(&format!("{} {name}", target.name), outcome, tally);
        }
    }
    Ok(())
}

fn run_program(
    bench: &Bench,
    target: &Target,
    path: &Path,
    limit: Option<u64>,
    tally: &mut Tally,
) -> Result<String, Failure> {
    let failed = |error| Failure::of("a program", error);
    let mut options = bowyer_runtime::Options::default();
    options.solver = Solver::Fast;
    let program =
        compile(&[Source::read(path).map_err(failed)?], target, &options).map_err(failed)?;
    let (mut options, folder) = (
        RunOptions::default(),
        tempfile::tempdir().expect("a folder can be made"),
    );
    options
        .host
        .allow_files(folder.path(), &[])
        .map_err(failed)?;
    options.cycle_limit = limit.unwrap_or(options.cycle_limit);
    let run =
        Run::new(&program, &arguments(path), &mut std::io::sink(), options).map_err(failed)?;
    steps::compare("programs", bench, &run, tally)?;
    let cycles = run.ending.cycles();
    if limit.is_some() && run.ending == Ending::CycleLimit(cycles) {
        return Ok(format!("the first {cycles} cycles agree"));
    }
    run.report
        .map(|_| format!("{cycles} cycles agree"))
        .map_err(failed)
}

/// Those on the `args:` line of a program, or of the Kudzul-C that MIR stands for.
fn arguments(program: &Path) -> Vec<Argument> {
    let in_c = Some(program.with_extension("kc")).filter(|it| it.exists());
    let text =
        fs::read_to_string(in_c.as_deref().unwrap_or(program)).expect("it has been read before");
    let line = text
        .split_once("args:")
        .and_then(|it| it.1.split("*/").next());
    let argument = |word: &str| match word.strip_prefix('@') {
        Some(file) => Argument::File(program.with_file_name(file)),
        None => word.parse().expect("a test program's arguments are valid"),
    };
    line.unwrap_or_default()
        .split_whitespace()
        .map(argument)
        .collect()
}

fn tell(what: &str, outcome: Result<String, Failure>, tally: &mut Tally) {
    tally.note(FAILED, outcome.is_err());
    let failure = |Failure { kind, details }| format!("FAILED: {kind}\n{details}");
    println!("{what}: {}", outcome.unwrap_or_else(failure));
}

/// All under a folder, in order.
fn files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else {
        return vec![path.into()];
    };
    let mut all = Vec::from_iter(entries.flatten().flat_map(|it| files(&it.path())));
    all.sort();
    all
}
