//! The tile's state, and all that changes it outside the inner loop.

use super::cells::{Cell, Cells};
use super::clock::Clock;
use super::decode::{Code, Job, Step};
use super::fast_path::FastPath;
use super::inner_loop::{self, Pause};
use super::link::Linker;
use super::memory::Memory;
use super::ops::{Elapsed, Extent, Op, OpKind};
use super::stop::{Cause, Stop};
use super::superblock::{Cargo, Site};
use bowyer_ir::channel::Channel;
use bowyer_machine::asm::Kind;
use bowyer_model::{
    Behaviour, Contents, DataType, Environment, Fault, GridCall, MOST_FLAGS, Operation, Outcome,
    Sequencers, Target,
};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::ops::Range;

pub struct Machine<'a> {
    target: &'a Target,
    pub cells: Cells,
    pub memory: Memory,
    pub common: Memory,
    pub clock: Clock,
    /// The next to run, and its entry.
    pub bundle: usize,
    pub entry: u32,
    /// How many bundles the program has.
    end: usize,
    /// The ticks in which each fetch from common memory is seen in flight. That starts with the
    /// next bundle, since all of one read the machine as it was.
    fetches: Vec<Range<u64>>,
    /// What the last action gave, for the results that follow it.
    response: u128,
    spare: Cell,
    /// As branches see them, and as they will in the next cycle.
    pub flags: [Sequencers; MOST_FLAGS],
    pub next_flags: [Sequencers; MOST_FLAGS],
    pub tickets: u32,
    /// Those of the last cycle that the grid has yet to serve.
    pub calls: VecDeque<Call<'a>>,
}

pub struct Call<'a> {
    pub call: GridCall,
    pub step: Step<'a>,
    pub bundle: u32,
    pub cycle: u64,
}

impl<'a> Machine<'a> {
    pub fn new(code: &Code<'a>) -> Self {
        let (target, mut cells) = (code.target, Cells::new(&code.cells));
        Machine {
            target,
            spare: cells.add(None),
            cells,
            flags: [0; MOST_FLAGS],
            next_flags: [0; MOST_FLAGS],
            tickets: 0,
            calls: VecDeque::new(),
            memory: Memory::default(),
            common: Memory::default(),
            clock: Clock::new(target.datapath.banks),
            bundle: 0,
            entry: 0,
            end: code.bundles(),
            fetches: Vec::new(),
            response: 0,
        }
    }

    /// The cycles so far, stalls included.
    pub fn cycle(&self) -> u64 {
        self.clock.cycle_at(Elapsed::default())
    }

    /// Issues so many bundles, and the rest of the last superblock, or runs to the program's end.
    /// With a count of 1 it issues just one, and keeps every register up to date.
    pub fn run(
        &mut self,
        linker: &mut Linker<'_, 'a>,
        bundles: u64,
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        let (entry, until) = (linker.trim(self.entry), self.clock.tick + bundles);
        let first = linker.start(entry, bundles == 1, &mut self.cells);
        self.entry = self.run_from(linker, first, until, output)?;
        self.bundle = linker.entries[self.entry as usize].bundle as usize;
        Ok(())
    }

