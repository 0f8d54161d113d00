//! Runs one tile within a run's limits, and shows its cycles to the trace and the watcher.

use super::machine::Machine;
use super::stalls::{Stall, Stalls};
use super::stop::Stop;
use super::streams::Stream;
use super::tile::Tile;
use super::{superblock, trace};
use bowyer_ir::channel::Channel;
use bowyer_model::Contents;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

/// How many bundles issue between two checks of the interrupt flag.
const BATCH: u64 = 1 << 14;

pub struct Settings<'a> {
    pub cycle_limit: u64,
    /// As in hardware, registers start as 0, and the bytes of a copy arrive a beat at a time. The
    /// watcher then follows every tile.
    pub is_hardware: bool,
    /// If the listing uses the grid, a race stops the run, and each tile keeps a log.
    pub checks_grid: bool,
    pub interrupt: &'a AtomicBool,
    /// This and the watcher follow the first tile.
    pub trace: Option<&'a mut dyn Write>,
    /// Is shown every cycle, and then the end.
    pub watcher: Option<&'a mut dyn FnMut(Moment)>,
}

/// The machine at the start of a cycle.
pub struct Moment<'a> {
    pub tile: usize,
    pub cycle: u64,
    /// The one that issues, or that has caused the stall. Once the program has ended, it is past the last.
    pub bundle: usize,
    /// Every stream. The first has that bundle, and in lockstep it is the only one.
    pub streams: &'a [Stream],
    /// Why no bundle issues in this cycle, if none does.
    pub stall: Option<Stall>,
    /// The tile's registers come first.
    pub registers: &'a [Contents],
    pub memory: &'a [u8],
}

impl Settings<'_> {
    /// Runs a tile until it ends, or calls the grid. `deliver` may change its
    /// memory, and says whether it has more to do before the next bundle.
    pub(super) fn run<'a>(
        &mut self,
        tile: &mut Tile<'_, 'a>,
        output: &mut dyn Channel,
        mut deliver: impl FnMut(&mut Machine) -> bool,
    ) -> Result<(), Stop<'a>> {
        let mut registers = Vec::new();
        while !tile.has_ended() && tile.machine.calls.is_empty() {
            let cycle = tile.machine.cycle();
            if cycle >= self.cycle_limit {
                return Err(Stop::CycleLimit);
            }
            if self.interrupt.load(Ordering::Relaxed) {
                return Err(Stop::Interrupted { cycle });
            }
            let has_more = deliver(&mut tile.machine);
            if self.follows(tile.number) {
                self.step(tile, &mut registers, output)?;
            } else if has_more {
                tile.run(1, output)?;
            } else {
                // No bundle may start past the limit, however long the others stall.
                let safe = (self.cycle_limit - cycle) / tile.code.slowest_bundle;
                let bundles = safe.saturating_sub(superblock::LENGTH.into());
                tile.run(bundles.clamp(1, BATCH), output)?;
            }
        }
        Ok(())
    }

    /// Stalls the tile until a cycle, and gives for how long.
    pub(super) fn wait(
        &mut self,
        tile: &mut Tile,
        until: u64,
        output: &mut dyn Channel,
    ) -> Result<u64, Stop<'static>> {
        let (cycle, before) = (tile.machine.cycle(), tile.machine.clock.stalls);
        let cycles = until.saturating_sub(cycle);
        tile.machine.clock.stalls.grid += cycles;
        if cycles > 0 && self.follows(tile.number) {
            let streams = tile.last_streams.clone();
            self.show_stalls(tile, &streams, (cycle, before), &mut Vec::new(), output)?;
        }
        Ok(cycles)
    }

    pub(super) fn show_end(&mut self, tile: &Tile) {
        if self.follows(tile.number)
            && let Some(watcher) = &mut self.watcher
        {
            watcher(moment(tile, &tile.streams(), &mut Vec::new()));
        }
    }

    fn follows(&self, tile: usize) -> bool {
        (tile == 0 || self.is_hardware) && (self.trace.is_some() || self.watcher.is_some())
    }

    /// Runs one bundle, and shows its cycle and those that it stalls for.
    fn step<'a>(
        &mut self,
        tile: &mut Tile<'_, 'a>,
        registers: &mut Vec<Contents>,
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        let (machine, streams) = (&tile.machine, tile.streams());
        let (cycle, before) = (machine.cycle(), machine.clock.stalls);
        let text = || {
            let lines = |it: &Stream| trace::bundle(machine, tile.code, it.bundle);
            streams.iter().map(lines).collect()
        };
        self.show(moment(tile, &streams, registers), text, output)?;
        tile.run(1, output)?;
        self.show_stalls(tile, &streams, (cycle + 1, before), registers, output)?;
        tile.last_streams = streams;
        Ok(())
    }

    /// Shows the stalls that these streams have added to `before`, from the cycle `first` on.
    fn show_stalls(
        &mut self,
        tile: &Tile,
        streams: &[Stream],
        (first, before): (u64, Stalls),
        registers: &mut Vec<Contents>,
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'static>> {
        let (bundle, stalls) = (streams[0].bundle, tile.machine.clock.stalls);
        for (cycle, stall) in (first..self.cycle_limit).zip(stalls.since(before)) {
            let stalled = Moment {
                cycle,
                bundle,
                stall: Some(stall),
                ..moment(tile, streams, registers)
            };
            self.show(stalled, || trace::stall(cycle, bundle, stall), output)?;
        }
        Ok(())
    }

    fn show(
        &mut self,
        moment: Moment,
        text: impl FnOnce() -> String,
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'static>> {
        if let Some(trace) = &mut self.trace {
            (output.flush())
                .and_then(|()| trace.write_all(text().as_bytes()))
                .map_err(Stop::Output)?;
        }
        if let Some(watcher) = &mut self.watcher {
            watcher(moment);
        }
        Ok(())
    }
}

fn moment<'m>(
    tile: &'m Tile,
    streams: &'m [Stream],
    registers: &'m mut Vec<Contents>,
) -> Moment<'m> {
    let machine: &Machine = &tile.machine;
    registers.clear();
    registers.extend((0..tile.code.registers).map(|cell| machine.cells.get(cell)));
    Moment {
        tile: tile.number,
        cycle: machine.cycle(),
        bundle: machine.bundle,
        streams,
        stall: None,
        registers,
        memory: &machine.memory.0,
    }
}
