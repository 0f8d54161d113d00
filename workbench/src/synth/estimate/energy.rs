//! An estimate of a run's energy, from what it issues.
//!
//! A use of some logic changes a fixed share of its outputs, and logic that is not used stays still.

use super::activity::{Activity, Form, bits};
use super::model::Model;
use super::terms::Sum;
use super::tile::Tile;
use crate::synth::part::{Figures, Part};
use crate::synth::report::{Report, rounded};
use crate::synth::sram::Memory;
use bowyer_model::Target;
use serde::Serialize;
use std::collections::BTreeMap;

const FORMAT: u32 = 1;

/// With random data, the output of a NAND gate changes in 3 cycles of 8. Real data is calmer.
const ACTIVITY: f64 = 0.25;

#[derive(Clone, Debug, Serialize)]
pub struct Energy {
    pub format: u32,
    pub library: String,
    /// Always true.
    pub estimate: bool,
    pub energy_pj: f64,
    pub cycles: u64,
    pub period_ns: f64,
    pub time_ns: f64,
    pub parts_pj: EnergyParts,
    /// The share of `operators` that each operation takes.
    pub operations_pj: BTreeMap<String, f64>,
}

/// They add up to `energy_pj`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct EnergyParts {
    pub operators: f64,
    /// The units' multiplexers and registers.
    pub units: f64,
    pub files: f64,
    pub interconnect: f64,
    /// With its ports.
    pub local_memory: f64,
    pub code_memory: f64,
    /// With decode and control.
    pub fetch: f64,
    pub clock: f64,
    pub leakage: f64,
}

impl Energy {
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data") + "\n"
    }
}

impl EnergyParts {
    fn all(&mut self) -> [&mut f64; 9] {
        [
            &mut self.operators,
            &mut self.units,
            &mut self.files,
            &mut self.interconnect,
            &mut self.local_memory,
            &mut self.code_memory,
            &mut self.fetch,
            &mut self.clock,
            &mut self.leakage,
        ]
    }
}

struct Meter<'a> {
    model: &'a Model,
    tile: &'a Tile<'a>,
    gates: BTreeMap<Part, f64>,
    parts: EnergyParts,
    operations: BTreeMap<String, f64>,
}

impl Model {
    pub fn energy(&self, target: &Target, run: &Activity) -> Energy {
        self.estimate_with_runs(target, &[run]).1.remove(0)
    }

    /// The estimate of the tile, and the energy of each run on it.
    pub fn estimate_with_runs(&self, target: &Target, runs: &[&Activity]) -> (Report, Vec<Energy>) {
        self.estimate_and(target, |tile, areas, figures| {
            runs.iter()
                .map(|it| self.meter(tile, areas, figures, it))
                .collect()
        })
    }

    fn meter(
        &self,
        tile: &Tile,
        areas: &BTreeMap<Part, Sum>,
        figures: &Figures,
        activity: &Activity,
    ) -> Energy {
        let mut meter = Meter {
            model: self,
            gates: areas
                .iter()
                .map(|(&part, sum)| (part, sum.value(&self.area)))
                .collect(),
            tile,
            parts: EnergyParts::default(),
            operations: BTreeMap::new(),
        };
        let cycles = activity.cycles;
        meter.fetch(activity.bundles);
        meter.carry(activity);
        for (form, count) in activity.forms(&tile.target.isa).filter(|it| it.1 > 0.0) {
            meter.operate(form, count);
        }
        meter.stand(figures, cycles);
        let Meter {
            mut parts,
            mut operations,
            ..
        } = meter;
        (parts.all().into_iter().chain(operations.values_mut())).for_each(|it| *it = rounded(*it));
        Energy {
            format: FORMAT,
            library: self.technology.library.clone(),
            estimate: true,
            energy_pj: rounded(parts.all().into_iter().map(|it| *it).sum()),
            cycles: cycles as u64,
            period_ns: rounded(figures.critical.period()),
            time_ns: rounded(cycles * figures.critical.period()),
            parts_pj: parts,
            operations_pj: operations,
        }
    }
}

