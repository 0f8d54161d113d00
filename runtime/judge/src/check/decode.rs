//! What an instruction does to places: it is one of its block's operations, or a move.

use super::filter::Filter;
use super::slots::Slots;
use super::subject::{Place, Subject, Verdict};
use bowyer_machine::asm::{Claim, Instruction, Kind, Operand, Write};
use bowyer_machine::link_map::Home;
use bowyer_machine::lir::{self, BlockData, FunctionId, Value};
use bowyer_model::{DataType, Opcode, Width};
use smallvec::SmallVec;

pub enum Action {
    Operation {
        index: usize,
        reads: SmallVec<[(Place, Value); 3]>,
        writes: SmallVec<[Definition; 2]>,
    },
    Move {
        from: Place,
        to: Place,
        latency: u32,
        filter: Filter,
    },
}

/// One result of an operation.
#[derive(Clone, Copy)]
pub struct Definition {
    pub place: Place,
    pub value: Value,
    pub latency: u32,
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
            Some(claim) => {
                let wrong = || format!("is not operation {}", claim.operation);
                let reads = self.reads(instruction, claim).ok_or_else(wrong)?;
                let index = claim.operation as usize;
                let writes = self.definitions(instruction, &self.data.operations[index])?;
                Ok(Action::Operation {
                    index,
                    reads,
                    writes,
                })
            }
            None => self.added_move(instruction),
        }
    }

    pub fn place(&mut self, home: Home) -> Verdict<Place> {
        match home {
            Home::Register(register) => Ok(self.subject.place(register)),
            Home::Memory { address, data_type } => {
                if Width::of(data_type).spill_type() != data_type {
                    return Err(NO_MOVE.into());
                }
                self.slots
                    .place(self.subject, self.function, address, data_type.bytes())
            }
        }
    }

    /// The places of the operation's operands, unless the instruction is not what it claims to be.
    fn reads(
        &self,
        instruction: &Instruction,
        claim: Claim,
    ) -> Option<SmallVec<[(Place, Value); 3]>> {
        let operation = self.data.operations.get(claim.operation as usize)?;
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
                (lir::Operand::ReturnAddress, Operand::Immediate(given))
                    if matches!(self.data.exit, lir::Exit::Call { resume, .. }
                        if self.subject.layout.starts[self.function][resume] == given) => {}
                _ => return None,
            }
        }
        Some(reads)
    }

    fn definitions(
        &self,
        instruction: &Instruction,
        operation: &lir::Operation,
    ) -> Verdict<SmallVec<[Definition; 2]>> {
        let subject = self.subject;
        let writes = instruction.writes(subject.target);
        if writes.len() != operation.results().count()
            || instruction.destinations.len() != operation.outputs.len()
        {
            return Err("does not have the results of its operation".into());
        }
        let define = |(write, value): (Write, Value)| {
            if !(subject.capacity(write.register))
                .passes(value, &subject.program.functions[self.function])
            {
                let register = subject.target.register_name(write.register);
                return Err(format!(
                    "writes {value} to {register}, which cannot hold it"
                ));
            }
            Ok(Definition {
                place: subject.place(write.register),
                value,
                latency: write.latency,
            })
        };
        writes
            .into_iter()
            .zip(operation.results())
            .map(define)
            .collect()
    }

    fn added_move(&mut self, instruction: &Instruction) -> Verdict<Action> {
        use Operand::Immediate;
        let (subject, roles) = (self.subject, self.subject.target.isa.roles);
        let (opcode, data_type) = match instruction.kind {
            Kind::Main {
                opcode, data_type, ..
            } => (opcode, data_type),
            Kind::Write { .. } | Kind::Global { .. } => (roles.copy, DataType::Word),
        };
        let spilled = Filter::up_to(Width::of(data_type));
        let (from, filter) = match instruction.operands[..] {
            [from] if self.only_moves(opcode, data_type) => {
                (self.read(instruction, from), Filter::ALL)
            }
            [from, Immediate(address), Immediate(0)] if opcode == roles.store => {
                return Ok(Action::Move {
                    from: self.read(instruction, from).ok_or(NO_MOVE)?,
                    to: self.place(Home::Memory { address, data_type })?,
                    latency: instruction.latency(subject.target),
                    filter: spilled,
                });
            }
            [Immediate(address), Immediate(0)] if opcode == roles.load => (
                Some(self.place(Home::Memory { address, data_type })?),
                spilled,
            ),
            _ => (None, Filter::ALL),
        };
        match (from, &instruction.writes(subject.target)[..]) {
            (Some(from), [write]) => Ok(Action::Move {
                from,
                to: subject.place(write.register),
                latency: write.latency,
                filter: filter.and(subject.capacity(write.register)),
            }),
            _ => Err(NO_MOVE.into()),
        }
    }

    /// Whether the operation gives its one operand unchanged, if that fits where it is put.
    fn only_moves(&self, opcode: Opcode, data_type: DataType) -> bool {
        let isa = &self.subject.target.isa;
        (opcode, data_type) == (isa.roles.copy, DataType::Word)
            || (isa.states.iter())
                .any(|it| data_type == it.data_type && [it.get, it.set].contains(&opcode))
    }

    fn read(&self, instruction: &Instruction, operand: Operand) -> Option<Place> {
        (instruction.register(operand, self.subject.target))
            .map(|register| self.subject.place(register))
    }
}

const NO_MOVE: &str = "is neither an operation nor a move";
