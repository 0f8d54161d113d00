//! A quick slice of each campaign, and the driver on cases that are made to fail.

#[path = "../../common/mod.rs"]
mod common;

use crate::driver::{Case, Driver, FAILED, Failure, Tally};
use crate::{mutants, pairs, proofs, richer, rtl};
use bowyer_random::Features;
use bowyer_workbench::rtl::Tool;
use std::path::Path;
use std::time::Duration;

fn driver(out: &Path) -> Driver {
    Driver {
        out: out.into(),
        timeout: Duration::from_secs(600),
        attempts: 200,
    }
}

/// Failures stay in `target/campaign`.
fn slice<C: Case>(seeds: u64, make: impl FnMut(u64) -> C) -> Tally {
    let out = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/campaign");
    let tally = driver(&out).run(0..seeds, make);
    assert_eq!(tally.count(FAILED), 0, "\n{tally}");
    tally
}

const RATES: pairs::Rates = pairs::Rates {
    optimal: 9,
    host: 7,
    clang: 0,
    full_c: 0,
    nests: 0,
    control: 4,
    streams: 0,
    again: 5,
    effort: 0.012,
};

#[test]
fn the_checker_accepts_no_harmful_mutant() {
    let tally = slice(40, mutants::cases(RATES, Features::NONE));
    assert!(tally.count("refused and harmful") > 400, "{tally}");
    assert!(tally.count("accepted and harmless") > 0, "{tally}");
}

#[test]
fn random_programs_run_right_on_random_tiles() {
    let tally = slice(200, pairs::cases(RATES, Features::NONE));
    assert!(tally.count("runs beside the interpreter") > 550, "{tally}");
    assert!(
        tally.count("with the optimal solver, improved") > 0,
        "{tally}"
    );
    assert!(tally.count("with a pipelined loop") > 0, "{tally}");
}

#[test]
fn mapped_loops_run_right_on_tiles_with_several_sequencers() {
    let rates = pairs::Rates {
        streams: 1,
        optimal: 0,
        again: 0,
        ..RATES
    };
    let tally = slice(48, pairs::cases(rates, Features::ALL));
    for words in ["mapped", "reduction", "take turns"] {
        let count = tally.count(&format!("with a mapped loop whose remark says `{words}`"));
        assert!(count > 4, "{tally}");
    }
}

#[test]
fn random_tiles_pass_the_lint_and_agree_with_their_verilog() {
    if !common::available("iverilog", &["-V"]) {
        return;
    }
    let effort = rtl::Effort {
        rounds: 2,
        built_in: 16.try_into().unwrap(),
        cycles: 1000,
        streams: 0,
        tool: Tool::Icarus,
        no_lint: !common::available("verilator", &["--version"]),
    };
    let tally = slice(4, rtl::cases(effort, Features::ALL));
    assert!(
        tally.count("runs of programs compared to their end") >= 2,
        "{tally}"
    );
}

#[test]
fn random_grids_agree_with_their_verilog() {
    if common::available("iverilog", &["-V"]) && common::available("verilator", &["--version"]) {
        let tally = slice(3, rtl::grid_cases(Tool::Icarus));
        let finished = tally.count("runs of listings compared to their end");
        assert!(finished >= 8, "{tally}");
    }
}

#[test]
fn the_verilog_of_our_own_tiles_agrees_on_every_operation() {
    if !common::available("iverilog", &["-V"]) {
        return;
    }
    let tiles = if bowyer_random::thorough() {
        vec![]
    } else {
        vec!["fpu".into(), "tiny".into()]
    };
    let selection = rtl::Selection {
        tiles,
        programs: vec!["set-a/fib.kc".into()],
        rounds: 1,
        cycles: None,
        tool: Tool::Icarus,
    };
    let tally = rtl::run_tiles(&selection, tempfile::tempdir().unwrap().path());
    assert_eq!(tally.count(FAILED), 0, "{tally}");
    assert!(
        tally.count("operations at a type on a unit, issued") > 2000,
        "{tally}"
    );
}

#[test]
fn most_programs_gain_from_a_richer_tile() {
    let out = tempfile::tempdir().unwrap();
    let tally = driver(out.path()).run(0..6, richer::cases());
    assert!(tally.count("faster on the richer tile") >= 2, "{tally}");
    assert!(tally.count(FAILED) <= 1, "{tally}");
}

