//! Recovers a tile's description from a machine that only runs listings.
//!
//! The probe knows the machine's instruction set and the types of its units. It writes listings,
//! and sees only each one's output and exit status. Exit statuses tell which buses, links, registers
//! and addresses exist. Latencies show in the output, since the machine has no interlocks: a result
//! register that is read too early still holds an earlier result.
//!
//! [`host`] is separate. It times the instructions of the processor that Bowyer runs on.

mod compare;
mod error;
mod findings;
pub mod host;
mod limits;
mod listing;
mod machine;
mod measure;
mod outline;
mod session;
#[cfg(test)]
mod tests;

pub use findings::Findings;
pub use machine::{Answer, Machine, Process, Simulator};
pub use outline::Outline;

use error::Result;
use listing::Stimuli;
use measure::Routes;
use session::Session;

/// Measures all that listings can show of a machine with these units. `on_listing` is told how
/// many have been run.
pub fn recover<'a>(
    outline: &'a Outline,
    machine: &mut dyn Machine,
    on_listing: &dyn Fn(usize),
) -> Result<Findings<'a>> {
    let session = &mut Session::open(outline, machine, on_listing)?;
    let memory = measure::memory(session)?;
    let stimuli: Vec<_> = (outline.isa.opcodes())
        .map(|opcode| Stimuli::find(outline.isa.operation(opcode), *memory.start()))
        .collect();
    session.refused = measure::refused_operations(session, &stimuli)?;
    let wiring = measure::wiring(session)?;
    let routes = Routes::find(session, &wiring, *memory.start());
    let latencies = measure::latencies(session, &routes, &stimuli)?;
    let bus_holds = match wiring.buses {
        0 => None,
        _ => measure::bus_holds(session, &routes, &stimuli)?,
    };
    Ok(Findings {
        outline,
        memory,
        wiring,
        bus_holds,
        latencies,
        refused: std::mem::take(&mut session.refused),
        listings: session.listings,
    })
}
