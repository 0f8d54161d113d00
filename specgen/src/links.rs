//! The rules that link a row of units, so that a tile file need not list each unit's neighbours.

use bowyer_model::{Isa, UnitId, UnitTypeId};

/// A way to link a row of units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkRule {
    /// Each unit reads those within this many places of it.
    Line(u16),
    /// The same, with the row's ends joined.
    Ring(u16),
    All,
    /// The pattern of the thesis's tile, which has the radius 1.
    Thesis(u16),
}

impl LinkRule {
    /// The names of the rules in a tile file.
    pub const NAMES: [&str; 4] = ["line", "ring", "all", "thesis"];

    pub fn named(name: &str, radius: u16) -> Option<LinkRule> {
        use LinkRule::*;
        let index = Self::NAMES
            .iter()
            .position(|it| it.eq_ignore_ascii_case(name))?;
        Some([Line(radius), Ring(radius), All, Thesis(radius)][index])
    }

    /// What unit `reader` reads, in rising order. `types` has the type of each unit.
    pub fn neighbours(self, isa: &Isa, types: &[UnitTypeId], reader: usize) -> Vec<UnitId> {
        let row = Row { isa, types };
        let distance = |unit: usize| unit.abs_diff(reader);
        match self {
            LinkRule::Line(radius) => row.results(|unit| distance(unit) <= radius.into()),
            LinkRule::Ring(radius) => row
                .results(|unit| distance(unit).min(types.len() - distance(unit)) <= radius.into()),
            LinkRule::All => row.results(|_| true),
            LinkRule::Thesis(radius) => row.thesis(reader, radius.into()),
        }
    }
}

struct Row<'a> {
    isa: &'a Isa,
    types: &'a [UnitTypeId],
}

impl Row<'_> {
    fn has_result(&self, unit: usize) -> bool {
        self.isa.unit_type(self.types[unit]).has_result
    }

    fn drives_buses(&self, unit: usize) -> bool {
        self.isa.unit_type(self.types[unit]).drives_buses
    }

    fn loads(&self, unit: usize) -> bool {
        let load = self.isa.operation(self.isa.roles.load);
        load.unit_types.contains(&self.types[unit])
    }

    fn results(&self, is_read: impl Fn(usize) -> bool) -> Vec<UnitId> {
        let units = (0..self.types.len()).filter(|&unit| self.has_result(unit) && is_read(unit));
        units.map(|unit| unit as UnitId).collect()
    }

    /// The units that drive buses form a chain. Each reads those within `radius` steps along it, and
    /// a link to or from a unit that loads may be one step longer. A unit outside the chain (DIST)
    /// is read only by the next unit of the chain, and reads the chain around that unit. A unit with
    /// no result (BR) reads the whole chain.
    fn thesis(&self, reader: usize, radius: usize) -> Vec<UnitId> {
        let chain: Vec<_> = (0..self.types.len())
            .filter(|&it| self.drives_buses(it))
            .collect();
        let step = |unit| {
            chain
                .partition_point(|&it| it < unit)
                .min(chain.len().saturating_sub(1))
        };
        self.results(|unit| {
            let distance = step(unit).abs_diff(step(reader));
            match (self.drives_buses(reader), self.drives_buses(unit)) {
                (true, true) => {
                    distance <= radius + usize::from(self.loads(reader) || self.loads(unit))
                }
                (true, false) => distance == 0,
                (false, true) => distance <= radius || !self.has_result(reader),
                (false, false) => false,
            }
        })
    }
}
