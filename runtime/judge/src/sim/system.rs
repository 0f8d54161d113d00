//! The tiles of a grid, around their common memory. One tile alone is a grid too.
//!
//! Tiles affect each other only by their calls to the grid. So each runs undisturbed up to its next
//! call, and the calls are served in the order of their cycles. Common memory takes copies in that
//! order, which fixes the end of each as soon as it is asked for.

use super::machine::{Call, Machine, fault};
use super::memory::Memory;
use super::port::Port;
use super::races::{self, Access};
use super::stop::Stop;
use super::tile::Tile;
use super::watch::Settings;
use bowyer_ir::channel::{Channel, Exchange, Log};
use bowyer_model::{COPY_STAGES, CommonMemory, GridCall, Transfer};
use std::collections::{BTreeMap, VecDeque};

pub struct System<'c, 'a> {
    pub members: Vec<Member<'c, 'a>>,
    pub common: Memory,
    timing: CommonMemory,
    /// The cycle in which common memory can start another copy.
    free_from: u64,
    /// For how many cycles it has moved bytes.
    pub busy: u64,
    races: Option<races::Detector<'a>>,
}

pub struct Member<'c, 'a> {
    pub tile: Tile<'c, 'a>,
    pub waits: Waits,
    pub log: Option<Log>,
    state: State,
    /// The oldest comes first.
    copies: VecDeque<Flight>,
    /// It makes at most one call in a cycle, and the next from this one on.
    calls_from: u64,
}

/// The cycles for which a tile has stalled for the grid.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waits {
    pub copies: u64,
    pub barrier: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running,
    AtBarrier,
    Ended,
}

struct Flight {
    ends: u64,
    local: u32,
    /// What it brings in. The tile sees that once it has waited, or in hardware a beat at a time.
    bytes: Vec<u8>,
    /// The last cycle in which hardware shows none of them.
    unseen_until: u64,
    delivered: usize,
}

impl Flight {
    /// Writes its first bytes, up to so many.
    fn deliver(&mut self, count: u64, machine: &mut Machine) {
        let end = count.min(self.bytes.len() as u64) as usize;
        let address = self.local + self.delivered as u32;
        (machine.memory).write(address, &self.bytes[self.delivered..end]);
        self.delivered = end;
    }
}

impl<'c, 'a> System<'c, 'a> {
    /// With `is_checked`, a race stops the run, and each tile keeps a log.
    pub fn new(tiles: Vec<Tile<'c, 'a>>, common: Vec<u8>, is_checked: bool) -> Self {
        let timing = tiles[0]
            .code
            .target
            .datapath
            .common_memory
            .unwrap_or_default();
        let member = |tile| Member {
            tile,
            waits: Waits::default(),
            log: is_checked.then(Log::default),
            state: State::Running,
            copies: VecDeque::new(),
            calls_from: 0,
        };
        System {
            members: tiles.into_iter().map(member).collect(),
            common: Memory(common),
            timing,
            free_from: 0,
            busy: 0,
            races: is_checked.then(races::Detector::default),
        }
    }

