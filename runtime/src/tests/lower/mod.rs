mod adviser;
mod calls;
mod execute;
mod lacks;
mod selection;
mod vectors;

use crate::tests::common::run_listing;
use crate::{Argument, Options, Solver};
use bowyer_ir as ir;
use bowyer_ir::input::Input;
use bowyer_judge::check;
use bowyer_lower::link;
use bowyer_machine::lir;
use bowyer_model::Target;
use bowyer_schedule as schedule;
use bowyer_specgen::Spec;
use bowyer_testing::{random_ir as generate, tile};
use execute::{Finish, execute};
use std::ops::Range;

/// No SHIFT unit, a slow multiplier, and one register for arguments of calls.
const SPARE_TILE: &str = "{name: spare, isa: black-arrow-0.5, buses: 1, registers: 3, units: [
    {type: BR, neighbours: [2]}, {type: MEM, neighbours: [1, 2]},
    {type: ALU, neighbours: [1, 2], latencies: {imul: 3, idiv: 9}}]}";

pub fn lower(
    program: &ir::Program,
    target: &Target,
    optimise: bool,
) -> Result<lir::Program, crate::Error> {
    let library = &|name: &str| crate::optimise::routine(name, target);
    bowyer_lower::lower(program, target, library, optimise, 1).map(|it| it.program)
}

fn spare_tile() -> Target {
    Spec::parse(SPARE_TILE, "spare.yaml").unwrap().into_target()
}

fn arguments(program: &ir::Program) -> &'static [u32] {
    &[2, 7, 1 << 31, 300, !0, 0, 1, 40000][..program.parameters.len()]
}

fn interpreted(program: &ir::Program, target: &Target) -> Finish {
    ir::verify(program).unwrap();
    let inputs = Vec::from_iter(arguments(program).iter().map(|&n| Input::Scalar(n)));
    let limits = bowyer_ir::interpret::Limits {
        steps: u64::MAX,
        reserved: 0,
        interrupt: None,
    };
    let mut output = Vec::new();
    let returned =
        bowyer_ir::interpret::interpret(program, target, &inputs, limits, &mut output).unwrap();
    let output = String::from_utf8(output).unwrap();
    Finish { output, returned }
}

/// Each seed's program, with a tile and a level for it.
fn for_each_case(seeds: Range<u64>, check: impl Fn(&ir::Program, &Target, lir::Program) -> Finish) {
    let targets = [tile("black-arrow"), tile("tiny"), spare_tile()];
    for seed in seeds {
        let (program, target) = (generate::program(seed), &targets[seed as usize % 3]);
        let optimise = seed % 5 >= 2;
        let finish = check(&program, target, lower(&program, target, optimise).unwrap());
        assert_eq!(
            finish,
            interpreted(&program, target),
            "seed {seed}: {program}"
        );
    }
}

#[test]
fn random_programs_do_what_the_interpreter_does() {
    for_each_case(0..150, |program, target, lowered| {
        execute(&lowered, target, arguments(program)).unwrap()
    });
}

#[test]
fn random_programs_with_calls_can_be_scheduled() {
    let options = Options {
        solver: Solver::Fast,
        ..Options::default()
    };
    for_each_case(0..24, |program, target, lowered| {
        let code = schedule::schedule(&lowered, target, &options.for_scheduling()).unwrap();
        let (listing, starts) = link::link(&lowered, &code.functions, target).unwrap();
        check::check(&lowered, &listing, &starts, target).unwrap();
        let arguments = arguments(program)
            .iter()
            .map(|&n| Argument::Integer(n.into()));
        let text = listing.display(target).to_string();
        let (output, report) = run_listing(&text, target, &Vec::from_iter(arguments)).unwrap();
        let returned = report.returned;
        Finish { output, returned }
    });
}
