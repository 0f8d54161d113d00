//! What a run did, in the few sums that its energy depends on.

use crate::analyze::Counts;
use bowyer_model::{DataType, Opcode, Register, Target, UnitId};
use bowyer_runtime::inspect::{Code, Instruction, Kind, Operand};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A use of a narrow value counts as its share of its unit's width.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub(super) cycles: f64,
    pub(super) bundles: f64,
    /// The unit, the opcode, the place among the operation's types, and the issues.
    forms: Vec<(UnitId, u16, u8, f64)>,
    /// The operands that are read from registers.
    pub(super) moves: f64,
    /// The reads and writes of each unit's file, and of each of the tile's states.
    pub(super) files: Vec<f64>,
    pub(super) states: Vec<f64>,
}

/// One operation at one type on one unit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form {
    pub unit: UnitId,
    pub opcode: Opcode,
    pub data_type: DataType,
}

impl Activity {
    /// `counts` says how often each bundle of the code issued.
    pub fn new(target: &Target, code: &Code, counts: &Counts) -> Self {
        let (states, mut forms) = (target.state_files(), BTreeMap::new());
        let mut activity = Activity {
            cycles: counts.cycles(0..code.bundles.len()),
            bundles: counts.issues.iter().sum(),
            files: vec![0.0; target.datapath.units.len()],
            states: vec![0.0; states.len()],
            ..Activity::default()
        };
        let bundles = code.bundles.iter().zip(&counts.issues);
        for (instruction, &count) in
            bundles.flat_map(|(all, count)| all.iter().map(move |it| (it, count)))
        {
            let form = Form::of(instruction);
            if let Some(Form {
                unit,
                opcode,
                data_type,
            }) = form
            {
                let place = target
                    .isa
                    .operation(opcode)
                    .types
                    .iter()
                    .position(|&it| it == data_type);
                *forms
                    .entry((unit, opcode.0, place.unwrap_or_default() as u8))
                    .or_insert(0.0) += count;
            }
            let uses = count * form.map_or(1.0, |it| it.share_of_unit(target));
            let moves = instruction
                .operands
                .iter()
                .filter(|it| !matches!(it, Operand::Immediate(_)));
            activity.moves += uses * moves.count() as f64;
            let read = instruction.operands.iter().filter_map(|it| match it {
                Operand::Register(register) => Some(*register),
                _ => None,
            });
            for register in read.chain(instruction.writes.iter().map(|it| it.register)) {
                if let Register::File(unit, _) = register {
                    activity.files[usize::from(unit)] += uses;
                } else if let Register::State(file, _) = register
                    && let Some(index) = states.iter().position(|&it| it == file)
                {
                    activity.states[index] += count;
                }
            }
        }
        activity.forms = forms
            .into_iter()
            .map(|((unit, opcode, place), count)| (unit, opcode, place, count))
            .collect();
        activity
    }

    /// Every form that the code has, with its issues. Those may be 0.
    pub fn forms<'a>(
        &'a self,
        isa: &'a bowyer_model::Isa,
    ) -> impl Iterator<Item = (Form, f64)> + 'a {
        self.forms
            .iter()
            .filter_map(|&(unit, opcode, place, count)| {
                let data_type = *isa
                    .operations
                    .get(usize::from(opcode))?
                    .types
                    .get(usize::from(place))?;
                let opcode = Opcode(opcode);
                Some((
                    Form {
                        unit,
                        opcode,
                        data_type,
                    },
                    count,
                ))
            })
    }
}

impl Form {
    fn of(instruction: &Instruction) -> Option<Form> {
        match instruction.kind {
            Kind::Main {
                unit,
                opcode,
                data_type,
            } => Some(Form {
                unit,
                opcode,
                data_type,
            }),
            _ => None,
        }
    }

    pub(super) fn share_of_unit(self, target: &Target) -> f64 {
        (f64::from(bits(self.data_type)) / f64::from(target.unit(self.unit).width.bits())).min(1.0)
    }
}

/// A narrow scalar still fills a word.
pub fn bits(data_type: DataType) -> u32 {
    (8 * data_type.bytes()).max(32)
}
