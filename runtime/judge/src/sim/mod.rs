//! The cycle-accurate simulator. It reads the declared datapath and the operations' meanings.
//!
//! The listing is decoded once, into steps whose operands are numbered cells. As a run reaches them,
//! runs of bundles are translated to *superblocks* of simple ops, in which no timing is left to do.
//! A stall freezes the whole tile, so it only adds to the count of cycles. While the tile has several
//! streams, the same ops run a bundle at a time.

mod cells;
mod clock;
mod deadlock;
mod decode;
mod fast_path;
mod inner_loop;
mod lane_program;
mod link;
mod liveness;
mod load;
mod machine;
mod memory;
mod ops;
mod stalls;
mod stop;
mod streams;
mod superblock;
#[cfg(test)]
mod tests;
mod tile;
mod trace;
mod unscheduled;
mod vector;

pub use load::{Start, start};
pub use stalls::{Stall, Stalls};
pub use stop::{Awaited, Cause, Stop, Wait};
pub use streams::Stream;

use bowyer_ir::channel::Channel;
use bowyer_ir::input::{Input, Outputs};
use bowyer_machine::asm::Listing;
use bowyer_model::{Contents, Target};
use machine::Machine;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use tile::Tile;

/// How many bundles issue between two checks of the interrupt flag.
const BATCH: u64 = 1 << 14;

pub struct Settings<'a> {
    pub cycle_limit: u64,
    /// Registers start as 0, as the hardware's do, and not undefined.
    pub starts_zeroed: bool,
    pub interrupt: &'a AtomicBool,
    pub trace: Option<&'a mut dyn Write>,
    /// Is shown every cycle, and then the end.
    pub watcher: Option<&'a mut dyn FnMut(Moment)>,
}

/// The machine at the start of a cycle.
pub struct Moment<'a> {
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

#[derive(Debug)]
pub struct Finish {
    /// The stalls are among them.
    pub cycles: u64,
    pub stalls: Stalls,
    pub outputs: Outputs,
}

/// Runs a listing, which must be legal.
pub fn simulate<'a>(
    listing: &'a Listing,
    target: &'a Target,
    inputs: &[Input],
    output: &mut dyn Channel,
    mut settings: Settings,
) -> Result<Finish, Stop<'a>> {
    let mut code = decode::decode(listing, target);
    if settings.starts_zeroed {
        (code.cells.iter_mut()).for_each(|cell| _ = cell.get_or_insert(0));
    }
    let mut tile = Tile::new(&code);
    let start = start(inputs, listing, target).map_err(Stop::Refused)?;
    let values = start.load(target, &mut tile.machine);
    let mut registers = vec![None; code.registers as usize];
    while !tile.has_ended() {
        let cycle = tile.machine.cycle();
        if cycle >= settings.cycle_limit {
            return Err(Stop::CycleLimit);
        }
        if settings.interrupt.load(Ordering::Relaxed) {
            return Err(Stop::Interrupted { cycle });
        }
        if settings.trace.is_some() || settings.watcher.is_some() {
            settings.step(&mut tile, &mut registers, output)?;
        } else {
            // No bundle may start past the limit, however long the others stall.
            let safe = (settings.cycle_limit - cycle) / code.slowest_bundle;
            let bundles = safe
                .saturating_sub(superblock::LENGTH.into())
                .clamp(1, BATCH);
            tile.run(bundles, output)?;
        }
    }
    let machine = &tile.machine;
    if machine.cycle() > settings.cycle_limit {
        return Err(Stop::CycleLimit);
    }
    if let Some(watcher) = &mut settings.watcher {
        watcher(moment(machine, &tile.streams(), &mut registers));
    }
    tile.all_stores_landed()?;
    Ok(Finish {
        cycles: machine.cycle(),
        stalls: machine.clock.stalls,
        outputs: Outputs::collect(listing.result.as_ref(), inputs, &values, &machine.memory.0),
    })
}

impl Settings<'_> {
    /// Runs one bundle, and shows its cycle and those that it stalls for.
    fn step<'a>(
        &mut self,
        tile: &mut Tile<'_, 'a>,
        registers: &mut [Contents],
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        let (machine, streams) = (&tile.machine, tile.streams());
        let (cycle, bundle, before) = (machine.cycle(), machine.bundle, machine.clock.stalls);
        let text = || {
            streams
                .iter()
                .map(|it| trace::bundle(machine, tile.code, it.bundle))
                .collect()
        };
        self.show(moment(machine, &streams, registers), text, output)?;
        tile.run(1, output)?;
        let machine = &tile.machine;
        for (cycle, stall) in (cycle + 1..self.cycle_limit).zip(machine.clock.stalls.since(before))
        {
            let stalled = Moment {
                cycle,
                bundle,
                stall: Some(stall),
                ..moment(machine, &streams, registers)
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
    machine: &'m Machine,
    streams: &'m [Stream],
    registers: &'m mut [Contents],
) -> Moment<'m> {
    (0..)
        .zip(&mut *registers)
        .for_each(|(cell, it)| *it = machine.cells.get(cell));
    Moment {
        cycle: machine.cycle(),
        bundle: machine.bundle,
        streams,
        stall: None,
        registers,
        memory: &machine.memory.0,
    }
}
