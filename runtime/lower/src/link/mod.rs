//! Scheduled functions to one listing: blocks get addresses, and spill slots get memory.

mod mir;

pub use mir::bundled_mir;

use bowyer_ir::diagnostics::{Error, Result};
use bowyer_machine::asm::{Claim, Instruction, Kind, Listing, Operand};
use bowyer_machine::link_map::{Home, LinkMap, Starts};
use bowyer_machine::lir::{
    self, Action, Block, BlockCode, Exit, FunctionCode, FunctionId, Hop, Location, Program, Width,
};
use bowyer_model::{CopyKind, DataType, Register, Target, UnitId};
use cranelift_entity::PrimaryMap;
use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;

pub fn link(
    program: &Program,
    code: &PrimaryMap<FunctionId, FunctionCode>,
    target: &Target,
) -> Result<(Listing, LinkMap)> {
    let (starts, end) = place_blocks(code);
    let (slots, reserved) = place_slots(program.reserved, code, target)?;
    let mut listing = Listing {
        arguments: program.arguments.clone(),
        reserved,
        data: program.data.clone(),
        common: program.common.clone(),
        result: program.result.clone(),
        bundles: vec![Vec::new(); end as usize],
        labels: Vec::new(),
    };
    let mut pipelines = BTreeMap::new();
    for (id, function) in &program.functions {
        for (block, data) in &function.blocks {
            let (start, scheduled) = (starts[id][block], &code[id].blocks[block]);
            let linker = BlockLinker {
                target,
                data,
                code: scheduled,
                start,
                slots: &slots[id],
                branch_target: match &data.exit {
                    Exit::Local {
                        taken: Some(edge), ..
                    } => starts[id][edge.to],
                    Exit::Call { callee, .. } => starts[*callee][Block::from_u32(0)],
                    Exit::Return { to, .. } => starts[to.0][to.1],
                    Exit::Local { taken: None, .. } | Exit::End => end,
                },
            };
            if scheduled.length > 0 {
                listing
                    .labels
                    .push((start, format!("{} {block}", function.name)));
            }
            let malformed =
                || Error::internal(format!("{} {block} has malformed code", function.name));
            let bundles = &mut listing.bundles[start as usize..][..scheduled.length as usize];
            linker.fill(bundles).ok_or_else(malformed)?;
            if let Some(pipeline) = &scheduled.pipeline {
                let outputs = pipeline.outputs.iter();
                let homes = outputs.map(|&(value, at)| Some((value, linker.home(at)?)));
                pipelines.insert(
                    (id, block),
                    homes.collect::<Option<_>>().ok_or_else(malformed)?,
                );
            }
        }
    }
    listing.sort_bundles();
    Ok((listing, LinkMap { starts, pipelines }))
}

fn place_blocks(code: &PrimaryMap<FunctionId, FunctionCode>) -> (Starts, u32) {
    let (mut starts, mut end) = (Starts::new(), 0);
    for function in code.values() {
        let id = starts.push(PrimaryMap::new());
        for block in function.blocks.values() {
            starts[id].push(end);
            end += block.length;
        }
    }
    (starts, end)
}

#[derive(Clone, Copy)]
struct Slot {
    address: u32,
    data_type: DataType,
}

/// Gives each slot its own aligned bytes from `reserved` up, and returns where they end.
fn place_slots(
    reserved: u32,
    code: &PrimaryMap<FunctionId, FunctionCode>,
    target: &Target,
) -> Result<(PrimaryMap<FunctionId, Vec<Slot>>, u32)> {
    let mut end = u64::from(reserved);
    let mut place = |width: &Width| {
        let (size, data_type) = match width {
            Width::Scalar => (4, DataType::U32),
            Width::Word => (16, DataType::Word),
        };
        let address = target.datapath.reserved.first_fit(end, size, size);
        end = address + size;
        Slot {
            address: address as u32,
            data_type,
        }
    };
    let slots = code
        .values()
        .map(|function| function.slots.iter().map(&mut place).collect())
        .collect();
    let (name, memory) = (&target.name, target.datapath.memory);
    if end > u64::from(memory) {
        let message = format!("the program needs {end} bytes of memory, but `{name}` has {memory}");
        return Err(Error::new(message).help("raise `memory` in the tile's file"));
    }
    Ok((slots, end as u32))
}

struct BlockLinker<'a> {
    target: &'a Target,
    data: &'a lir::BlockData,
    code: &'a BlockCode,
    start: u32,
    slots: &'a [Slot],
    branch_target: u32,
}

impl BlockLinker<'_> {
    /// `None` if no instructions can say it. Whether those that can are right is for the checker.
    fn fill(&self, bundles: &mut [Vec<Instruction>]) -> Option<()> {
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

    fn home(&self, location: Location) -> Option<Home> {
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
