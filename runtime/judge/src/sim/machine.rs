//! The tile's state, and how a cycle changes it.

use super::decode::{Code, Job, Step};
use super::fast_path::FastPath;
use super::memory::Memory;
use super::stalls::{BankQueues, Stalls};
use super::stop::{Cause, Stop};
use bowyer_ir::channel::Channel;
use bowyer_machine::asm::Kind;
use bowyer_model::{Behaviour, Contents, DataType, Environment, Fault, Operation, Outcome, Target};
use smallvec::SmallVec;
use std::ops::Range;

pub struct Machine<'a> {
    target: &'a Target,
    pub cells: Vec<Contents>,
    pub memory: Memory,
    pub common: Memory,
    /// The next to run.
    pub bundle: usize,
    /// How many bundles the program has.
    end: usize,
    /// The cycles so far, stalls included.
    pub cycle: u64,
    pub stalls: Stalls,
    /// The bundles that have issued. A stall freezes the tile, so all its timing is counted in these.
    tick: u64,
    /// What lands at each tick to come, by the tick's low bits.
    in_flight: Vec<Writebacks>,
    /// The ticks in which each fetch from common memory is seen in flight. That starts with the
    /// next bundle, since all of one read the machine as it was.
    fetches: Vec<Range<u64>>,
    /// By unit, the first tick at which it can start an operation.
    free_from: Vec<u64>,
    banks: BankQueues,
    /// What the last action gave, for the results that follow it.
    response: u128,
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
            memory: Memory::default(),
            common: Memory::default(),
            bundle: 0,
            end: code.bundles(),
            cycle: 0,
            stalls: Stalls::default(),
            tick: 0,
            in_flight: vec![
                Writebacks::default();
                (code.longest_latency as usize + 1).next_power_of_two()
            ],
            fetches: Vec::new(),
            free_from: vec![0; target.datapath.units.len()],
            banks: BankQueues::default(),
            response: 0,
        }
    }

    /// Issues the bundles that start before cycle `until`, or runs to the program's end.
    pub fn run(
        &mut self,
        code: &Code<'a>,
        until: u64,
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        while self.cycle < until {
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
            self.tick += 1;
            self.cycle = self.tick + self.stalls.total();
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

    /// On `None` no register has changed, and the step must be executed in full.
    #[inline(always)]
    fn try_fast_path(&mut self, step: &Step, origin: (u32, u32)) -> Option<()> {
        let cell = |index: usize| self.cells[step.sources[index] as usize];
        let low = |index| cell(index).map(|bits| bits as u32);
        let address = |bytes: u32| {
            let address = low(0)?.wrapping_add(low(1)?);
            (address & (bytes - 1) == 0 && self.memory.holds(address, bytes)).then_some(address)
        };
        let result = match step.fast_path {
            FastPath::None => return None,
            FastPath::Move => cell(0),
            FastPath::Scalar => low(0).map(u128::from),
            FastPath::Double => cell(0).map(|bits| u128::from(bits as u64)),
            FastPath::Binary(apply) => Some(apply(low(0)?, low(1)?).into()),
            FastPath::Select => Some(low(if low(0)? != 0 { 1 } else { 2 })?.into()),
            FastPath::Load(data_type) => {
                let bits = self.load(address(data_type.bytes())?, data_type.bytes(), step);
                Some(data_type.to_register(bits))
            }
            FastPath::Store(bytes) => {
                let store = Store {
                    address: address(bytes)?,
                    bytes,
                    payload: Payload::Bits(cell(2)?),
                    origin,
                };
                self.visit_banks(store.address, bytes, step);
                return self.queue_store(store, step).ok();
            }
            FastPath::Branch(test) => {
                if test(low(0)?, low(1)?) != 0 {
                    self.take_branch(step.destination, step);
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
        let done = match step.job {
            Job::Occupy(unit) => {
                let until = self.tick + u64::from(step.latency);
                let free_from = std::mem::replace(&mut self.free_from[usize::from(unit)], until);
                (free_from <= self.tick)
                    .then_some(())
                    .ok_or(Cause::UnitBusy(unit))
            }
            Job::WritePort(unit) => {
                (self.queue_result(None, step)).map_err(|_| Cause::WritePortBusy(unit))
            }
            Job::Move(_) | Job::Result(_) => self.give_result(step, origin.0),
            Job::Act { .. } => match self.outcome(step, origin.0) {
                Err(fault) => Err(Cause::Meaning(fault)),
                Ok(Outcome::Print(text)) => return output.write_all(&text).map_err(Stop::Output),
                Ok(Outcome::Host { request, argument }) => {
                    let instruction = step.instruction.expect("a request is an instruction");
                    let answer = output.request(request, argument);
                    self.response = answer
                        .map_err(|cause| Stop::Host(cause, instruction))?
                        .into();
                    self.give_result(step, origin.0)
                }
                Ok(outcome) => (self.act(outcome, step, origin))
                    .and_then(|()| self.give_result(step, origin.0)),
            },
        };
        done.map_err(|cause| self.fault(cause, step, origin.0))
    }

    /// Does an action that stays within the tile.
    fn act(&mut self, outcome: Outcome, step: &Step, origin: (u32, u32)) -> Result<(), Cause> {
        let store = |address, bytes, payload| Store {
            address,
            bytes,
            payload,
            origin,
        };
        self.response = 0;
        match outcome {
            Outcome::Load {
                address,
                bytes,
                never_faults,
            } => match self.memory.check(address, bytes, false) {
                Ok(()) => self.response = self.load(address, bytes, step),
                Err(cause) if !never_faults => return Err(cause),
                Err(_) => {}
            },
            Outcome::Store {
                address,
                bytes,
                value,
                mask,
            } => {
                self.memory.check(address, bytes, false)?;
                self.visit_banks(address, bytes, step);
                // Memory has no undefined bytes: an undefined value is stored as 0.
                let bits = value.unwrap_or(0);
                for (first, count) in runs_of_ones(mask.into()) {
                    let payload = Payload::Bits(bits >> (8 * first));
                    self.queue_store(store(address + first, count, payload), step)?;
                }
            }
            Outcome::Fetch {
                local,
                common,
                bytes,
            } => {
                self.fetches.retain(|it| it.end > self.tick);
                (self.fetches).push(self.tick + 1..self.tick + u64::from(step.latency));
                self.common.check(common, bytes, true)?;
                self.queue_store(store(local, bytes, Payload::Common(common)), step)?;
            }
            Outcome::Branch(true) => self.take_branch(step.destination, step),
            Outcome::BranchTo(to) if to as usize <= self.end => self.take_branch(to, step),
            Outcome::BranchTo(to) => return Err(Cause::BranchOutside(to)),
            Outcome::None | Outcome::Branch(false) | Outcome::Print(_) | Outcome::Host { .. } => {}
        }
        Ok(())
    }

    fn give_result(&mut self, step: &Step, bundle: u32) -> Result<(), Cause> {
        let Some(index) = step.result() else {
            return Ok(());
        };
        let result = self.result(step, index, bundle, self.response);
        self.queue_result(result.map_err(Cause::Meaning)?, step)
    }

    /// What the action of a step of this bundle would be now, by its meaning.
    #[inline]
    pub fn outcome(&self, step: &Step, bundle: u32) -> Result<Outcome, Fault> {
        match self.operation(step) {
            Some((operation, data_type)) if operation.meaning.action != Behaviour::None => {
                operation.evaluate(data_type, &self.operands(step), self.environment(bundle, 0))
            }
            _ => Ok(Outcome::None),
        }
    }

    /// What one of its instruction's results would be now, given the action's response.
    #[inline]
    pub fn result(
        &self,
        step: &Step,
        index: usize,
        bundle: u32,
        response: u128,
    ) -> Result<Contents, Fault> {
        let (operands, environment) = (self.operands(step), self.environment(bundle, response));
        match (step.job, self.operation(step)) {
            (Job::Move(width), _) => {
                Ok(operands[0].map(|it| it & u128::MAX >> (128 - width.bits())))
            }
            (_, Some((operation, data_type))) => {
                operation.result(index, data_type, &operands, environment)
            }
            _ => unreachable!("any other step with a result is an operation"),
        }
    }

    #[inline]
    pub fn operation(&self, step: &Step) -> Option<(&'a Operation, DataType)> {
        match step.instruction?.kind {
            Kind::Main {
                opcode, data_type, ..
            } => Some((self.target.isa.operation(opcode), data_type)),
            Kind::Write { .. } | Kind::Global { .. } => None,
        }
    }

    #[inline]
    pub fn operands(&self, step: &Step) -> SmallVec<[Contents; 4]> {
        (step.operands.iter().map(|&cell| self.cells[cell as usize])).collect()
    }

    #[inline]
    fn environment(&self, bundle: u32, response: u128) -> Environment {
        Environment {
            cycle: self.cycle,
            fetching: self.fetches.iter().any(|it| it.contains(&self.tick)),
            next_bundle: bundle + 1,
            response,
        }
    }

    #[inline(always)]
    fn take_branch(&mut self, to: u32, step: &Step) {
        self.bundle = to as usize;
        self.stalls.branch += u64::from(step.latency - 1);
    }

    #[inline(always)]
    fn load(&mut self, address: u32, bytes: u32, step: &Step) -> u128 {
        self.visit_banks(address, bytes, step);
        self.memory.read(address, bytes)
    }

    #[inline(always)]
    fn visit_banks(&mut self, address: u32, bytes: u32, step: &Step) {
        if step.is_banked
            && let Some(banks) = self.target.datapath.banks
        {
            self.stalls.bank += self.banks.join(self.tick, banks.touched(address, bytes));
        }
    }

    #[inline(always)]
    fn writebacks(&mut self, latency: u32) -> &mut Writebacks {
        let slot = (self.tick as usize).wrapping_add(latency as usize) & (self.in_flight.len() - 1);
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
        let slot = self.tick as usize & (self.in_flight.len() - 1);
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

/// Each run of set bits, as its first bit and its length.
fn runs_of_ones(mut mask: u32) -> impl Iterator<Item = (u32, u32)> {
    std::iter::from_fn(move || {
        let first = (mask != 0).then(|| mask.trailing_zeros())?;
        let count = (mask >> first).trailing_ones();
        mask &= u32::MAX << (first + count);
        Some((first, count))
    })
}
