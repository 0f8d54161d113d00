//! One step of the large-neighbourhood search: a piece of a schedule as a problem of its own.

use super::state::SearchState;
use crate::budget::{Budget, SECOND};
use crate::problem::{Cost, Network, Plan, Problem, Webs};
use crate::sat::{Lengths, Purpose, Query, Solution};

/// What one step may spend at first.
pub const STEP_WORK: u64 = SECOND / 8;

pub struct Neighbourhood<'a> {
    pub problem: Problem,
    /// Its present schedule.
    pub plan: Plan,
    pub webs: Option<&'a Webs>,
    pub network: &'a Network,
}

impl Neighbourhood<'_> {
    /// Looks for a cheaper schedule, or under [`Purpose::LateTasks`] for one that is no dearer. It
    /// may spend `work` beyond what building the model takes.
    pub fn solve(
        &self,
        function: &SearchState,
        lengths: &[Lengths],
        purpose: Purpose,
        work: u64,
        budget: &mut Budget,
    ) -> Solution {
        let query = Query {
            problem: &self.problem,
            network: self.network,
            lengths,
            split: &[],
            webs: self.webs,
            ceiling: self.plan.score(&self.problem).cost + Cost::from(purpose != Purpose::Schedule),
            free_slot: (function.plan).first_free_slot(function.problem, self.network),
            purpose,
            known: Some(&self.plan),
            sketch: None,
        };
        match query.least_work() {
            Some(least) if least <= (8 * work).min(2 * budget.left()) => {
                budget.with_limit(work + least, |budget| query.solve(budget, &|_| ()))
            }
            _ => Solution::default(),
        }
    }
}
