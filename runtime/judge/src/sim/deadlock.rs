//! Finds that streams wait for ever, and what for.
//!
//! They do if the whole machine comes back to a state without having changed memory. That is found as
//! in Brent's algorithm: each state is compared with one that is kept for twice as long each time.

use super::decode::{Code, Job};
use super::machine::Machine;
use super::stop::{Awaited, Wait};
use super::streams::{Landing, Stream, Streams};
use bowyer_model::{Contents, Expr, MOST_FLAGS, Outcome, Sequencers};

#[derive(Default)]
pub struct Detector {
    tick: u64,
    /// For how many ticks the state is kept.
    lifetime: u64,
    effects: u64,
    streams: Vec<Stream>,
    registers: Vec<Contents>,
    signals: ([Sequencers; MOST_FLAGS], u32),
    in_flight: Vec<(u64, Landing)>,
}

impl Detector {
    /// Is shown each cycle of one run of [`Streams`]. Gives the ticks after which the state repeats.
    pub fn period(&mut self, machine: &Machine, streams: &Streams, code: &Code) -> Option<u64> {
        let (tick, signals) = (machine.clock.tick, (machine.flags, machine.tickets));
        let registers = || (0..code.registers).map(|it| machine.cells.get(it));
        if (self.effects, &self.streams, self.signals) == (streams.effects, &streams.all, signals)
            && registers().eq(self.registers.iter().copied())
            && streams.in_flight(tick).eq(self.in_flight.iter().copied())
        {
            return Some(tick - self.tick);
        }
        if tick >= self.tick + self.lifetime {
            *self = Detector {
                tick,
                lifetime: (2 * self.lifetime).max(16),
                effects: streams.effects,
                streams: streams.all.clone(),
                registers: registers().collect(),
                signals,
                in_flight: streams.in_flight(tick).collect(),
            };
        }
        None
    }
}

/// Notes what each stream reads in the next cycle. A flag says more than an address.
pub fn observe<'a>(
    waits: &mut Vec<Wait<'a>>,
    machine: &Machine<'a>,
    streams: &Streams,
    code: &Code<'a>,
) {
    for stream in &streams.all {
        if waits.iter().all(|it| it.sequencers != stream.sequencers) {
            let (sequencers, bundle) = (stream.sequencers, stream.bundle);
            waits.push(Wait {
                sequencers,
                bundle,
                awaited: None,
            });
        }
        let wait = waits
            .iter_mut()
            .find(|it| it.sequencers == stream.sequencers);
        let wait = wait.expect("it has been added");
        let steps = code.bundle(stream.bundle).unwrap_or_default().iter();
        for step in steps.filter(|it| matches!(it.job, Job::Act { .. })) {
            let (Some(instruction), Some((operation, _))) =
                (step.instruction, machine.operation(step))
            else {
                continue;
            };
            let flag = operation.meaning.nodes.iter().find_map(|it| match it.expr {
                Expr::Flags(flag) => Some(Awaited::Flag(flag, machine.flags[usize::from(flag)])),
                _ => None,
            });
            let load = match machine.outcome(&machine.site(step, stream.bundle as u32)) {
                Ok(Outcome::Load { address, .. }) if wait.awaited.is_none() => {
                    Some(Awaited::Memory(address))
                }
                _ => None,
            };
            if let Some(awaited) = flag.or(load) {
                (wait.bundle, wait.awaited) = (stream.bundle, Some((awaited, instruction)));
            }
        }
    }
}
