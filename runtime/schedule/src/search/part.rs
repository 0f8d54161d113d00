//! The share of a function that one job may change, so that two jobs can work side by side.

use super::state::SearchState;
use crate::problem::{Block, BlockPlan, Plan, Problem};
use cranelift_entity::{EntityRef, iter_entity_range};
use std::ops::Range;

/// Halves with fewer blocks, or cycles, would leave the jobs too little room.
const LEAST_BLOCKS: usize = 16;
const LEAST_CYCLES: u32 = 20;

pub struct Part {
    pub blocks: Range<Block>,
    /// Where the part is half of one block.
    pub half: Option<Half>,
}

#[derive(Clone, Copy)]
pub struct Half {
    is_first: bool,
    /// The lengths of the two halves when the jobs start.
    lengths: [u32; 2],
}

impl Part {
    fn of_blocks(blocks: Range<usize>) -> Self {
        let blocks = Block::new(blocks.start)..Block::new(blocks.end);
        Part { blocks, half: None }
    }

    pub fn whole(state: &SearchState) -> Self {
        Part::of_blocks(0..state.problem.blocks.len())
    }

    /// Two parts with about equal gaps. Where there are none, both are the whole and the jobs
    /// compete. The cut moves from round to round, and a block is cut only in every other one.
    pub fn halves(state: &SearchState, round: u64) -> [Part; 2] {
        let blocks = state.problem.blocks.keys();
        let shares: Vec<f64> = blocks.map(|it| (state.gap(it) as f64).sqrt()).collect();
        let (total, fraction) = (
            shares.iter().sum::<f64>(),
            [0.5, 0.4, 0.6][round as usize % 3],
        );
        let mut sum = 0.0;
        let reaches_fraction = |share: &f64| {
            sum += share;
            sum >= total * fraction
        };
        let middle = shares.iter().position(reaches_fraction).unwrap_or(0);
        let length = state.plan.blocks[Block::new(middle)].length;
        if shares[middle] > total / 2.0 && length >= 2 * LEAST_CYCLES && round.is_multiple_of(2) {
            let first = (f64::from(length) * fraction) as u32;
            let lengths = [first, length - first];
            [true, false].map(|is_first| Part {
                half: Some(Half { is_first, lengths }),
                ..Part::of_blocks(middle..middle + 1)
            })
        } else if middle.min(shares.len() - middle) >= LEAST_BLOCKS {
            [0..middle, middle..shares.len()].map(Part::of_blocks)
        } else {
            [Part::whole(state), Part::whole(state)]
        }
    }

    /// The cycles that the job may change in a block that now has this length.
    pub fn cycles(&self, length: u32) -> Range<u32> {
        match self.half {
            None => 0..length,
            Some(half) if half.is_first => 0..length - half.lengths[1],
            Some(half) => half.lengths[0]..length,
        }
    }

    /// Takes over the job's part of `outcome`, unless another job did better. A first half must be
    /// merged before its second.
    pub fn merge(&self, plan: &mut Plan, mut outcome: Plan, problem: &Problem) {
        let blocks = || iter_entity_range(self.blocks.clone());
        let cost = |plan: &Plan| plan.score_of(problem, blocks()).cost;
        if self.half.is_none() && cost(&outcome) > cost(plan) {
            return;
        }
        for block in blocks() {
            let [old, new] =
                [&mut *plan, &mut outcome].map(|it| std::mem::take(&mut it.blocks[block]));
            plan.blocks[block] = match self.half {
                None => new,
                Some(half) if half.is_first => splice(new, old, half.lengths),
                Some(half) => splice(old, new, half.lengths),
            };
        }
    }
}

/// The first half of `head`, then the second half of `tail`. The other halves have their old lengths.
fn splice(mut head: BlockPlan, mut tail: BlockPlan, [start, rest]: [u32; 2]) -> BlockPlan {
    let end = head.length - rest;
    head.issues.retain(|issue| issue.cycle < end);
    head.moves.retain(|step| step.cycle < end);
    tail.issues.retain(|issue| issue.cycle >= start);
    tail.moves.retain(|step| step.cycle >= start);
    tail.retime(|cycle| cycle - start + end);
    head.issues.extend(tail.issues);
    head.moves.extend(tail.moves);
    head.length = end + tail.length - start;
    head
}
