//! Profiles are recorded, travel between tiles and levels, and are refused when they do not fit.

use crate::{Argument, OptLevel, Options, Program, RunOptions, Solver, Source, Target, compile};
use bowyer_ir::diagnostics::Result;
use bowyer_testing::tile;

const PROGRAM: &str = "int weigh(int x) { if (x % 7 == 0) printLn(x); return x * 3; }
void run(int n) {
  int i, j, sum = 0;
  for (i = 0; i < n; i++) {
    for (j = 0; j < n; j++) sum = sum * 5 + (i ^ j);
    sum += weigh(i);
  }
  if (n < 0) for (i = 0; i > n; i--) printLn(i);
  printLn(sum);
}";
const ARGUMENTS: [Argument; 1] = [Argument::Integer(60)];

fn build<'t>(
    text: &str,
    target: &'t Target,
    opt_level: OptLevel,
    profile: Option<&str>,
) -> Result<Program<'t>> {
    let profile = profile.map(|text| Source::new("run.profile", text));
    let options = Options {
        opt_level,
        solver: Solver::Fast,
        profile: profile.as_ref(),
        ..Options::default()
    };
    compile(&[Source::new("run.kc", text)], target, &options)
}

fn record() -> String {
    let target = tile("tiny");
    let program = build(PROGRAM, &target, OptLevel::O2, None).unwrap();
    program.profile(&ARGUMENTS, &RunOptions::default()).unwrap()
}

#[test]
fn the_counts_are_those_of_the_source() {
    let profile: serde_json::Value = serde_json::from_str(&record()).unwrap();
    let counts = |function: &str| {
        let blocks = profile["blocks"].as_array().unwrap().iter();
        let own = blocks.filter(|block| block["function"] == function);
        own.map(|block| block["count"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(counts("weigh"), [60, 9, 60]);
    assert_eq!(counts("run"), [1, 61, 60, 3660, 3600, 60, 1, 0, 0, 0, 0, 1]);
}

#[test]
fn the_cost_foretells_the_cycles_on_any_tile_at_any_level() {
    let profile = record();
    for target in ["black-arrow", "dual-port"].map(tile) {
        for level in [OptLevel::O0, OptLevel::O1, OptLevel::O2] {
            let program = build(PROGRAM, &target, level, Some(&profile)).unwrap();
            let report = program
                .run(&ARGUMENTS, &mut Vec::new(), RunOptions::default())
                .unwrap();
            let ratio = report.cost.unwrap() / report.cycles.unwrap() as f64;
            assert!((0.95..1.05).contains(&ratio), "{level:?}: {report}");
        }
    }
}

#[test]
fn a_stale_or_damaged_profile_is_refused() {
    let (profile, target) = (record(), tile("tiny"));
    let verdict = |text: &str, profile: &str| {
        let error = build(text, &target, OptLevel::O0, Some(profile)).err();
        error.map(|error| error.message().to_owned())
    };
    assert_eq!(
        verdict(&format!("/* A comment. */\n{PROGRAM}"), &profile),
        None
    );
    for (from, to, cause) in [
        ("x * 3", "x * 3 + 1", "`weigh` differs near line 1"),
        ("if (n < 0) ", "", "`run` differs near line"),
        ("void run", "void walk", "started in `run`, not `walk`"),
    ] {
        let verdict = verdict(&PROGRAM.replace(from, to), &profile).unwrap();
        assert!(verdict.contains(cause), "{verdict}");
    }
    // The C library's blocks have line 0, and another version's may be any.
    let library = ",{\"function\":\"puts\",\"line\":0,\"size\":0,\"next\":[],\"count\":0}]}";
    assert_eq!(verdict(PROGRAM, &profile.replace("\n]}", library)), None);
    let extra = ",{\"function\":\"f\",\"size\":0,\"next\":[],\"count\":0}]}";
    for (from, to, cause) in [
        ("\"version\":1", "\"version\":2", "version 2"),
        ("\"count\":61", "\"count\":-61", "not a whole profile"),
        (",\"count\":61", "", "missing field `count`"),
        ("\n]}", "", "not a whole profile"),
        ("\n]}", extra, "further blocks, of `f`"),
        (&profile, "", "not a whole profile"),
    ] {
        let verdict = verdict(PROGRAM, &profile.replace(from, to)).unwrap();
        assert!(verdict.contains(cause), "{verdict}");
    }
}
