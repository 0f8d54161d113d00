//! The tile's state, and how a cycle changes it.

use super::decode::{Code, Step};
use super::fast_path::FastPath;
use super::memory::Memory;
use super::stop::{Cause, Stop};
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
    in_flight: Vec<Writebacks>,
    /// When the last fetch from common memory lands.
    fetched_by: u64,
}

#[derive(Clone, Default)]
struct Writebacks {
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
                Writebacks::default();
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
                if self.try_fast_path(step, origin).is_none() {
                    self.execute(step, origin, output)?;
                }
            }
            self.cycle += 1;
            self.write_back();
        }
        Ok(())
    }

    pub fn all_stores_landed(&self, code: &Code<'a>) -> Result<(), Stop<'a>> {
        let late = self
            .in_flight
            .iter()
            .flat_map(|writebacks| &writebacks.stores)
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

    /// On `None` nothing has changed, and the step must be executed in full.
    #[inline(always)]
    fn try_fast_path(&mut self, step: &Step, origin: (u32, u32)) -> Option<()> {
        let cell = |index: usize| self.cells[step.sources[index] as usize];
        let low = |index| cell(index).map(|bits| bits as u32);
        let address = |first, bytes: u32| {
            let address = low(first)?.wrapping_add(low(first + 1)?);
            (address & (bytes - 1) == 0 && self.memory.holds(address, bytes)).then_some(address)
        };
        let result = match step.fast_path {
            FastPath::None => return None,
            FastPath::Move => cell(0),
            FastPath::Scalar => Some(low(0)?.into()),
            FastPath::Binary(apply) => Some(apply(low(0)?, low(1)?).into()),
            FastPath::Load(data_type) => Some(self.load(address(0, data_type.bytes())?, data_type)),
            FastPath::Store(bytes) => {
                let store = Store {
                    address: address(1, bytes)?,
                    bytes,
                    payload: Payload::Bits(cell(0)?),
                    origin,
                };
                return self.queue_store(store, step).ok();
            }
            FastPath::Branch(compare) => {
                if compare(low(0)?, 0) != 0 {
                    self.bundle = step.destination as usize;
                }
                return Some(());
            }
        };
        self.queue_result(result, step).ok()
    }

    /// Runs the step through the model's evaluator, which knows every meaning.
    #[inline(never)]
    fn execute(
        &mut self,
        step: &Step<'a>,
        origin: (u32, u32),
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        let store = |address, bytes, payload| Store {
            address,
            bytes,
            payload,
            origin,
        };
        let done = match self.outcome(step) {
            Err(fault) => Err(Cause::Meaning(fault)),
            Ok(Outcome::Value(result)) => self.queue_result(result, step),
            Ok(Outcome::Load { address, bytes }) => (self.memory.check(address, bytes, false))
                .and_then(|()| self.queue_result(Some(self.load(address, data_type(step))), step)),
            // Memory has no undefined bytes: an undefined value is stored as 0.
            Ok(Outcome::Store {
                address,
                bytes,
                value,
            }) => self.queue_store(
                store(address, bytes, Payload::Bits(value.unwrap_or(0))),
                step,
            ),
            Ok(Outcome::Fetch {
                local,
                common,
                bytes,
            }) => {
                self.fetched_by = self.fetched_by.max(self.cycle + u64::from(step.latency));
                (self.common.check(common, bytes, true)).and_then(|()| {
                    self.queue_store(store(local, bytes, Payload::Common(common)), step)
                })
            }
            Ok(Outcome::Branch(taken)) => {
                if taken {
                    self.bundle = step.destination as usize;
                }
                Ok(())
            }
            Ok(Outcome::Host { request, argument }) => {
                let instruction = step.instruction.expect("a request is an instruction");
                let answer = output.request(request, argument);
                let answer = answer.map_err(|cause| Stop::Host(cause, instruction))?;
                self.queue_result(Some(answer.into()), step)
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
    fn writebacks(&mut self, latency: u32) -> &mut Writebacks {
        let slot =
            (self.cycle as usize).wrapping_add(latency as usize) & (self.in_flight.len() - 1);
        &mut self.in_flight[slot]
    }

    #[inline(always)]
    fn queue_result(&mut self, result: Contents, step: &Step) -> Result<(), Cause> {
        if step.at_once {
            self.cells[step.destination as usize] = result;
            return Ok(());
        }
        let results = &mut self.writebacks(step.latency).results;
        if results.iter().any(|&(cell, _)| cell == step.destination) {
            return Err(Cause::ResultsCollide);
        }
        results.push((step.destination, result));
        Ok(())
    }

    #[inline]
    fn queue_store(&mut self, store: Store, step: &Step) -> Result<(), Cause> {
        self.memory.check(store.address, store.bytes, false)?;
        let stores = &mut self.writebacks(step.latency).stores;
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
    fn write_back(&mut self) {
        let slot = self.cycle as usize & (self.in_flight.len() - 1);
        let Writebacks { results, stores } = &mut self.in_flight[slot];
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
