//! Random tiles, down to the least that `check` accepts.

use crate::choice::pick;
use bowyer_model::Target;
use bowyer_specgen::Spec;
use fastrand::Rng;
use std::fmt;
use std::sync::Arc;

/// A valid tile, as declared and as expanded.
#[derive(Clone)]
pub struct Tile {
    pub design: Design,
    pub target: Arc<Target>,
}

/// A tile's parameters. It displays as a tile file.
#[derive(Clone, PartialEq)]
pub struct Design {
    pub buses: usize,
    pub bus_holds: bool,
    pub units: Vec<Unit>,
}

#[derive(Clone, PartialEq)]
pub struct Unit {
    pub kind: &'static str,
    pub neighbours: Vec<usize>,
    pub registers: usize,
    pub latency: usize,
    /// An operation with a latency of its own.
    pub exception: Option<(&'static str, usize)>,
}

/// The choices that a tile is drawn from.
pub struct Scale {
    /// The units that every tile has.
    required: &'static [&'static str],
    extra_units: &'static [usize],
    buses: &'static [usize],
    registers: &'static [usize],
    slowest: &'static [usize],
    longest_exception: usize,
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

impl Tile {
    pub fn random(rng: &mut Rng, scale: &Scale) -> Tile {
        // Drawn once, since tiles with no bus are refused more often than the rest.
        let buses = pick(rng, scale.buses);
        loop {
            if let Some(tile) = Tile::valid(Design::random(rng, scale, buses)) {
                return tile;
            }
        }
    }

    pub fn valid(design: Design) -> Option<Tile> {
        let spec = Spec::parse(&design.to_string(), "random.yaml").ok()?;
        let target = Arc::new(spec.into_target());
        Some(Tile { design, target })
    }
}

impl Design {
    fn random(rng: &mut Rng, scale: &Scale, buses: usize) -> Design {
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
                exception: (!operations.is_empty() && rng.u8(..3) == 0)
                    .then(|| (pick(rng, operations), rng.usize(1..=longest))),
            }
        };
        Design {
            buses,
            bus_holds,
            units: kinds.iter().map(unit).collect(),
        }
    }

    /// The designs that are simpler in one way, for shrinking a failure. Some may be invalid.
    pub fn simpler(&self) -> Vec<Design> {
        let mut designs = Vec::new();
        let mut offer = |change: &dyn Fn(&mut Design)| {
            let mut design = self.clone();
            change(&mut design);
            designs.extend((design != *self).then_some(design));
        };
        for unit in 0..self.units.len() {
            offer(&|design| design.remove(unit));
        }
        offer(&|design| design.bus_holds = true);
        offer(&|design| design.buses = design.buses.saturating_sub(1));
        for unit in 0..self.units.len() {
            offer(&|design| design.units[unit].latency = 1);
            offer(&|design| design.units[unit].exception = None);
            offer(&|design| design.units[unit].neighbours.clear());
        }
        designs
    }

    fn remove(&mut self, gone: usize) {
        self.units.remove(gone);
        for unit in &mut self.units {
            unit.neighbours.retain(|&other| other != gone);
            (unit.neighbours.iter_mut()).for_each(|other| *other -= usize::from(*other > gone));
        }
    }
}

impl Unit {
    pub fn latency_of(&self, operation: &str) -> usize {
        let exception = self.exception.filter(|&(name, _)| name == operation);
        exception.map_or(self.latency, |(_, latency)| latency)
    }
}

impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "name: random\nisa: black-arrow-0.5\nregisters: 1")?;
        writeln!(f, "buses: {}", self.buses)?;
        if !self.bus_holds {
            writeln!(f, "bus_holds: false")?;
        }
        writeln!(f, "units:")?;
        for unit in &self.units {
            let (kind, neighbours) = (unit.kind, &unit.neighbours);
            write!(f, "  - {{type: {kind}, neighbours: {neighbours:?}")?;
            if unit.registers > 0 {
                write!(f, ", registers: {}", unit.registers)?;
            }
            if let Some((name, latency)) = unit.exception {
                write!(f, ", latencies: {{{name}: {latency}}}")?;
            }
            writeln!(f, ", latency: {}}}", unit.latency)?;
        }
        Ok(())
    }
}
