//! The cycle-accurate simulator. It reads the declared datapath and the operations' meanings.
//!
//! The listing is decoded once, so that every operand is an index into one array of cells. In each
//! cycle all of a bundle's instructions read their cells. Their results and stores wait in a ring of
//! queues, one for each cycle to come, and are written when their latency has passed. A stall
//! freezes all of that, so it only adds to the count of cycles.

mod decode;
mod fast_path;
mod load;
mod machine;
mod memory;
mod stalls;
mod stop;
mod trace;

pub use load::{Start, start};
pub use stalls::{Stall, Stalls};
pub use stop::{Cause, Stop};

use bowyer_ir::channel::Channel;
use bowyer_ir::input::{Input, Outputs};
use bowyer_machine::asm::Listing;
use bowyer_model::{Contents, Target};
use decode::Code;
use machine::Machine;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

/// How many cycles run between two checks of the interrupt flag.
const BATCH: u64 = 1 << 16;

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
    let code = decode::decode(listing, target);
    let mut machine = Machine::new(&code, target);
    if settings.starts_zeroed {
        (machine.cells.iter_mut()).for_each(|cell| _ = cell.get_or_insert(0));
    }
    let start = start(inputs, listing, target).map_err(Stop::Refused)?;
    let values = start.load(target, &mut machine);
    while machine.bundle < listing.bundles.len() {
        if machine.cycle >= settings.cycle_limit {
            return Err(Stop::CycleLimit);
        }
        if settings.interrupt.load(Ordering::Relaxed) {
            return Err(Stop::Interrupted {
                cycle: machine.cycle,
            });
        }
        if settings.trace.is_some() || settings.watcher.is_some() {
            settings.step(&mut machine, &code, target, output)?;
        } else {
            let until = machine.cycle.saturating_add(BATCH);
            machine.run(&code, until.min(settings.cycle_limit), output)?;
        }
    }
    if machine.cycle > settings.cycle_limit {
        return Err(Stop::CycleLimit);
    }
    if let Some(watcher) = &mut settings.watcher {
        watcher(moment(&machine));
    }
    machine.all_stores_landed(&code)?;
    Ok(Finish {
        cycles: machine.cycle,
        stalls: machine.stalls,
        outputs: Outputs::collect(listing.result.as_ref(), inputs, &values, &machine.memory.0),
    })
}

impl Settings<'_> {
    /// Runs one bundle, and shows its cycle and those that it stalls for.
    fn step<'a>(
        &mut self,
        machine: &mut Machine<'a>,
        code: &Code<'a>,
        target: &Target,
        output: &mut dyn Channel,
    ) -> Result<(), Stop<'a>> {
        let (cycle, bundle, before) = (machine.cycle, machine.bundle, machine.stalls);
        let text = || trace::next_bundle(machine, code, target);
        self.show(moment(machine), text, output)?;
        machine.run(code, cycle + 1, output)?;
        for (cycle, stall) in (cycle + 1..self.cycle_limit).zip(machine.stalls.since(before)) {
            let stalled = Moment {
                cycle,
                bundle,
                stall: Some(stall),
                ..moment(machine)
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

fn moment<'m>(machine: &'m Machine) -> Moment<'m> {
    Moment {
        cycle: machine.cycle,
        bundle: machine.bundle,
        stall: None,
        registers: &machine.cells,
        memory: &machine.memory.0,
    }
}
