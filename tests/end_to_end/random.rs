//! A few random programs on random tiles, through the command and past the referee.
//!
//! `BOWYER_SEEDS=100..500` runs those seeds instead. A failure keeps its files, and prints the
//! command that repeats it.

use crate::harness::{Case, assert_all_pass};
use bowyer_random::tile::{ANY, Tile};
use bowyer_random::{Sample, host, pick};
use fastrand::Rng;
use std::fs;

fn check(generate: fn(&mut Rng) -> Sample) {
    assert_all_pass(bowyer_random::sweep(3, 8).map(|seed| {
        let rng = &mut Rng::with_seed(seed);
        let mut folder = tempfile::tempdir().unwrap();
        let (sample, tile) = (generate(rng), folder.path().join("tile.yaml"));
        let case = Case {
            program: folder.path().join(format!("{seed}.{}", sample.language)),
            expected: host::output(&sample.in_c.unwrap(), &sample.runs[0])?,
            arguments: sample.runs[0].iter().map(ToString::to_string).collect(),
        };
        fs::write(&case.program, sample.text).unwrap();
        fs::write(&tile, Tile::random(rng, &ANY).design.to_string()).unwrap();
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
