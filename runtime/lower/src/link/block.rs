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
    /// Where the block's call resumes, if it has one.
    pub return_address: Option<u32>,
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
                    ref destinations,
                } => {
                    let issued = self.data.operations.get(operation as usize)?;
                    let form = issued.alternatives.get(usize::from(alternative))?;
                    let hop = self.code.hop_at(step.cycle);
                    let to = hop.map_or(self.branch_target, |it| self.start + it.ends().1);
                    let form = &self.code.form_at(step.cycle, form, self.target);
                    let destinations = with_link(self.data, operation, destinations);
                    Instruction {
                        destinations: destinations.iter().map(|&it| it.into()).collect(),
                        location: issued.location,
                        claim: Some(Claim {
                            operation,
                            alternative,
                        }),
                        ..instruction(form, unit, sources, to, self.return_address)?
                    }
                }
            };
            bundles.get_mut(step.cycle as usize)?.push(instruction);
        }
        for hop in self.code.hops() {
            if let Hop::Leave { cycle, unit, to } = *hop {
                let jump = &self.data.repeat.as_ref()?.jump;
                let jump = instruction(jump, unit, &[], self.start + to, None)?;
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
        let mut destinations = SmallVec::new();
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
            (CopyKind::Get(state, unit), Location::Register(from), _) => {
                let state = self.target.isa.state(state);
                (
                    main(unit, state.get, state.data_type),
                    smallvec![from.into()],
                )
            }
            (CopyKind::Set(state, unit), Location::Register(from), Location::Register(to)) => {
                let state = self.target.isa.state(state);
                destinations.push(to.into());
                (
                    main(unit, state.set, state.data_type),
                    smallvec![from.into()],
                )
            }
            _ => return None,
        };
        Some(Instruction {
            kind,
            operands,
            destinations,
            location: Default::default(),
            claim: None,
        })
    }
}

/// An operation's destinations: those that the scheduler chose, unless it is a call that links.
pub fn with_link<'a>(
    data: &'a lir::BlockData,
    operation: u32,
    chosen: &'a [Register],
) -> &'a [Register] {
    let is_last = operation as usize + 1 == data.operations.len();
    match &data.exit {
        lir::Exit::Call {
            link: Some(link), ..
        } if is_last && !chosen.is_empty() => std::slice::from_ref(link),
        _ => chosen,
    }
}

fn instruction(
    form: &lir::Alternative,
    unit: UnitId,
    sources: &[Register],
    branch_target: u32,
    return_address: Option<u32>,
) -> Option<Instruction> {
    let mut sources = sources.iter();
    let operands = form.operands.iter().map(|operand| match operand {
        lir::Operand::Value(_) => sources.next().map(|&register| register.into()),
        lir::Operand::Immediate(value) => Some(Operand::Immediate(*value)),
        lir::Operand::Target => Some(Operand::Immediate(branch_target)),
        lir::Operand::ReturnAddress => return_address.map(Operand::Immediate),
    });
    Some(Instruction {
        kind: Kind::Main {
            unit,
            opcode: form.opcode,
            data_type: form.data_type,
        },
        operands: operands.collect::<Option<_>>()?,
        destinations: SmallVec::new(),
        location: Default::default(),
        claim: None,
    })
}
