//! Runs the cycles in which a tile has several streams, or a bundle that parts them or signals.
//!
//! Streams meet in any combination of bundles, so nothing can be worked out ahead for more than one.
//! In each cycle every stream's bundle is computed into temporaries. What it gives then waits in a
//! timing wheel, and so no stream sees what another does in the same cycle.

use super::cells::Cell;
use super::decode::{Job, Step};
use super::link::Linker;
use super::machine::{Machine, fault};
use super::ops::Extent;
use super::stop::{Cause, Stop};
use super::superblock::Cargo;
use super::unscheduled::Gives;
use bowyer_ir::channel::Channel;
use bowyer_machine::asm::RegisterNumbers;
use bowyer_model::{Contents, Register, Sequencers, Target, UnitId};
use smallvec::SmallVec;

/// More than any latency.
const WHEEL: usize = 128;

/// Sequencers that are at the same bundle. The lowest of them branches for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stream {
    pub sequencers: Sequencers,
    pub bundle: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Landing {
    cargo: Cargo,
    /// A result, or the extent and the value of a store.
    contents: [Contents; 2],
}

pub struct Streams<'a> {
    target: &'a Target,
    /// In the order of their lowest sequencers. It is empty while superblocks run.
    pub all: Vec<Stream>,
    /// By the tick, modulo its length, from which they are seen.
    wheel: Vec<Vec<Landing>>,
    /// By register, a bit for each place of the wheel at which a result for it waits.
    awaited: Vec<u128>,
    /// By unit, the tick from which it is free.
    free_from: Vec<u64>,
    /// The tick by which all that has issued is over.
    quiet_from: u64,
    buses: Vec<Cell>,
    /// How often memory has been written, the host has been addressed or the time has been read.
    pub effects: u64,
}

/// What the branches of one cycle have decided.
#[derive(Default)]
struct Decisions {
    next: SmallVec<[Stream; 4]>,
    forks: SmallVec<[Stream; 1]>,
    stall: u32,
}

impl<'a> Streams<'a> {
    pub fn new(target: &'a Target, registers: Cell) -> Self {
        let numbers = RegisterNumbers::new(target);
        let lapsing = (0..target.datapath.buses).filter(|_| !target.datapath.bus_holds);
        Streams {
            target,
            all: Vec::new(),
            wheel: vec![Vec::new(); WHEEL],
            awaited: vec![0; registers as usize],
            free_from: vec![0; target.datapath.units.len()],
            quiet_from: 0,
            buses: lapsing.map(|it| numbers.of(Register::Bus(it))).collect(),
            effects: 0,
        }
    }

    /// Takes over from the superblocks, with what they have left in flight.
    pub fn start(&mut self, machine: &Machine<'a>, linker: &Linker<'_, 'a>) {
        let tick = machine.clock.tick;
        for flight in &linker.entries[machine.entry as usize].flights {
            let contents = flight.cells.map(|it| machine.cells.get(it?));
            self.launch(tick, flight.left, flight.cargo, contents);
        }
        self.all.push(Stream {
            sequencers: self.target.datapath.all_sequencers(),
            bundle: machine.bundle,
        });
    }

    /// Hands back to the superblocks if there is one stream and nothing is in flight.
    pub fn try_stopping(&mut self, machine: &mut Machine<'a>, linker: &mut Linker<'_, 'a>) {
        if self.all.len() == 1
            && self.quiet_from <= machine.clock.tick
            && !linker.code.needs_streams(machine.bundle)
        {
            self.all.clear();
            machine.entry = linker.quiet_entry(machine.bundle as u32);
        }
    }

