//! The exact engine: a search for the best schedule, with a true lower bound all the way.
//!
//! The search runs in rounds of independent jobs. Each job is a function of its input and its budget
//! of work, and results merge in the order of the jobs, so the outcome does not depend on how many
//! cores ran them or how fast.

mod colour;
mod cores;
mod encode;
mod extract;
mod improve;
mod jobs;
mod ledger;
mod model;
mod part;
mod prove;
mod region;
mod sat;
mod solve;
mod sweep;
mod window;

use super::budget::{Alarm, SECOND, shares};
pub use ledger::{Ledger, Shown};
pub use sat::{Answer, Counter, Ladder, Lit, SOLVER_TRACE_VARIABLES, Sat, check_environment};

use super::network::Network;
use super::{Objective, Settings};
use jobs::{Job, Kind};
use part::Part;

use std::time::Instant;

/// The work of each lane when no time limit is given.
const DEFAULT_WORK: u64 = 10 * SECOND;
const FIRST_ROUND: u64 = 3 * SECOND / 2;
/// A job with less work than this would achieve nothing.
const SMALLEST_JOB: u64 = SECOND / 10;

/// What the whole search may spend, and has.
pub struct Allowance<'a> {
    pub settings: &'a Settings<'a>,
    pub started: Instant,
    pub spent: u64,
}

impl Allowance<'_> {
    /// Rings on an interrupt, or after that share of the time limit.
    pub fn alarm(&self, share: f64) -> Alarm {
        let limit = self.settings.time_limit;
        Alarm {
            deadline: limit.and_then(|limit| self.started.checked_add(limit.mul_f64(share))),
            flags: vec![self.settings.interrupt.clone()],
        }
    }

    /// About how much work each lane has in all.
    pub fn total(&self) -> u64 {
        let budget = (DEFAULT_WORK as f64 * self.settings.effort) as u64;
        self.settings.time_limit.map_or(budget, |limit| {
            (limit.as_secs_f64().min(1e7) * SECOND as f64) as u64
        })
    }
}

pub fn search(ledgers: &mut [Ledger], network: &Network, allowance: &Allowance) {
    let (settings, alarm) = (allowance.settings, |share| allowance.alarm(share));
    let breaks_ties = settings.objective != Objective::Instructions;
    let main = alarm(if breaks_ties { 0.95 } else { 1.0 });
    let total = settings.time_limit.map_or(allowance.total(), |_| u64::MAX);
    let (mut spent, mut quantum, mut round) = (allowance.spent, FIRST_ROUND, 0);
    while total - spent.min(total) >= SMALLEST_JOB && !main.rings() {
        let left = total - spent;
        let jobs = plan_round(
            ledgers,
            if left / 3 < quantum / 2 {
                left
            } else {
                quantum
            },
            round,
        );
        if jobs.is_empty() {
            break;
        }
        spent +=
            jobs::run(&jobs, ledgers, network, &main, settings.on_progress).max(SMALLEST_JOB / 10);
        // A proof starts afresh each time, so it needs ever longer rounds.
        (quantum, round) = (quantum.saturating_mul(2).min(1 << 50), round + 1);
    }
    ledgers
        .iter_mut()
        .for_each(|ledger| ledger.plan.prune(ledger.problem, network));
    if breaks_ties {
        let moves = ledgers.iter().map(|ledger| ledger.moves() as f64);
        let shares = shares(moves, spent / 20 + SECOND / 40, 0);
        let polish = |(function, work)| Job::whole(function, Kind::Polish, work, ledgers, round);
        let jobs: Vec<Job> = shares.into_iter().map(polish).collect();
        jobs::run(&jobs, ledgers, network, &alarm(1.0), settings.on_progress);
    }
}

/// Each open function gets two jobs, in proportion to its gap: one from below and one from above,
/// or both from above while only that pays.
fn plan_round(ledgers: &[Ledger], quantum: u64, round: u64) -> Vec<Job> {
    let gaps = ledgers
        .iter()
        .map(|ledger| ((ledger.cost() - ledger.bound) as f64).sqrt());
    let mut jobs = Vec::new();
    for (function, work) in shares(gaps, quantum, SMALLEST_JOB) {
        let job = |kind| Job::whole(function, kind, work, ledgers, round);
        let ledger = &ledgers[function];
        if ledger.prefers_descent {
            let half = |(part, lane): (Part, u64)| Job {
                part,
                seed: (round << 32) + (lane << 31),
                ..job(Kind::Improve)
            };
            jobs.extend(Part::halves(ledger, round).into_iter().zip(0..).map(half));
        } else {
            jobs.extend([job(Kind::Prove), job(Kind::Improve)]);
        }
    }
    jobs
}
