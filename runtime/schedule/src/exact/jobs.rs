//! Runs a round's jobs on all lanes, and merges what they find in a fixed order.

use super::improve::Improver;
use super::part::Part;

use super::{Ledger, prove};
use crate::Progress;
use crate::budget::{Alarm, Budget};
use crate::lanes::{in_lanes, makespan};
use crate::network::Network;
use crate::problem::Cost;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Prove,
    Improve,
    Polish,
}

pub struct Job {
    pub function: usize,
    pub kind: Kind,
    pub work: u64,
    pub part: Part,
    pub seed: u64,
}

impl Job {
    pub fn whole(function: usize, kind: Kind, work: u64, ledgers: &[Ledger], round: u64) -> Self {
        Job {
            function,
            kind,
            work,
            part: Part::whole(&ledgers[function]),
            seed: round << 32,
        }
    }

    fn run(
        &self,
        ledger: &mut Ledger,
        network: &Network,
        budget: &mut Budget,
        watch: &mut dyn FnMut(Cost, Cost),
    ) {
        match self.kind {
            Kind::Prove => {
                if !prove::whole(ledger, network, budget, watch) {
                    prove::blocks(ledger, network, budget);
                }
            }
            Kind::Improve => Improver::new(ledger, network, budget, &self.part).descend(watch),
            Kind::Polish => Improver::new(ledger, network, budget, &self.part).polish(),
        }
    }

    fn merge(&self, ledger: &mut Ledger, outcome: Ledger) {
        let was_descending = outcome.prefers_descent;
        let (blocks, cost) = (self.part.blocks.clone(), ledger.cost());
        if self.kind == Kind::Prove {
            ledger.prefers_descent = outcome.bound == ledger.bound;
            (ledger.bound, ledger.floors, ledger.lessons) =
                (outcome.bound, outcome.floors, outcome.lessons);
        } else {
            ledger.tries[blocks.clone()].copy_from_slice(&outcome.tries[blocks]);
        }
        self.part
            .merge(&mut ledger.plan, outcome.plan, ledger.problem);
        ledger.prefers_descent |= was_descending && ledger.cost() < cost;
    }
}

/// Returns the round's makespan.
pub fn run(
    jobs: &[Job],
    ledgers: &mut [Ledger],
    network: &Network,
    alarm: &Alarm,
    on_progress: &dyn Fn(Progress),
) -> u64 {
    // A job that ends with a proof makes the later ones on its function pointless.
    let cancelled: Vec<Arc<AtomicBool>> = jobs.iter().map(|_| Arc::default()).collect();
    let work = |(index, job): (usize, &Job), tell: &dyn Fn((usize, Cost, Cost))| {
        let mut alarm = alarm.clone();
        alarm.flags.push(cancelled[index].clone());
        let mut budget = Budget {
            alarm,
            limit: job.work,
            spent: 0,
            seed: job.seed,
        };
        let mut outcome = ledgers[job.function].clone();
        job.run(&mut outcome, network, &mut budget, &mut |cost, bound| {
            tell((job.function, cost, bound))
        });
        if outcome.is_proved() {
            let later = jobs
                .iter()
                .zip(&cancelled)
                .skip(index + 1)
                .filter(|(other, _)| other.function == job.function);
            later.for_each(|(_, flag)| flag.store(true, Ordering::Relaxed));
        }
        (outcome, budget.spent)
    };
    let mut standings: Vec<(Cost, Cost)> = ledgers.iter().map(Ledger::standing).collect();
    on_progress(Progress::of(&standings));
    let outcomes = in_lanes(jobs.iter().enumerate(), work, |(function, cost, bound)| {
        let ((cost, bound), known) = (
            ledgers[function].standing_at(cost, bound),
            standings[function],
        );
        standings[function] = (known.0.min(cost), known.1.max(bound));
        on_progress(Progress::of(&standings));
    });
    jobs.iter()
        .for_each(|job| ledgers[job.function].prefers_descent = false);
    let counted = jobs
        .iter()
        .zip(outcomes)
        .zip(&cancelled)
        .filter(|(_, flag)| !flag.load(Ordering::Relaxed));
    makespan(counted.map(|((job, (outcome, spent)), _)| {
        job.merge(&mut ledgers[job.function], outcome);
        spent
    }))
}
