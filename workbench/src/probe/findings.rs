//! What a probe found, as a tile file with notes.

use super::measure::{
    Conflicts, Evidence, ImmediateRoom, Latencies, Obstacle, Occupancies, Wiring,
};
use super::outline::Outline;
use super::repertoire::Repertoire;
use bowyer_model::{Datapath, Effect, Opcode, Unit, UnitId, Width};
use bowyer_specgen::design::TileFile;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

const NO_CLOCK: &str = "no operation prints the cycle";

pub struct Findings<'a> {
    pub(super) outline: &'a Outline,
    pub(super) memory: RangeInclusive<u32>,
    pub(super) wiring: Wiring,
    pub(super) bus_holds: Option<bool>,
    pub(super) immediates: ImmediateRoom,
    pub(super) conflicts: Option<Conflicts>,
    /// By unit.
    pub(super) widths: Vec<(Width, Evidence)>,
    pub(super) latencies: Latencies,
    pub(super) occupancies: Occupancies,
    pub(super) repertoire: Repertoire<'a>,
    /// How many the machine was given.
    pub listings: usize,
}

impl Findings<'_> {
    /// The tile's YAML, with its categories and what was not measured as comments.
    pub fn tile_file(&self, name: &str, isa_reference: &str) -> String {
        let file = TileFile {
            name,
            isa_reference,
            isa: &self.outline.isa,
            datapath: &self.datapath(),
            type_sets: &Default::default(),
        };
        let mut text = format!(
            "# Measured with {} listings.\n{}",
            self.listings,
            file.plain()
        );
        for (title, lines) in [
            ("Operations that behave alike", self.categories()),
            ("Not measured, so assumed above", self.gaps()),
        ] {
            if !lines.is_empty() {
                text += &format!("\n# {title}:\n");
                text.extend(lines.iter().map(|line| format!("# - {line}\n")));
            }
        }
        text
    }

    /// A line for each set of operations with one kind of effect, the same units, and the same
    /// timing on each of those.
    pub fn categories(&self) -> Vec<String> {
        let outline = self.outline;
        let mut categories: Vec<(String, Vec<Opcode>)> = Vec::new();
        for opcode in outline.isa.opcodes() {
            let Some(behaviour) = self.behaviour(opcode) else {
                continue;
            };
            match categories.iter_mut().find(|(known, _)| *known == behaviour) {
                Some((_, members)) => members.push(opcode),
                None => categories.push((behaviour, vec![opcode])),
            }
        }
        let line = |(behaviour, members)| format!("{behaviour}: {}", outline.names(members));
        categories.into_iter().map(line).collect()
    }

    /// A line for each thing that this machine did not let the probe measure.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps: Vec<_> = (self.outline.units().flat_map(|it| self.unit_gaps(it))).collect();
        if self.bus_holds.is_none() && self.wiring.buses > 0 {
            gaps.push("whether a bus holds its value: no known value could be put on one".into());
        }
        let (least, most) = (self.memory.start(), self.memory.end());
        if least < most {
            gaps.push(format!(
                "the size of memory, from {least} to {most}: no load reads one byte"
            ));
        }
        if self.conflicts.is_none() {
            gaps.push(format!("whether memory has banks: {NO_CLOCK}"));
        }
        if self.immediates.operands == 0 {
            gaps.push(
                "the limit on immediates, and the types that units leave out: no branch works"
                    .into(),
            );
        }
        gaps
    }

    fn unit_gaps(&self, unit: UnitId) -> Vec<String> {
        let (name, index) = (self.outline.unit_name(unit), usize::from(unit));
        let mut gaps = Vec::new();
        if self.wiring.neighbours[index].is_none() {
            gaps.push(format!(
                "the neighbours of {name}: it runs nothing that reads one"
            ));
        }
        if self.widths[index].1 == Evidence::NoRoute {
            gaps.push(format!(
                "the width of {name}: no route carries a wider value through it"
            ));
        }
        let mut unmeasured = BTreeMap::<_, Vec<_>>::new();
        for (opcode, latency) in of_unit(&self.latencies, unit) {
            if let Err(obstacle) = latency {
                unmeasured.entry(obstacle).or_default().push(opcode);
            }
        }
        gaps.extend(unmeasured.into_iter().map(|(obstacle, opcodes)| {
            let cause = match obstacle {
                Obstacle::ConstantResult => "no operands were found that vary the result",
                Obstacle::NoRoute => "no route carries the result to where it can be seen",
                Obstacle::WrongResult => "the result is not what the instruction set says",
                Obstacle::NoClock => NO_CLOCK,
                Obstacle::NeverTaken => "no operands were found with which it is taken",
            };
            format!(
                "the latency of {} on {name}: {cause}",
                self.outline.names(opcodes)
            )
        }));
        let untried = of_unit(&self.occupancies, unit).filter(|it| it.1.is_none());
        let names = self.outline.names(untried.map(|it| it.0));
        if !names.is_empty() {
            gaps.push(format!(
                "the occupancy of {names} on {name}: no operands were found that can be repeated"
            ));
        }
        gaps
    }

    fn datapath(&self) -> Datapath {
        Datapath {
            buses: self.wiring.buses,
            bus_holds: self.bus_holds.unwrap_or(true),
            memory: *self.memory.start(),
            code_memory: None,
            common_memory: None,
            reserved: Default::default(),
            immediates: self.immediates.limit,
            banks: self.conflicts.as_ref().and_then(Conflicts::banks),
            units: self.outline.units().map(|unit| self.unit(unit)).collect(),
        }
    }

    /// Its latency is the commonest among the operations that have none of their own. Whatever the
    /// instruction set and that latency do not explain is an exception.
    fn unit(&self, id: UnitId) -> Unit {
        let (isa, index) = (&self.outline.isa, usize::from(id));
        let takes_the_units = |it: &(Opcode, u16)| isa.operation(it.0).latency.is_none();
        let shared = Vec::from_iter(self.latencies_of(id).filter(takes_the_units).map(|it| it.1));
        let count = |latency| shared.iter().filter(|&&it| it == latency).count();
        let commonest = shared
            .iter()
            .copied()
            .max_by_key(|&it| (count(it), Reverse(it)));
        let width = self.widths[index].0;
        let refused = self.repertoire.refused.iter();
        let omitted = refused.filter(|&&it| it.unit == id && self.outline.width(it) <= width);
        let mut unit = Unit {
            unit_type: self.outline.unit_types[index],
            sequencer: 0,
            neighbours: self.wiring.neighbours[index]
                .clone()
                .unwrap_or_default()
                .into(),
            registers: self.wiring.registers[index],
            latency: commonest.unwrap_or(1),
            latencies: Vec::new().into(),
            occupancies: Vec::new().into(),
            width,
            omitted: omitted.map(|it| (it.opcode, it.data_type)).collect(),
        };
        // A latency that was not seen is at least the occupancy.
        let at_least =
            |(opcode, cycles): (Opcode, u16)| (opcode, cycles.max(unit.latency_of(isa, opcode)));
        let mut latencies = BTreeMap::from_iter(self.occupancies_of(id).map(at_least));
        latencies.extend(self.latencies_of(id));
        latencies.retain(|&opcode, latency| *latency != unit.latency_of(isa, opcode));
        unit.latencies = latencies.into_iter().collect();
        let occupancies = self.occupancies_of(id);
        unit.occupancies = occupancies
            .filter(|it| it.1 != unit.occupancy_of(isa, it.0))
            .collect();
        unit
    }

    /// Those that were measured.
    pub(super) fn latencies_of(&self, unit: UnitId) -> impl Iterator<Item = (Opcode, u16)> {
        of_unit(&self.latencies, unit).filter_map(|(opcode, it)| Some((opcode, it.ok()?)))
    }

    /// Those that were measured.
    pub(super) fn occupancies_of(&self, unit: UnitId) -> impl Iterator<Item = (Opcode, u16)> {
        of_unit(&self.occupancies, unit).filter_map(|(opcode, it)| Some((opcode, it?)))
    }

    /// `None` if no unit runs the operation, or a latency of it is unknown.
    fn behaviour(&self, opcode: Opcode) -> Option<String> {
        let outline = self.outline;
        let mut by_timing = BTreeMap::<_, Vec<_>>::new();
        for unit in (outline.units()).filter(|&it| self.repertoire.simplest(it, opcode).is_some()) {
            let latency = self
                .latencies
                .get(&(unit, opcode))
                .copied()
                .transpose()
                .ok()?;
            let occupancy = self.occupancies.get(&(unit, opcode)).copied().flatten();
            let timing = (latency, occupancy.filter(|&it| it > 1));
            by_timing.entry(timing).or_default().push(unit.to_string());
        }
        let part = |((latency, occupancy), units): ((Option<u16>, Option<u16>), Vec<String>)| {
            let time = latency.map_or(String::new(), |it| format!(" with latency {it}"));
            let busy = occupancy.map_or(String::new(), |it| format!(", occupied for {it}"));
            let plural = if units.len() == 1 { "" } else { "s" };
            format!("on unit{plural} {}{time}{busy}", units.join(" "))
        };
        let parts: Vec<_> = by_timing.into_iter().map(part).collect();
        let verb = match outline.isa.operation(opcode).effect() {
            Effect::Pure => "compute",
            Effect::Load => "load",
            Effect::Store => "store",
            Effect::Print => "print",
            Effect::Branch => "branch",
        };
        (!parts.is_empty()).then(|| format!("{verb} {}", parts.join(", and ")))
    }
}

fn of_unit<T: Copy>(
    all: &BTreeMap<(UnitId, Opcode), T>,
    unit: UnitId,
) -> impl Iterator<Item = (Opcode, T)> {
    let own = all.range((unit, Opcode(0))..=(unit, Opcode(u16::MAX)));
    own.map(|(&(_, opcode), &value)| (opcode, value))
}
