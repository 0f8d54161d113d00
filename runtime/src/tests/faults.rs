//! A run that faults has printed exactly what the source prints before the fault.

use crate::{Argument, OptLevel, Options, RunOptions, Solver, Source, compile};
use bowyer_testing::tile;

/// Runs `f(3, 0)` at each level and with each solver. Returns whether some loop was pipelined.
fn faults(body: &str, output: &str, cause: &str) -> bool {
    faults_with(body, output, cause, true)
}

fn faults_with(body: &str, output: &str, cause: &str, verify: bool) -> bool {
    let text = format!("int t[4]; int f(int a, int b) {{ int i, x; {body} }}");
    let mut is_pipelined = false;
    for target in ["black-arrow", "dual-port"].map(tile) {
        for opt_level in [OptLevel::O0, OptLevel::O1, OptLevel::O2] {
            for solver in [Solver::Fast, Solver::Optimal] {
                let options = Options {
                    opt_level,
                    solver,
                    effort: Some(0.01),
                    ..Options::default()
                };
                let program = compile(&[Source::new("f.kc", &*text)], &target, &options).unwrap();
                let functions = program
                    .compiled
                    .iter()
                    .flat_map(|it| it.schedule.functions.values());
                let mut blocks = functions.flat_map(|function| function.blocks.values());
                is_pipelined |= blocks.any(|block| block.pipeline.is_some());
                let run = RunOptions {
                    verify,
                    ..RunOptions::default()
                };
                let (arguments, mut printed) = ([3, 0].map(Argument::Integer), Vec::new());
                let error = program
                    .run(&arguments, &mut printed, run)
                    .unwrap_err()
                    .to_string();
                let context = format!("{body} at {opt_level:?}, {solver:?}: {error}");
                assert_eq!(String::from_utf8_lossy(&printed), output, "{context}");
                assert!(
                    error.contains(cause) && !error.contains("differ"),
                    "{context}"
                );
            }
        }
    }
    is_pipelined
}

#[test]
fn a_fault_in_a_block_keeps_its_place_among_the_prints() {
    for (statement, cause) in [
        ("x = a / b;", "division by zero"),
        ("x = t[b + 100000000];", "outside"),
        ("x = 0; t[b + 100000000] = a;", "outside"),
    ] {
        let body = format!("print(1); print(a * a * a); {statement} print(4); print(5); return x;");
        faults(&body, "127", cause);
    }
}

#[test]
fn a_fault_in_a_pipelined_loop_keeps_its_place_among_the_prints() {
    let each = |body| format!("x = 0; for (i = 0; i < a * 9; i++) {{ {body} }} return x;");
    let late_print = each("print(i * a * a * a); x += 99 / (b + 4 - i);");
    assert!(faults(&late_print, "0275481108", "division by zero"));
    let late_fault = each("x += 99 / ((b + 4 - i) * a * a * a); print(i);");
    assert!(faults(&late_fault, "0123", "division by zero"));
}

/// The test before such a loop must notice each way in which an access can go wrong.
#[test]
fn a_loop_that_prints_what_it_loads_prints_all_that_is_in_memory() {
    let end = tile("black-arrow").datapath.memory;
    for (first, step, trips, output, cause) in [
        (end - 12, 4, "a * 9", "000", "outside"),
        (end - 76, 4, "20", "0000000000000000000", "outside"),
        (end - 8, 1 << 30, "a + 2", "0", "outside"),
        (end - 398, 4, "a * 9", "", "not a multiple of 4"),
    ] {
        let load = format!("*(int *)(b + {first} + {step} * i)");
        let body = format!("for (i = 0; i < {trips}; i++) print({load}); return 0;");
        // `--verify` would refuse the literal address.
        assert!(faults_with(&body, output, cause, false));
    }
}
