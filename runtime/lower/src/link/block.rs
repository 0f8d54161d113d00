//! Turns the steps of one block's schedule into instructions.

use super::slots::Slot;
use bowyer_machine::asm::{Claim, Instruction, Kind, Operand};
use bowyer_machine::link_map::Home;
use bowyer_machine::lir::{self, Action, BlockCode, Hop, Location};
use bowyer_model::{CopyKind, DataType, Register, Target, UnitId};
use smallvec::{SmallVec, smallvec};

pub struct BlockLinker<'a> {
    pub target: &'a Target,
    pub data: &'a lir::BlockData,
    pub code: &'a BlockCode,
    pub start: u32,
    pub slots: &'a [Slot],
    pub branch_target: u32,
}

impl BlockLinker<'_> {
    /// Writes the block's bundles. `None` if a step has no instruction; whether the instructions are
    /// right is for the checker to say.
    pub fn fill(&self, bundles: &mut [Vec<Instruction>]) -> Option<()> {
        for step in &self.code.steps {
            let instruction = match step.action {
                Action::Move { kind, from, to } => self.copy(kind, from, to)?,
                Action::Issue {
                    operation,
                    alternative,
                    unit,
                    ref sources,
                } => {
                    let issued = self.data.operations.get(operation as usize)?;
                    let form = issued.alternatives.get(usize::from(alternative))?;
                    let hop = self.code.hop_at(step.cycle);
                    let to = hop.map_or(self.branch_target, |to| self.start + to);
                    Instruction {
                        location: issued.location,
                        claim: Some(Claim {
                            operation,
                            alternative,
                        }),
                        ..instruction(form, unit, sources, to)?
                    }
                }
            };
            bundles.get_mut(step.cycle as usize)?.push(instruction);
        }
        for hop in self.code.hops() {
            if let Hop::Leave { cycle, unit, to } = *hop {
                let jump = &self.data.repeat.as_ref()?.jump;
                let jump = instruction(jump, unit, &[], self.start + to)?;
                bundles.get_mut(cycle as usize)?.push(jump);
            }
        }
        Some(())
    }

    pub fn home(&self, location: Location) -> Option<Home> {
        Some(match location {
            Location::Register(register) => Home::Register(register),
            Location::Slot(slot) => {
                let &Slot { address, data_type } = self.slots.get(slot as usize)?;
                Home::Memory { address, data_type }
            }
        })
    }

    fn copy(&self, kind: CopyKind, from: Location, to: Location) -> Option<Instruction> {
        let roles = self.target.isa.roles;
        let main = |unit, opcode, data_type| Kind::Main {
            unit,
            opcode,
            data_type,
        };
        let address = |slot: &Slot| [slot.address, 0].map(Operand::Immediate);
        let (kind, operands): (_, SmallVec<_>) = match (kind, from, to) {
            (CopyKind::Copy(unit), Location::Register(from), _) => (
                main(unit, roles.copy, DataType::Word),
                smallvec![from.into()],
            ),
            (
                CopyKind::Write(unit),
                Location::Register(from),
                Location::Register(Register::File(_, register)),
            ) => (Kind::Write { unit, register }, smallvec![from.into()]),
            (CopyKind::Global(bus), Location::Register(from), _) => {
                (Kind::Global { bus }, smallvec![from.into()])
            }
            (CopyKind::Store(unit), Location::Register(from), Location::Slot(slot)) => {
                let slot = self.slots.get(slot as usize)?;
                let [base, offset] = address(slot);
                (
                    main(unit, roles.store, slot.data_type),
                    smallvec![from.into(), base, offset],
                )
            }
            (CopyKind::Load(unit), Location::Slot(slot), _) => {
                let slot = self.slots.get(slot as usize)?;
                (
                    main(unit, roles.load, slot.data_type),
                    address(slot).into_iter().collect(),
                )
            }
            _ => return None,
        };
        Some(Instruction {
            kind,
            operands,
            location: Default::default(),
            claim: None,
        })
    }
}

fn instruction(
    form: &lir::Alternative,
    unit: UnitId,
    sources: &[Register],
    branch_target: u32,
) -> Option<Instruction> {
    let mut sources = sources.iter();
    let operands = form.operands.iter().map(|operand| match operand {
        lir::Operand::Value(_) => sources.next().map(|&register| register.into()),
        lir::Operand::Immediate(value) => Some(Operand::Immediate(*value)),
        lir::Operand::Target => Some(Operand::Immediate(branch_target)),
    });
    Some(Instruction {
        kind: Kind::Main {
            unit,
            opcode: form.opcode,
            data_type: form.data_type,
        },
        operands: operands.collect::<Option<_>>()?,
        location: Default::default(),
        claim: None,
    })
}
