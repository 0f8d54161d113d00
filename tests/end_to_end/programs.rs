//! Every program under `tests/programs`, on every shipped tile, with both solvers. A quick run
//! gives each program one or two of those six pairs.

use crate::harness::{Case, ROOT, assert_all_pass, bowyer, printed, tile_file};
use bowyer_random::stride;
use std::fs;
use std::path::{Path, PathBuf};

const TILES: [&str; 3] = ["black-arrow", "dual-port", "tiny"];

fn folder() -> PathBuf {
    Path::new(ROOT).join("tests/programs")
}

fn case(program: &Path) -> Case {
    Case::from_source(program, &program.with_extension("kc"))
}

/// MIR at `-O0` is the thesis's problem, and Kudzul-C at the default level is what users run.
fn check_set(set: &str) {
    let mut paths: Vec<_> = fs::read_dir(folder().join(set))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    let (mut results, mut turns) = (Vec::new(), 0..);
    for path in paths {
        let level = match path.extension().and_then(|extension| extension.to_str()) {
            Some("mir") => "-O0",
            Some("kc") => "-O2",
            _ => continue,
        };
        let case = case(&path);
        let solvers = ["--solver=fast", "--time-limit=0.25"];
        let pairs = (TILES.iter()).flat_map(|tile| solvers.map(|solver| (tile_file(tile), solver)));
        // Five shares no factor with the six pairs, so successive programs get different ones.
        for (tile, solver) in pairs {
            if turns.next().is_some_and(|turn| turn % stride(5) == 0) {
                results.push(case.judge(&tile, &[level, solver]).map(drop));
            }
        }
    }
    assert_all_pass(results);
}

#[test]
fn set_a_runs_everywhere() {
    check_set("set-a");
}

#[test]
fn set_b_runs_everywhere() {
    check_set("set-b");
}

#[test]
fn wide_blocks_run_everywhere() {
    check_set("set-w");
}

#[test]
fn loops_run_everywhere() {
    check_set("loops");
}

#[test]
fn stores_whose_guards_fail_do_not_collide() {
    let case = case(&folder().join("guarded-stores.kc"));
    let run = case.judge(&tile_file("dual-port"), &["--solver=fast"]);
    run.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn the_best_known_costs_are_reached_and_proved() {
    let table = fs::read_to_string(folder().join("reference.tsv")).unwrap();
    let rows = table
        .lines()
        .map(|line| line.split('\t').collect::<Vec<_>>());
    assert_all_pass(rows.filter(|row| row.get(2) == Some(&"yes")).map(|row| {
        let case = case(&folder().join(row[0]).with_extension("mir"));
        let report = case.judge(&tile_file("black-arrow"), &["-O0"])?.report;
        match report["optimal"] == true && report["cost"].as_f64() <= row[1].parse().ok() {
            true => Ok(()),
            false => Err(format!(
                "{} is known to cost {}, but gives {report}",
                row[0], row[1]
            )),
        }
    }));
}

#[test]
fn every_objective_gives_right_code_no_worse_than_the_router() {
    let (case, tile) = (
        case(&folder().join("set-a/fib.mir")),
        tile_file("black-arrow"),
    );
    for objective in ["time", "bundles", "instructions"] {
        let report = |solver| {
            let options = ["-O0", "--objective", objective, "--solver", solver];
            case.judge(&tile, &options)
                .unwrap_or_else(|failure| panic!("{failure}"))
                .report
        };
        let (best, routed) = (report("optimal"), report("fast"));
        assert_eq!(best["optimal"], true, "{objective}");
        assert!(
            best["cost"].as_f64() <= routed["cost"].as_f64(),
            "{objective}"
        );
        if objective != "time" {
            assert_eq!(best["cost"].as_f64(), best[objective].as_f64());
        }
    }
}

/// Two processes that agree also show that the same input gives the same bytes.
#[test]
fn a_tile_by_name_and_by_path_gives_the_same_bytes() {
    let jobs = [
        ("set-a/mm.mir", "-O0", "black-arrow"),
        ("set-a/fib.kc", "-O2", "tiny"),
        ("loops/dot.kc", "-O2", "dual-port"),
    ];
    for (program, level, tile) in jobs {
        let program = folder().join(program);
        for solver in ["fast", "optimal"] {
            let compile = |tile: &str| {
                let words = [
                    "compile",
                    program.to_str().unwrap(),
                    level,
                    "--solver",
                    solver,
                    "--target",
                    tile,
                ];
                printed(&bowyer(words)).unwrap()
            };
            assert_eq!(compile(tile), compile(tile_file(tile).to_str().unwrap()));
        }
    }
}
