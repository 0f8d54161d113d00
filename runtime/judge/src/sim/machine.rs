//! The tile's state, and how a cycle changes it.

use super::decode::{Code, Step};
use super::shortcut::Shortcut;
use super::{Cause, Stop};
use bowyer_ir::channel::Channel;
use bowyer_machine::asm::Kind;
use bowyer_model::{Contents, DataType, Environment, Fault, Outcome, Target};
use smallvec::SmallVec;

pub struct Machine<'a> {
    target: &'a Target,
    pub cells: Vec<Contents>,
    pub memory: Memory,
    pub common: Memory,
    /// The next to run.
    pub bundle: usize,
    pub cycle: u64,
    /// What lands in each cycle to come, by the cycle's low bits.
    in_flight: Vec<Landings>,
    /// When the last fetch from common memory lands.
    fetched_by: u64,
}

#[derive(Clone, Default)]
struct Landings {
    results: Vec<(u32, Contents)>,
    stores: Vec<Store>,
}

#[derive(Clone, Copy)]
struct Store {
    address: u32,
    bytes: u32,
    payload: Payload,
    /// The bundle that it issued in, and its step there.
    origin: (u32, u32),
}

#[derive(Clone, Copy)]
enum Payload {
    Bits(u128),
    /// From this address of common memory.
    Common(u32),
}

#[derive(Default)]
pub struct Memory(pub Vec<u8>);

impl<'a> Machine<'a> {
    pub fn new(code: &Code, target: &'a Target) -> Self {
        Machine {
            target,
            cells: code.cells.clone(),
            memory: Memory(vec![0; target.datapath.memory as usize]),
            common: Memory::default(),
            bundle: 0,
            cycle: 0,
            in_flight: vec![
                Landings::default();
                (code.longest_latency as usize + 1).next_power_of_two()
            ],
            fetched_by: 0,
        }
    }

    /// Runs that many cycles, or to the program's end.
    pub fn run(
        &mut self,
        code: &Code<'a>,
        cycles: u64,
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        for _ in 0..cycles {
            let here = self.bundle;
            let Some(steps) = code.bundle(here) else {
                break;
            };
            self.bundle += 1;
            for (index, step) in steps.iter().enumerate() {
                let origin = (here as u32, index as u32);
                if self.hurry(step, origin).is_none() {
                    self.execute(step, origin, output)?;
                }
            }
            self.cycle += 1;
            self.land();
        }
        Ok(())
    }

