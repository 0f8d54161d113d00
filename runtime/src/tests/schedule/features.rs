//! How good the schedules are where results, states and resources constrain them.

use super::builder::{Builder, Counter, number};
use super::machine::{Outcome, run, tile};
use crate::{Solver, Target};
use bowyer_machine::lir::Operand::Value;
use bowyer_machine::lir::{Action, Block, FunctionId, Program};
use bowyer_model::CopyKind;

/// Two of each unit that computes, all of them neighbours.
fn linked(counts: [u32; 3], keys: &str, branch_latency: u32) -> Target {
    let unit = |name| format!("{{type: {name}, neighbours: [1, 2, 3, 4, 5, 6]}}");
    let units = ["MEM", "MEM", "ALU", "ALU", "MAC", "MAC"]
        .map(unit)
        .join(", ");
    let branch = format!("{{type: BR, neighbours: [3, 4], latency: {branch_latency}}}");
    tile(
        counts,
        &format!("buses: 2\nregisters: 8\n{keys}\nunits: [{branch}, {units}]"),
    )
    .unwrap()
}

fn both(program: &Program, target: &Target) -> [Outcome; 2] {
    [Solver::Fast, Solver::Optimal].map(|solver| run(program, target, solver, 0.2))
}

/// The length of one of the main function's blocks, and its moves.
fn block(outcome: &Outcome, block: u32) -> (u32, Vec<CopyKind>) {
    let code = &outcome.schedule.functions[FunctionId::from_u32(0)].blocks[Block::from_u32(block)];
    let moves = code.steps.iter().filter_map(|step| match step.action {
        Action::Move { kind, .. } => Some(kind),
        Action::Issue { .. } => None,
    });
    (code.length, moves.collect())
}

/// Prints the dot product of words 0 to 19 and words 100 to 119.
fn dot_product(code: &mut Builder) {
    let zero = code.value("wide.1s32", &[number(0)]);
    let initial = [code.constant(0), code.constant(400), code.mark(zero, "acc")];
    let last = code.repeat((20, Counter::State), &initial, |code, carried| {
        let [a, b] = [0, 1].map(|it| code.add("ldpi.1s32", &[Value(carried[it]), number(4)]));
        let sum = code.value("mac.1s32", &[a[0], b[0], carried[2]].map(Value));
        vec![a[1], b[1], sum]
    });
    let sum = code.value("fold.1s64", &[Value(last[2])]);
    code.add("printLn.1s32", &[Value(sum)]);
}

#[test]
fn pointers_accumulators_and_counters_go_round_a_loop_without_a_move() {
    let target = linked([1, 1, 1], "", 3);
    let mut code = Builder::new(&target);
    dot_product(&mut code);
    for outcome in both(&code.finish(), &target) {
        assert_eq!(outcome.output, "21470\n");
        assert_eq!(block(&outcome, 1), (2, vec![]), "{}", outcome.listing);
    }
}

#[test]
fn the_inner_loop_keeps_a_scarce_counter_and_the_outer_is_saved_round_it() {
    for (counters, is_saved) in [(1, true), (2, false)] {
        let target = linked([1, counters, 1], "", 1);
        let mut code = Builder::new(&target);
        code.repeat((3, Counter::State), &[], |code, _| {
            dot_product(code);
            vec![]
        });
        for outcome in both(&code.finish(), &target) {
            assert_eq!(outcome.output, "21470\n".repeat(3));
            // A free slot of the inner loop may finish saving the outer counter, but no state moves there.
            let (length, moves) = block(&outcome, 2);
            let moves_state = |it: &CopyKind| matches!(it, CopyKind::Get(..) | CopyKind::Set(..));
            assert_eq!(length, 2, "{}", outcome.listing);
            assert!(!moves.iter().any(moves_state), "{}", outcome.listing);
            let is_get = |it: &CopyKind| matches!(it, CopyKind::Get(..));
            assert_eq!(block(&outcome, 1).1.iter().any(is_get), is_saved);
        }
    }
}

#[test]
fn a_count_may_outlive_the_loop_that_counts_it_down() {
    let target = linked([1, 1, 1], "", 1);
    let mut code = Builder::new(&target);
    code.repeat((5, Counter::Printed), &[], |_, _| vec![]);
    for outcome in both(&code.finish(), &target) {
        assert_eq!((&*outcome.output, block(&outcome, 1)), ("5\n", (1, vec![])));
    }
}