    /// A tile may be far ahead of the others when it stops. So they go on up to its cycle, and the earliest stop counts.
    pub fn run(&mut self, settings: &mut Settings, host: &mut dyn Channel) -> Result<(), Stop<'a>> {
        let (count, mut stops) = (self.members.len(), BTreeMap::new());
        loop {
            let running = (0..count).filter(|&it| self.members[it].state == State::Running);
            let Some(number) = running.min_by_key(|&it| self.members[it].tile.machine.cycle())
            else {
                match stops.pop_first() {
                    Some((_, stop)) => return Err(stop),
                    None if self.members.iter().all(|it| it.state == State::Ended) => return Ok(()),
                    None => self.pass_barrier(settings, host)?,
                }
                continue;
            };
            let Err(stop) = self.advance(number, settings, host) else {
                continue;
            };
            let (cycle, stop) = match stop {
                _ if count == 1 => return Err(stop),
                Stop::Fault { cycle, .. } | Stop::Deadlock { cycle, .. } => {
                    settings.cycle_limit = settings.cycle_limit.min(cycle + 1);
                    (cycle, Stop::OnTile(number, stop.into()))
                }
                Stop::CycleLimit => (u64::MAX, stop),
                _ => return Err(stop),
            };
            stops.insert((cycle, number), stop);
            self.members[number].state = State::Ended;
        }
    }

    /// Takes the tile's next step: a wait, a call, its end, or a run up to one of those.
    fn advance(
        &mut self,
        number: usize,
        settings: &mut Settings,
        host: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        let count = self.members.len() as u32;
        let member = &mut self.members[number];
        let left = member
            .tile
            .machine
            .calls
            .front()
            .map(|it| it.call.copies_left());
        // While it waits, other tiles may come before it.
        if left.is_some() && member.tile.machine.cycle() < member.calls_from {
            member.waits.copies += settings.wait(&mut member.tile, member.calls_from, host)?;
            return Ok(());
        } else if let Some(left) = left.filter(|&it| it < member.copies.len()) {
            return member.await_copies(left, settings, host);
        } else if let Some(call) = member.tile.machine.calls.pop_front() {
            member.calls_from = member.tile.machine.cycle() + 1;
            return self.serve(number, call);
        } else if member.tile.has_ended() {
            member.state = State::Ended;
            return member.await_copies(0, settings, host);
        }
        let mut port = Port {
            host,
            number: number as u32,
            count,
            log: member.log.as_mut(),
        };
        let (by_beats, bandwidth) = (settings.is_hardware, u64::from(self.timing.bandwidth));
        settings.run(&mut member.tile, &mut port, |machine| {
            let mut has_more = false;
            for flight in member.copies.iter_mut().filter(|_| by_beats) {
                let beats = machine.cycle().saturating_sub(flight.unseen_until);
                flight.deliver(beats.saturating_mul(bandwidth), machine);
                has_more |= flight.delivered < flight.bytes.len();
            }
            has_more
        })
    }

    fn serve(&mut self, number: usize, call: Call<'a>) -> Result<(), Stop<'a>> {
        let bytes = match call.call {
            GridCall::Copy(transfer) => self.copy(number, transfer, &call)?,
            GridCall::Await(_) => Vec::new(),
            GridCall::Barrier => {
                self.members[number].state = State::AtBarrier;
                Vec::new()
            }
        };
        if let Some(log) = &mut self.members[number].log {
            log.push(Exchange::Call(call.call, bytes));
        }
        Ok(())
    }

    /// Gives the bytes that it moves.
    fn copy(
        &mut self,
        tile: usize,
        transfer: Transfer,
        call: &Call<'a>,
    ) -> Result<Vec<u8>, Stop<'a>> {
        let Transfer {
            is_outward,
            local,
            common,
            bytes,
        } = transfer;
        let member = &mut self.members[tile];
        let machine = &member.tile.machine;
        (self.common.check(common, bytes, true))
            .and_then(|()| machine.memory.check(local, bytes, false))
            .map_err(|cause| fault(cause, &call.step, call.bundle, call.cycle))?;
        if let Some(races) = &mut self.races {
            let instruction = call.step.instruction.expect("a call is an instruction");
            let access = Access {
                tile,
                transfer,
                instruction,
                cycle: call.cycle,
            };
            races.add(access).map_err(Stop::Race)?;
        }
        let moved = match is_outward {
            true => machine.memory.bytes(local, bytes).to_vec(),
            false => self.common.bytes(common, bytes).to_vec(),
        };
        if is_outward {
            self.common.write(common, &moved);
        }
        let turn = u64::from(bytes.div_ceil(self.timing.bandwidth).max(1));
        let start = self.free_from.max(machine.cycle());
        self.free_from = start + turn;
        self.busy += turn;
        member.copies.push_back(Flight {
            ends: self.free_from + u64::from(self.timing.latency),
            local,
            bytes: if is_outward {
                Vec::new()
            } else {
                moved.clone()
            },
            unseen_until: start + u64::from(COPY_STAGES),
            delivered: 0,
        });
        Ok(moved)
    }

    /// No tile is running.
    fn pass_barrier(
        &mut self,
        settings: &mut Settings,
        host: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        let first_in = |state| self.members.iter().position(|it| it.state == state);
        if let Some((waiting, ended)) = first_in(State::AtBarrier).zip(first_in(State::Ended)) {
            return Err(Stop::Abandoned { waiting, ended });
        }
        let last = self.members.iter().map(|it| it.tile.machine.cycle()).max();
        let last = last.unwrap_or(0);
        for member in &mut self.members {
            member.waits.barrier += settings.wait(&mut member.tile, last, host)?;
            (member.state, member.calls_from) = (State::Running, last + 1);
        }
        self.races
            .iter_mut()
            .for_each(races::Detector::pass_barrier);
        Ok(())
    }
}

impl<'a> Member<'_, 'a> {
    fn await_copies(
        &mut self,
        left: usize,
        settings: &mut Settings,
        host: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        for mut flight in self.copies.drain(..self.copies.len().saturating_sub(left)) {
            self.waits.copies += settings.wait(&mut self.tile, flight.ends, host)?;
            flight.deliver(u64::MAX, &mut self.tile.machine);
        }
        Ok(())
    }
}
