//! The bottom-up jobs: a whole function to its optimum, or its blocks one by one for a bound.

use super::model::Shape;
use super::solve::{Purpose, Question};
use super::{Ledger, region};
use crate::Objective;
use crate::budget::Budget;
use crate::network::{Network, Place};
use crate::problem::{BlockProblem, COST_UNIT, Cost};

/// A file with more registers than this is too large to split.
const LARGEST_SPLIT: u32 = 16;

/// What earlier attempts at a proof have learnt about the model that it needs.
#[derive(Clone, Default)]
pub struct Lessons {
    /// For each block, how many steps of the objective beyond its floor the horizon allows.
    pub slack: Vec<u32>,
    pub split: Vec<Place>,
    /// No larger model can be built.
    pub is_exhausted: bool,
    /// For each block, the budget that its own bound last had, or the maximum once it is exact.
    pub probed: Vec<u64>,
}

impl Lessons {
    pub fn new(excesses: impl Iterator<Item = u32>) -> Self {
        let slack: Vec<u32> = excesses.collect();
        // A lone block has only to beat its schedule; others may have to yield to hotter ones.
        let first = |&excess: &u32| match slack.len() {
            1 => excess.saturating_sub(1).min(3),
            _ => excess.clamp(1, 2),
        };
        Lessons {
            probed: vec![0; slack.len()],
            slack: slack.iter().map(first).collect(),
            ..Lessons::default()
        }
    }
}

/// What one step of the objective costs in the block.
pub fn step(block: &BlockProblem, objective: Objective) -> Cost {
    match objective {
        Objective::Instructions => COST_UNIT,
        _ => block.weight.max(1),
    }
}

/// A shape that holds every schedule within `slack` steps of the least cost `floor`.
fn shape(
    block: &BlockProblem,
    objective: Objective,
    floor: Cost,
    slack: u32,
    network: &Network,
) -> Shape {
    let least = (floor / step(block, objective)) as u32;
    if objective != Objective::Instructions {
        let least = least.max(block.floor);
        return Shape {
            least,
            horizon: (least + slack).max(1),
            overflow: Some(slack + 1),
        };
    }
    // Without its empty cycles, no schedule is longer than all its latencies added up.
    let extras = least - block.tasks.len() as u32 + slack;
    let slowest = network
        .links
        .iter()
        .map(|link| link.latency)
        .max()
        .unwrap_or(1);
    let horizon = block
        .tasks
        .iter()
        .map(|task| task.most_latency())
        .sum::<u32>()
        + extras * slowest;
    let horizon = horizon.max(block.floor).max(1);
    Shape {
        least: horizon,
        horizon,
        overflow: Some(extras + 1),
    }
}

/// Returns false if the function is too large for the budget.
pub fn whole(
    ledger: &mut Ledger,
    network: &Network,
    budget: &mut Budget,
    watch: &mut dyn FnMut(Cost, Cost),
) -> bool {
    let problem = ledger.problem;
    while !ledger.is_proved() && budget.left() > 0 {
        let lessons = &ledger.lessons;
        let shape = |b: usize| {
            shape(
                &problem.blocks[b],
                problem.objective,
                ledger.floors[b],
                lessons.slack[b],
                network,
            )
        };
        let question = Question {
            problem,
            network,
            shapes: &(0..problem.blocks.len()).map(shape).collect::<Vec<_>>(),
            split: &lessons.split,
            webs: Some(ledger.webs),
            ceiling: ledger.cost(),
            scratch_slot: problem.pinned_slots,
            purpose: Purpose::Proof,
            known: Some(&ledger.plan.blocks),
        };
        if lessons.is_exhausted
            || question
                .least_work()
                .is_none_or(|work| work > budget.left())
        {
            return false;
        }
        let finding = question.answer(budget, watch);
        ledger.bound = ledger.bound.max(finding.bound);
        if let Some(plan) = finding.plan {
            ledger.plan = plan;
        }
        let lessons = &mut ledger.lessons;
        for &block in &finding.overflowing {
            lessons.slack[block] = 2 * lessons.slack[block] + 2;
        }
        if finding.is_final && finding.overflowing.is_empty() {
            let mut splittable = finding.troubled;
            splittable.retain(|&place| network.places[place].capacity <= LARGEST_SPLIT);
            lessons.is_exhausted = splittable.is_empty();
            lessons.split.extend(splittable);
        }
    }
    true
}

/// Raises the floors of the blocks with most to lose, each as if its neighbours did all it wished.
pub fn blocks(ledger: &mut Ledger, network: &Network, budget: &mut Budget) {
    let problem = ledger.problem;
    let mut order: Vec<usize> = (0..problem.blocks.len())
        .filter(|&b| ledger.excess(b) > 0)
        .collect();
    order.sort_by_key(|&block| std::cmp::Reverse(ledger.excess(block)));
    let share = budget.left() / order.len().clamp(1, 8) as u64;
    for block in order {
        if budget.left() == 0 {
            break;
        }
        if ledger.lessons.probed[block] > share / 2 {
            continue;
        }
        let is_exact = budget.lend(share, |budget| raise_floor(ledger, block, network, budget));
        ledger.lessons.probed[block] = if is_exact { u64::MAX } else { share };
    }
    ledger.bound = ledger.bound.max(ledger.floors.iter().sum());
}

/// Returns whether the block alone can meet the floor that it ends with.
fn raise_floor(ledger: &mut Ledger, block: usize, network: &Network, budget: &mut Budget) -> bool {
    let alone = region::relaxed(ledger.problem, block);
    while ledger.excess(block) > 0 {
        let floor = ledger.floors[block];
        let question = Question {
            problem: &alone,
            network,
            shapes: &[shape(&alone.blocks[0], alone.objective, floor, 0, network)],
            split: &[],
            webs: None,
            ceiling: floor + ledger.excess(block),
            scratch_slot: 0,
            purpose: Purpose::Bound,
            known: None,
        };
        if question
            .least_work()
            .is_none_or(|work| work > budget.left())
        {
            return false;
        }
        let finding = question.answer(budget, &mut |_, _| {});
        ledger.floors[block] = floor.max(finding.bound);
        if !finding.is_final || finding.bound <= floor {
            return finding.is_final;
        }
    }
    true
}
