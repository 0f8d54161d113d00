//! Random loops through the real scheduler: they pass, and damage that passes changes nothing.

use crate::tests::checker::{block, local};
use crate::tests::common::run_listing;
use crate::{Argument, Options, Solver};
use bowyer_judge::check::{check, mutate};
use bowyer_lower::link;
use bowyer_machine::asm::{Listing, argument_registers};
use bowyer_machine::link_map::LinkMap;
use bowyer_machine::lir::*;
use bowyer_model::Target;
use bowyer_schedule::schedule;
use bowyer_testing::tile;
use fastrand::Rng;
use std::time::Duration;

fn tiles() -> [Target; 4] {
    let mut tiles = ["black-arrow", "dual-port", "tiny", "black-arrow"].map(tile);
    tiles[3].datapath.bus_holds = false;
    tiles
}

#[test]
fn pipelined_loops_pass_and_do_what_plain_ones_do() {
    for target in tiles() {
        let mut pipelined = 0;
        for seed in 0..24 {
            let solver = [Solver::Optimal, Solver::Fast][usize::from(seed % 8 > 0)];
            let mut program = random_loop(seed, &target);
            let (listing, layout) = compile(&program, &target, solver);
            let context = format!("seed {seed}:\n{}", listing.display(&target));
            if let Err(error) = check(&program, &listing, &layout, &target) {
                panic!("{error}\n{context}");
            }
            pipelined += layout.pipelines.len();
            for block in program.functions[FunctionId::from_u32(0)]
                .blocks
                .values_mut()
            {
                block.repeat = None;
            }
            let expected = behaviour(&compile(&program, &target, Solver::Fast).0, &target);
            assert!(expected.is_some(), "{context}");
            assert_eq!(behaviour(&listing, &target), expected, "{context}");
        }
        assert!(pipelined >= 5, "{pipelined} on {}", target.name);
    }
}

#[test]
fn damage_that_changes_behaviour_is_refused() {
    let mut refused = 0;
    for target in tiles() {
        for seed in 100..110 {
            let program = random_loop(seed, &target);
            let (listing, layout) = compile(&program, &target, Solver::Fast);
            let (expected, mut rng) = (behaviour(&listing, &target), Rng::with_seed(seed));
            let starts = &layout.starts[FunctionId::from_u32(0)];
            let [start, end] = [1, 2].map(|block| starts[Block::from_u32(block)] as usize);
            let bundles = start..end;
            for _ in 0..150 * layout.pipelines.len() {
                let mut damaged = listing.clone();
                mutate(&mut damaged, bundles.clone(), &target, &mut rng);
                if check(&program, &damaged, &layout, &target).is_err() {
                    refused += 1;
                } else if damaged.bundles != listing.bundles {
                    let text = damaged.display(&target);
                    assert_eq!(
                        behaviour(&damaged, &target),
                        expected,
                        "seed {seed}:\n{text}"
                    );
                }
            }
        }
    }
    assert!(refused > 1000, "{refused}");
}

fn compile(program: &Program, target: &Target, solver: Solver) -> (Listing, LinkMap) {
    let options = Options {
        solver,
        time_limit: (solver == Solver::Optimal).then_some(Duration::from_millis(150)),
        ..Options::default()
    };
    let code = schedule(program, target, &options.for_scheduling()).unwrap();
    link::link(program, &code.functions, target).unwrap()
}

/// The output for each of several trip counts, unless a run faults.
fn behaviour(listing: &Listing, target: &Target) -> Option<Vec<String>> {
    let text = listing.display(target).to_string();
    let run = |trips| run_listing(&text, target, &[Argument::Integer(trips)]).ok();
    [1, 2, 3, 4, 9]
        .map(|it| Some(run(it)?.0))
        .into_iter()
        .collect()
}

/// A loop over a table, with carried values, invariants, effects, and a division that would fault
/// in the iteration after the last. v0 is the trip count, v1 to v5 are set before the loop, and
/// v6 to v10 are its parameters: the count, the address, and three more.
fn random_loop(seed: u64, target: &Target) -> Program {
    let mut rng = Rng::with_seed(seed);
    let setup = [
        "v1 const u32 0",
        "v2 iadd s32 v0 5",
        "v3 imul s32 v0 3",
        "v4 const u32 7",
        "v5 inot s32 v0",
    ];
    let mut first = block(target, &setup, local(None, Some((1, &[0, 1, 2, 3, 4]))));
    first.arrivals = vec![Pin {
        value: Value::from_u32(0),
        register: argument_registers(target)
            .nth(target.isa.hidden_arguments.len())
            .unwrap(),
    }];
    let mut body = vec![
        "v11 isub s32 v6 1".to_owned(),
        "v12 iadd s32 v7 4".to_owned(),
    ];
    let mut values = vec![2, 5, 8, 9, 10, 11];
    for result in 13..rng.u32(15..22) {
        let [a, b] = [2, values.len()].map(|last| values[values.len() - rng.usize(1..=last)]);
        let offset = 4 * rng.u32(..4);
        body.push(match rng.u8(..12) {
            0..3 => format!("v{result} ld s32 v7 {offset}"),
            3 => format!("- st s32 v{a} v7 {offset}"),
            4 => format!("- printLn s32 v{a}"),
            5 => format!("v{result} idiv s32 v{a} v6"),
            6 | 7 => format!("v{result} imul s32 v{a} v{b}"),
            _ => format!("v{result} iadd s32 v{a} v{b}"),
        });
        values.extend(body.last().filter(|it| it.starts_with('v')).map(|_| result));
    }
    body.push("- brnz s32 v11 @".into());
    let mut made = values[5..].to_vec();
    rng.shuffle(&mut made);
    let mut renewal = |other| made.pop().filter(|&it| it != 11).unwrap_or(other);
    let back = [11, 12, renewal(6), renewal(8), renewal(9)];
    let body: Vec<_> = body.iter().map(String::as_str).collect();
    let mut body = block(target, &body, local(Some((1, &back)), Some((2, &[]))));
    body.params = (6..=10).map(Value::from_u32).collect();
    body.repeat = Some(Repeat {
        entries: 1.0,
        jump: block(target, &["- brz s32 0 @"], Exit::End).operations[0].alternatives[0].clone(),
    });
    let shown = values.iter().filter(|_| rng.u8(..3) == 0);
    let mut report: Vec<_> = shown.map(|it| format!("- printLn s32 v{it}")).collect();
    for word in 0..6 {
        report.push(format!("v{} ld s32 {} 0", 30 + word, 4 * word));
        report.push(format!("- printLn s32 v{}", 30 + word));
    }
    let report: Vec<_> = report.iter().map(String::as_str).collect();
    let mut blocks = [first, body, block(target, &report, Exit::End)];
    for (block, frequency) in blocks.iter_mut().zip([1.0, 100.0, 1.0]) {
        block.frequency = frequency;
    }
    let function = Function {
        name: "f".into(),
        blocks: blocks.into_iter().collect(),
        values: [Width::Scalar; 36].into_iter().collect(),
        ..Function::default()
    };
    Program {
        functions: [function].into_iter().collect(),
        arguments: vec!["i32".parse().unwrap()],
        reserved: 64,
        data: vec![(0, (0..64).map(|_| rng.u8(..)).collect())],
        ..Program::default()
    }
}
