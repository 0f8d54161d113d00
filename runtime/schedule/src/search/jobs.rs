//! Runs a round's jobs on all threads, and merges what they find in a fixed order.

use super::improve::LocalSearch;
use super::part::Part;
use super::prove::prove;
use super::state::SearchState;
use crate::budget::{Budget, Cancellation};
use crate::parallel::{makespan, parallel_map};
use crate::problem::CostRange;
use crate::settings::Progress;
use cranelift_entity::iter_entity_range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Prove,
    Improve,
    RemoveMoves,
}

pub struct Job {
    /// The position of its function among the states.
    pub function: usize,
    pub kind: Kind,
    pub part: Part,
    pub work: u64,
    pub seed: u64,
}

impl Job {
    fn run(&self, state: &mut SearchState, budget: &mut Budget, on_progress: &dyn Fn(CostRange)) {
        let network = state.network;
        match self.kind {
            Kind::Prove => prove(state, network, budget, on_progress),
            Kind::Improve => {
                LocalSearch::new(state, network, budget, &self.part).improve(on_progress)
            }
            Kind::RemoveMoves => {
                LocalSearch::new(state, network, budget, &self.part).remove_moves()
            }
        }
    }

    fn merge(&self, state: &mut SearchState, outcome: SearchState, work: u64) {
        let before = state.cost();
        if self.kind == Kind::Prove {
            state.prefers_local_search = outcome.proof.bound == state.proof.bound;
            state.proof = outcome.proof;
        } else {
            for block in iter_entity_range(self.part.blocks.clone()) {
                state.attempts[block] = outcome.attempts[block];
            }
        }
        (self.part).merge(&mut state.plan, outcome.plan, state.problem);
        state.prefers_local_search |= outcome.prefers_local_search && state.cost() < before;
        let Progress { cost, lower_bound } = Progress::total(&[state.range()]);
        tracing::debug!(state = self.function, kind = ?self.kind, work, cost, lower_bound, "merged a job");
    }
}

/// Returns the work of the busiest thread.
pub fn run(
    jobs: &[Job],
    states: &mut [SearchState],
    cancellation: &Cancellation,
    on_progress: &dyn Fn(Progress),
) -> u64 {
    // A job that ends with a proof makes the later ones on its function pointless.
    let cancelled: Vec<Arc<AtomicBool>> = jobs.iter().map(|_| Arc::default()).collect();
    let work = |(index, job): (usize, &Job), send: &dyn Fn((usize, CostRange))| {
        let mut budget = Budget::new(cancellation, job.work, job.seed);
        budget.cancellation.flags.push(cancelled[index].clone());
        let mut outcome = states[job.function].clone();
        job.run(&mut outcome, &mut budget, &|it| send((job.function, it)));
        if outcome.is_proved() {
            let later = (index + 1..jobs.len()).filter(|&it| jobs[it].function == job.function);
            later.for_each(|it| cancelled[it].store(true, Ordering::Relaxed));
        }
        (outcome, budget.spent)
    };
    let mut ranges: Vec<CostRange> = states.iter().map(|it| it.reported.of(it.range())).collect();
    on_progress(Progress::total(&ranges));
    let outcomes = parallel_map(jobs.iter().enumerate(), work, |(function, range)| {
        let (new, known) = (states[function].reported.of(range), &mut ranges[function]);
        (known.bound, known.cost) = (known.bound.max(new.bound), known.cost.min(new.cost));
        on_progress(Progress::total(&ranges));
    });
    for job in jobs {
        states[job.function].prefers_local_search = false;
    }
    let finished = jobs.iter().zip(outcomes).zip(&cancelled);
    let finished = finished.filter(|(_, flag)| !flag.load(Ordering::Relaxed));
    makespan(finished.map(|((job, (outcome, spent)), _)| {
        job.merge(&mut states[job.function], outcome, spent);
        spent
    }))
}
