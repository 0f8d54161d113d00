//! Random loops through the real scheduler: they pass, and damage that passes changes nothing.

use crate::tests::checker::{block, local, program, verdict_with};
use crate::tests::common::run_listing;
use crate::{Argument, Options, Solver};
use bowyer_judge::check::{check, mutate};
use bowyer_lower::link;
use bowyer_machine::asm::{Listing, argument_registers};
use bowyer_machine::link_map::{LinkMap, PipelineMap};
use bowyer_machine::lir::*;
use bowyer_model::{Storage, Target};
use bowyer_schedule::schedule;
use bowyer_testing::{showcase, tile};
use fastrand::Rng;
use std::time::Duration;

type Generator = fn(u64, &Target) -> Program;

fn tiles() -> Vec<(Target, Generator)> {
    let mut plain = ["black-arrow", "dual-port", "tiny", "black-arrow"].map(tile);
    plain[3].datapath.bus_holds = false;
    let rich = [
        showcase(""),
        showcase("immediates: {bits: 6, long: 1}"),
        deep_tile(1),
        deep_tile(2),
    ];
    let plain = plain.into_iter().map(|it| (it, random_loop as Generator));
    plain
        .chain(rich.into_iter().map(|it| (it, rich_loop as Generator)))
        .collect()
}

/// Its multiplications take so long that short runs restart.
fn deep_tile(branch_latency: u32) -> Target {
    let text = format!(
        "name: deep\nisa: showcase-isa.yaml\nbuses: 2\nregisters: 16\nneighbours: all\nunits:
  - {{type: BR, latency: {branch_latency}}}
  - {{repeat: 3, units: [{{type: MEM, latency: 2}}, {{type: ALU, latencies: {{imul: 60}}}}, {{type: SHIFT}}]}}"
    );
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/support/deep.yaml");
    bowyer_specgen::Spec::parse(&text, path)
        .unwrap()
        .into_target()
}

