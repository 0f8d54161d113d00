//! The units, wires and latencies of a random tile.

use super::design::{Design, Unit};
use crate::choice::pick;
use fastrand::Rng;

/// The choices that a tile is drawn from.
pub struct Scale {
    /// The units that every tile has.
    required: &'static [&'static str],
    extra_units: &'static [usize],
    pub(super) buses: &'static [usize],
    registers: &'static [usize],
    slowest: &'static [usize],
    pub(super) longest_exception: usize,
}

const FOR_PROGRAMS: &[&str] = &["BR", "MEM", "ALU", "SHIFT"];

/// From the smallest tiles that run programs to some larger than `black-arrow`.
pub const ANY: Scale = Scale {
    required: FOR_PROGRAMS,
    extra_units: &[0, 0, 1, 2, 3, 5, 10],
    buses: &[0, 1, 1, 2, 3],
    registers: &[1, 2, 2, 3, 3, 4, 8, 16],
    slowest: &[1, 1, 2, 4, 9],
    longest_exception: 19,
};

/// Often rich enough to overlap a loop's iterations.
pub const ROOMY: Scale = Scale {
    required: FOR_PROGRAMS,
    extra_units: &[0, 2, 4, 6],
    buses: &[1, 2, 3],
    registers: &[3, 6, 16, 16],
    slowest: &[1, 2, 3],
    longest_exception: 5,
};

/// Small enough to search exhaustively.
pub const SMALL: Scale = Scale {
    required: FOR_PROGRAMS,
    extra_units: &[0, 0, 1],
    buses: &[0, 1, 1, 1, 2],
    registers: &[1, 2, 2],
    slowest: &[1, 1, 2, 3],
    longest_exception: 3,
};

/// Up to the limits of a tile file. Some cannot print or shift, so they cannot run every program.
pub const EXTREME: Scale = Scale {
    required: &["BR", "MEM"],
    extra_units: &[1, 1, 2, 3, 5, 7],
    buses: &[0, 0, 1, 1, 2, 3, 11],
    registers: &[1, 1, 2, 3, 7, 16, 100, 1024],
    slowest: &[1, 3, 9, 64],
    longest_exception: 64,
};

impl Design {
    pub(super) fn random(rng: &mut Rng, scale: &Scale, buses: usize) -> Design {
        let mut kinds = scale.required.to_vec();
        for _ in 0..pick(rng, scale.extra_units) {
            kinds.push(pick(rng, &["ALU", "ALU", "ALU", "SHIFT", "MEM", "DIST"]));
        }
        rng.shuffle(&mut kinds);
        let bus_holds = buses == 0 || rng.u8(..4) > 0;
        let density = pick(rng, &[0.0, 0.2, 0.4, 0.8][usize::from(buses == 0) * 2..]);
        let (registers, slowest) = (pick(rng, scale.registers), pick(rng, scale.slowest));
        // Three operands need two registers, or two buses that hold their values.
        let fewest = if buses > 1 && bus_holds { 1 } else { 2 };
        let unit = |&kind: &&'static str| {
            let operations: &[&str] = match kind {
                "ALU" => &["imul", "idiv", "icopy", "const", "printLn"],
                "MEM" => &["ld", "st"],
                "SHIFT" => &["ishl", "icopy"],
                _ => &[],
            };
            let longest = scale.longest_exception.min(2 * slowest + 1);
            let odd_size = (rng.u8(..5) == 0).then(|| pick(rng, scale.registers));
            Unit {
                kind,
                neighbours: (0..kinds.len())
                    .filter(|&unit| kinds[unit] != "BR" && rng.f64() < density)
                    .collect(),
                registers: match kind {
                    "DIST" => 0,
                    "BR" => odd_size.unwrap_or(registers),
                    _ => odd_size.unwrap_or(registers).max(fewest),
                },
                latency: rng.usize(1..=slowest),
                latencies: (!operations.is_empty() && rng.u8(..3) == 0)
                    .then(|| (pick(rng, operations).into(), rng.usize(1..=longest)))
                    .into_iter()
                    .collect(),
                ..Unit::default()
            }
        };
        let mut units: Vec<_> = kinds.iter().map(unit).collect();
        // A slow branch is a feature.
        (units.iter_mut().filter(|it| it.kind == "BR")).for_each(|it| it.latency = 1);
        Design {
            buses,
            bus_holds,
            units,
            ..Design::default()
        }
    }
}
