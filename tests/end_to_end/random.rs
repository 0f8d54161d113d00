//! A few random programs on random tiles, through the command and past the referee.
//!
//! `BOWYER_SEEDS=100..500` runs those seeds instead. A failure keeps its files, and prints the
//! command that repeats it.

use crate::harness::{Case, assert_all_pass, tile_file};
use bowyer_random::tile::{ANY, Tile};
use bowyer_random::{Features, Input, Sample, host, pick};
use fastrand::Rng;
use std::fs;
use std::path::Path;

/// The sample's first run, with its files in `folder`.
fn case(sample: Sample, seed: u64, folder: &Path) -> Result<Case, String> {
    let argument = |(number, input): (usize, &Input)| match input {
        Input::Integer(integer) => integer.to_string(),
        Input::Array(words) => {
            let file = folder.join(format!("{number}.txt"));
            fs::write(
                &file,
                String::from_iter(words.iter().map(|it| format!("{it}\n"))),
            )
            .unwrap();
            format!("@{}", file.display())
        }
    };
    let case = Case {
        program: folder.join(format!("{seed}.{}", sample.language)),
        expected: host::output(&sample.in_c.unwrap(), &sample.runs[0])?,
        arguments: sample.runs[0].iter().enumerate().map(argument).collect(),
    };
    fs::write(&case.program, sample.text).unwrap();
    Ok(case)
}

fn check(generate: fn(&mut Rng) -> Sample) {
    assert_all_pass(bowyer_random::sweep(3, 8).map(|seed| {
        let rng = &mut Rng::with_seed(seed);
        let mut folder = tempfile::tempdir().unwrap();
        let case = case(generate(rng), seed, folder.path())?;
        let tile = folder.path().join("tile.yaml");
        // The referee knows every key of a tile, but only the built-in instruction set.
        let keys: Features = "occupancy,slow-branch,banks".parse().unwrap();
        let design = Tile::with(keys.some(rng), rng, &ANY).design;
        fs::write(&tile, design.to_string()).unwrap();
        let result = ["--solver=fast", "--time-limit=0.2"]
            .into_iter()
            .try_for_each(|solver| {
                let level = pick(rng, &["-O0", "-O1", "-O2"]);
                case.judge(&tile, &[level, solver]).map(drop)
            });
        folder.disable_cleanup(result.is_err());
        result
    }));
}

#[test]
fn kudzul_programs_print_what_the_host_prints() {
    check(Sample::c);
}

#[test]
fn mir_programs_print_what_the_host_prints() {
    check(Sample::mir);
}

#[test]
fn loop_nests_print_what_the_host_prints() {
    assert_all_pass(bowyer_random::sweep(4, 12).map(|seed| {
        let mut folder = tempfile::tempdir().unwrap();
        let sample = Sample::nests(&mut Rng::with_seed(seed), false);
        let case = case(sample, seed, folder.path())?;
        let result = case.judge(&tile_file("black-arrow"), &["--solver=fast"]);
        folder.disable_cleanup(result.is_err());
        result.map(drop)
    }));
}
