//! What a probe is told about a machine beforehand.

use bowyer_model::{Effect, Isa, Opcode, Target, UnitId, UnitType};
use std::ops::Range;

/// A tile without its connections, sizes and latencies: an instruction set and a list of units.
#[derive(PartialEq)]
pub struct Outline {
    pub(super) isa: Isa,
    /// By unit, its index into the instruction set's unit types.
    pub(super) unit_types: Vec<u16>,
}

impl Outline {
    pub fn of(tile: &Target) -> Outline {
        let units = tile.datapath.units.iter();
        Outline {
            isa: tile.isa.clone(),
            unit_types: units.map(|unit| unit.unit_type).collect(),
        }
    }

    pub(super) fn units(&self) -> Range<UnitId> {
        0..self.unit_types.len() as UnitId
    }

    pub(super) fn unit_type(&self, unit: UnitId) -> &UnitType {
        &self.isa.unit_types[usize::from(self.unit_types[usize::from(unit)])]
    }

    pub(super) fn runs(&self, unit: UnitId, opcode: Opcode) -> bool {
        let unit_types = &self.isa.operation(opcode).unit_types;
        unit_types.contains(&self.unit_types[usize::from(unit)])
    }

    pub(super) fn opcodes_of(&self, unit: UnitId) -> impl Iterator<Item = Opcode> {
        (self.isa.opcodes()).filter(move |&opcode| self.runs(unit, opcode))
    }

    pub(super) fn first_with(&self, opcode: Opcode) -> Option<UnitId> {
        self.units().find(|&unit| self.runs(unit, opcode))
    }

    pub(super) fn drives_buses(&self, unit: UnitId) -> bool {
        let unit_type = self.unit_type(unit);
        unit_type.has_result && unit_type.drives_buses
    }

    /// Prints and branches act as they issue, whatever latency their unit declares.
    pub(super) fn has_latency(&self, opcode: Opcode) -> bool {
        let effect = self.isa.operation(opcode).effect();
        !matches!(effect, Effect::Print | Effect::Branch)
    }

    pub(super) fn unit_name(&self, unit: UnitId) -> String {
        format!("unit {unit} ({})", self.unit_type(unit).name)
    }

    /// The units' types, with spaces between.
    pub(super) fn unit_list(&self) -> String {
        let names = self.units().map(|unit| &*self.unit_type(unit).name);
        names.collect::<Vec<_>>().join(" ")
    }
}
