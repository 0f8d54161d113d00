//! Seeded random programs and tiles, as text. Nothing here knows how a program is compiled.

pub mod c;
pub mod host;
pub mod loops;
pub mod mir;
pub mod tangle;
pub mod tile;

use bowyer_model::Isa;
use fastrand::Rng;
use std::fmt;
use std::ops::Range;

/// Whether tests are to make their longer sweeps, as they do in CI.
pub fn thorough() -> bool {
    std::env::var_os("BOWYER_THOROUGH").is_some()
}

/// A program, with inputs to run it on.
#[derive(Clone)]
pub struct Sample {
    /// The extension of its file.
    pub language: &'static str,
    pub text: String,
    /// The same program for the host's compiler, if there is one.
    pub in_c: Option<String>,
    /// The arguments of each run.
    pub runs: Vec<Vec<Input>>,
}

/// An argument. It displays as an expression in C.
#[derive(Clone)]
pub enum Input {
    Integer(i32),
    Array(Vec<i32>),
}

impl Sample {
    /// From any of the generators.
    pub fn any(rng: &mut Rng, isa: &Isa) -> Sample {
        match rng.u8(..10) {
            0..=3 => Sample::c(rng),
            4..=6 => Sample::mir(rng),
            7 => Sample::new("mir", tangle::program(rng, isa), None, integers(rng, 1)),
            _ => Sample::loops(rng),
        }
    }

    pub fn c(rng: &mut Rng) -> Sample {
        let text = c::program(rng);
        Sample::new("kc", text.clone(), Some(text), integers(rng, 2))
    }

    pub fn mir(rng: &mut Rng) -> Sample {
        let (text, in_c) = mir::program(rng);
        Sample::new("mir", text, Some(in_c), integers(rng, 3))
    }

    /// Some of its runs fault or never end.
    pub fn loops(rng: &mut Rng) -> Sample {
        let text = loops::program(rng);
        Sample::new("kc", text.clone(), Some(text), loops::runs(rng))
    }

    fn new(
        language: &'static str,
        text: String,
        in_c: Option<String>,
        runs: Vec<Vec<Input>>,
    ) -> Sample {
        Sample {
            language,
            text,
            in_c,
            runs,
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Input::Integer(number) => number.fmt(f),
            Input::Array(numbers) => {
                let numbers: Vec<_> = numbers.iter().map(i32::to_string).collect();
                write!(f, "(int[]){{{}}}", numbers.join(","))
            }
        }
    }
}

fn integers(rng: &mut Rng, count: usize) -> Vec<Vec<Input>> {
    let run = |_| (0..count).map(|_| Input::Integer(number(rng))).collect();
    (0..3).map(run).collect()
}

/// The seeds for a test: the usual ones, unless `BOWYER_SEEDS` names others.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    std::env::var("BOWYER_SEEDS").map_or(usual, |text| parse_seeds(&text).expect("BOWYER_SEEDS"))
}

/// The seeds for a test that tries `quick` cases, or `long` in a [`thorough`] run.
pub fn sweep(quick: u64, long: u64) -> Range<u64> {
    seeds(0..if thorough() { long } else { quick })
}

/// Reads a count, or a range such as `100..500`.
pub fn parse_seeds(text: &str) -> Result<Range<u64>, std::num::ParseIntError> {
    let (start, end) = text.split_once("..").unwrap_or(("0", text));
    Ok(start.parse()?..end.parse()?)
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Small, or at the edge of some type, more often than by chance.
fn number(rng: &mut Rng) -> i32 {
    const EDGES: [i32; 8] = [127, 128, 255, -128, 32767, 65535, -32768, i32::MAX];
    match rng.u8(..4) {
        0 => pick(rng, &EDGES),
        1 => rng.i32(-i32::MAX..),
        _ => rng.i32(-9..20),
    }
}
