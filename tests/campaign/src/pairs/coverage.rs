//! Which kinds of operation a program really issued, so that a campaign can show what it tested.

use bowyer_model::{Effect, Width};
use bowyer_random::Input;
use bowyer_random::tile::Tile;
use bowyer_runtime::inspect::{self, Instruction, Kind, Moment, Operand};
use bowyer_runtime::{Program, RunOptions};
use std::collections::BTreeSet;

/// How the kinds of vector instruction start.
pub const VECTOR: &str = "a vector";

/// The kinds, in words, of the instructions that issue in one of these runs.
pub fn issued(
    program: &Program,
    tile: &Tile,
    runs: &[(&[Input], String)],
) -> BTreeSet<&'static str> {
    let bundles = inspect::code(program).bundles;
    let (mut has_issued, mut kinds) = (vec![false; bundles.len() + 1], BTreeSet::new());
    for (inputs, _) in runs {
        let (arguments, options) = (bowyer_random::arguments(inputs), RunOptions::default());
        let note = &mut |moment: Moment| {
            moment
                .streams
                .iter()
                .for_each(|it| has_issued[it.bundle] = true)
        };
        let report = inspect::watch(program, &arguments, &mut std::io::sink(), &options, note);
        let stalls = report.expect("this run has ended well before").stalls;
        kinds.extend((stalls.branch > 0).then_some("a branch that stalled"));
        kinds.extend((stalls.bank > 0).then_some("accesses that met in a bank"));
    }
    for (bundle, _) in bundles.iter().zip(has_issued).filter(|it| it.1) {
        kinds.extend(bundle.iter().flat_map(|it| kinds_of(it, tile)));
    }
    kinds
}

fn kinds_of(instruction: &Instruction, tile: &Tile) -> Vec<&'static str> {
    let Kind::Main {
        unit,
        opcode,
        data_type,
    } = instruction.kind
    else {
        return Vec::new();
    };
    let (target, operation) = (&tile.target, tile.target.isa.operation(opcode));
    let is_long = |(index, operand): (usize, &Operand)| match *operand {
        Operand::Immediate(value) => target.is_long(opcode, data_type, index, value),
        _ => false,
    };
    let moves_state = (target.isa.states.iter()).any(|it| [it.get, it.set].contains(&opcode));
    let has_latency = operation.latency.is_some() && operation.effect() != Effect::Branch;
    // A whole vector is loaded and stored as one wide integer.
    let is_vector = data_type.lanes() > 1 || data_type.bits() > 64;
    let on_vectors = |effect| is_vector && operation.effect() == effect;
    let properties = [
        (on_vectors(Effect::Load), "a vector load"),
        (on_vectors(Effect::Store), "a vector store"),
        (on_vectors(Effect::Pure), "a vector computation"),
        (moves_state, "a move to or from a state"),
        (has_latency, "an operation with its own latency"),
        (
            target.occupancy(unit, opcode) > 1,
            "an operation that occupies its unit",
        ),
        (
            target.unit(unit).width < Width::Word,
            "an operation on a narrow unit",
        ),
        (
            !target.unit(unit).omitted.is_empty(),
            "an operation on a unit that leaves some out",
        ),
        (
            instruction.operands.iter().enumerate().any(is_long),
            "a long immediate",
        ),
    ];
    let own = tile
        .design
        .extension
        .operation(&operation.name)
        .map(|it| it.kind);
    properties
        .iter()
        .filter(|it| it.0)
        .map(|it| it.1)
        .chain(own)
        .collect()
}
