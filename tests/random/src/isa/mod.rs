//! Random instruction sets that extend `black-arrow-0.5`.

mod arithmetic;
mod control;
mod extension;
mod floats;
mod fused;
mod memory;
mod simd;
mod state;
mod writer;

pub use extension::{Extension, Occupancy, Operation};
pub(crate) use extension::{list, optional};
pub(crate) use floats::add_floats;

use crate::choice::{pick, several};
use crate::features::{Feature, Features};
use fastrand::Rng;
use writer::Writer;

/// Built-in operations, to be defined again with a timing of their own.
const RETIMED: [(&str, &str, &str, &str); 5] = [
    ("imul", "ALU", "all", "a, b: a * b"),
    ("idiv", "ALU", "all", "a, b: a / b"),
    ("iadd", "ALU", "all", "a, b: a + b"),
    ("ishl", "SHIFT", "all", "a, count: a << count"),
    (
        "ld",
        "MEM",
        "all, w",
        "address base, address offset: load(base + offset)",
    ),
];

/// No operation has more than `capacity` register operands, which is at least 3.
pub fn random(rng: &mut Rng, features: Features, capacity: usize) -> Extension {
    let mut writer = Writer::new(rng, capacity);
    for feature in features.iter() {
        match feature {
            Feature::Stepping => memory::stepping(&mut writer),
            Feature::Guarded => memory::guarded(&mut writer),
            Feature::Unaligned => memory::unaligned(&mut writer),
            Feature::Nonfaulting => memory::nonfaulting(&mut writer),
            Feature::Accumulators => state::accumulators(&mut writer),
            Feature::Predicates => state::predicates(&mut writer),
            Feature::Counters => control::counted_loops(&mut writer),
            Feature::CompareBranch => control::comparisons(&mut writer),
            Feature::Indirect => control::indirect(&mut writer),
            Feature::Calls => control::calls(&mut writer),
            Feature::Results => arithmetic::several_results(&mut writer),
            Feature::Wide => arithmetic::wide(&mut writer),
            Feature::Bits => arithmetic::bits(&mut writer),
            Feature::Lanes => arithmetic::lanes(&mut writer),
            Feature::Simd => simd::operations(&mut writer),
            Feature::Fused => fused::operations(&mut writer),
            // The rest are keys of a tile, or of operations that exist.
            _ => {}
        }
    }
    if features.has(Feature::Latencies) {
        give_latencies(&mut writer, features);
    }
    writer.extension
}

fn give_latencies(writer: &mut Writer, features: Features) {
    for (name, units, types, form) in several(writer.rng, &RETIMED, 2) {
        writer
            .add(
                "a built-in operation with its own latency",
                units,
                types,
                form,
            )
            .name = name.into();
    }
    let rng = &mut *writer.rng;
    for operation in &mut writer.extension.operations {
        let is_branch = operation.units == "BR";
        if !RETIMED.iter().any(|it| it.0 == operation.name) && rng.bool() {
            continue;
        }
        let latency = match is_branch && !features.has(Feature::SlowBranch) {
            true => 1,
            false => pick(rng, &[1, 2, 2, 3, 4, 7, 16]),
        };
        operation.latency = Some(latency);
        if features.has(Feature::Occupancy) && !is_branch && rng.bool() {
            operation.occupancy = Some(Occupancy::random(rng, latency));
        }
    }
}
