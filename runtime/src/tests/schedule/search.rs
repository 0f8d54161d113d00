//! What the search promises besides right code, which the checker and the whole-program tests see to.

use crate::{Objective, OptLevel, Options, Report, Solver, Source, Target, compile};
use bowyer_specgen::Spec;
use bowyer_testing::tile;
use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

const SORT: &str = "void sort(int *x, int n) {
    int i, j, t;
    for (i = 1; i < n; i++)
        for (j = i; j > 0; j--)
            if (x[j] < x[j - 1]) { t = x[j]; x[j] = x[j - 1]; x[j - 1] = t; }
}";

fn options(solver: Solver) -> Options<'static> {
    Options {
        solver,
        effort: Some(0.1),
        ..Options::default()
    }
}

fn compiled(text: &str, target: &Target, options: &Options) -> (Report, String) {
    let program = compile(&[Source::new("test.kc", text)], target, options).unwrap();
    (program.report(), program.assembly())
}

/// Independent products and sums, too many for one model.
fn wide_block(lanes: usize) -> String {
    let lane = |i| format!("y[{i}] = (x[{i}] * a + b) ^ (x[{i}] - {i}) * (b + {i});\n");
    let lanes: String = (0..lanes).map(lane).collect();
    format!("void wide(int *restrict x, int *restrict y, int a, int b) {{\n{lanes}}}")
}

#[test]
fn counting_the_buses_bounds_a_block() {
    let unlinked = "{name: unlinked, isa: black-arrow-0.5, buses: 1, registers: 8, units: [
        {type: BR, neighbours: []}, {type: MEM, neighbours: []}, {type: MEM, neighbours: []},
        {type: ALU, neighbours: []}, {type: ALU, neighbours: []}]}";
    let target = Spec::parse(unlinked, "unlinked.yaml")
        .unwrap()
        .into_target();
    let steps: String = (0..5).map(|i| format!("y[{i}] = x[{i}] + 7;")).collect();
    let text = format!("void f(int *restrict x, int *restrict y) {{ {steps} }}");
    // Ten values cross the one bus, after a load and before a store.
    let (routed, _) = compiled(&text, &target, &options(Solver::Fast));
    assert_eq!(routed.lower_bound, Some(12.0));
    let (best, _) = compiled(&text, &target, &options(Solver::Optimal));
    assert!(best.optimal && best.cost >= routed.lower_bound, "{best}");
}

#[test]
fn an_interrupted_search_gives_the_routers_schedule_and_a_true_bound() {
    let target = tile("tiny");
    let options = |solver| Options {
        opt_level: OptLevel::O1,
        ..options(solver)
    };
    let interrupted = Options {
        interrupt: Arc::new(AtomicBool::new(true)),
        ..options(Solver::Optimal)
    };
    let (cut_short, _) = compiled(SORT, &target, &interrupted);
    let (routed, _) = compiled(SORT, &target, &options(Solver::Fast));
    let (best, _) = compiled(SORT, &target, &options(Solver::Optimal));
    assert_eq!(cut_short.cost, routed.cost);
    assert!(best.optimal && !cut_short.optimal);
    assert!(cut_short.lower_bound <= best.cost);
}

#[test]
fn progress_closes_in_on_the_result_from_both_sides() {
    for objective in [Objective::Time, Objective::Bundles, Objective::Instructions] {
        let seen = RefCell::new(Vec::new());
        let watch = |progress| seen.borrow_mut().push(progress);
        let options = Options {
            objective,
            on_progress: Some(&watch),
            ..options(Solver::Optimal)
        };
        let (report, _) = compiled(SORT, &tile("tiny"), &options);
        let seen = seen.borrow();
        assert!(seen.len() > 1);
        for step in seen.iter() {
            assert!(Some(step.cost) >= report.cost, "{step:?}, then {report}");
            assert!(
                Some(step.lower_bound) <= report.lower_bound,
                "{step:?}, then {report}"
            );
        }
    }
}

#[test]
fn a_value_that_starts_several_variables_is_counted_for_each() {
    let text = "int f(int n, int start) {
        register int i = start, j = start, k = start, l = start, m = start, p = start;
        while (i < n) { i = i + j; j = j + k; k = k + l; l = l + m; m = m + p; p = p + start; }
        return i;
    }";
    let options = Options {
        objective: Objective::Instructions,
        opt_level: OptLevel::O0,
        ..options(Solver::Optimal)
    };
    let (report, _) = compiled(text, &tile("tiny"), &options);
    // It is 19 if one register may serve them all.
    assert!(report.lower_bound >= Some(21.0), "{report}");
    assert!(report.lower_bound <= report.cost, "{report}");
}

#[test]
fn windows_shorten_a_long_block_and_repeat_exactly() {
    let (text, target) = (wide_block(24), tile("dual-port"));
    let (routed, _) = compiled(&text, &target, &options(Solver::Fast));
    let first = compiled(&text, &target, &options(Solver::Optimal));
    assert!(first.0.cost < routed.cost, "{}, from {routed}", first.0);
    assert_eq!(first, compiled(&text, &target, &options(Solver::Optimal)));
}
