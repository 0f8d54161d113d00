//! The expanded instruction set, spelled out and named as in the thesis's Tables 5.1 to 5.3.
//!
//! The tables hold one [`Placement`] for all the types and operand forms of an operation on a unit,
//! which keeps them small. This module multiplies them out on demand.

use crate::{
    ClassId, ClassMember, CopyInstruction, CopyKind, DataType, Opcode, OperandKind, Placement,
    StateId, Target,
};

/// Where one operand of an expanded instruction comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandForm {
    /// Any register that the unit reads.
    Reg,
    /// A register other than one of the file, whose read ports the other operands take.
    ResGlob,
    Immediate,
    Label,
    State(StateId),
}

/// An operation at one type, with one form for each operand, on one unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    pub data_type: DataType,
    pub forms: Vec<OperandForm>,
    pub placement: Placement,
}

#[doc(hidden)]
impl Target {
    /// Every instruction based on an operation at a type, in the order of Table 5.1.
    pub fn instructions(&self, opcode: Opcode, data_type: DataType) -> Vec<Instruction> {
        let operation = self.isa.operation(opcode);
        let placements = self.placements(opcode, data_type);
        let mut instructions = Vec::new();
        for forms in all_forms(&operation.operands) {
            let fitting = placements
                .clone()
                .filter(|placement| self.fits_ports(&forms, placement));
            instructions.extend(fitting.map(|&placement| Instruction {
                opcode,
                data_type,
                forms: forms.clone(),
                placement,
            }));
        }
        instructions
    }

    /// Whether the operands that may come from the file are exactly as many as its read ports allow.
    fn fits_ports(&self, forms: &[OperandForm], placement: &Placement) -> bool {
        let count = |wanted| forms.iter().filter(|&&form| form == wanted).count();
        let (anywhere, outside_file) = (count(OperandForm::Reg), count(OperandForm::ResGlob));
        match self.unit_type(placement.unit).has_file {
            true => anywhere == (anywhere + outside_file).min(self.isa.read_ports.into()),
            false => outside_file == 0,
        }
    }

    /// The name of an operation at a type, before it is tied to a unit: `iadd.1s32`, `printSep`.
    pub fn operation_name(&self, opcode: Opcode, data_type: DataType) -> String {
        let name = &self.isa.operation(opcode).name;
        match data_type {
            DataType::None => name.to_string(),
            _ => format!("{name}.{data_type}"),
        }
    }

    /// Such as `iadd.1s32_i_reg_ALU_2_main`.
    pub fn instruction_name(&self, instruction: &Instruction) -> String {
        let mut name = self.operation_name(instruction.opcode, instruction.data_type);
        for form in &instruction.forms {
            name.push('_');
            name.push_str(match *form {
                OperandForm::Reg => "reg",
                OperandForm::ResGlob => "resglob",
                OperandForm::Immediate => "i",
                OperandForm::Label => "label",
                OperandForm::State(state) => &self.isa.state(state).name,
            });
        }
        format!(
            "{name}_{}",
            self.tables.resource(instruction.placement.resource).name
        )
    }

    /// A copy pseudo instruction's name, and that of the linear instruction that it becomes.
    /// The thesis has one memory unit, so only the spills of any others name their unit.
    pub fn copy_names(&self, copy: &CopyInstruction) -> (String, String) {
        let subunit = &self.tables.resource(copy.resource).name;
        let on_words = |opcode| self.operation_name(opcode, DataType::Word);
        let spill = |pseudo: &str, role, unit| {
            let is_first = self
                .tables
                .placements_of(role)
                .first()
                .is_some_and(|first| first.unit == unit);
            let suffix = if is_first {
                String::new()
            } else {
                format!("_{subunit}")
            };
            (
                format!("{pseudo}{suffix}"),
                format!("{}_sp{suffix}", on_words(role)),
            )
        };
        let roles = self.isa.roles;
        match copy.kind {
            CopyKind::Copy(_) => (
                format!("CP_reg_{subunit}"),
                format!("{}_reg_{subunit}", on_words(roles.copy)),
            ),
            CopyKind::Write(_) => (
                format!("WRITE_resglob_{subunit}"),
                format!("wreg.w_resglob_{subunit}"),
            ),
            CopyKind::Global(_) => ("GLOBAL".into(), "gl.w".into()),
            CopyKind::Store(unit) => spill("STORE", roles.store, unit),
            CopyKind::Load(unit) => spill("LOAD", roles.load, unit),
            CopyKind::Get(state, _) | CopyKind::Set(state, _) => {
                let state = self.isa.state(state);
                let (opcode, form) = match copy.kind {
                    CopyKind::Get(..) => (state.get, &*state.name),
                    _ => (state.set, "reg"),
                };
                let pseudo = self.isa.operation(opcode).name.to_uppercase();
                let linear = self.operation_name(opcode, state.data_type);
                (
                    format!("{pseudo}_{subunit}"),
                    format!("{linear}_{form}_{subunit}"),
                )
            }
        }
    }

    /// The register class of an operand of this form, unless it is a constant.
    pub fn operand_class(&self, placement: &Placement, form: OperandForm) -> Option<ClassId> {
        match form {
            OperandForm::Reg => Some(placement.operands),
            OperandForm::ResGlob => {
                let write = self
                    .tables
                    .copies
                    .iter()
                    .find(|copy| copy.kind == CopyKind::Write(placement.unit));
                write.map(|copy| copy.source)
            }
            OperandForm::State(state) => {
                let file = [ClassMember::State(self.state_file(state, placement.unit))];
                let index = self
                    .tables
                    .classes
                    .iter()
                    .position(|it| *it.members == file);
                index.map(|index| ClassId(index as u16))
            }
            OperandForm::Immediate | OperandForm::Label => None,
        }
    }
}

/// The first operand's form changes fastest.
fn all_forms(operands: &[OperandKind]) -> Vec<Vec<OperandForm>> {
    operands.iter().fold(vec![Vec::new()], |starts, kind| {
        let forms: &[OperandForm] = match kind {
            OperandKind::Any => &[
                OperandForm::Reg,
                OperandForm::ResGlob,
                OperandForm::Immediate,
            ],
            OperandKind::Immediate => &[OperandForm::Immediate],
            OperandKind::Label => &[OperandForm::Label],
            &OperandKind::State(state) => &[OperandForm::State(state)],
        };
        let extended = forms.iter().flat_map(|&form| {
            starts
                .iter()
                .map(move |start| [start, &[form][..]].concat())
        });
        extended.collect()
    })
}
