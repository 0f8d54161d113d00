//! What an instruction does to places: it is one of its block's operations, or a move.

use super::slots::Slots;
use super::subject::{Place, Subject, Verdict};
use bowyer_machine::asm::{Claim, Instruction, Kind, Operand};
use bowyer_machine::link_map::Home;
use bowyer_machine::lir::{self, BlockData, FunctionId, Value};
use bowyer_model::DataType;
use smallvec::SmallVec;

pub enum Action {
    Operation {
        index: usize,
        reads: SmallVec<[(Place, Value); 3]>,
        writes: Option<(Place, Value)>,
    },
    /// `narrow` if it carries only 32 bits.
    Move {
        from: Place,
        to: Place,
        narrow: bool,
    },
}

pub(super) struct Decoder<'a> {
    pub subject: &'a Subject<'a>,
    pub function: FunctionId,
    pub data: &'a BlockData,
    pub slots: &'a mut Slots,
}

impl Decoder<'_> {
    pub fn decode(&mut self, instruction: &Instruction) -> Verdict<Action> {
        match instruction.claim {
            Some(claim) => self
                .operation(instruction, claim)
                .ok_or_else(|| format!("is not operation {}", claim.operation)),
            None => self.added_move(instruction),
        }
    }

    pub fn place(&mut self, home: Home) -> Verdict<Place> {
        match home {
            Home::Register(register) => Ok(self.subject.place(register)),
            Home::Memory { address, data_type } => {
                if !matches!(data_type, DataType::U32 | DataType::Word) {
                    return Err(NO_MOVE.into());
                }
                self.slots
                    .place(self.subject, self.function, address, data_type.bytes())
            }
        }
    }

    fn operation(&self, instruction: &Instruction, claim: Claim) -> Option<Action> {
        let index = claim.operation as usize;
        let operation = self.data.operations.get(index)?;
        let form = operation.alternatives.get(usize::from(claim.alternative))?;
        let same_kind = matches!(instruction.kind, Kind::Main { opcode, data_type, .. }
            if (opcode, data_type) == (form.opcode, form.data_type));
        if !same_kind || form.operands.len() != instruction.operands.len() {
            return None;
        }
        let mut reads = SmallVec::new();
        for (&intended, &operand) in form.operands.iter().zip(&instruction.operands) {
            match (intended, operand) {
                (lir::Operand::Value(value), _) => {
                    reads.push((self.read(instruction, operand)?, value));
                }
                (lir::Operand::Immediate(wanted), Operand::Immediate(given)) if wanted == given => {
                }
                (lir::Operand::Target, Operand::Immediate(_)) => {}
                _ => return None,
            }
        }
        let written = self.written(instruction);
        (written.is_some() == operation.result.is_some()).then(|| Action::Operation {
            index,
            reads,
            writes: written.zip(operation.result),
        })
    }

    fn added_move(&mut self, instruction: &Instruction) -> Verdict<Action> {
        use Operand::Immediate;
        let roles = self.subject.target.isa.roles;
        let (opcode, data_type) = match instruction.kind {
            Kind::Main {
                opcode, data_type, ..
            } => (opcode, data_type),
            Kind::Write { .. } | Kind::Global { .. } => (roles.copy, DataType::Word),
        };
        let (narrow, written) = (data_type != DataType::Word, self.written(instruction));
        let (from, to) = match instruction.operands[..] {
            [from] if opcode == roles.copy && !narrow => (self.read(instruction, from), written),
            [from, Immediate(address), Immediate(0)] if opcode == roles.store => {
                let slot = self.place(Home::Memory { address, data_type })?;
                (self.read(instruction, from), Some(slot))
            }
            [Immediate(address), Immediate(0)] if opcode == roles.load => {
                let slot = self.place(Home::Memory { address, data_type })?;
                (Some(slot), written)
            }
            _ => (None, None),
        };
        let (from, to) = from.zip(to).ok_or(NO_MOVE)?;
        Ok(Action::Move { from, to, narrow })
    }

    fn read(&self, instruction: &Instruction, operand: Operand) -> Option<Place> {
        instruction
            .register(operand)
            .map(|register| self.subject.place(register))
    }

    fn written(&self, instruction: &Instruction) -> Option<Place> {
        instruction
            .destination(self.subject.target)
            .map(|register| self.subject.place(register))
    }
}

const NO_MOVE: &str = "is neither an operation nor a move";
