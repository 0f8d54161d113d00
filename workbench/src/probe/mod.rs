//! Recovers a tile's description from a machine that only runs listings.
//!
//! The probe knows the machine's instruction set and the types of its units. It writes listings,
//! and sees only each one's output and exit status. Exit statuses tell which operations, buses, links,
//! registers and addresses exist, and when a unit is occupied. Latencies show in the output, since the
//! machine has no interlocks: a result register that is read too early still holds an earlier result.
//! Stalls show only to an operation that prints the cycle.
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
mod repertoire;
mod session;
#[cfg(test)]
mod tests;

pub use findings::Findings;
pub use machine::{Answer, Machine, Process, Simulator};
pub use outline::Outline;

use error::Result;
use listing::Catalogue;
use measure::{Clock, Routes};
use repertoire::Repertoire;
use session::Session;

/// Measures all that listings can show of a machine with these units. `on_listing` is told how
/// many have been run.
pub fn recover<'a>(
    outline: &'a Outline,
    machine: &mut dyn Machine,
    on_listing: &dyn Fn(usize),
) -> Result<Findings<'a>> {
    let session = &mut Session::open(outline, machine, on_listing)?;
    measure::refuse_illegal_forms(session)?;
    session.prints = session.working_prints()?;
    let immediates = measure::immediates(session)?;
    let memory = measure::memory(session)?;
    let (forms, bytes) = (session.repertoire.simplest_forms(), *memory.start());
    let catalogue = &Catalogue::new(&outline.isa, &forms, bytes, immediates.limit);
    measure::refuse_failing_operations(session, catalogue)?;
    let occupancies = measure::occupancies(session, catalogue)?;
    let wiring = measure::wiring(session)?;
    let routes = Routes::find(session, &wiring, bytes);
    let mut latencies = measure::latencies(session, &routes, catalogue, &occupancies)?;
    let bus_holds = match wiring.buses {
        0 => None,
        _ => measure::bus_holds(session, &routes, catalogue)?,
    };
    let widths = measure::widths(session, &wiring, &routes)?;
    let clock = Clock::find(session);
    latencies.extend(measure::branch_latencies(
        session,
        clock,
        catalogue,
        immediates.limit,
    )?);
    let conflicts = measure::conflicts(session, clock, bytes)?;
    Ok(Findings {
        outline,
        memory,
        wiring,
        bus_holds,
        immediates,
        conflicts,
        widths,
        latencies,
        occupancies,
        repertoire: Repertoire {
            outline,
            refused: std::mem::take(&mut session.repertoire.refused),
        },
        listings: session.listings,
    })
}
