mod execute;
pub mod generate;

use super::lower;
use crate::ir;
use crate::options::OptLevel;
use crate::testing::tile;
use bowyer_model::Target;
use bowyer_specgen::Spec;
use execute::execute;

/// No SHIFT unit, a slow multiplier, and one register for arguments of calls.
const SPARE_TILE: &str = "{name: spare, isa: black-arrow-0.5, buses: 1, registers: 3, units: [
    {type: BR, neighbours: [2]}, {type: MEM, neighbours: [1, 2]},
    {type: ALU, neighbours: [1, 2], latencies: {imul: 3, idiv: 9}}]}";

fn spare_tile() -> Target {
    Spec::parse(SPARE_TILE, "spare.yaml").unwrap().into_target()
}

#[test]
fn random_programs_do_what_the_interpreter_does() {
    let targets = [tile("black-arrow"), tile("tiny"), spare_tile()];
    for seed in 0..100 {
        let program = generate::program(seed);
        ir::verify(&program).unwrap();
        let arguments = &[2, 7, 1 << 31, 300, !0, 0, 1, 40000][..program.parameters.len()];
        let mut expected = None;
        for (target, level) in targets
            .iter()
            .zip([OptLevel::O1, OptLevel::O0, OptLevel::O1])
        {
            let lowered = lower(&program, target, level).unwrap();
            let actual = execute(&lowered, target, arguments).unwrap();
            let actual = (actual.output, actual.returned);
            assert!(
                &actual == expected.get_or_insert(actual.clone()),
                "seed {seed} on {}",
                target.name
            );
        }
    }
}
