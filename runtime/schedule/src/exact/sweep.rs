//! Improves a long block one window at a time.
//!
//! A window seldom has a whole cycle to spare, so most steps only move a task out of its last cycle
//! into a gap. The window then slides on, pushing the gaps ahead of it until they add up to a cycle.

use super::improve::{Improver, STEP_WORK};
use super::model::Shape;
use super::solve::Purpose;
use super::window::Window;
use crate::Objective;
use crate::plan::BlockPlan;

/// Where a job's windows are, and how large.
pub struct Sweep {
    block: usize,
    start: u32,
    /// How many instructions a window frees; it adapts to how hard the solver finds them.
    instructions: f64,
}

impl Default for Sweep {
    fn default() -> Self {
        Sweep {
            block: usize::MAX,
            start: 0,
            instructions: 55.0,
        }
    }
}

impl Improver<'_, '_> {
    pub fn sweep(&mut self, block: usize, objective: Objective) {
        let Some(window) = self.next_window(block, objective) else {
            return;
        };
        let (cut, length) = (&window.problem.blocks[0], window.present.length);
        let solution = match (objective, self.ledger.problem.objective) {
            (Objective::Instructions, Objective::Instructions) => {
                self.attempt(&window, length + 2, Purpose::Schedule)
            }
            (Objective::Instructions, _) => self.attempt(&window, length, Purpose::Schedule),
            _ => {
                let stragglers = window
                    .present
                    .issues
                    .iter()
                    .filter(|issue| issue.lands(cut) == length);
                let stragglers = stragglers
                    .filter(|issue| !cut.tasks[issue.task].is_branch())
                    .count();
                let shorter = (cut.floor < length)
                    .then(|| self.attempt(&window, length - 1, Purpose::Schedule));
                let eased = |this: &mut Self| {
                    this.attempt(
                        &window,
                        length,
                        Purpose::Ease {
                            stragglers: stragglers - 1,
                        },
                    )
                };
                shorter
                    .flatten()
                    .or_else(|| (stragglers > 0 && has_gap(&window)).then(|| eased(self))?)
            }
        };
        let Some(solution) = solution else {
            self.sweep.start += 1;
            return;
        };
        self.sweep.start += u32::from(objective == Objective::Instructions) * length / 2;
        let (data, code) = (
            &self.ledger.problem.blocks[block],
            &mut self.ledger.plan.blocks[block],
        );
        window.put_back(solution, data, code, self.network);
    }

    fn next_window(&mut self, block: usize, objective: Objective) -> Option<Window> {
        let (problem, plan) = (self.ledger.problem, &self.ledger.plan);
        let (code, sweep) = (&plan.blocks[block], &mut self.sweep);
        let room = self.part.cycles(code.length);
        let density = code.instructions().max(1) as f64 / f64::from(code.length);
        let length = ((sweep.instructions / density + self.rng.f64()) as u32)
            .clamp(3, 24)
            .min(room.len() as u32);
        if sweep.block != block {
            let start = self.rng.u32(room.start..=room.end - length);
            (sweep.block, sweep.start) = (block, if room.len() > 64 { start } else { room.start });
        } else if sweep.start + length / 2 > room.end {
            sweep.start = room.start;
        }
        let start = sweep.start.min(room.end - length);
        self.budget.spent += 8 * code.instructions() as u64;
        let demands = plan.demands(problem, block, |_| true);
        let window = Window::new(
            &problem.blocks[block],
            code,
            &demands,
            start..start + length,
            objective,
            self.network,
        );
        sweep.start += u32::from(window.is_none());
        window
    }

    fn attempt(&mut self, window: &Window, horizon: u32, purpose: Purpose) -> Option<BlockPlan> {
        let shapes = [Shape {
            least: horizon,
            horizon,
            overflow: None,
        }];
        let known = std::slice::from_ref(&window.present);
        let work = STEP_WORK / 5;
        let (solution, is_final) = self.ask(&window.problem, None, &shapes, known, purpose, work);
        self.sweep.instructions *= if is_final { 1.01 } else { 0.97 };
        solution?.blocks.pop()
    }
}

/// Whether some unit that a straggler could use is without a task in an earlier cycle.
fn has_gap(window: &Window) -> bool {
    let (cut, BlockPlan { length, issues, .. }) = (&window.problem.blocks[0], &window.present);
    let is_free = |resource, cycle| {
        issues
            .iter()
            .all(|issue| (issue.choice(cut).resource, issue.cycle) != (resource, cycle))
    };
    issues
        .iter()
        .filter(|issue| issue.lands(cut) == *length)
        .any(|issue| {
            let mut choices = cut.tasks[issue.task].choices.iter();
            choices.any(|choice| (0..issue.cycle).any(|cycle| is_free(choice.resource, cycle)))
        })
}
