//! What the fuzz targets do with a text. A refusal is fine, unless it blames Bowyer itself.

use bowyer_runtime::{
    Argument, Error, OptLevel, Options, Prepared, Program, RunOptions, Solver, Source, Target,
};
use bowyer_specgen::{Format, Spec};
use bowyer_workbench::{probe, space::Space};
use std::path::PathBuf;
use std::sync::LazyLock;
use tempfile::TempDir;

const SUM: &str = "int sum(int *a, int n) { int s = 0; while (n) s += a[--n] << 1; return s; }";
const TILE_OF_ISA: &str = "{name: t, isa: isa.yaml, buses: 2, registers: 4, neighbours: all,
    units: [BR, MEM, ALU, SHIFT]}";

static TILE: LazyLock<Target> = LazyLock::new(|| {
    let text = include_str!("../../../specs/tiles/black-arrow.yaml");
    Spec::parse(text, "tile.yaml").unwrap().into_target()
});
static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

pub fn program(extension: &str, text: &str) {
    let level = [OptLevel::O0, OptLevel::O1, OptLevel::O2][text.len() % 3];
    let source = Source::new(format!("program.{extension}"), text);
    compile_and_run(source, &TILE, level);
}

pub fn listing(text: &str) {
    if let Some(program) = accepted(Program::from_assembly(&Source::new("a.s", text), &TILE)) {
        run(&program);
        self::program("s", text);
    }
}

/// Few mutants would get past the length and the checksum, so each is also tried with those repaired.
pub fn image(bytes: &[u8]) {
    accepted(Program::from_image("a.img", bytes, &TILE));
    let (mut repaired, length) = (bytes.to_vec(), bytes.len());
    if length >= 20 {
        repaired[12..16].copy_from_slice(&(length as u32).to_le_bytes());
        let checksum = crc32fast::hash(&repaired[..length - 4]);
        repaired[length - 4..].copy_from_slice(&checksum.to_le_bytes());
    }
    if let Some(program) = accepted(Program::from_image("a.img", &repaired, &TILE)) {
        program.image().unwrap();
        run(&program);
    }
}

/// A tile that loads must be able to compile a program.
pub fn tile(text: &str) {
    match Spec::parse(text, FOLDER.path().join("tile.yaml")) {
        Ok(spec) => {
            let explicit = bowyer_specgen::emit(spec.target(), Format::Tile);
            Spec::parse(&explicit, FOLDER.path().join("tile.yaml")).unwrap();
            compile_and_run(Source::new("sum.kc", SUM), spec.target(), OptLevel::O1);
        }
        Err(error) => drop(error.to_string()),
    }
}

pub fn isa(text: &str) {
    write("isa.yaml", text);
    tile(TILE_OF_ISA);
}

pub fn space(text: &str) {
    write("sum.kc", SUM);
    _ = Space::load(&write("space.yaml", text), &[&TILE], None);
}

/// The small formats: array files, arguments, profiles and the sequences of `probe --host`.
pub fn lines(text: &str) {
    const FIRST: &str =
        "1 1\n13 BR MEM ALU DIST ALU SHIFT DIST ALU DIST ALU SHIFT DIST ALU\n1 ptr:s16\n*";
    let source = Source::new("lines.txt", text);
    let takes_array = Program::from_assembly(&Source::new("a.s", FIRST), &TILE).unwrap();
    let array = [Argument::File(write("array.txt", text))];
    accepted(takes_array.run(&array, &mut std::io::sink(), RunOptions::default()));
    accepted(text.parse::<Argument>());

    let mut options = Options::default();
    (options.profile, options.opt_level) = (Some(&source), OptLevel::O0);
    accepted(Prepared::new(
        &[Source::new("sum.kc", SUM)],
        &TILE,
        &options,
    ));

    _ = probe::host::read_sequence(&source, |_| true);
}

fn compile_and_run(source: Source, target: &Target, level: OptLevel) {
    let mut options = Options::default();
    (options.solver, options.opt_level) = (Solver::Fast, level);
    if let Some(program) = accepted(bowyer_runtime::compile(&[source], target, &options)) {
        let listing = Source::new("out.s", program.assembly());
        Program::from_assembly(&listing, target).unwrap();
        run(&program);
    }
}

fn run(program: &Program) {
    let listing = program.assembly();
    let declared = listing.lines().nth(2).unwrap().split_whitespace().skip(1);
    let argument = |kind: &str| match kind.starts_with("ptr") || kind.starts_with("common") {
        true => Argument::Array(vec![5, 1, 2, 9]),
        false => Argument::Integer(1),
    };
    let arguments: Vec<_> = declared.map(argument).collect();
    let mut options = RunOptions::default();
    options.cycle_limit = 2000;
    accepted(program.run(&arguments, &mut std::io::sink(), options));
}

/// Formats a refusal as the user would see it, and panics if it reports a bug in Bowyer.
fn accepted<T>(result: Result<T, Error>) -> Option<T> {
    let show = |error: Error| {
        let text = error.to_string();
        assert!(
            !text.ends_with("a bug in Bowyer, not in the program"),
            "{text}"
        );
    };
    result.map_err(show).ok()
}

fn write(name: &str, text: &str) -> PathBuf {
    let path = FOLDER.path().join(name);
    std::fs::write(&path, text).unwrap();
    path
}
