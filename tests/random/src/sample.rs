//! A program from any of the generators, ready to run.

use crate::choice::number;
use crate::features::Features;
use crate::input::Input;
use crate::{c, control, kernels, loops, mapped, mir, nests, unstructured};
use bowyer_model::Isa;
use fastrand::Rng;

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

impl Sample {
    /// From any of the generators.
    pub fn any(rng: &mut Rng, isa: &Isa) -> Sample {
        match rng.u8(..10) {
            0..=3 => Sample::c(rng),
            4..=6 => Sample::mir(rng),
            7 => Sample::new(
                "mir",
                unstructured::program(rng, isa),
                None,
                integers(rng, 1),
            ),
            _ => Sample::loops(rng),
        }
    }

    /// With what a tile's features are meant for. It is C if it `uses_clang`, and else Kudzul-C.
    pub fn kernels(rng: &mut Rng, isa: &Isa, features: Features, uses_clang: bool) -> Sample {
        let text = kernels::program(rng, isa, features, uses_clang);
        let language = if uses_clang { "c" } else { "kc" };
        Sample::new(language, text.clone(), Some(text), integers(rng, 2))
    }

    /// With loops for the vectoriser. It is C if it `uses_clang`, and else Kudzul-C.
    pub fn nests(rng: &mut Rng, uses_clang: bool) -> Sample {
        let (text, runs) = nests::program(rng, uses_clang);
        let language = if uses_clang { "c" } else { "kc" };
        Sample::new(language, text.clone(), Some(text), runs)
    }

    /// With branches, calls and recursion. It is C if it `uses_clang`, and else Kudzul-C.
    pub fn control(rng: &mut Rng, uses_clang: bool) -> Sample {
        let text = control::program(rng, uses_clang);
        let language = if uses_clang { "c" } else { "kc" };
        Sample::new(language, text.clone(), Some(text), integers(rng, 2))
    }

    /// With loops for several streams. It is C if it `uses_clang`, and else Kudzul-C.
    pub fn mapped(rng: &mut Rng, uses_clang: bool) -> Sample {
        let text = mapped::program(rng, uses_clang);
        let language = if uses_clang { "c" } else { "kc" };
        Sample::new(language, text.clone(), Some(text), integers(rng, 2))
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

fn integers(rng: &mut Rng, count: usize) -> Vec<Vec<Input>> {
    let run = |_| (0..count).map(|_| Input::Integer(number(rng))).collect();
    (0..3).map(run).collect()
}