    pub fn all_stores_landed(&self, code: &Code<'a>) -> Result<(), Stop<'a>> {
        let late = self
            .in_flight
            .iter()
            .flat_map(|landings| &landings.stores)
            .next();
        let step = |(bundle, index)| {
            code.bundle(bundle as usize)
                .map(|steps| (&steps[index as usize], bundle))
        };
        match late.and_then(|store| step(store.origin)) {
            Some((step, bundle)) => Err(self.fault(Cause::StoreNeverLands, step, bundle)),
            None => Ok(()),
        }
    }

    /// Takes the step's shortcut. On `None` nothing has changed.
    #[inline(always)]
    fn hurry(&mut self, step: &Step, origin: (u32, u32)) -> Option<()> {
        let cell = |index: usize| self.cells[step.sources[index] as usize];
        let low = |index| cell(index).map(|bits| bits as u32);
        let address = |first, bytes: u32| {
            let address = low(first)?.wrapping_add(low(first + 1)?);
            (address & (bytes - 1) == 0 && self.memory.holds(address, bytes)).then_some(address)
        };
        let result = match step.shortcut {
            Shortcut::None => return None,
            Shortcut::Move => cell(0),
            Shortcut::Scalar => Some(low(0)?.into()),
            Shortcut::Binary(apply) => Some(apply(low(0)?, low(1)?).into()),
            Shortcut::Load(data_type) => Some(self.load(address(0, data_type.bytes())?, data_type)),
            Shortcut::Store(bytes) => {
                let store = Store {
                    address: address(1, bytes)?,
                    bytes,
                    payload: Payload::Bits(cell(0)?),
                    origin,
                };
                return self.send_store(store, step).ok();
            }
            Shortcut::Branch(compare) => {
                if compare(low(0)?, 0) != 0 {
                    self.bundle = step.destination as usize;
                }
                return Some(());
            }
        };
        self.send_result(result, step).ok()
    }

    #[inline(never)]
    fn execute(
        &mut self,
        step: &Step<'a>,
        origin: (u32, u32),
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        let done = match self.outcome(step) {
            Err(fault) => Err(Cause::Meaning(fault)),
            Ok(Outcome::Value(result)) => self.send_result(result, step),
            Ok(Outcome::Load { address, bytes }) => self
                .memory
                .check(address, bytes, false)
                .and_then(|()| self.send_result(Some(self.load(address, data_type(step))), step)),
            Ok(Outcome::Store {
                address,
                bytes,
                value,
            }) => {
                // Memory has no undefined bytes: an undefined value is stored as 0.
                let payload = Payload::Bits(value.unwrap_or(0));
                self.send_store(
                    Store {
                        address,
                        bytes,
                        payload,
                        origin,
                    },
                    step,
                )
            }
            Ok(Outcome::Fetch {
                local,
                common,
                bytes,
            }) => {
                self.fetched_by = self.fetched_by.max(self.cycle + u64::from(step.latency));
                let store = Store {
                    address: local,
                    bytes,
                    payload: Payload::Common(common),
                    origin,
                };
                self.common
                    .check(common, bytes, true)
                    .and_then(|()| self.send_store(store, step))
            }
            Ok(Outcome::Branch(taken)) => {
                if taken {
                    self.bundle = step.destination as usize;
                }
                Ok(())
            }
            Ok(Outcome::Host { request, argument }) => {
                let answer = output.request(request, argument).map_err(|cause| {
                    Stop::Host(
                        cause,
                        step.instruction.expect("a request is an instruction"),
                    )
                })?;
                self.send_result(Some(answer.into()), step)
            }
            Ok(Outcome::Print(text)) => return output.write_all(&text).map_err(Stop::Output),
        };
        done.map_err(|cause| self.fault(cause, step, origin.0))
    }

    /// What the step would do now, by its meaning.
    pub fn outcome(&self, step: &Step) -> Result<Outcome, Fault> {
        let operands: SmallVec<[_; 4]> = step
            .sources
            .iter()
            .map(|&cell| self.cells[cell as usize])
            .collect();
        match step.instruction.map(|instruction| instruction.kind) {
            Some(Kind::Main {
                opcode, data_type, ..
            }) => {
                let environment = Environment {
                    cycle: self.cycle,
                    fetching: self.cycle < self.fetched_by,
                };
                self.target
                    .isa
                    .operation(opcode)
                    .evaluate(data_type, &operands, environment)
            }
            _ => Ok(Outcome::Value(operands[0])),
        }
    }

    #[inline(always)]
    fn load(&self, address: u32, data_type: DataType) -> u128 {
        data_type.to_register(self.memory.read(address, data_type.bytes()))
    }

    #[inline(always)]
    fn landings(&mut self, latency: u32) -> &mut Landings {
        let slot =
            (self.cycle as usize).wrapping_add(latency as usize) & (self.in_flight.len() - 1);
        &mut self.in_flight[slot]
    }

    #[inline(always)]
    fn send_result(&mut self, result: Contents, step: &Step) -> Result<(), Cause> {
        if step.at_once {
            self.cells[step.destination as usize] = result;
            return Ok(());
        }
        let results = &mut self.landings(step.latency).results;
        if results.iter().any(|&(cell, _)| cell == step.destination) {
            return Err(Cause::ResultsCollide);
        }
        results.push((step.destination, result));
        Ok(())
    }

    #[inline]
    fn send_store(&mut self, store: Store, step: &Step) -> Result<(), Cause> {
        self.memory.check(store.address, store.bytes, false)?;
        let stores = &mut self.landings(step.latency).stores;
        let end = |it: &Store| it.address + it.bytes;
        if stores
            .iter()
            .any(|other| other.address.max(store.address) < end(other).min(end(&store)))
        {
            return Err(Cause::StoresCollide);
        }
        stores.push(store);
        Ok(())
    }

    #[inline(always)]
    fn land(&mut self) {
        let slot = self.cycle as usize & (self.in_flight.len() - 1);
        let Landings { results, stores } = &mut self.in_flight[slot];
        while let Some((cell, result)) = results.pop() {
            self.cells[cell as usize] = result;
        }
        while let Some(Store {
            address,
            bytes,
            payload,
            ..
        }) = stores.pop()
        {
            match payload {
                Payload::Bits(bits) if bytes == 4 => {
                    self.memory.write(address, &(bits as u32).to_le_bytes())
                }
                Payload::Bits(bits) => self
                    .memory
                    .write(address, &bits.to_le_bytes()[..bytes as usize]),
                Payload::Common(from) => self.memory.write(address, self.common.bytes(from, bytes)),
            }
        }
    }

    fn fault(&self, cause: Cause, step: &Step<'a>, bundle: u32) -> Stop<'a> {
        let instruction = step.instruction.expect("an implied move cannot fault");
        Stop::Fault {
            cause,
            instruction,
            bundle: bundle as usize,
            cycle: self.cycle,
        }
    }
}

fn data_type(step: &Step) -> DataType {
    match step.instruction.map(|instruction| instruction.kind) {
        Some(Kind::Main { data_type, .. }) => data_type,
        _ => DataType::Word,
    }
}

impl Memory {
    #[inline(always)]
    pub fn holds(&self, address: u32, bytes: u32) -> bool {
        u64::from(address) + u64::from(bytes) <= self.0.len() as u64
    }

    #[inline(always)]
    fn check(&self, address: u32, bytes: u32, common: bool) -> Result<(), Cause> {
        self.holds(address, bytes)
            .then_some(())
            .ok_or(Cause::OutsideMemory { address, common })
    }

    #[inline(always)]
    fn bytes(&self, address: u32, count: u32) -> &[u8] {
        &self.0[address as usize..][..count as usize]
    }

    #[inline(always)]
    pub fn read(&self, address: u32, count: u32) -> u128 {
        match *self.bytes(address, count) {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => bytes
                .iter()
                .rfold(0, |bits, &byte| bits << 8 | u128::from(byte)),
        }
    }

    #[inline(always)]
    pub fn write(&mut self, address: u32, bytes: &[u8]) {
        self.0[address as usize..][..bytes.len()].copy_from_slice(bytes);
    }
}
