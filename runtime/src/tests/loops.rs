//! The passes, and whole compilations at `-O2`, against the interpreter.

use crate::{Argument, Objective, Options, RunOptions, Solver, Source, Target, optimise};
use bowyer_ir::input::Input;
use bowyer_ir::interpret::Limits;
use bowyer_ir::{Op, Program};
use bowyer_random::loops as generate;
use bowyer_random::tile::{ROOMY, Tile};
use bowyer_testing::{read_text, tile};
use fastrand::Rng;

fn read(text: &str, target: &Target) -> Program {
    read_text("test.kc", text, target).unwrap()
}

fn optimised(mut program: Program, target: &Target, objective: Objective) -> Program {
    let options = Options {
        objective,
        ..Options::default()
    };
    optimise::for_isa(&mut program, target, &options).unwrap();
    optimise::for_tile(&mut program, target, &options).unwrap();
    program
}

fn run(program: &Program, target: &Target, arguments: &[Argument]) -> Option<String> {
    let input = |argument: &Argument| match argument {
        Argument::Array(numbers) => Input::Array {
            bytes: numbers
                .iter()
                .flat_map(|&number| (number as i32).to_le_bytes())
                .collect(),
            common: false,
        },
        &Argument::Integer(number) => Input::Scalar(number as u32),
        other => panic!("{other:?}"),
    };
    let inputs: Vec<_> = arguments.iter().map(input).collect();
    let limits = Limits {
        steps: 100_000,
        reserved: 4096,
        interrupt: None,
    };
    let mut output = Vec::new();
    bowyer_ir::interpret::interpret(program, target, &inputs, limits, &mut output).ok()?;
    String::from_utf8(output).ok()
}

/// Arguments that make loops run about once, a few times and many times, each with what the program
/// then prints. Those on which it faults or runs on are left out.
fn cases(program: &Program, target: &Target, rng: &mut Rng) -> Vec<(Vec<Argument>, String)> {
    let case = |inputs: &Vec<_>| {
        let arguments = bowyer_random::arguments(inputs);
        run(program, target, &arguments).map(|output| (arguments, output))
    };
    generate::runs(rng).iter().filter_map(case).collect()
}

#[test]
fn random_loops_keep_their_meaning() {
    let targets = ["black-arrow", "tiny"].map(tile);
    let mut compared = 0;
    for seed in bowyer_random::seeds(0..150) {
        let mut rng = Rng::with_seed(seed);
        let (text, target) = (
            generate::program(&mut rng),
            &targets[usize::from(seed % 5 == 0)],
        );
        let objective = if seed % 7 == 0 {
            Objective::Bundles
        } else {
            Objective::Time
        };
        let before = read(&text, target);
        let after = optimised(before.clone(), target, objective);
        for (arguments, expected) in cases(&before, target, &mut rng) {
            let (found, scalars) = (run(&after, target, &arguments), &arguments[2..]);
            assert_eq!(
                found,
                Some(expected),
                "seed {seed}, {scalars:?}\n{text}\n{after}"
            );
            compared += 1;
        }
    }
    assert!(compared > 350, "{compared}");
}

#[test]
fn random_loops_run_on_random_tiles() {
    let options = Options {
        solver: Solver::Fast,
        ..Options::default()
    };
    let mut offered = 0;
    for seed in bowyer_random::seeds(1000..1030) {
        let mut rng = Rng::with_seed(seed);
        let (text, tile) = (generate::program(&mut rng), Tile::random(&mut rng, &ROOMY));
        let (tile, target) = (tile.design, tile.target);
        let context = format!("seed {seed}\n{text}\n{tile}");
        let compiled =
            crate::compile(&[Source::new("test.kc", &*text)], &target, &options).expect(&context);
        for (arguments, expected) in cases(&read(&text, &target), &target, &mut rng) {
            let mut output = Vec::new();
            compiled
                .run(&arguments, &mut output, RunOptions::default())
                .expect(&context);
            assert_eq!(
                String::from_utf8_lossy(&output),
                expected,
                "{:?}, {context}",
                &arguments[2..]
            );
        }
        let lowered = &compiled.compiled.as_ref().unwrap().lowered;
        let blocks = lowered
            .functions
            .values()
            .flat_map(|function| function.blocks.values());
        // Every program has two plain loops besides its random ones.
        offered += blocks.filter(|block| block.repeat.is_some()).count() - 2;
    }
    assert!(offered > 10, "{offered}");
}

