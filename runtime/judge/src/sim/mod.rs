//! The cycle-accurate simulator. It reads the declared datapath and the operations' meanings.

mod decode;
mod load;
mod machine;
mod shortcut;
mod trace;

use bowyer_ir::channel::Channel;
use bowyer_ir::input::{Input, Outputs};
use bowyer_machine::asm::{Instruction, Listing};
use bowyer_model::{Contents, Target};
use machine::Machine;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

/// Cycles between two looks at the interrupt.
const STRETCH: u64 = 1 << 16;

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

/// Why a run did not finish.
#[derive(Debug)]
pub enum Stop<'a> {
    /// The arguments do not fit.
    Refused(String),
    Fault {
        cause: Cause,
        instruction: &'a Instruction,
        bundle: usize,
        cycle: u64,
    },
    CycleLimit,
    Interrupted {
        cycle: u64,
    },
    Output(io::Error),
    /// The host ended the run at this instruction's request.
    Host(String, &'a Instruction),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Meaning(bowyer_model::Fault),
    OutsideMemory { address: u32, common: bool },
    ResultsCollide,
    StoresCollide,
    StoreNeverLands,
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
    let values = load::deliver(inputs, listing, target, &mut machine).map_err(Stop::Refused)?;
    while machine.bundle < listing.bundles.len() {
        if machine.cycle >= settings.cycle_limit {
            return Err(Stop::CycleLimit);
        }
        if settings.interrupt.load(Ordering::Relaxed) {
            return Err(Stop::Interrupted {
                cycle: machine.cycle,
            });
        }
        let mut stretch = STRETCH.min(settings.cycle_limit - machine.cycle);
        if let Some(trace) = &mut settings.trace {
            let text = trace::next_bundle(&machine, &code, target);
            output
                .flush()
                .and_then(|()| trace.write_all(text.as_bytes()))
                .map_err(Stop::Output)?;
            stretch = 1;
        }
        if let Some(watcher) = &mut settings.watcher {
            watcher(moment(&machine));
            stretch = 1;
        }
        machine.run(&code, stretch, output)?;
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

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Cause::Meaning(bowyer_model::Fault::Misaligned { address, .. })
                if let Some(meaning) = bowyer_machine::asm::FaultAddress::explain(*address) =>
            {
                f.write_str(meaning)
            }
            Cause::Meaning(fault) => fault.fmt(f),
            Cause::OutsideMemory { address, common } => {
                let which = if *common { "common" } else { "local" };
                write!(
                    f,
                    "the access at address {address} reaches outside {which} memory"
                )
            }
            Cause::ResultsCollide => {
                f.write_str("two results reach one register in the same cycle")
            }
            Cause::StoresCollide => f.write_str("two stores reach one byte in the same cycle"),
            Cause::StoreNeverLands => f.write_str("the program ends before its last store lands"),
        }
    }
}
