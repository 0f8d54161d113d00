//! A tile file in the explicit form, which loads as an equal target.

use super::omissions::Omissions;
use super::text::{joined, text};
use crate::load::{TypeSets, format};
use crate::yaml::{help, scalar};
use bowyer_model::{
    AddressRange, Banks, CommonMemory, Datapath, Immediates, Isa, Opcode, Target, UNPIPELINED,
    Unit, Width,
};
use std::collections::BTreeMap;

/// What a tile file says. The datapath need not be valid.
#[derive(Clone, Copy)]
pub struct TileFile<'a> {
    pub name: &'a str,
    /// The `isa` key.
    pub isa_reference: &'a str,
    pub isa: &'a Isa,
    pub datapath: &'a Datapath,
    /// Those of its instruction set that it may use, to be shorter.
    pub type_sets: &'a TypeSets,
}

impl<'a> TileFile<'a> {
    pub fn of(target: &'a Target) -> Self {
        static NONE: TypeSets = TypeSets::new();
        TileFile {
            type_sets: &NONE,
            name: &target.name,
            isa_reference: &target.origins.isa,
            isa: &target.isa,
            datapath: &target.datapath,
        }
    }

    pub fn plain(&self) -> String {
        let settings = self.settings().into_iter();
        let head = settings
            .filter(|(key, _)| *key != "bus_holds" || !self.datapath.bus_holds)
            .map(|(key, value)| format!("{key}: {value}"));
        text(head.chain(["units:".into()]).chain(self.units()))
    }

    /// With each key's help, and each unit's number.
    pub fn commented(&self) -> String {
        let mut lines = vec![
            "# A tile for Bowyer. `bowyer check FILE` tests it, `bowyer gen FILE --emit svg` draws it,".into(),
            "# and `--target FILE` compiles for it. `bowyer schema tile` gives an editor its keys.".into(),
        ];
        let version = ("format", format::VERSION.to_string());
        for (key, value) in [version].into_iter().chain(self.settings()) {
            lines.push(format!("\n# {}\n{key}: {value}", help::<format::Tile>(key)));
        }
        lines.push(format!("\n# {}", help::<format::Tile>("units")));
        let types = joined(self.isa.unit_types.iter().map(|it| &it.name), ", ");
        lines.push(format!("#   type        One of {types}."));
        for key in [
            "neighbours",
            "registers",
            "width",
            "without",
            "only",
            "latency",
            "latencies",
            "occupancies",
        ] {
            lines.push(format!("#   {key:<11} {}", help::<format::Unit>(key)));
        }
        lines.extend([
            "# A rule can stand for a list of neighbours: `thesis`, `ring`, `all` or `{radius: 2}`.".into(),
            "# Units can repeat: `{repeat: 4, units: [{type: ALU, neighbours: ring}, ...]}`.".into(),
            "units:".into(),
        ]);
        let units = self.units();
        let width = units.iter().map(String::len).max().unwrap_or(0).min(88);
        let numbered = units.iter().enumerate();
        lines.extend(numbered.map(|(number, unit)| format!("{unit:<width$}  # {number}")));
        text(lines)
    }

    /// Every key but `units`, with its value as YAML.
    pub(crate) fn settings(&self) -> Vec<(&'static str, String)> {
        let mut settings = vec![
            ("name", scalar(self.name)),
            ("isa", scalar(self.isa_reference)),
            ("buses", self.datapath.buses.to_string()),
            ("bus_holds", self.datapath.bus_holds.to_string()),
            ("registers", self.commonest_file_size().to_string()),
            ("memory", self.datapath.memory.to_string()),
        ];
        let code_memory = self.datapath.code_memory;
        settings.extend(code_memory.map(|bytes| ("code_memory", bytes.to_string())));
        let AddressRange { start, bytes } = self.datapath.reserved;
        settings.extend(
            (bytes > 0).then(|| ("reserved", format!("{{start: {start}, bytes: {bytes}}}"))),
        );
        if let Some(Banks { count, bytes }) = self.datapath.banks {
            settings.push(("banks", format!("{{count: {count}, bytes: {bytes}}}")));
        }
        if let Some(CommonMemory {
            bytes,
            latency,
            bandwidth,
        }) = self.datapath.common_memory
        {
            let keys = format!("{{bytes: {bytes}, latency: {latency}, bandwidth: {bandwidth}}}");
            settings.push(("common_memory", keys));
        }
        if let Some(Immediates { bits, long }) = self.datapath.immediates {
            settings.push(("immediates", format!("{{bits: {bits}, long: {long}}}")));
        }
        let width = self.default_width();
        settings.extend((width != Width::Word).then(|| ("width", width.bits().to_string())));
        settings
    }

