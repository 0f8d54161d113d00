//! Seeded random programs on seeded random valid tiles.
//!
//! `BOWYER_SEEDS=100..500` runs those seeds instead of the usual few. A failure keeps its files and
//! prints the command that repeats it.

mod kudzul;
mod mir;
mod tile;

use crate::harness::{Case, assert_all_pass, native};
use fastrand::Rng;
use std::fs;
use std::ops::Range;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("BOWYER_SEEDS") else {
        return 0..40;
    };
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| {
        text.parse()
            .expect("BOWYER_SEEDS is a count, or a range such as 100..500")
    };
    number(start)..number(end)
}

/// `generate` gives a program of three integer arguments, and the same program in C.
fn check(file: &str, generate: fn(&mut Rng) -> (String, String)) {
    assert_all_pass(seeds().map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let mut folder = tempfile::Builder::new()
            .prefix(&format!("bowyer-seed-{seed}-"))
            .tempdir()
            .unwrap();
        let (program, tile) = (folder.path().join(file), folder.path().join("tile.yaml"));
        let (text, in_c) = generate(&mut rng);
        fs::write(&program, text).unwrap();
        fs::write(&tile, tile::valid(&mut rng)).unwrap();
        let arguments: Vec<String> = (0..3).map(|_| number(&mut rng).to_string()).collect();
        let case = Case {
            program,
            expected: native(&in_c, &arguments),
            arguments,
        };
        let level = pick(&mut rng, &["-O0", "-O1", "-O2"]);
        let objective = pick(&mut rng, &["time", "time", "bundles", "instructions"]);
        let runs: [&[&str]; 3] = [
            &["-O0", "--solver=fast"],
            &["-O2", "--solver=fast"],
            &[level, "--objective", objective, "--time-limit=0.3"],
        ];
        let result = runs
            .iter()
            .try_for_each(|options| case.judge(&tile, options).map(drop));
        folder.disable_cleanup(result.is_err());
        result
    }));
}

#[test]
fn kudzul_programs_print_what_the_host_prints() {
    check("random.kc", |rng| {
        let program = kudzul::program(rng);
        (program.clone(), program)
    });
}

#[test]
fn mir_programs_print_what_the_host_prints() {
    check("random.mir", mir::program);
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// Small, or at the edge of some type, more often than by chance.
fn number(rng: &mut Rng) -> i32 {
    match rng.u8(..4) {
        0 => pick(
            rng,
            &[
                127,
                128,
                255,
                -128,
                32767,
                65535,
                -32768,
                i32::MAX,
                -i32::MAX,
            ],
        ),
        1 => rng.i32(-i32::MAX..),
        _ => rng.i32(-9..20),
    }
}
