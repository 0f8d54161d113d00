//! Scheduled functions to one listing: blocks get addresses, and spill slots get memory.

mod mir;

pub use mir::bundled_mir;

use crate::asm::{Claim, Instruction, Kind, Listing, Operand};
use crate::error::{Error, Result};
use crate::lir::{self, Action, Block, Exit, FunctionCode, FunctionId, Location, Program, Width};
use bowyer_model::{CopyKind, DataType, Register, Target};
use cranelift_entity::PrimaryMap;
use smallvec::{SmallVec, smallvec};

/// The first bundle of every block.
pub type Starts = PrimaryMap<FunctionId, PrimaryMap<Block, u32>>;

pub fn link(
    program: &Program,
    code: &PrimaryMap<FunctionId, FunctionCode>,
    target: &Target,
) -> Result<(Listing, Starts)> {
    let (starts, end) = place_blocks(code);
    let (slots, reserved) = place_slots(program.reserved, code, target)?;
    let mut listing = Listing {
        arguments: program
            .arguments
            .iter()
            .map(|name| name.parse())
            .collect::<Result<_>>()?,
        reserved,
        data: program.data.clone(),
        result: program.result,
        bundles: vec![Vec::new(); end as usize],
        labels: Vec::new(),
    };
    for (id, function) in &program.functions {
        for (block, data) in &function.blocks {
            let (start, scheduled) = (starts[id][block], &code[id].blocks[block]);
            let linker = BlockLinker {
                target,
                operations: &data.operations,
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
            for step in &scheduled.steps {
                let instruction = linker.instruction(&step.action);
                let Some(instruction) = instruction.filter(|_| step.cycle < scheduled.length)
                else {
                    let name = &function.name;
                    return Err(Error::internal(format!(
                        "{name} {block} has a malformed {step:?}"
                    )));
                };
                listing.bundles[(start + step.cycle) as usize].push(instruction);
            }
        }
    }
    listing.sort_bundles();
    Ok((listing, starts))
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
        let address = end.next_multiple_of(size);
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
    operations: &'a [lir::Operation],
    slots: &'a [Slot],
    branch_target: u32,
}

impl BlockLinker<'_> {
    /// `None` if no instruction can say it. Whether one that can is right is for the checker.
    fn instruction(&self, action: &Action) -> Option<Instruction> {
        match action {
            Action::Move { kind, from, to } => self.copy(*kind, *from, *to),
            &Action::Issue {
                operation,
                alternative,
                unit,
                ref sources,
            } => {
                let issued = self.operations.get(operation as usize)?;
                let form = issued.alternatives.get(usize::from(alternative))?;
                let mut sources = sources.iter();
                let operands = form.operands.iter().map(|operand| match operand {
                    lir::Operand::Value(_) => sources.next().map(|&register| register.into()),
                    lir::Operand::Immediate(value) => Some(Operand::Immediate(*value)),
                    lir::Operand::Target => Some(Operand::Immediate(self.branch_target)),
                });
                Some(Instruction {
                    kind: Kind::Main {
                        unit,
                        opcode: form.opcode,
                        data_type: form.data_type,
                    },
                    operands: operands.collect::<Option<_>>()?,
                    line: issued.line,
                    claim: Some(Claim {
                        operation,
                        alternative,
                    }),
                })
            }
        }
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
            line: 0,
            claim: None,
        })
    }
}