#[test]
fn pipelined_loops_pass_and_do_what_plain_ones_do() {
    for (target, generate) in tiles() {
        let (mut pipelined, mut restarting) = (0, 0);
        for seed in bowyer_random::seeds(0..24) {
            let solver = [Solver::Optimal, Solver::Fast][usize::from(seed % 8 > 0)];
            let mut program = generate(seed, &target);
            let (listing, layout) = compile(&program, &target, solver);
            let context = format!("seed {seed}:\n{}", listing.display(&target));
            if let Err(error) = check(&program, &listing, &layout, &target) {
                panic!("{error}\n{context}");
            }
            pipelined += layout.pipelines.len();
            restarting += layout
                .pipelines
                .values()
                .filter(|it| it.restart.is_some())
                .count();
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
        assert_eq!(restarting > 0, &*target.name == "deep", "{}", target.name);
    }
}

#[test]
fn damage_that_changes_behaviour_is_refused() {
    let mut refused = 0;
    for (target, generate) in tiles() {
        for seed in bowyer_random::seeds(100..108) {
            let program = generate(seed, &target);
            let (listing, layout) = compile(&program, &target, Solver::Fast);
            let (expected, mut rng) = (behaviour(&listing, &target), Rng::with_seed(seed));
            let starts = &layout.starts[FunctionId::from_u32(0)];
            let [start, end] = [1, 2].map(|block| starts[Block::from_u32(block)] as usize);
            let bundles = start..end;
            for _ in 0..100 * layout.pipelines.len() {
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

#[test]
fn only_a_run_without_effects_may_restart() {
    let target = tile("tiny");
    let verdict = |operation, instruction: &str, first_branch: &str| {
        let exit = local(Some((1, &[])), Some((2, &[])));
        let program = program([vec![
            block(&target, &[], local(None, Some((1, &[])))),
            block(&target, &[operation, "- brnz s32 1 @"], exit),
            block(&target, &[], Exit::End),
        ]]);
        let iteration = |branch| format!("* 2 {instruction} #0\n0 {branch} #1\n");
        let [first, plain, kernel] =
            [first_branch, "brnz s32 2 i 1 i 1", "brnz s32 2 i 1 i 3"].map(iteration);
        let text = format!("@\n@\n{first}{plain}* 0 brz s32 2 i 0 i 4\n{kernel}@");
        let (outputs, restart, mut hints) = (Vec::new(), Some(1), LinkMap::default());
        let key = (FunctionId::from_u32(0), Block::from_u32(1));
        hints
            .pipelines
            .insert(key, PipelineMap { outputs, restart });
        verdict_with(&program, &text, hints, &target)
    };
    let (right, inverse) = ("brnz s32 2 i 1 i 3", "brz s32 2 i 1 i 3");
    assert_eq!(verdict("v0 const u32 5", "const u32 1 i 5", right), "");
    assert_ne!(verdict("v0 const u32 5", "const u32 1 i 5", inverse), "");
    let printing = verdict("- printLn s32 5", "printLn s32 1 i 5", right);
    assert!(
        printing.contains("the restart repeats operation 0"),
        "{printing}"
    );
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
    [1, 2, 3, 4, 9, 14, 21, 32, 64]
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
    let shown = values.iter().filter(|_| rng.u8(..3) == 0);
    let report = shown.map(|it| format!("- printLn s32 v{it}")).collect();
    let setup = setup.map(str::to_owned).into();
    around_loop(
        [setup, body, report],
        [&[0, 1, 2, 3, 4], &back],
        &mut rng,
        target,
    )
}

/// A loop with stepping accesses, an accumulator, results that take long or come in pairs, and either
/// a counter or a hardware loop. Its parameters are the count, two addresses, the accumulator, and
/// two more, from v6 on.
fn rich_loop(seed: u64, target: &Target) -> Program {
    let mut rng = Rng::with_seed(seed);
    let is_hardware = rng.bool();
    let setup = [
        if is_hardware {
            "v1 set_lc u32 v0"
        } else {
            "v1 iadd s32 v0 0"
        },
        "v2 const u32 0",
        "v3 const u32 8",
        "v4 set_acc s64 v0",
        "v5 inot s32 v0",
    ];
    let mut body = vec!["v13,v12 ldpi s32 v7 4".to_owned()];
    let (mut values, mut back) = (vec![5, 10, 11, 13], [14, 12, 8, 9, 0, 0]);
    for result in (15..).step_by(2).take(rng.usize(2..7)) {
        let [a, b] = [1, values.len()].map(|last| values[values.len() - rng.usize(1..=last)]);
        let (other, [_, _, pointer, sum, ..]) = (result + 1, back);
        let operation = match rng.u8(..14) {
            0 => format!("v{other} stpi s32 v{a} v{pointer} 4"),
            1 => format!("v{result},v{other} ldpi s32 v{pointer} 4"),
            2 => format!("v{result} ldn s32 v{a}"),
            3 => format!("v{result},v{other} divmod s32 v{a} 1000"),
            4..7 => format!("v{other} mac s32 v{a} v{b} v{sum}"),
            7 => format!("v{result} high s64 v{sum}"),
            8..12 => format!("v{result} imul s32 v{a} {}", rng.u32(3..99)),
            _ => format!("v{result} iadd s32 v{a} v{b}"),
        };
        match operation.split(' ').nth(1) {
            Some("stpi" | "ldpi") => back[2] = other,
            Some("mac") => back[3] = other,
            Some("divmod") => values.push(other),
            _ => {}
        }
        values.extend(
            operation
                .starts_with(&format!("v{result}"))
                .then_some(result),
        );
        body.push(operation);
    }
    // Each parameter needs a result of its own. One of the last two passes its value to the other.
    if back[2] == 8 {
        body.push("v27 iadd s32 v8 4".into());
        back[2] = 27;
    }
    if back[3] == 9 {
        body.push(format!("v28 mac s32 v{} v13 v9", values[values.len() - 1]));
        back[3] = 28;
    }
    (back[4], back[5]) = (values[rng.usize(3..values.len())], 10);
    match is_hardware {
        true => body.push("v14 endloop none @ v6".into()),
        false => body.extend(["v14 isub s32 v6 1".into(), "- brnz s32 v14 @".into()]),
    }
    let shown = values.iter().chain(&back[..3]).filter(|_| rng.u8(..5) == 0);
    let mut report: Vec<_> = shown.map(|it| format!("- printLn s32 v{it}")).collect();
    report.extend([
        format!("v29 high s64 v{}", back[3]),
        "- printLn s32 v29".into(),
    ]);
    report.push(format!("- printLn s32 v{}", back[3]));
    let setup = setup.map(str::to_owned).into();
    let mut program = around_loop(
        [setup, body, report],
        [&[1, 2, 3, 4, 5, 0], &back],
        &mut rng,
        target,
    );
    mark_states(&mut program.functions[FunctionId::from_u32(0)], target);
    program
}

/// Gives the values that operations write to a state, and the parameters for them, that state.
fn mark_states(function: &mut Function, target: &Target) {
    let mut marked = Vec::new();
    for operation in function.blocks.values().flat_map(|it| &it.operations) {
        let meaning = &target
            .isa
            .operation(operation.alternatives[0].opcode)
            .meaning;
        for (&value, assignment) in operation.outputs.iter().zip(meaning.destinations()) {
            if let Storage::State(state) = assignment.storage {
                marked.push((value, state));
            }
        }
    }
    let data = &function.blocks[Block::from_u32(1)];
    for (&param, argument) in data
        .params
        .iter()
        .zip(&data.exit.edges().next().unwrap().arguments)
    {
        let state = marked.iter().find(|it| it.0 == *argument).map(|it| it.1);
        marked.extend(state.map(|it| (param, it)));
    }
    for (value, state) in marked {
        function.states[value] = Some(state);
        function.values[value] = target.isa.width_of(target.isa.state(state).data_type);
    }
}

/// The program of a loop and the blocks before and after it, which ends by printing some of memory.
/// `arguments` are those for the loop's parameters on entry and on its back edge.
fn around_loop(
    mut code: [Vec<String>; 3],
    arguments: [&[u32]; 2],
    rng: &mut Rng,
    target: &Target,
) -> Program {
    for word in 0..6 {
        code[2].push(format!("v{} ld s32 {} 0", 30 + word, 4 * word));
        code[2].push(format!("- printLn s32 v{}", 30 + word));
    }
    let exits = [
        local(None, Some((1, arguments[0]))),
        local(Some((1, arguments[1])), Some((2, &[]))),
        Exit::End,
    ];
    let blocks = code.iter().zip(exits).zip([1.0, 100.0, 1.0]);
    let blocks = blocks.map(|((code, exit), frequency)| BlockData {
        frequency,
        taken: frequency - 1.0,
        ..block(
            target,
            &Vec::from_iter(code.iter().map(String::as_str)),
            exit,
        )
    });
    let mut blocks: Vec<BlockData> = blocks.collect();
    blocks[0].arrivals = vec![Pin {
        value: Value::from_u32(0),
        register: argument_registers(target)
            .nth(target.isa.hidden_arguments.len())
            .unwrap(),
    }];
    blocks[1].params = (6..)
        .take(arguments[0].len())
        .map(Value::from_u32)
        .collect();
    blocks[1].repeat = Some(Repeat {
        entries: 1.0,
        is_guess: false,
        jump: block(target, &["- brz s32 0 @"], Exit::End).operations[0].alternatives[0].clone(),
    });
    let function = Function {
        name: "f".into(),
        blocks: blocks.into_iter().collect(),
        values: [Width::Scalar; 36].into_iter().collect(),
        ..Function::default()
    };
    Program {
        functions: [function].into_iter().collect(),
        arguments: vec!["i32".parse().unwrap()],
        reserved: 2048,
        data: vec![(0, (0..2048).map(|_| rng.u8(..)).collect())],
        ..Program::default()
    }
}