#[test]
fn a_call_within_a_loop_loses_neither_counter_nor_accumulator() {
    let target = linked([1, 1, 1], "", 2);
    let mut code = Builder::new(&target);
    let first = code.value("mul.1s32", &[number(1 << 20), number(1 << 20)]);
    let last = code.repeat((4, Counter::State), &[first], |code, carried| {
        let sum = code.value("mac.1s32", &[number(1), number(1), Value(carried[0])]);
        code.call();
        vec![sum]
    });
    let folded = code.value("fold.1s64", &[Value(last[0])]);
    code.add("printLn.1s32", &[Value(folded)]);
    for outcome in both(&code.finish(), &target) {
        assert_eq!(outcome.output, "260\n");
        assert_eq!(outcome.schedule.cost, outcome.cycles);
    }
}

/// The bound without search, and the proved optimum, of one block with these operations.
fn bounds(target: &Target, name: &str, operands: &[[i32; 2]]) -> (f64, f64) {
    let mut code = Builder::new(target);
    (operands.iter()).for_each(|it| _ = code.add(name, &it.map(number)));
    let [fast, best] = both(&code.finish(), target);
    assert!(best.schedule.optimal);
    assert_eq!(
        (best.schedule.cost, fast.schedule.cost),
        (best.cycles, fast.cycles)
    );
    (fast.schedule.lower_bound, best.schedule.cost)
}

#[test]
fn a_busy_unit_starts_nothing_else() {
    // Two dividers take three turns of five cycles.
    let target = linked([1, 1, 1], "", 1);
    assert_eq!(bounds(&target, "divmod.1s32", &[[9, 2]; 5]), (15.0, 15.0));
}

#[test]
fn long_immediates_are_spread_over_bundles() {
    let target = linked([1, 1, 1], "immediates: {bits: 8, long: 1}", 1);
    assert_eq!(bounds(&target, "iadd.1s32", &[[127, -128]; 4]), (2.0, 2.0));
    assert_eq!(bounds(&target, "iadd.1s32", &[[128, -128]; 4]), (4.0, 4.0));
}

#[test]
fn accesses_to_one_bank_do_not_share_a_cycle() {
    let target = linked([1, 1, 1], "banks: {count: 2, bytes: 16}", 1);
    let loads = |addresses: [i32; 4]| bounds(&target, "ld.1s32", &addresses.map(|it| [it, 0])).1;
    assert_eq!(loads([0, 4, 16, 48]), 2.0);
    assert_eq!(loads([0, 4, 32, 48]), 3.0);
}

#[test]
fn a_branch_takes_its_quicker_form_only_where_that_pays() {
    // The quick form takes the one long immediate, so it needs a bundle to itself.
    for (latency, cost) in [(1, 1.0), (4, 2.0)] {
        let target = linked([1, 1, 1], "immediates: {bits: 8, long: 1}", latency);
        let mut code = Builder::new(&target);
        code.constant(1000);
        let target_label = bowyer_machine::lir::Operand::Target;
        code.add("jump", &[target_label]);
        code.or("brne.1s32", &[number(1000), number(0), target_label]);
        code.function.blocks[Block::from_u32(0)].taken = 1.0;
        let best = run(&code.finish(), &target, Solver::Optimal, 0.2);
        assert!(best.schedule.optimal);
        assert_eq!((best.schedule.cost, best.cycles), (cost, cost));
    }
}

#[test]
fn a_block_that_never_runs_does_not_hinder_a_proof() {
    let target = linked([1, 1, 1], "", 1);
    let mut code = Builder::new(&target);
    let (start, flag) = (
        code.constant(5),
        code.value("less.1s32", &[number(0), number(1)]),
    );
    let joined = code.unless((flag, true), &[start], |code| {
        let sums = [1, 2, 3].map(|it| code.value("mul.1s32", &[Value(start), number(it)]));
        let parts = sums.map(|it| code.value("fold.1s64", &[Value(it)]));
        let add = |a, b| code.value("iadd.1s32", &[Value(a), Value(b)]);
        parts.into_iter().reduce(add).into_iter().collect()
    });
    code.add("printLn.1s32", &[Value(joined[0])]);
    let best = run(&code.finish(), &target, Solver::Optimal, 0.2);
    assert!(best.schedule.optimal, "{}", best.listing);
    assert_eq!((best.schedule.cost, &*best.output), (best.cycles, "5\n"));
}
