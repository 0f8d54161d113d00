//! Random programs must do after any passes what they did before.

use crate::{Bench, TILE};
use bowyer_ir::Program;
use bowyer_opt::{Optimiser, pass_names};
use bowyer_testing::{outcome, read_text, scalars};
use fastrand::Rng;
use std::cell::RefCell;

fn random_programs() -> impl Iterator<Item = (String, Program)> {
    let seeds = || bowyer_random::sweep(25, 100);
    let c = seeds().map(|seed| {
        (
            format!("{seed}.kc"),
            bowyer_random::c::program(&mut Rng::with_seed(seed)),
        )
    });
    let mir = seeds().map(|seed| {
        (
            format!("{seed}.mir"),
            bowyer_random::unstructured::program(&mut Rng::with_seed(seed), &TILE.isa),
        )
    });
    let control = seeds().map(|seed| {
        let text = bowyer_random::control::program(&mut Rng::with_seed(seed), false);
        (format!("control-{seed}.kc"), text)
    });
    let read = c
        .chain(mir)
        .chain(control)
        .map(|(name, text)| (read_text(&name, &text, &TILE).unwrap(), name))
        .map(|(program, name)| (name, program));
    read.chain(seeds().map(|seed| {
        (
            format!("IR {seed}"),
            bowyer_testing::random_ir::program(seed),
        )
    }))
}

fn behaviour(program: &Program) -> [String; 2] {
    let arguments = [
        [2, 7, i32::MIN, 300, -1, 0, 1, 40000],
        [1, -3, 5, 0, 9, 2, 2, 8],
    ];
    arguments.map(|numbers| {
        outcome(
            program,
            &TILE,
            &scalars(&numbers[..program.parameters.len()]),
        )
    })
}

#[test]
fn each_pass_keeps_the_meaning_in_any_order() {
    // No pass that moves accesses may follow these two.
    let passes: Vec<_> = pass_names()
        .filter(|&pass| pass != "annotate" && pass != "version")
        .collect();
    let idle = RefCell::new(passes.clone());
    let bench = Bench::new(&TILE);
    let optimiser = Optimiser {
        streams: None,
        observer: Some(&|pass, _, _| idle.borrow_mut().retain(|&it| it != pass)),
        ..bench.optimiser(true)
    };
    let mut rng = Rng::with_seed(7);
    for (name, mut program) in random_programs() {
        let expected = behaviour(&program);
        for _ in 0..12 {
            let pass = passes[rng.usize(..passes.len())];
            optimiser.run_pass(&mut program, pass);
            assert_eq!(behaviour(&program), expected, "{pass} on {name}");
            if rng.bool() {
                optimiser.run_pass(&mut program, "simplify");
            }
        }
    }
    let idle = idle.take();
    assert!(
        idle.len() < passes.len() / 3,
        "these found nothing to do: {idle:?}"
    );
}

#[test]
fn the_whole_pipeline_keeps_the_meaning() {
    let bench = Bench::new(&TILE);
    for (name, program) in random_programs() {
        for optimiser in [true, false].map(|it| bench.optimiser(it)) {
            let mut optimised = program.clone();
            optimiser.optimise_scalars(&mut optimised);
            optimiser.optimise_nests(&mut optimised);
            optimiser.finish(&mut optimised, &[]);
            assert_eq!(behaviour(&optimised), behaviour(&program), "{name}");
        }
    }
}
