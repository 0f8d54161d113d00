//! Recovers a tile's description from a machine that only runs listings.
//!
//! Exit statuses tell what exists (`structure`), and values caught in flight tell how long each
//! operation takes (`timing`). [`host`] asks the like of the processor that Bowyer runs on.

mod compare;
mod findings;
pub mod host;
mod listing;
mod machine;
mod outline;
mod route;
mod search;
mod session;
mod stimulus;
mod structure;
#[cfg(test)]
mod tests;
mod timing;

pub use findings::Findings;
pub use machine::{Answer, Machine, Process, Simulator};
pub use outline::Outline;

use route::Routes;
use session::Session;
use stimulus::Stimuli;

/// An error is a cause, ready to show.
type Result<T> = std::result::Result<T, String>;

/// Measures all that listings can show of a machine with these units. `on_listing` is told how
/// many have been run.
pub fn recover<'a>(
    outline: &'a Outline,
    machine: &mut dyn Machine,
    on_listing: &dyn Fn(usize),
) -> Result<Findings<'a>> {
    let session = &mut Session::open(outline, machine, on_listing)?;
    let memory = structure::memory(session)?;
    let stimuli: Vec<_> = (outline.isa.opcodes())
        .map(|opcode| Stimuli::find(outline.isa.operation(opcode), *memory.start()))
        .collect();
    session.refused = structure::refused_operations(session, &stimuli)?;
    let wiring = structure::wiring(session)?;
    let routes = Routes::find(session, &wiring, *memory.start());
    let latencies = timing::latencies(session, &routes, &stimuli)?;
    let bus_holds = match wiring.buses {
        0 => None,
        _ => timing::bus_holds(session, &routes, &stimuli)?,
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
