//! As much of a run as it takes to choose instructions that cannot fault.
//!
//! A value that is not worth following, such as one that was stored and loaded, counts as undefined,
//! and so is never used.

use bowyer_machine::asm::{Instruction, Kind, Operand, RegisterNumbers};
use bowyer_model::{Contents, DataType, Environment, Outcome, Register, Target};
use std::ops::Range;

/// Stores stay below this address, where the table of values starts.
pub const SCRATCH: u32 = 128;
/// The bytes of common memory.
pub const COMMON: u32 = 48;
/// The most bundles that a branch skips.
const LONGEST_JUMP: u32 = 64;

pub struct Machine<'t> {
    target: &'t Target,
    numbers: RegisterNumbers,
    registers: Vec<Contents>,
    /// What lies in memory from `SCRATCH` up.
    table: Vec<u8>,
    tick: u64,
    /// The number of the bundle that is being filled, and of the one that will follow it.
    pub bundle: u32,
    next: u32,
    results: Vec<(u64, Register, Contents)>,
    stores: Vec<(u64, Range<u32>)>,
    /// By unit, the tick from which it is free.
    free_from: Vec<u64>,
    fetched_by: u64,
}

impl<'t> Machine<'t> {
    pub fn new(target: &'t Target, table: Vec<u8>) -> Self {
        let numbers = RegisterNumbers::new(target);
        Machine {
            target,
            registers: vec![None; numbers.count() as usize],
            numbers,
            table,
            tick: 0,
            bundle: 0,
            next: 1,
            results: Vec::new(),
            stores: Vec::new(),
            free_from: vec![0; target.datapath.units.len()],
            fetched_by: 0,
        }
    }

    pub fn is_free(&self, unit: u16) -> bool {
        self.free_from[usize::from(unit)] <= self.tick
    }

    pub fn is_storing(&self) -> bool {
        !self.stores.is_empty()
    }

    /// Adds a legal instruction to the current bundle, unless it could fault.
    pub fn issue(&mut self, instruction: &Instruction) -> Option<()> {
        let target = self.target;
        let writes = instruction.writes(target);
        let lands = |latency: u32| self.tick + u64::from(latency);
        let collides = |&(tick, other, _): &(u64, Register, Contents)| {
            writes
                .iter()
                .any(|it| tick == lands(it.latency) && share_port(it.register, other))
        };
        let is_repeated =
            |index: usize| (writes[..index].iter()).any(|it| it.register == writes[index].register);
        if self.results.iter().any(collides) || (0..writes.len()).any(is_repeated) {
            return None;
        }
        let operands = self.operands(instruction)?;
        let values = match instruction.kind {
            Kind::Main {
                opcode, data_type, ..
            } if (opcode, data_type) != (target.isa.roles.copy, DataType::Word) => {
                self.operate(instruction, data_type, &operands)?
            }
            kind => {
                let bits = kind.unit().map_or(128, |it| target.unit(it).width.bits());
                vec![operands[0].map(|it| it & u128::MAX >> (128 - bits))]
            }
        };
        for (write, value) in writes.iter().zip(values) {
            self.results
                .push((self.tick + u64::from(write.latency), write.register, value));
        }
        if let Kind::Main { unit, .. } = instruction.kind {
            self.free_from[usize::from(unit)] =
                self.tick + u64::from(instruction.occupancy(target));
        }
        Some(())
    }

    /// Ends the bundle.
    pub fn advance(&mut self) {
        (self.tick, self.bundle, self.next) = (self.tick + 1, self.next, self.next + 1);
        for bus in (0..self.target.datapath.buses).filter(|_| !self.target.datapath.bus_holds) {
            self.registers[self.numbers.of(Register::Bus(bus)) as usize] = None;
        }
        for (_, register, value) in self.results.extract_if(.., |it| it.0 == self.tick) {
            self.registers[self.numbers.of(register) as usize] = value;
        }
        self.stores.retain(|it| it.0 > self.tick);
    }

    /// `None` if one is undefined.
    fn operands(&self, instruction: &Instruction) -> Option<Vec<Contents>> {
        let value = |(index, &operand): (usize, &Operand)| match (operand, instruction.kind) {
            (
                Operand::Immediate(value),
                Kind::Main {
                    opcode, data_type, ..
                },
            ) => Some(
                self.target
                    .isa
                    .operation(opcode)
                    .immediate(data_type, index, value),
            ),
            _ => {
                self.registers
                    [self.numbers.of(instruction.register(operand, self.target)?) as usize]
            }
        };
        instruction
            .operands
            .iter()
            .enumerate()
            .map(|it| value(it).map(Some))
            .collect()
    }

    /// Does the action, and gives the results. On `None` nothing has changed.
    fn operate(
        &mut self,
        instruction: &Instruction,
        data_type: DataType,
        operands: &[Contents],
    ) -> Option<Vec<Contents>> {
        let operation = instruction.operation(self.target)?;
        let mut environment = Environment {
            fetching: self.tick < self.fetched_by,
            next_bundle: self.bundle + 1,
            ..Environment::default()
        };
        let outcome = operation.evaluate(data_type, operands, environment).ok()?;
        let response = match outcome {
            Outcome::Load {
                address,
                bytes,
                never_faults,
            } => {
                let is_inside =
                    u64::from(address) + u64::from(bytes) <= self.target.datapath.memory.into();
                (is_inside || never_faults).then(|| self.load(address, bytes))?
            }
            Outcome::Host { .. } => None,
            _ => Some(0),
        };
        environment.response = response.unwrap_or(0);
        let result = |(index, it): (usize, &bowyer_model::Assignment)| {
            let value = operation
                .result(index, data_type, operands, environment)
                .ok()?;
            Some(
                value.filter(|_| response.is_some() || !operation.meaning.reads_response(it.value)),
            )
        };
        let results = operation
            .meaning
            .results
            .iter()
            .enumerate()
            .map(result)
            .collect::<Option<_>>()?;

        let lands = self.tick + u64::from(instruction.latency(self.target));
        match outcome {
            Outcome::Store { address, bytes, .. } => self.store(lands, address, bytes)?,
            Outcome::Fetch {
                local,
                common,
                bytes,
            } => {
                (common.checked_add(bytes)? <= COMMON).then_some(())?;
                self.store(lands, local, bytes)?;
                self.fetched_by = self.fetched_by.max(lands);
            }
            Outcome::Branch(true) => self.next = instruction.branch_target(self.target)?,
            Outcome::BranchTo(to) if (1..=LONGEST_JUMP).contains(&to.wrapping_sub(self.bundle)) => {
                self.next = to
            }
            Outcome::BranchTo(_) => return None,
            _ => {}
        }
        Some(results)
    }

    fn load(&self, address: u32, bytes: u32) -> Contents {
        let start = address.checked_sub(SCRATCH)? as usize;
        let bytes = self.table.get(start..start + bytes as usize)?;
        Some(
            bytes
                .iter()
                .rfold(0, |value, &byte| value << 8 | u128::from(byte)),
        )
    }

    fn store(&mut self, lands: u64, address: u32, bytes: u32) -> Option<()> {
        let end = address.checked_add(bytes).filter(|&it| it <= SCRATCH)?;
        let overlaps = |(tick, other): &(u64, Range<u32>)| {
            *tick == lands && other.start < end && address < other.end
        };
        (!self.stores.iter().any(overlaps)).then(|| self.stores.push((lands, address..end)))
    }
}

fn share_port(one: Register, other: Register) -> bool {
    matches!((one, other), (Register::File(a, _), Register::File(b, _)) if a == b) || one == other
}
