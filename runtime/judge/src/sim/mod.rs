//! The cycle-accurate simulator. It reads the declared datapath and the operations' meanings.
//!
//! The listing is decoded once, so that every operand is an index into one array of cells. In each
//! cycle all of a bundle's instructions read their cells. Their results and stores wait in a ring of
//! queues, one for each cycle to come, and are written when their latency has passed.

mod decode;
mod fast_path;
mod load;
mod machine;
mod memory;
mod stop;
mod trace;

pub use stop::{Cause, Stop};

use bowyer_ir::channel::Channel;
use bowyer_ir::input::{Input, Outputs};
use bowyer_machine::asm::Listing;
use bowyer_model::{Contents, Target};
use machine::Machine;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

/// How many cycles run between two checks of the interrupt flag.
const BATCH: u64 = 1 << 16;

pub struct Settings<'a> {
    pub cycle_limit: u64,
    pub interrupt: &'a AtomicBool,
    pub trace: Option<&'a mut dyn Write>,
    /// Is shown every cycle, and then the end.
    pub watcher: Option<&'a mut dyn FnMut(Moment)>,
}

/// The machine at the start of a cycle.
pub struct Moment<'a> {
    pub cycle: u64,
    /// The next to issue. Once the program has ended, it is past the last.
    pub bundle: usize,
    /// The tile's registers come first.
    pub registers: &'a [Contents],
}

#[derive(Debug)]
pub struct Finish {
    pub cycles: u64,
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
    let values = load::load(inputs, listing, target, &mut machine).map_err(Stop::Refused)?;
    while machine.bundle < listing.bundles.len() {
        if machine.cycle >= settings.cycle_limit {
            return Err(Stop::CycleLimit);
        }
        if settings.interrupt.load(Ordering::Relaxed) {
            return Err(Stop::Interrupted {
                cycle: machine.cycle,
            });
        }
        let mut batch = BATCH.min(settings.cycle_limit - machine.cycle);
        if let Some(trace) = &mut settings.trace {
            let text = trace::next_bundle(&machine, &code, target);
            output
                .flush()
                .and_then(|()| trace.write_all(text.as_bytes()))
                .map_err(Stop::Output)?;
            batch = 1;
        }
        if let Some(watcher) = &mut settings.watcher {
            watcher(moment(&machine));
            batch = 1;
        }
        machine.run(&code, batch, output)?;
    }
    if let Some(watcher) = &mut settings.watcher {
        watcher(moment(&machine));
    }
    machine.all_stores_landed(&code)?;
    Ok(Finish {
        cycles: machine.cycle,
        outputs: Outputs::collect(listing.result.as_ref(), inputs, &values, &machine.memory.0),
    })
}

fn moment<'m>(machine: &'m Machine) -> Moment<'m> {
    Moment {
        cycle: machine.cycle,
        bundle: machine.bundle,
        registers: &machine.cells,
    }
}
