//! The share of a function that one job may change, so that jobs can work side by side.

use super::Ledger;
use crate::plan::{BlockPlan, Plan};
use crate::problem::Problem;
use std::ops::Range;

/// Halves with fewer blocks, or cycles, would leave the jobs too little room.
const LEAST_BLOCKS: usize = 16;
const LEAST_CYCLES: u32 = 20;

#[derive(Clone)]
pub struct Part {
    pub blocks: Range<usize>,
    /// Where the part is half of one block.
    pub cut: Option<Cut>,
}

#[derive(Clone, Copy)]
pub struct Cut {
    /// The cycles on either side of the cut when the jobs start.
    before: u32,
    after: u32,
    is_first_half: bool,
}

impl Part {
    pub fn whole(ledger: &Ledger) -> Self {
        Part {
            blocks: 0..ledger.floors.len(),
            cut: None,
        }
    }

    /// Two parts with about equal excess. Where there are none, both are the whole and the jobs
    /// compete. The cut moves from round to round, and a block is cut only in every other one.
    pub fn halves(ledger: &Ledger, round: u64) -> [Part; 2] {
        let count = ledger.floors.len();
        let shares: Vec<f64> = (0..count)
            .map(|block| (ledger.excess(block) as f64).sqrt())
            .collect();
        let (total, tilt) = (
            shares.iter().sum::<f64>(),
            [0.5, 0.4, 0.6][round as usize % 3],
        );
        let mut sum = 0.0;
        let passes = |share: &f64| {
            sum += share;
            sum >= total * tilt
        };
        let block = shares.iter().position(passes).unwrap_or(0);
        let length = ledger.plan.blocks[block].length;
        if shares[block] > total / 2.0 && length >= 2 * LEAST_CYCLES && round.is_multiple_of(2) {
            let before = (f64::from(length) * tilt) as u32;
            let cut = |is_first_half| {
                Some(Cut {
                    before,
                    after: length - before,
                    is_first_half,
                })
            };
            [true, false].map(|half| Part {
                blocks: block..block + 1,
                cut: cut(half),
            })
        } else if block.min(count - block) >= LEAST_BLOCKS {
            [0..block, block..count].map(|blocks| Part { blocks, cut: None })
        } else {
            [Part::whole(ledger), Part::whole(ledger)]
        }
    }

    /// The cycles that the job may change in a block that now has this length.
    pub fn cycles(&self, length: u32) -> Range<u32> {
        match self.cut {
            None => 0..length,
            Some(Cut {
                after,
                is_first_half: true,
                ..
            }) => 0..length - after,
            Some(Cut { before, .. }) => before..length,
        }
    }

    /// Takes over the job's part of `outcome`, unless a rival did better. First halves come first.
    pub fn merge(&self, plan: &mut Plan, mut outcome: Plan, problem: &Problem) {
        let blocks = self.blocks.clone();
        let Some(cut) = self.cut else {
            if outcome.score_of(problem, blocks.clone()).0
                <= plan.score_of(problem, blocks.clone()).0
            {
                plan.blocks[blocks.clone()].swap_with_slice(&mut outcome.blocks[blocks]);
            }
            return;
        };
        let (old, new) = (
            std::mem::take(&mut plan.blocks[blocks.start]),
            outcome.blocks.swap_remove(blocks.start),
        );
        plan.blocks[blocks.start] = if cut.is_first_half {
            splice(new.length - cut.after, new, cut.before, old)
        } else {
            splice(old.length - cut.after, old, cut.before, new)
        };
    }
}

/// What `head` issues before cycle `end`, then what `tail` issues from cycle `start`.
fn splice(end: u32, mut head: BlockPlan, start: u32, mut tail: BlockPlan) -> BlockPlan {
    head.issues.retain(|issue| issue.cycle < end);
    head.moves.retain(|step| step.cycle < end);
    tail.issues.retain(|issue| issue.cycle >= start);
    tail.moves.retain(|step| step.cycle >= start);
    tail.for_each_cycle(|cycle| *cycle = *cycle - start + end);
    head.issues.extend(tail.issues);
    head.moves.extend(tail.moves);
    BlockPlan {
        length: end + tail.length - start,
        ..head
    }
}