    /// Runs ops from the first of an [unscheduled](super::unscheduled) bundle, and gives what they end with.
    pub fn run_ops(
        &mut self,
        linker: &mut Linker<'_, 'a>,
        first: u32,
        output: &mut dyn Channel,
    ) -> Result<u32, Stop<'a>> {
        self.run_from(linker, first, 0, output)
    }

    fn run_from(
        &mut self,
        linker: &mut Linker<'_, 'a>,
        first: u32,
        until: u64,
        output: &mut dyn Channel,
    ) -> Result<u32, Stop<'a>> {
        let mut next = first as usize;
        loop {
            let (cells, memory) = (&mut self.cells, &mut self.memory.0);
            match inner_loop::run(cells, memory, &mut self.clock, linker, next, until) {
                Pause::Entered(entry) => return Ok(entry),
                Pause::At(index) => next = self.finish(linker, index, output)?,
            }
        }
    }

    /// Runs a step that neither stores nor branches by its meaning, and gives its result.
    pub fn evaluate(
        &mut self,
        step: &Step<'a>,
        bundle: u32,
        output: &mut dyn Channel,
    ) -> Result<Contents, Stop<'a>> {
        let op = Op::new(OpKind::Evaluate, self.spare, [0; 3]);
        self.execute(&op, &self.site(step, bundle), output)?;
        Ok(self.cells.get(self.spare))
    }

    /// The bundle and the step of a store that has yet to land.
    pub fn store_in_flight(&self, linker: &Linker) -> Option<(u32, u32)> {
        let mut flights = linker.entries[self.entry as usize].flights.iter();
        flights.find_map(
            |flight| match (flight.cargo, self.extent(flight.cells[0]?)) {
                (Cargo::Result(_) | Cargo::Busy(_), _) | (_, Extent::None) => None,
                (Cargo::Store(bundle, step), _) => Some((bundle, step)),
            },
        )
    }

    /// Runs an op that the inner loop has left, and gives the next.
    fn finish(
        &mut self,
        linker: &mut Linker<'_, 'a>,
        index: usize,
        output: &mut dyn Channel,
    ) -> Result<usize, Stop<'a>> {
        let op = linker.translation.ops[index];
        let [a, b, _] = op.sources;
        match op.kind {
            OpKind::Link => {
                let stub = linker.stub(op.to, 0, &mut self.cells);
                linker.translation.ops[a as usize].to = stub;
                return Ok(stub as usize);
            }
            OpKind::Dispatch | OpKind::DispatchIfTaken
                if let Some(bundle) = self
                    .cells
                    .get(a)
                    .map(|it| it as u32)
                    .filter(|&it| it as usize <= self.end) =>
            {
                let stub = linker.stub(op.to, bundle, &mut self.cells);
                linker.stubs.insert((op.to, bundle), stub);
                return Ok(stub as usize);
            }
            OpKind::Land => self.land(self.extent(a), self.cells.get(b)),
            OpKind::Apart if !self.extent(a).overlaps(self.extent(b)) => {}
            _ => self.execute(&op, &linker.translation.sites[op.site as usize], output)?,
        }
        Ok(index + 1)
    }

    fn extent(&self, cell: Cell) -> Extent {
        self.cells.get(cell).map_or(Extent::None, Extent::of)
    }

    pub fn land(&mut self, extent: Extent, value: Contents) {
        // Memory has no undefined bytes: an undefined value is stored as 0.
        let bits = value.unwrap_or(0);
        match extent {
            Extent::None => {}
            Extent::Fetched { address, bytes } => self
                .memory
                .write(address, self.common.bytes(bits as u32, bytes)),
            Extent::Whole { address, .. } | Extent::Masked { address, .. } => {
                for (first, count) in extent.runs() {
                    self.memory.write(
                        first,
                        &bits.to_le_bytes()[(first - address) as usize..][..count as usize],
                    );
                }
            }
        }
    }

    /// Runs a step through the model's evaluator, which knows every meaning.
    fn execute(
        &mut self,
        op: &Op,
        site: &Site<'_, 'a>,
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        let step = site.step;
        if let (OpKind::Evaluate, FastPath::Lanes(program)) = (op.kind, &step.fast_path)
            && let Some(result) = program.run(|index| self.cells.get(site.operands[index]))
        {
            self.cells.set(op.to, Some(result));
            return Ok(());
        }
        let done = match (op.kind, step.job) {
            (OpKind::Apart, _) => Err(Cause::StoresCollide),
            (_, Job::Occupy(unit)) => Err(Cause::UnitBusy(unit)),
            (_, Job::WritePort(unit)) => Err(Cause::WritePortBusy(unit)),
            (OpKind::Fault, _) => Err(Cause::ResultsCollide),
            (_, Job::Move(_) | Job::Result(_)) => self.give_result(op, site),
            (_, Job::Act { .. }) => match self.outcome(site) {
                Err(fault) => Err(Cause::Meaning(fault)),
                Ok(Outcome::Print(text)) => return output.write_all(&text).map_err(Stop::Output),
                Ok(Outcome::Host { request, argument }) => {
                    let instruction = step.instruction.expect("a request is an instruction");
                    let answer = output.request(request, argument);
                    self.response = answer
                        .map_err(|cause| Stop::Host(cause, instruction))?
                        .into();
                    self.give_result(op, site)
                }
                Ok(outcome) => self
                    .act(outcome, op, site)
                    .and_then(|()| self.give_result(op, site)),
            },
        };
        done.map_err(|cause| fault(cause, step, site.bundle, self.clock.cycle_at(site.elapsed)))
    }

    /// Does an action that stays within the tile. A store leaves its extent in the op's cell, a
    /// branch its target, and a fork its mask.
    fn act(&mut self, outcome: Outcome, op: &Op, site: &Site<'_, 'a>) -> Result<(), Cause> {
        let step = site.step;
        self.response = 0;
        let (extent, value) = match outcome {
            Outcome::Load {
                address,
                bytes,
                never_faults,
            } => {
                match self.memory.check(address, bytes, false) {
                    Ok(()) => {
                        self.visit_banks(site, address, bytes);
                        self.response = self.memory.read(address, bytes);
                    }
                    Err(cause) if !never_faults => return Err(cause),
                    Err(_) => {}
                }
                return Ok(());
            }
            Outcome::Store {
                address,
                bytes,
                value,
                mask,
            } => {
                self.memory.check(address, bytes, false)?;
                self.visit_banks(site, address, bytes);
                match mask.count_ones() == bytes {
                    true => (Extent::Whole { address, bytes }, value),
                    false => (Extent::Masked { address, mask }, value),
                }
            }
            Outcome::Fetch {
                local,
                common,
                bytes,
            } => {
                let tick = self.clock.tick_at(site.elapsed);
                self.fetches.retain(|it| it.end > tick);
                self.fetches.push(tick + 1..tick + u64::from(step.latency));
                self.common.check(common, bytes, true)?;
                self.memory.check(local, bytes, false)?;
                (
                    Extent::Fetched {
                        address: local,
                        bytes,
                    },
                    Some(common.into()),
                )
            }
            Outcome::Grid(call) => {
                self.calls.push_back(Call {
                    call,
                    step: step.clone(),
                    bundle: site.bundle,
                    cycle: self.clock.cycle_at(site.elapsed),
                });
                (Extent::None, None)
            }
            Outcome::BranchTo(to) => return self.branch(op, Some(to)),
            Outcome::Branch(is_taken) => {
                return self.branch(op, is_taken.then_some(step.destination));
            }
            Outcome::Fork(mask) => {
                self.cells.set(op.to, Some(mask.into()));
                return Ok(());
            }
            Outcome::SetFlag { flag, is_set } => {
                let unit = step.instruction.and_then(|it| it.kind.unit());
                let bit = 1 << self.target.unit(unit.expect("a unit runs it")).sequencer;
                let bits = &mut self.next_flags[usize::from(flag)];
                *bits = if is_set { *bits | bit } else { *bits & !bit };
                return Ok(());
            }
            Outcome::Ticket(step) => {
                self.response = self.tickets.into();
                self.tickets = self.tickets.wrapping_add(step);
                return Ok(());
            }
            Outcome::None if step.is_store => (Extent::None, None),
            Outcome::None | Outcome::Print(_) | Outcome::Host { .. } => return Ok(()),
        };
        self.cells.set(op.to, Some(extent.bits()));
        site.stored
            .into_iter()
            .for_each(|cell| self.cells.set(cell, value));
        Ok(())
    }

    fn branch(&mut self, op: &Op, to: Option<u32>) -> Result<(), Cause> {
        if let Some(to) = to.filter(|&it| it as usize > self.end) {
            return Err(Cause::BranchOutside(to));
        }
        self.cells.set(op.to, to.map(u128::from));
        Ok(())
    }

    fn visit_banks(&mut self, site: &Site, address: u32, bytes: u32) {
        if site.step.is_banked {
            self.clock.visit_banks(site.elapsed, address, bytes);
        }
    }

    fn give_result(&mut self, op: &Op, site: &Site) -> Result<(), Cause> {
        if let Some(index) = site.step.result() {
            let result = self
                .result(site, index, self.response)
                .map_err(Cause::Meaning)?;
            self.cells.set(op.to, result);
        }
        Ok(())
    }

    /// A step of a bundle that is about to issue.
    pub fn site<'c>(&self, step: &'c Step<'a>, bundle: u32) -> Site<'c, 'a> {
        Site {
            step,
            bundle,
            elapsed: Elapsed::default(),
            operands: step.operands.clone(),
            stored: None,
        }
    }

    /// What a step's action would be now, by its meaning.
    pub fn outcome(&self, site: &Site) -> Result<Outcome, Fault> {
        match self.operation(site.step) {
            Some((operation, data_type)) if operation.meaning.action != Behaviour::None => {
                operation.evaluate(data_type, &self.operands(site), self.environment(site, 0))
            }
            _ => Ok(Outcome::None),
        }
    }

    /// What one of its instruction's results would be now, given the action's response.
    pub fn result(&self, site: &Site, index: usize, response: u128) -> Result<Contents, Fault> {
        let (operands, environment) = (self.operands(site), self.environment(site, response));
        match (site.step.job, self.operation(site.step)) {
            (Job::Move(width), _) => {
                Ok(operands[0].map(|it| it & u128::MAX >> (128 - width.bits())))
            }
            (_, Some((operation, data_type))) => {
                operation.result(index, data_type, &operands, environment)
            }
            _ => unreachable!("any other step with a result is an operation"),
        }
    }

    pub fn operation(&self, step: &Step) -> Option<(&'a Operation, DataType)> {
        match step.instruction?.kind {
            Kind::Main {
                opcode, data_type, ..
            } => Some((self.target.isa.operation(opcode), data_type)),
            Kind::Write { .. } | Kind::Global { .. } => None,
        }
    }

    pub fn operands(&self, site: &Site) -> SmallVec<[Contents; 4]> {
        site.operands
            .iter()
            .map(|&cell| self.cells.get(cell))
            .collect()
    }

    fn environment(&self, site: &Site, response: u128) -> Environment {
        let tick = self.clock.tick_at(site.elapsed);
        Environment {
            cycle: self.clock.cycle_at(site.elapsed),
            fetching: self.fetches.iter().any(|it| it.contains(&tick)),
            flags: self.flags,
            next_bundle: site.bundle + 1,
            response,
        }
    }
}

pub fn fault<'a>(cause: Cause, step: &Step<'a>, bundle: u32, cycle: u64) -> Stop<'a> {
    Stop::Fault {
        cause,
        instruction: step.instruction.expect("an implied move cannot fault"),
        bundle: bundle as usize,
        cycle,
    }
}