    /// Issues a bundle of every stream.
    pub fn cycle(
        &mut self,
        machine: &mut Machine<'a>,
        linker: &mut Linker<'_, 'a>,
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        self.act_in_order(machine, linker, output)?;
        let mut decisions = Decisions::default();
        for index in 0..self.all.len() {
            self.issue(self.all[index], &mut decisions, machine, linker, output)?;
        }
        machine.clock.tick += 1;
        machine.clock.stalls.branch += u64::from(decisions.stall);
        self.land(machine);
        self.regroup(decisions);
        let end = linker.code.bundles();
        let has_ended = self.all.iter().any(|it| it.bundle == end);
        machine.bundle = if has_ended { end } else { self.all[0].bundle };
        Ok(())
    }

    /// Prints, requests, tickets and writes of flags happen in unit order, whatever their streams.
    fn act_in_order(
        &mut self,
        machine: &mut Machine<'a>,
        linker: &mut Linker<'_, 'a>,
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        let mut ordered = SmallVec::<[(UnitId, u32, &Step<'a>); 4]>::new();
        for stream in &self.all {
            let bundle = linker.unscheduled(stream.bundle, &mut machine.cells);
            if bundle.sequencers & !stream.sequencers != 0
                || bundle
                    .leader
                    .is_some_and(|it| it != stream.sequencers.trailing_zeros())
            {
                let (cause, step) = self.trespass(*stream, bundle.steps);
                return Err(fault(cause, step, stream.bundle as u32, machine.cycle()));
            }
            self.effects += u64::from(bundle.has_effects);
            ordered.extend(
                (bundle.ordered.iter()).map(|&(unit, it)| (unit, stream.bundle as u32, it)),
            );
        }
        ordered.sort_by_key(|it| it.0);
        for (_, bundle, step) in ordered {
            let result = machine.evaluate(step, bundle, output)?;
            if step.result().is_some() {
                self.give(step, bundle, [result, None], machine)?;
            }
        }
        Ok(())
    }

    /// The first step that the stream may not run.
    fn trespass<'c>(&self, stream: Stream, steps: &'c [Step<'a>]) -> (Cause, &'c Step<'a>) {
        let found = steps.iter().find_map(|step| {
            let unit = step.instruction?.kind.unit()?;
            let own: Sequencers = 1 << self.target.unit(unit).sequencer;
            if stream.sequencers & own == 0 {
                return Some((Cause::OtherStream(unit), step));
            }
            let follows = stream.sequencers & (own - 1) != 0;
            (step.is_branch && follows).then_some((Cause::FollowerBranches(unit), step))
        });
        found.expect("the bundle's summary has shown one")
    }

    fn issue(
        &mut self,
        stream: Stream,
        decisions: &mut Decisions,
        machine: &mut Machine<'a>,
        linker: &mut Linker<'_, 'a>,
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        let first = linker
            .unscheduled(stream.bundle, &mut machine.cells)
            .first_op;
        let has_jumped = machine.run_ops(linker, first, output)? != 0;
        let (bundle, mut next) = (stream.bundle as u32, stream.bundle + 1);
        for &(step, gives) in &linker
            .unscheduled(stream.bundle, &mut machine.cells)
            .outputs
        {
            let label = Some(step.destination);
            let taken = match gives {
                Gives::Flight(cells) => {
                    let contents = cells.map(|it| machine.cells.get(it?));
                    self.give(step, bundle, contents, machine)?;
                    continue;
                }
                Gives::Fork(mask) => {
                    decisions.forks.push(Stream {
                        sequencers: machine.cells.get(mask).unwrap_or(0) as Sequencers,
                        bundle: step.destination as usize,
                    });
                    Some(bundle + 1)
                }
                Gives::Jump => label.filter(|_| has_jumped),
                Gives::Target(cell) => machine.cells.get(cell).map(|it| it as u32),
            };
            if let Some(to) = taken {
                (next, decisions.stall) = (to as usize, decisions.stall.max(step.latency - 1));
            }
        }
        decisions.next.push(Stream {
            bundle: next,
            ..stream
        });
        Ok(())
    }

    fn give(
        &mut self,
        step: &Step<'a>,
        bundle: u32,
        contents: [Contents; 2],
        machine: &Machine,
    ) -> Result<(), Stop<'a>> {
        let tick = machine.clock.tick;
        let place = (tick + u64::from(step.latency)) as usize % WHEEL;
        let is_awaited = || self.awaited[step.destination as usize] >> place & 1 == 1;
        let (cargo, clash) = match step.job {
            Job::Occupy(unit) => {
                let is_busy = self.free_from[usize::from(unit)] > tick;
                (Cargo::Busy(unit), is_busy.then_some(Cause::UnitBusy(unit)))
            }
            Job::WritePort(unit) => (
                Cargo::Result(step.destination),
                is_awaited().then_some(Cause::WritePortBusy(unit)),
            ),
            _ if step.is_store => {
                let meets = |other: &Landing| {
                    matches!(other.cargo, Cargo::Store(..))
                        && extent(other.contents).overlaps(extent(contents))
                };
                let clash = self.wheel[place].iter().any(meets);
                (
                    Cargo::Store(bundle, step.position),
                    clash.then_some(Cause::StoresCollide),
                )
            }
            // Several streams may send the same result ahead for a `g` operand.
            _ => (
                Cargo::Result(step.destination),
                (step.instruction.is_some() && is_awaited()).then_some(Cause::ResultsCollide),
            ),
        };
        if let Some(cause) = clash {
            return Err(fault(cause, step, bundle, machine.cycle()));
        }
        self.launch(tick, step.latency, cargo, contents);
        Ok(())
    }

    fn launch(&mut self, tick: u64, latency: u32, cargo: Cargo, contents: [Contents; 2]) {
        let due = tick + u64::from(latency);
        let place = due as usize % WHEEL;
        self.quiet_from = self.quiet_from.max(due);
        match cargo {
            Cargo::Busy(unit) => return self.free_from[usize::from(unit)] = due,
            Cargo::Result(register) => self.awaited[register as usize] |= 1 << place,
            Cargo::Store(..) => {}
        }
        self.wheel[place].push(Landing { cargo, contents });
    }

    fn land(&mut self, machine: &mut Machine) {
        let place = machine.clock.tick as usize % WHEEL;
        (self.buses.iter()).for_each(|&bus| machine.cells.set(bus, None));
        for Landing { cargo, contents } in self.wheel[place].drain(..) {
            if let Cargo::Result(register) = cargo {
                self.awaited[register as usize] &= !(1 << place);
                machine.cells.set(register, contents[0]);
            } else {
                machine.land(extent(contents), contents[1]);
            }
        }
        machine.flags = machine.next_flags;
    }

    fn regroup(&mut self, Decisions { next, forks, .. }: Decisions) {
        self.all.copy_from_slice(&next);
        for mut fork in forks {
            fork.sequencers &= self.target.datapath.all_sequencers();
            (self.all.iter_mut()).for_each(|it| it.sequencers &= !fork.sequencers);
            self.all.push(fork);
            self.all.retain(|it| it.sequencers != 0);
            self.all.sort_by_key(|it| it.sequencers.trailing_zeros());
        }
    }

    /// All that is in flight, each with the ticks that it has left.
    pub fn in_flight(&self, tick: u64) -> impl Iterator<Item = (u64, Landing)> {
        let at = move |due: u64| {
            self.wheel[due as usize % WHEEL]
                .iter()
                .map(move |&it| (due - tick, it))
        };
        (tick + 1..=self.quiet_from).flat_map(at)
    }

    /// The bundle and the step of a store that has yet to land.
    pub fn store_in_flight(&self, tick: u64) -> Option<(u32, u32)> {
        self.in_flight(tick)
            .find_map(|(_, it)| match (it.cargo, extent(it.contents)) {
                (Cargo::Result(_) | Cargo::Busy(_), _) | (_, Extent::None) => None,
                (Cargo::Store(bundle, step), _) => Some((bundle, step)),
            })
    }
}

fn extent(contents: [Contents; 2]) -> Extent {
    contents[0].map_or(Extent::None, Extent::of)
}