#[test]
fn programs_use_what_richer_tiles_offer() {
    let tally = slice(120, pairs::cases(RATES, Features::ALL));
    for kind in [
        "a 64-bit computation",
        "a branch that stalled",
        "a branch to a register",
        "a compare-and-branch",
        "a long immediate",
        "a move to or from a state",
        "a stepping load",
        "accesses that met in a bank",
        "an operation on a narrow unit",
        "an operation that occupies its unit",
        "an operation with its own latency",
    ] {
        assert!(
            tally.count(&format!("issued {kind}")) > 0,
            "{kind}:\n{tally}"
        );
    }
}

#[test]
fn loop_nests_run_right() {
    let rates = pairs::Rates { nests: 1, ..RATES };
    let tally = slice(48, pairs::cases(rates, Features::ALL));
    assert_eq!(tally.count("loop nests"), 48, "{tally}");
    assert_eq!(tally.count("loop nests with a run left out"), 0, "{tally}");
    for kind in ["load", "store", "computation"] {
        let count = tally.count(&format!("loop nests that issued a vector {kind}"));
        assert!(count >= 12, "{tally}");
    }
}

#[test]
fn seeds_that_once_failed_pass() {
    let another_kernel_makes_a_worse_whole = 12096;
    let a_store_waits_for_a_load_that_leaves_the_window = 76032;
    for seed in [
        another_kernel_makes_a_worse_whole,
        a_store_waits_for_a_load_that_leaves_the_window,
    ] {
        let out = tempfile::tempdir().unwrap();
        let tally = driver(out.path()).run(seed..seed + 1, pairs::cases(RATES, Features::NONE));
        assert_eq!(tally.count("with the optimal solver"), 1, "{tally}");
    }
}

#[test]
fn proofs_agree_with_the_exhaustive_search() {
    let tally = slice(60, proofs::cases(proofs::USUAL_STEPS / 4, Features::NONE));
    assert!(
        tally.count("proved at the search's optimum") > 30,
        "{tally}"
    );
    assert!(tally.count("searched, with a loop") > 0, "{tally}");
}

#[test]
fn proofs_hold_on_tiles_that_stall_and_have_limits() {
    let features: Features = "occupancy,slow-branch,immediates,stepping".parse().unwrap();
    let tally = slice(64, proofs::cases(proofs::USUAL_STEPS / 4, features));
    for feature in features.iter() {
        assert!(
            tally.count(&format!("searched, with `{feature}`")) > 4,
            "{tally}"
        );
    }
}

/// It panics on an `x` before a `y`, fails in another way on a lone `x`, and hangs on a `z`.
#[derive(Clone)]
struct Letters(String);

impl Case for Letters {
    fn check(&self, _: &mut Tally) -> Result<(), Failure> {
        while self.0.contains('z') {
            std::thread::park();
        }
        let Some((_, rest)) = self.0.split_once('x') else {
            return Ok(());
        };
        assert!(!rest.contains('y'));
        Err(Failure::new("a lone x", ""))
    }

    fn smaller(&self, skip: usize) -> impl Iterator<Item = Option<Self>> {
        let without = |at| Some(Letters([&self.0[..at], &self.0[at + 1..]].concat()));
        (skip..self.0.len()).map(without)
    }

    fn files(&self) -> Vec<(String, String)> {
        vec![("letters".into(), self.0.clone())]
    }
}

#[test]
fn a_panic_is_caught_and_shrunk() {
    let out = tempfile::tempdir().unwrap();
    let make = |seed| Letters(["fine", "an ox may pull", "fine"][seed as usize].into());
    let tally = driver(out.path()).run(0..3, make);
    assert_eq!((tally.count("cases"), tally.count(FAILED)), (3, 1));
    assert_eq!(std::fs::read(out.path().join("1/letters")).unwrap(), b"xy");
}

#[test]
fn a_hang_is_saved_and_ends_the_run() {
    let out = tempfile::tempdir().unwrap();
    let impatient = Driver {
        timeout: Duration::from_millis(10),
        ..driver(out.path())
    };
    let tally = impatient.run(0..3, |_| Letters("z".into()));
    assert_eq!((tally.count("cases"), tally.count(FAILED)), (1, 1));
    assert!(out.path().join("0/failure.txt").exists());
}
