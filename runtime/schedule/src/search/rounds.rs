//! Shares out the budget among the functions, in rounds that double in length.

use super::jobs::{self, Job, Kind};
use super::part::Part;
use super::state::SearchState;
use crate::budget::{SECOND, TotalBudget, shares};
use crate::settings::Objective;

const FIRST_ROUND: u64 = 3 * SECOND / 2;
/// A job with less work than this would achieve nothing.
const SMALLEST_JOB: u64 = SECOND / 10;

/// Improves the schedules and their bounds until they meet or the budget ends.
pub fn search(states: &mut [SearchState], budget: &TotalBudget) {
    let settings = budget.settings;
    let breaks_ties = settings.objective != Objective::Instructions;
    let cancellation = budget.cancellation(if breaks_ties { 0.95 } else { 1.0 });
    let total = settings.time_limit.map_or(budget.work(), |_| u64::MAX);
    let (mut spent, mut length, mut round) = (budget.spent, FIRST_ROUND, 0);
    if !breaks_ties {
        // Counting moves is one long proof, which a short round would only throw away.
        length = length.max(budget.work());
    }
    while let left @ SMALLEST_JOB.. = total.saturating_sub(spent)
        && !cancellation.is_requested()
    {
        // A round that would leave too little for another takes all that is left.
        let jobs = plan_round(
            states,
            if left / 3 < length / 2 { left } else { length },
            round,
        );
        if jobs.is_empty() {
            break;
        }
        tracing::debug!(round, jobs = jobs.len(), spent, "starting a round");
        let work = jobs::run(&jobs, states, &cancellation, settings.on_progress);
        spent += work.max(SMALLEST_JOB / 10);
        // A proof starts afresh each time, so it needs ever longer rounds.
        (length, round) = (length.saturating_mul(2).min(1 << 50), round + 1);
    }
    for state in states.iter_mut() {
        state.plan.remove_dead_moves(state.problem, state.network);
    }
    if breaks_ties {
        let moves = |it: &SearchState| it.plan.blocks.values().map(|b| b.moves.len() as f64).sum();
        let shares = shares(
            states.iter().map(moves).enumerate(),
            spent / 20 + SECOND / 40,
            0,
        );
        let job = |share| whole_function(states, share, Kind::RemoveMoves, round);
        let jobs: Vec<Job> = shares.into_iter().map(job).collect();
        jobs::run(
            &jobs,
            states,
            &budget.cancellation(1.0),
            settings.on_progress,
        );
    }
}

fn whole_function(
    states: &[SearchState],
    (function, work): (usize, u64),
    kind: Kind,
    round: u64,
) -> Job {
    let (part, seed) = (Part::whole(&states[function]), round << 32);
    Job {
        function,
        kind,
        part,
        work,
        seed,
    }
}

/// Each function that is not proved gets two jobs, with work that grows with its gap. One proves and
/// one improves, or both improve while only that pays.
fn plan_round(states: &[SearchState], work: u64, round: u64) -> Vec<Job> {
    let gaps = (states.iter()).map(|it| ((it.cost() - it.proof.bound) as f64).sqrt());
    let mut jobs = Vec::new();
    for share @ (function, _) in shares(gaps.enumerate(), work, SMALLEST_JOB) {
        let job = |kind| whole_function(states, share, kind, round);
        if states[function].prefers_local_search {
            let halves = Part::halves(&states[function], round).into_iter();
            jobs.extend(halves.zip(0..).map(|(part, half)| Job {
                part,
                seed: (round << 32) + (half << 31),
                ..job(Kind::Improve)
            }));
        } else {
            jobs.extend([job(Kind::Prove), job(Kind::Improve)]);
        }
    }
    jobs
}
