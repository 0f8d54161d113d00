//! What a probe found, as a tile file with notes.

use super::measure::{Latencies, Obstacle, Wiring};
use super::outline::Outline;
use bowyer_model::{Datapath, Effect, Opcode, Unit, UnitId};
use bowyer_specgen::design::TileFile;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

pub struct Findings<'a> {
    pub(super) outline: &'a Outline,
    pub(super) memory: RangeInclusive<u32>,
    pub(super) wiring: Wiring,
    pub(super) bus_holds: Option<bool>,
    pub(super) latencies: Latencies,
    pub(super) refused: BTreeSet<Opcode>,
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
    /// latency on each of those.
    pub fn categories(&self) -> Vec<String> {
        let outline = self.outline;
        let mut categories: Vec<(String, Vec<Opcode>)> = Vec::new();
        for opcode in (outline.isa.opcodes()).filter(|opcode| !self.refused.contains(opcode)) {
            let Some(behaviour) = self.behaviour(opcode) else {
                continue;
            };
            match categories.iter_mut().find(|(known, _)| *known == behaviour) {
                Some((_, members)) => members.push(opcode),
                None => categories.push((behaviour, vec![opcode])),
            }
        }
        let line = |(behaviour, members)| format!("{behaviour}: {}", self.names(members));
        categories.into_iter().map(line).collect()
    }

    /// A line for each thing that this machine did not let the probe measure.
    pub fn gaps(&self) -> Vec<String> {
        let outline = self.outline;
        let mut gaps = Vec::new();
        if !self.refused.is_empty() {
            let names = self.names(self.refused.iter().copied());
            gaps.push(format!("operations that the machine refuses: {names}"));
        }
        for (unit, neighbours) in outline.units().zip(&self.wiring.neighbours) {
            if neighbours.is_none() {
                let name = outline.unit_name(unit);
                gaps.push(format!(
                    "the neighbours of {name}: it runs nothing that reads one"
                ));
            }
        }
        let mut unmeasured = BTreeMap::<_, Vec<_>>::new();
        for (&(unit, opcode), latency) in &self.latencies {
            if let Err(obstacle) = *latency {
                unmeasured.entry((unit, obstacle)).or_default().push(opcode);
            }
        }
        gaps.extend(unmeasured.into_iter().map(|((unit, obstacle), opcodes)| {
            let cause = match obstacle {
                Obstacle::ConstantResult => "no operands were found that vary the result",
                Obstacle::NoRoute => "no route carries the result to where it can be seen",
                Obstacle::WrongResult => "the result is not what the instruction set says",
            };
            let (names, unit) = (self.names(opcodes), outline.unit_name(unit));
            format!("the latency of {names} on {unit}: {cause}")
        }));
        if self.bus_holds.is_none() && self.wiring.buses > 0 {
            gaps.push("whether a bus holds its value: no known value could be put on one".into());
        }
        let (least, most) = (self.memory.start(), self.memory.end());
        if least < most {
            gaps.push(format!(
                "the size of memory, from {least} to {most}: no load reads one byte"
            ));
        }
        gaps
    }

    fn datapath(&self) -> Datapath {
        Datapath {
            buses: self.wiring.buses,
            bus_holds: self.bus_holds.unwrap_or(true),
            memory: *self.memory.start(),
            reserved: Default::default(),
            units: self.outline.units().map(|unit| self.unit(unit)).collect(),
        }
    }

    /// Its latency is the commonest of its operations', and the others are exceptions.
    fn unit(&self, unit: UnitId) -> Unit {
        let index = usize::from(unit);
        let mut latencies: Vec<_> = self.measured(unit).collect();
        let count = |latency| latencies.iter().filter(|it| it.1 == latency).count();
        let all = latencies.iter().map(|&(_, latency)| latency);
        let latency = all.max_by_key(|&it| (count(it), Reverse(it))).unwrap_or(1);
        latencies.retain(|it| it.1 != latency);
        Unit {
            unit_type: self.outline.unit_types[index],
            neighbours: self.wiring.neighbours[index]
                .clone()
                .unwrap_or_default()
                .into(),
            registers: self.wiring.registers[index],
            latency,
            latencies: latencies.into(),
        }
    }

    pub(super) fn measured(&self, unit: UnitId) -> impl Iterator<Item = (Opcode, u16)> {
        let own = self
            .latencies
            .range((unit, Opcode(0))..=(unit, Opcode(u16::MAX)));
        own.filter_map(|(&(_, opcode), latency)| Some((opcode, latency.ok()?)))
    }

    /// `None` if no unit has the operation, or a latency of it is unknown.
    fn behaviour(&self, opcode: Opcode) -> Option<String> {
        let outline = self.outline;
        outline.first_with(opcode)?;
        let mut by_latency = BTreeMap::<_, Vec<_>>::new();
        for unit in outline.units().filter(|&unit| outline.runs(unit, opcode)) {
            let latency = self.latencies.get(&(unit, opcode)).copied();
            let units = by_latency.entry(latency.transpose().ok()?).or_default();
            units.push(unit.to_string());
        }
        let part = |(latency, units): (Option<u16>, Vec<String>)| {
            let time = latency.map_or(String::new(), |it| format!(" with latency {it}"));
            let plural = if units.len() == 1 { "" } else { "s" };
            format!("on unit{plural} {}{time}", units.join(" "))
        };
        let parts: Vec<_> = by_latency.into_iter().map(part).collect();
        let verb = match outline.isa.operation(opcode).effect() {
            Effect::Pure => "compute",
            Effect::Load => "load",
            Effect::Store => "store",
            Effect::Print => "print",
            Effect::Branch => "branch",
        };
        Some(format!("{verb} {}", parts.join(", and ")))
    }

    pub(super) fn names(&self, opcodes: impl IntoIterator<Item = Opcode>) -> String {
        let name = |opcode| &*self.outline.isa.operation(opcode).name;
        opcodes.into_iter().map(name).collect::<Vec<_>>().join(", ")
    }
}
