//! A tile as its file declares it.

use crate::isa::{Extension, Occupancy, list, optional};
use std::fmt;

/// Where a tile file looks for an instruction set of its own.
pub const ISA_FILE: &str = "isa.yaml";

/// A tile's parameters. It displays as a tile file.
#[derive(Clone, Default, PartialEq)]
pub struct Design {
    /// The file of a built-in tile, which the other fields then do not describe.
    pub built_in: Option<&'static str>,
    pub extension: Extension,
    pub buses: usize,
    pub bus_holds: bool,
    pub width: Option<u32>,
    /// The bits of a short immediate, and how many of a bundle may be long.
    pub immediates: Option<(u32, usize)>,
    /// Their count, and the bytes in a row that lie in one.
    pub banks: Option<(u32, u32)>,
    /// The bytes of local memory and of code memory, unless they are the defaults.
    pub memories: Option<(u32, u32)>,
    pub units: Vec<Unit>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Unit {
    pub kind: &'static str,
    pub sequencer: Option<usize>,
    pub neighbours: Vec<usize>,
    pub registers: usize,
    pub latency: usize,
    pub latencies: Vec<(String, usize)>,
    pub occupancies: Vec<(String, Occupancy)>,
    pub width: Option<u32>,
    pub without: Vec<&'static str>,
    pub only: Vec<&'static str>,
}

impl Design {
    /// The text of its [`ISA_FILE`], unless it has the built-in instruction set.
    pub fn isa_file(&self) -> Option<String> {
        let text = || {
            format!(
                "name: random\nextends: {}\n{}",
                self.base_isa(),
                self.extension
            )
        };
        (self.extension != Extension::default()).then(text)
    }

    fn base_isa(&self) -> &'static str {
        match self.units.iter().filter(|it| it.kind == "BR").count() {
            ..2 => "black-arrow-0.5",
            _ => "ximd-1.0",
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
        for extension in self.extension.simpler() {
            offer(&|design| design.replace_extension(extension.clone()));
        }
        for unit in 0..self.units.len() {
            offer(&|design| design.remove(unit));
        }
        offer(&|design| design.width = None);
        offer(&|design| design.immediates = None);
        offer(&|design| design.banks = None);
        offer(&|design| design.bus_holds = true);
        offer(&|design| design.buses = design.buses.saturating_sub(1));
        for (at, unit) in self.units.iter().enumerate() {
            offer(&|design| design.units[at].width = None);
            offer(&|design| design.units[at].only.clear());
            offer(&|design| design.units[at].without.clear());
            for entry in (0..unit.without.len()).filter(|_| unit.without.len() > 1) {
                offer(&|design| _ = design.units[at].without.remove(entry));
            }
            offer(&|design| design.units[at].occupancies.clear());
            offer(&|design| design.units[at].latency = 1);
            offer(&|design| design.units[at].latencies.clear());
            offer(&|design| design.units[at].neighbours.clear());
        }
        designs
    }

    /// Drops whatever names an operation or a unit type that goes.
    fn replace_extension(&mut self, extension: Extension) {
        let old = std::mem::replace(&mut self.extension, extension);
        let stays =
            |name: &str| old.operation(name).is_none() || self.extension.operation(name).is_some();
        for unit in &mut self.units {
            unit.latencies.retain(|it| stays(&it.0));
            unit.occupancies.retain(|it| stays(&it.0));
            if unit.kind == "MAC" && !self.extension.has_mac_unit() {
                unit.kind = "SHIFT";
            }
        }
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
    /// As the tile gives it, so for an operation with no latency of its own.
    pub fn latency_of(&self, operation: &str) -> usize {
        let exception = self.latencies.iter().find(|it| it.0 == operation);
        exception.map_or(self.latency, |it| it.1)
    }

    /// As the tile gives it, so for an operation with no occupancy of its own.
    pub fn occupancy_of(&self, operation: &str) -> usize {
        match self.occupancies.iter().find(|it| it.0 == operation) {
            Some((_, Occupancy::All)) => self.latency_of(operation),
            Some((_, Occupancy::Cycles(cycles))) => *cycles,
            None => 1,
        }
    }
}

impl fmt::Display for Design {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(text) = self.built_in {
            return f.write_str(text);
        }
        let isa = self.isa_file().map_or(self.base_isa(), |_| ISA_FILE);
        writeln!(f, "name: random\nisa: {isa}\nregisters: 1")?;
        writeln!(f, "buses: {}", self.buses)?;
        if let Some((local, code)) = self.memories {
            writeln!(f, "memory: {local}\ncode_memory: {code}")?;
        }
        if !self.bus_holds {
            writeln!(f, "bus_holds: false")?;
        }
        if let Some(width) = self.width {
            writeln!(f, "width: {width}")?;
        }
        if let Some((bits, long)) = self.immediates {
            writeln!(f, "immediates: {{bits: {bits}, long: {long}}}")?;
        }
        if let Some((count, bytes)) = self.banks {
            writeln!(f, "banks: {{count: {count}, bytes: {bytes}}}")?;
        }
        writeln!(f, "units:")?;
        self.units.iter().try_for_each(|it| writeln!(f, "  - {it}"))
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{{type: {}, neighbours: {:?}",
            self.kind, self.neighbours
        )?;
        let keys = [
            optional("registers", (self.registers > 0).then_some(self.registers)),
            optional("sequencer", self.sequencer),
            optional("width", self.width),
            list("without", &self.without.join(", ")),
            list("only", &self.only.join(", ")),
            by_operation("latencies", &self.latencies),
            by_operation("occupancies", &self.occupancies),
        ];
        write!(f, "{}, latency: {}}}", keys.concat(), self.latency)
    }
}

fn by_operation(key: &str, entries: &[(String, impl fmt::Display)]) -> String {
    let entries = Vec::from_iter(
        entries
            .iter()
            .map(|(name, value)| format!("{name}: {value}")),
    );
    optional(
        key,
        (!entries.is_empty()).then(|| format!("{{{}}}", entries.join(", "))),
    )
}
