//! The programs and the extended instruction sets under `examples`.

use crate::harness::{Case, ROOT, Run, assert_all_pass, available, tile_file};
use std::fs;
use std::path::{Path, PathBuf};

fn example(path: &str) -> PathBuf {
    Path::new(ROOT).join("examples").join(path)
}

fn run(program: &str, tile: &Path) -> Run {
    let case = Case::from_source(&example(program), &example(program));
    case.run(tile, &["--time-limit=2"])
        .unwrap_or_else(|failure| panic!("{failure}"))
}

#[test]
fn the_example_programs_print_what_the_host_prints() {
    let paths = fs::read_dir(example("programs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let programs = paths.filter(|path| path.extension().is_some_and(|extension| extension == "kc"));
    let judge = |path: PathBuf| {
        Case::from_source(&path, &path)
            .judge(&tile_file("black-arrow"), &["--time-limit=1"])
            .map(drop)
    };
    assert_all_pass(programs.map(judge));
}

#[test]
fn the_first_example_is_proved_optimal() {
    let path = example("programs/gcd.kc");
    let run = Case::from_source(&path, &path).judge(&tile_file("black-arrow"), &[]);
    assert_eq!(
        run.unwrap_or_else(|failure| panic!("{failure}")).report["optimal"],
        true
    );
}

#[test]
fn multiply_accumulate_shortens_a_dot_product() {
    if !available("clang", &["--version"]) {
        return;
    }
    let tile = example("extensions/mac-tile.yaml");
    let folder = tempfile::tempdir().unwrap();
    let without = folder.path().join("plain.yaml");
    fs::write(
        &without,
        fs::read_to_string(&tile)
            .unwrap()
            .replace("mac-isa.yaml", "black-arrow-0.5"),
    )
    .unwrap();
    let (fused, plain) = (
        run("extensions/dot.c", &tile),
        run("extensions/dot.c", &without),
    );
    assert!(fused.listing.contains(" imac "));
    assert!(fused.report["cycles"].as_u64() < plain.report["cycles"].as_u64());
}

#[test]
fn a_float_filter_gives_the_hosts_results_on_a_floating_point_unit() {
    if !available("clang", &["--version"]) {
        return;
    }
    let hard = run("extensions/fir.c", &example("extensions/fpu-tile.yaml"));
    for operation in ["fadd", "fmul", "fdiv", "itof", "ftoi"] {
        assert!(
            hard.listing.contains(&format!(" {operation} ")),
            "{operation}"
        );
    }
    let soft = run("extensions/fir.c", &tile_file("black-arrow"));
    assert!(hard.report["cycles"].as_u64() < soft.report["cycles"].as_u64());
}
