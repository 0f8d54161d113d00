//! Raises the lower bound: solves a whole function to its optimum, or else its blocks one by one.
//!
//! Each block is modelled up to a number of cycles. A longer schedule is allowed at a penalty, and if
//! the optimum takes that way out, the limit is raised and the model is solved again.

use super::state::SearchState;
use crate::budget::Budget;
use crate::problem::*;
use crate::sat::{BlockSketch, Lengths, Purpose, Query, bound_instructions};
use crate::settings::Objective;

/// A file with more registers than this is too large to split.
const LARGEST_SPLIT: u32 = 16;

/// Lengths that hold every schedule of the block within `slack` steps of its bound.
fn lengths(state: &SearchState, id: Block, slack: u32, network: &Network) -> Lengths {
    let (least, horizon, overflow);
    if state.problem.objective == Objective::Instructions {
        // Without its empty cycles, no schedule is longer than all its latencies added up.
        let block = &state.problem.blocks[id];
        let moves = state.bound_in_steps(id) - block.tasks.len() as u32 + slack;
        let slowest = network.transfers.values().map(|it| it.latency).max();
        let tasks: u32 = block
            .tasks
            .values()
            .map(|task| task.most(|it| it.span))
            .sum();
        horizon = (tasks + moves * slowest.unwrap_or(1)).max(block.min_length.max(1));
        (least, overflow) = (horizon, Some(moves + 1));
    } else {
        least = state.min_length(id);
        (horizon, overflow) = ((least + slack).max(1), Some(slack + 1));
    }
    Lengths {
        least,
        horizon,
        overflow,
    }
}

pub fn prove(
    state: &mut SearchState,
    network: &Network,
    budget: &mut Budget,
    on_progress: &dyn Fn(CostRange),
) {
    if state.problem.objective == Objective::Instructions && !state.proof.has_counted_moves {
        count_moves(state, network, budget);
        on_progress(state.range());
    }
    while !state.is_proved() && budget.left() > 0 {
        let slack = state.proof.slack.iter();
        let lengths: Vec<_> = slack
            .map(|(id, &it)| lengths(state, id, it, network))
            .collect();
        let query = Query {
            problem: state.problem,
            network,
            lengths: &lengths,
            split: &state.proof.split,
            webs: Some(state.webs),
            ceiling: state.cost(),
            free_slot: state.problem.pinned_slots,
            purpose: Purpose::Proof,
            known: Some(&state.plan),
            sketch: None,
        };
        if state.proof.is_exhausted || !query.is_affordable(budget) {
            return bound_blocks(state, network, budget);
        }
        let mut solution = query.solve(budget, on_progress);
        if let Some(plan) = solution.plan {
            state.plan = plan;
        }
        let proof = &mut state.proof;
        proof.bound = proof.bound.max(solution.bound);
        for &block in &solution.overflowing {
            proof.slack[block] = 2 * proof.slack[block] + 2;
        }
        if solution.is_complete && solution.overflowing.is_empty() {
            (solution.uncolourable).retain(|&it| network.places[it].capacity <= LARGEST_SPLIT);
            proof.is_exhausted = solution.uncolourable.is_empty();
            proof.split.extend(solution.uncolourable);
        }
    }
}

/// Takes the bound of the model without cycles, and looks for a schedule that follows its solution.
fn count_moves(state: &mut SearchState, network: &Network, budget: &mut Budget) {
    let (problem, ceiling) = (state.problem, state.cost());
    let counted = bound_instructions(problem, network, ceiling, budget);
    state.proof.bound = state.proof.bound.max(counted.bound);
    state.proof.has_counted_moves = counted.is_complete;
    tracing::debug!(
        bound = (counted.bound / COST_UNIT) as u64,
        counted.is_complete,
        budget.spent,
        "counted moves"
    );
    let Some(sketch) = counted.sketch.filter(|_| !state.is_proved()) else {
        return;
    };
    let lengths = |(block, sketch): (&BlockProblem, &BlockSketch)| {
        let tasks: u32 = block.tasks.values().map(Task::min_span).sum();
        let horizon = (tasks + sketch.moves + 2).max(block.min_length);
        Lengths::between(horizon, horizon)
    };
    let query = Query {
        problem,
        network,
        lengths: &Vec::from_iter(problem.blocks.values().zip(sketch.values()).map(lengths)),
        split: &[],
        webs: None,
        ceiling,
        free_slot: problem.pinned_slots,
        purpose: Purpose::Schedule,
        known: None,
        sketch: Some(&sketch),
    };
    // The sketch is lost after this job, so it may overspend.
    let mut extra = Budget::new(
        &budget.cancellation,
        budget.left().max(budget.limit / 3),
        budget.seed,
    );
    if query.least_work().is_some()
        && let Some(plan) = query.solve(&mut extra, &|_| ()).plan
    {
        state.plan = plan;
    }
    budget.spent += extra.spent;
    tracing::debug!(
        cost = (state.cost() / COST_UNIT) as u64,
        budget.spent,
        "followed the sketch"
    );
}

/// Raises the bounds of the blocks with the largest gaps, each with nothing asked of its borders.
fn bound_blocks(state: &mut SearchState, network: &Network, budget: &mut Budget) {
    let mut order: Vec<Block> = state.problem.blocks.keys().collect();
    order.retain(|&block| state.gap(block) > 0);
    order.sort_by_key(|&block| std::cmp::Reverse(state.gap(block)));
    let share = budget.left() / order.len().clamp(1, 8) as u64;
    for block in order {
        if budget.left() > 0 && state.proof.block_budgets[block] <= share / 2 {
            let is_exact = budget.with_limit(share, |it| bound_block(state, block, network, it));
            state.proof.block_budgets[block] = if is_exact { u64::MAX } else { share };
        }
    }
    let proof = &mut state.proof;
    proof.bound = proof.bound.max(proof.block_bounds.values().sum());
}

/// Returns whether the block alone can meet the bound that it ends with.
fn bound_block(state: &mut SearchState, id: Block, network: &Network, budget: &mut Budget) -> bool {
    let mut block = state.problem.blocks[id].clone();
    block.successors.clear();
    let alone = Problem::from_blocks(vec![block].into(), state.problem.objective);
    while state.gap(id) > 0 {
        let bound = state.proof.block_bounds[id];
        let query = Query {
            problem: &alone,
            network,
            lengths: &[lengths(state, id, 0, network)],
            split: &[],
            webs: None,
            ceiling: bound + state.gap(id),
            free_slot: 0,
            purpose: Purpose::Bound,
            known: None,
            sketch: None,
        };
        if !query.is_affordable(budget) {
            return false;
        }
        let solution = query.solve(budget, &|_| ());
        state.proof.block_bounds[id] = bound.max(solution.bound);
        if !solution.is_complete || solution.bound <= bound {
            return solution.is_complete;
        }
    }
    true
}
