//! Improves a long block one window at a time.
//!
//! A window seldom has a whole cycle to spare, so most steps only move a task out of its last cycle
//! into a gap. The window then slides on, pushing the gaps ahead of it until they add up to a cycle.

use super::neighbourhood::STEP_WORK;
use super::state::SearchState;
use super::window::Window;
use crate::budget::Budget;
use crate::problem::{Block, BlockPlan, Issue, Network};
use crate::sat::{Lengths, Purpose};
use crate::settings::Objective;
use fastrand::Rng;
use std::ops::Range;

/// Where a job's windows are, and how large.
pub struct Sweep {
    block: Option<Block>,
    start: u32,
    /// How many instructions a window frees. It adapts to how hard the solver finds them.
    instructions: f64,
}

impl Default for Sweep {
    fn default() -> Self {
        Sweep {
            block: None,
            start: 0,
            instructions: 55.0,
        }
    }
}

impl Sweep {
    /// The cycles of the next window, within `room`.
    pub fn next(
        &mut self,
        block: Block,
        code: &BlockPlan,
        room: Range<u32>,
        rng: &mut Rng,
    ) -> Range<u32> {
        let density = code.instructions().max(1) as f64 / f64::from(code.length);
        let length = (self.instructions / density + rng.f64()) as u32;
        let length = length.clamp(3, 24).min(room.len() as u32);
        if self.block.replace(block) != Some(block) {
            let random = rng.u32(room.start..=room.end - length);
            self.start = if room.len() > 64 { random } else { room.start };
        } else if self.start + length / 2 > room.end {
            self.start = room.start;
        }
        let start = self.start.min(room.end - length);
        start..start + length
    }

    /// Solves those cycles of the block again. It stays on a window that got shorter or less full.
    pub fn step(
        &mut self,
        state: &mut SearchState,
        (block, cycles): (Block, Range<u32>),
        objective: Objective,
        network: &Network,
        budget: &mut Budget,
    ) {
        let (data, code) = (&state.problem.blocks[block], &state.plan.blocks[block]);
        let (exit, length) = (state.plan.exit(state.problem, block), cycles.len() as u32);
        budget.spent += 8 * code.instructions() as u64;
        if let Some(window) = Window::new(data, code, &exit, cycles, objective, network)
            && let Some(solution) = self.solve(&window, state, budget)
        {
            self.start += u32::from(objective == Objective::Instructions) * length / 2;
            window.put_back(solution, &data.tasks, &mut state.plan.blocks[block]);
        } else {
            self.start += 1;
        }
    }

    fn solve(
        &mut self,
        window: &Window,
        state: &SearchState,
        budget: &mut Budget,
    ) -> Option<BlockPlan> {
        let mut attempt = |length: u32, purpose| {
            let lengths = [Lengths::between(length, length)];
            let solution = (window.inside).solve(state, &lengths, purpose, STEP_WORK / 5, budget);
            self.instructions *= if solution.is_complete { 1.01 } else { 0.97 };
            Vec::from(solution.plan?.blocks).pop()
        };
        let (
            block,
            &BlockPlan {
                length, ref issues, ..
            },
        ) = window.block();
        if window.inside.problem.objective == Objective::Instructions {
            let may_grow = state.problem.objective == Objective::Instructions;
            return attempt(length + if may_grow { 2 } else { 0 }, Purpose::Schedule);
        }
        if block.min_length < length
            && let Some(shorter) = attempt(length - 1, Purpose::Schedule)
        {
            return Some(shorter);
        }
        let tasks = &block.tasks;
        let late = || issues.iter().filter(|issue| issue.lands(tasks) == length);
        let count = late().filter(|it| !tasks[it.task].is_closing()).count();
        let is_idle = |resource, cycle| {
            (issues.iter()).all(|it| (it.choice(tasks).resource, it.cycle) != (resource, cycle))
        };
        let has_gap_before = |issue: &Issue| {
            let mut choices = tasks[issue.task].choices.values();
            choices.any(|choice| (0..issue.cycle).any(|cycle| is_idle(choice.resource, cycle)))
        };
        let fewer = count
            .checked_sub(1)
            .filter(|_| late().any(has_gap_before))?;
        attempt(length, Purpose::LateTasks(fewer))
    }
}
