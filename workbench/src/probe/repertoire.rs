//! Which forms of the instruction set's operations each unit of a machine runs.

use super::outline::{Form, Outline};
use bowyer_model::{DataType, Opcode, StateId, UnitId};
use std::collections::BTreeSet;

/// A unit is taken to run every form of its type that the machine has not refused.
pub struct Repertoire<'a> {
    pub outline: &'a Outline,
    pub refused: BTreeSet<Form>,
}

impl Repertoire<'_> {
    pub fn runs(&self, form: Form) -> bool {
        self.outline.has(form) && !self.refused.contains(&form)
    }

    pub fn forms_of(&self, unit: UnitId) -> impl Iterator<Item = Form> {
        (self.outline.forms_of(unit)).filter(|form| !self.refused.contains(form))
    }

    /// The form that a machine with only part of the instruction set is likeliest to get right.
    pub fn simplest(&self, unit: UnitId, opcode: Opcode) -> Option<Form> {
        let types = self.outline.isa.operation(opcode).types.iter();
        let forms = types.map(|&data_type| Form::new(unit, opcode, data_type));
        let rank =
            |Form { data_type: it, .. }: &Form| (it.lanes(), it.bits() != 32, it.is_signed());
        forms.filter(|&form| self.runs(form)).min_by_key(rank)
    }

    /// The simplest form of each operation on each unit.
    pub fn simplest_forms(&self) -> Vec<Form> {
        let of_unit =
            |unit| (self.outline.isa.opcodes()).filter_map(move |it| self.simplest(unit, it));
        self.outline.units().flat_map(of_unit).collect()
    }

    /// The forms of the operation that take a 32-bit integer as it is, one for each unit that has one.
    pub fn on_integers(&self, opcode: Opcode) -> Vec<Form> {
        let is_copy = opcode == self.outline.isa.roles.copy;
        let types = &[DataType::U32, DataType::S32, DataType::Word][..2 + usize::from(is_copy)];
        let of_unit = |unit| {
            types
                .iter()
                .map(|&it| Form::new(unit, opcode, it))
                .find(|&it| self.runs(it))
        };
        self.outline.units().filter_map(of_unit).collect()
    }

    /// A state's `get` or `set`, on a unit that reaches the registers that `user` means.
    pub fn accessor(&self, user: UnitId, state: StateId, opcode: Opcode) -> Option<Form> {
        let is_shared = self.outline.isa.state(state).is_shared;
        let mut near = self
            .outline
            .units()
            .filter(|&unit| is_shared || unit == user);
        near.find_map(|unit| self.simplest(unit, opcode))
    }
}