impl Meter<'_> {
    /// The picojoules of one use of a whole part.
    fn logic(&self, part: Part) -> f64 {
        let gates = self.gates.get(&part).copied().unwrap_or(0.0);
        ACTIVITY * gates * self.model.switching_pj
    }

    /// Those of a word of one of its banks.
    fn access(&self, memory: Part) -> f64 {
        Memory::of(self.tile.design, memory).map_or(0.0, |it| it.access_pj(&self.model.technology))
    }

    /// Every bank of code memory is read for each bundle.
    fn fetch(&mut self, count: f64) {
        let logic = [Part::Fetch, Part::Decode, Part::Control].map(|it| self.logic(it));
        let banks = f64::from(self.tile.design.code.banks);
        self.parts.fetch += count * logic.iter().sum::<f64>();
        self.parts.code_memory += count * banks * self.access(Part::CodeMemory);
    }

    /// What every cycle takes, even in a stall.
    fn stand(&mut self, figures: &Figures, cycles: f64) {
        let technology = &self.model.technology;
        let flip_flops: f64 = figures.sizes.values().map(|it| it.flip_flops).sum();
        let memories = Memory::all(self.tile.design)
            .into_iter()
            .map(|it| it.area(technology));
        let area: f64 = figures
            .sizes
            .values()
            .map(|it| it.area)
            .chain(memories)
            .sum();
        let leakage_nw = area / technology.gate_area * self.model.leakage_nw;
        self.parts.clock = cycles * flip_flops * technology.clock_pj;
        self.parts.leakage = cycles * figures.critical.period() * leakage_nw * 1e-6;
    }

    /// A read goes through one port's multiplexer, and a write reaches the input of every register.
    fn carry(&mut self, activity: &Activity) {
        let slots = self.tile.target.encoding.slots.iter();
        let muxes: usize = slots.map(|it| it.selects.len()).sum();
        self.parts.interconnect = activity.moves * self.logic(Part::Interconnect) / muxes as f64;
        for (unit, uses) in (0..)
            .zip(&activity.files)
            .take(self.tile.target.datapath.units.len())
        {
            let ports = self.tile.read_ports(unit).len() + 1;
            self.parts.files += uses * self.logic(Part::File(unit)) / ports as f64;
        }
        for (index, uses) in activity.states.iter().enumerate() {
            self.parts.files += uses * self.logic(Part::State(index)) / 2.0;
        }
    }

    fn operate(&mut self, form: Form, count: f64) {
        let Form {
            unit,
            opcode,
            data_type,
        } = form;
        let (Some(kind), memory) = (self.tile.kind_of(unit), &self.tile.design.memory) else {
            return;
        };
        self.parts.units +=
            count * form.share_of_unit(self.tile.target) * self.logic(Part::Unit(unit));
        let (forms, operation) = (&kind.design.forms, self.tile.target.isa.operation(opcode));
        let own = forms
            .iter()
            .filter(|it| (it.opcode, it.data_type) == (opcode, data_type));
        let energies = own.flat_map(|it| &it.operators).map(|&index| {
            let users = forms.iter().filter(|it| it.operators.contains(&index));
            let widest = users.map(|it| bits(it.data_type)).max().unwrap_or(1);
            let operator = &kind.design.operators[index];
            let turns = if operator.is_iterative {
                operator.stages
            } else {
                1
            };
            let share = f64::from(bits(data_type)) / f64::from(widest);
            count * share * f64::from(turns) * self.logic(Part::Operator(unit, index))
        });
        let energy: f64 = energies.sum();
        self.parts.operators += energy;
        *self
            .operations
            .entry(operation.name.to_string())
            .or_default() += energy;
        if operation.meaning.access().is_some() {
            let words = f64::from(data_type.bytes().div_ceil(memory.word));
            let port = self.logic(Part::MemoryPorts)
                / (memory.readers.len() + memory.writers.len()) as f64;
            self.parts.local_memory += count * (words * self.access(Part::LocalMemory) + port);
        }
    }
}
