//! What a probe is told about a machine beforehand.

use bowyer_model::{
    DataType, Isa, Opcode, OperandKind, Operation, Target, UnitId, UnitType, Width,
};
use std::ops::Range;

/// A tile without its connections, sizes and latencies: an instruction set and a list of units.
pub struct Outline {
    pub(super) isa: Isa,
    /// By unit, its index into the instruction set's unit types.
    pub(super) unit_types: Vec<u16>,
}

/// An operation at one type, on one unit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form {
    pub unit: UnitId,
    pub opcode: Opcode,
    pub data_type: DataType,
}

impl Form {
    pub fn new(unit: UnitId, opcode: Opcode, data_type: DataType) -> Form {
        Form {
            unit,
            opcode,
            data_type,
        }
    }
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

    pub(super) fn operation(&self, form: Form) -> &Operation {
        self.isa.operation(form.opcode)
    }

    pub(super) fn reads_state(&self, form: Form) -> bool {
        (self.operation(form).operands.iter()).any(|it| matches!(it, OperandKind::State(_)))
    }

    /// Whether the instruction set gives the unit's type this form.
    pub(super) fn has(&self, form: Form) -> bool {
        let operation = self.operation(form);
        (operation.unit_types).contains(&self.unit_types[usize::from(form.unit)])
            && operation.types.contains(&form.data_type)
    }

    pub(super) fn forms_of(&self, unit: UnitId) -> impl Iterator<Item = Form> {
        let at_types = move |opcode| {
            let types = self.isa.operation(opcode).types.iter();
            types.map(move |&data_type| Form::new(unit, opcode, data_type))
        };
        (self.isa.opcodes().flat_map(at_types)).filter(|&form| self.has(form))
    }

    /// The narrowest unit that can run the form. A copy of a word takes whatever a register has.
    pub(super) fn width(&self, form: Form) -> Width {
        match (form.opcode, form.data_type) == (self.isa.roles.copy, DataType::Word) {
            true => Width::Scalar,
            false => self.operation(form).width(form.data_type),
        }
    }

    pub(super) fn drives_buses(&self, unit: UnitId) -> bool {
        let unit_type = self.unit_type(unit);
        unit_type.has_result && unit_type.drives_buses
    }

    pub(super) fn unit_name(&self, unit: UnitId) -> String {
        format!("unit {unit} ({})", self.unit_type(unit).name)
    }

    pub(super) fn names(&self, opcodes: impl IntoIterator<Item = Opcode>) -> String {
        let name = |opcode| &*self.isa.operation(opcode).name;
        opcodes.into_iter().map(name).collect::<Vec<_>>().join(", ")
    }

    /// The units' types, with spaces between.
    pub(super) fn unit_list(&self) -> String {
        let names = self.units().map(|unit| &*self.unit_type(unit).name);
        names.collect::<Vec<_>>().join(" ")
    }
}
