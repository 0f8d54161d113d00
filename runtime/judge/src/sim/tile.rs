//! One tile's run: by superblocks while it has one stream, and else cycle by cycle.

use super::deadlock::{self, Detector};
use super::decode::Code;
use super::link::Linker;
use super::machine::{Machine, fault};
use super::stop::{Cause, Stop};
use super::streams::{Stream, Streams};
use bowyer_ir::channel::Channel;
use smallvec::{SmallVec, smallvec};

pub struct Tile<'c, 'a> {
    /// In its grid.
    pub number: usize,
    pub code: &'c Code<'a>,
    pub machine: Machine<'a>,
    /// Those of the last cycle that was shown.
    pub last_streams: SmallVec<[Stream; 4]>,
    linker: Linker<'c, 'a>,
    streams: Streams<'a>,
    detector: Detector,
}

impl<'c, 'a> Tile<'c, 'a> {
    pub fn new(number: usize, code: &'c Code<'a>) -> Self {
        Tile {
            number,
            code,
            machine: Machine::new(code),
            last_streams: SmallVec::new(),
            linker: Linker::new(code),
            streams: Streams::new(code.target, code.registers),
            detector: Detector::default(),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.machine.bundle >= self.code.bundles()
    }

    pub fn streams(&self) -> SmallVec<[Stream; 4]> {
        if self.streams.all.is_empty() || self.has_ended() {
            let sequencers = self.code.target.datapath.all_sequencers();
            return smallvec![Stream {
                sequencers,
                bundle: self.machine.bundle
            }];
        }
        self.streams.all[..].into()
    }

    /// As [`Machine::run`], but it may issue fewer bundles.
    pub fn run(&mut self, bundles: u64, output: &mut dyn Channel) -> Result<(), Stop<'a>> {
        if self.streams.all.is_empty() {
            if !self.code.needs_streams(self.machine.bundle) {
                return self.machine.run(&mut self.linker, bundles, output);
            }
            self.streams.start(&self.machine, &self.linker);
            self.detector = Detector::default();
        }
        for _ in 0..bundles {
            (self.streams).cycle(&mut self.machine, &mut self.linker, output)?;
            (self.streams).try_stopping(&mut self.machine, &mut self.linker);
            if self.streams.all.is_empty() || self.has_ended() || !self.machine.calls.is_empty() {
                break;
            }
            if let Some(period) = self
                .detector
                .period(&self.machine, &self.streams, self.code)
            {
                return Err(self.deadlock(period, output));
            }
        }
        Ok(())
    }

    /// Goes round once more, to see what the streams read.
    fn deadlock(&mut self, period: u64, output: &mut dyn Channel) -> Stop<'a> {
        let (cycle, mut waits) = (self.machine.cycle(), Vec::new());
        for _ in 0..period {
            deadlock::observe(&mut waits, &self.machine, &self.streams, self.code);
            if let Err(stop) = (self.streams).cycle(&mut self.machine, &mut self.linker, output) {
                return stop;
            }
        }
        Stop::Deadlock { cycle, waits }
    }

    pub fn all_stores_landed(&self) -> Result<(), Stop<'a>> {
        let store = match self.streams.all.is_empty() {
            true => self.machine.store_in_flight(&self.linker),
            false => self.streams.store_in_flight(self.machine.clock.tick),
        };
        let step = store.and_then(|(bundle, step)| {
            Some((bundle, &self.code.bundle(bundle as usize)?[step as usize]))
        });
        step.map_or(Ok(()), |(bundle, step)| {
            Err(fault(
                Cause::StoreNeverLands,
                step,
                bundle,
                self.machine.cycle(),
            ))
        })
    }
}
