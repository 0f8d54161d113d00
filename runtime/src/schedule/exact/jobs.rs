//! Runs a round's jobs on all lanes, and merges what they find in a fixed order.

use super::improve::Improver;
use super::sat::Alarm;
use super::solve::Budget;
use super::{Ledger, prove};
use crate::schedule::Progress;
use crate::schedule::network::Network;
use crate::schedule::problem::Cost;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;

/// Fixed, because the budget is divided by it, and the output must not depend on the machine.
pub const LANES: usize = 2;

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
    pub part: Range<usize>,
    pub seed: u64,
}

impl Job {
    pub fn whole(function: usize, kind: Kind, work: u64, ledgers: &[Ledger], round: u64) -> Self {
        Job {
            function,
            kind,
            work,
            part: 0..ledgers[function].floors.len(),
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
            Kind::Improve => {
                Improver::new(ledger, network, budget, self.part.clone()).descend(watch)
            }
            Kind::Polish => Improver::new(ledger, network, budget, self.part.clone()).polish(),
        }
    }

    fn merge<'a>(&self, ledger: &mut Ledger<'a>, mut outcome: Ledger<'a>) {
        let part = self.part.clone();
        if self.kind == Kind::Prove {
            ledger.stalls = if outcome.bound > ledger.bound {
                0
            } else {
                ledger.stalls + 1
            };
            (ledger.bound, ledger.floors, ledger.lessons) =
                (outcome.bound, outcome.floors, outcome.lessons);
        } else {
            ledger.tries[part.clone()].copy_from_slice(&outcome.tries[part.clone()]);
        }
        if outcome.plan.score_of(ledger.problem, part.clone())
            <= ledger.plan.score_of(ledger.problem, part.clone())
        {
            ledger.plan.blocks[part.clone()].swap_with_slice(&mut outcome.plan.blocks[part]);
            ledger.is_polished = outcome.is_polished;
        }
    }
}

enum Message<'a> {
    Better {
        function: usize,
        cost: Cost,
        bound: Cost,
    },
    Done {
        job: usize,
        outcome: Box<Ledger<'a>>,
        spent: u64,
    },
}

/// Returns the work of the busiest lane, as it would be with the jobs dealt out in order.
pub fn run(
    jobs: &[Job],
    ledgers: &mut [Ledger],
    network: &Network,
    alarm: &Alarm,
    on_progress: &dyn Fn(Progress),
) -> u64 {
    // A job that ends with a proof makes the later ones on its function pointless.
    let cancelled: Vec<Arc<AtomicBool>> = jobs.iter().map(|_| Arc::default()).collect();
    let next = AtomicUsize::new(0);
    let mut outcomes: Vec<_> = jobs.iter().map(|_| None).collect();
    let mut standings: Vec<(Cost, Cost)> = ledgers
        .iter()
        .map(|ledger| (ledger.cost(), ledger.bound))
        .collect();
    let (sender, receiver) = mpsc::channel();
    let lane = |sender: mpsc::Sender<_>| {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(job @ &Job { function, .. }) = jobs.get(index) else {
                return;
            };
            let mut alarm = alarm.clone();
            alarm.flags.push(cancelled[index].clone());
            let mut budget = Budget {
                alarm,
                limit: job.work,
                spent: 0,
                seed: job.seed,
            };
            let mut outcome = Box::new(ledgers[function].clone());
            let mut watch = |cost, bound| {
                _ = sender.send(Message::Better {
                    function,
                    cost,
                    bound,
                })
            };
            job.run(&mut outcome, network, &mut budget, &mut watch);
            if outcome.is_proved() {
                let later = jobs
                    .iter()
                    .zip(&cancelled)
                    .skip(index + 1)
                    .filter(|(job, _)| job.function == function);
                later.for_each(|(_, flag)| flag.store(true, Ordering::Relaxed));
            }
            watch(outcome.cost(), outcome.bound);
            _ = sender.send(Message::Done {
                job: index,
                outcome,
                spent: budget.spent,
            });
        }
    };
    std::thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, LANES.min(jobs.len())) {
            scope.spawn(|| lane(sender));
        }
        loop {
            let (cost, bound) = standings
                .iter()
                .fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
            on_progress(Progress::of(cost, bound));
            match receiver.recv() {
                Ok(Message::Better {
                    function,
                    cost,
                    bound,
                }) => {
                    let known = standings[function];
                    standings[function] = (known.0.min(cost), known.1.max(bound));
                }
                Ok(Message::Done {
                    job,
                    outcome,
                    spent,
                }) => outcomes[job] = Some((outcome, spent)),
                Err(_) => break,
            }
        }
    });
    let mut lanes = [0; LANES];
    for ((job, cancelled), outcome) in jobs.iter().zip(&cancelled).zip(outcomes) {
        let Some((outcome, spent)) = outcome.filter(|_| !cancelled.load(Ordering::Relaxed)) else {
            continue;
        };
        job.merge(&mut ledgers[job.function], *outcome);
        lanes.sort_unstable();
        lanes[0] += spent;
    }
    for ledger in ledgers.iter_mut().filter(|ledger| !ledger.is_polished) {
        ledger.plan.prune(ledger.problem, network);
    }
    lanes.into_iter().max().unwrap_or(0)
}