/// The loads and the stores in the one loop that is offered for pipelining.
fn accesses_in_loop(body: &str) -> [usize; 2] {
    let target = tile("black-arrow");
    let text = format!(
        "void f(int *restrict x, int *restrict y, int n) {{
        #pragma clang loop vectorize(disable) unroll(disable)
        for (int i = 0; i < n; i++) {{ {body} }} }}"
    );
    let program = optimised(read(&text, &target), &target, Objective::Time);
    let function = &program.functions[program.entry];
    let blocks = function.layout.iter().map(|&block| &function.blocks[block]);
    let [data] = blocks
        .filter(|data| data.trips.is_some())
        .collect::<Vec<_>>()[..]
    else {
        panic!("not one loop of one block: {program}");
    };
    let count = |kind: fn(&Op) -> bool| data.insts.iter().filter(|inst| kind(&inst.op)).count();
    [
        count(|op| matches!(op, Op::Load(_) | Op::GuardedLoad(_))),
        count(|op| matches!(op, Op::Store(_) | Op::GuardedStore(_))),
    ]
}

#[test]
fn a_test_of_the_counter_plus_a_constant_hides_no_stride() {
    let target = tile("black-arrow");
    let text =
        "void f(int *x, int n) { for (int i = 0; i + 1 < n; i++) printLn(x[i] - x[i + 1]); }";
    let options = crate::Options {
        solver: crate::Solver::Fast,
        ..Default::default()
    };
    let program = crate::compile(&[crate::Source::new("a.kc", text)], &target, &options).unwrap();
    assert_eq!(program.report().loops[0].resource_bound, Some(1));
}

#[test]
fn loops_become_one_block_with_few_accesses() {
    for (body, accesses) in [
        ("y[i] = x[i] + x[i + 1] + x[i + 3];", [1, 1]),
        ("y[-i] = x[-i] - x[1 - i];", [1, 1]),
        ("x[i + 2] = x[i] * x[i + 1];", [0, 1]),
        ("x[i + 30] = x[i] + 1;", [1, 1]),
        ("y[0] += x[i];", [1, 0]),
        ("if (x[i] > 0) y[i] = 100 / x[i];", [1, 1]),
        ("if (x[i] & 1) y[i] = x[n + i]; else y[i] = 0;", [2, 1]),
        (
            "y[i] = 0; for (int k = 0; k < 4; k++) y[i] += k * x[i + k];",
            [1, 1],
        ),
    ] {
        assert_eq!(accesses_in_loop(body), accesses, "{body}");
    }
}

/// The array ends where memory does, so any load past it faults.
#[test]
fn no_load_is_made_for_an_iteration_that_does_not_run() {
    let target = tile("black-arrow");
    let text = "void f(int end, int n) { int *x = (int *)end - n - 3, s = 0;
        for (int i = 0; i < n; i++) s += x[i] * x[i + 3] + 1;
        printLn(s); }";
    let program = optimised(read(text, &target), &target, Objective::Time);
    for (end, n) in [
        (1, 0),
        (target.datapath.memory, 1),
        (target.datapath.memory, 5),
    ] {
        let inputs = [end, n].map(|number| Argument::Integer(number.into()));
        assert_eq!(run(&program, &target, &inputs), Some(format!("{n}\n")));
    }
}

/// The optimiser's output must keep the promises that its own analyses rely on.
#[test]
fn optimised_ir_can_be_optimised_again() {
    let target = tile("black-arrow");
    let mut compared = 0;
    for seed in bowyer_random::seeds(0..100) {
        let rng = &mut Rng::with_seed(seed);
        let source = read(&generate::program(rng), &target);
        let text = optimised(source.clone(), &target, Objective::Time).to_string();
        let parsed = read_text("test.ir", &text, &target).unwrap();
        let again = optimised(parsed, &target, Objective::Time);
        for (arguments, expected) in cases(&source, &target, rng) {
            assert_eq!(
                run(&again, &target, &arguments),
                Some(expected),
                "seed {seed}: {text}"
            );
            compared += 1;
        }
    }
    assert!(compared > 0);
}