    fn default_width(&self) -> Width {
        let widths = self.datapath.units.iter().map(|unit| unit.width);
        widths.max().unwrap_or(Width::Word)
    }

    pub(crate) fn commonest_file_size(&self) -> u16 {
        let mut counts = BTreeMap::new();
        for unit in self.datapath.units.iter().filter(|unit| unit.registers > 0) {
            *counts.entry(unit.registers).or_insert(0) += 1;
        }
        let commonest = counts.into_iter().max_by_key(|&(_, count)| count);
        commonest.map_or(1, |(size, _)| size)
    }

    fn units(&self) -> Vec<String> {
        let registers = self.commonest_file_size();
        (self.datapath.units.iter().zip(self.nearest_sequencers()))
            .map(|(unit, nearest)| self.unit(unit, true, registers, nearest))
            .collect()
    }

    /// By unit, the sequencer that it has unless it says otherwise.
    pub(crate) fn nearest_sequencers(&self) -> impl Iterator<Item = u16> {
        self.datapath.units.iter().scan(0, |nearest, unit| {
            if unit.sequencer > *nearest && unit.branches(self.isa) {
                *nearest = unit.sequencer;
            }
            Some(*nearest)
        })
    }

    /// An entry of `units`. `registers` and `sequencer` are its defaults, which are left out.
    pub(crate) fn unit(
        &self,
        unit: &Unit,
        is_linked: bool,
        registers: u16,
        sequencer: u16,
    ) -> String {
        let unit_type = self.isa.unit_type(unit.unit_type);
        let mut fields = vec![format!("type: {}", scalar(&unit_type.name))];
        if unit.sequencer != sequencer {
            fields.push(format!("sequencer: {}", unit.sequencer));
        }
        if is_linked {
            fields.push(format!(
                "neighbours: [{}]",
                joined(unit.neighbours.iter(), ", ")
            ));
        }
        if unit_type.has_file && unit.registers != registers {
            fields.push(format!("registers: {}", unit.registers));
        }
        if unit.width != self.default_width() {
            fields.push(format!("width: {}", unit.width.bits()));
        }
        let Omissions { only, without } = Omissions::of(unit, self.isa, self.type_sets);
        for (key, names) in [("only", only), ("without", without)] {
            if !names.is_empty() {
                fields.push(format!(
                    "{key}: [{}]",
                    joined(names.iter().map(|it| scalar(it)), ", ")
                ));
            }
        }
        if unit.latency != 1 {
            fields.push(format!("latency: {}", unit.latency));
        }
        for (key, cycles) in [
            ("latencies", &unit.latencies),
            ("occupancies", &unit.occupancies),
        ] {
            let entry = |&(opcode, cycles): &(Opcode, u16)| {
                let name = scalar(&self.isa.operation(opcode).name);
                match cycles {
                    UNPIPELINED => format!("{name}: all"),
                    _ => format!("{name}: {cycles}"),
                }
            };
            if !cycles.is_empty() {
                fields.push(format!(
                    "{key}: {{{}}}",
                    joined(cycles.iter().map(entry), ", ")
                ));
            }
        }
        format!("  - {{{}}}", fields.join(", "))
    }
}
