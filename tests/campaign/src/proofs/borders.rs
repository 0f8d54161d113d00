//! Every way for the blocks to agree on where values are between them.
//!
//! Blocks begin by needing nothing. One whose successors' needs have grown tries each of its starts,
//! whose needs join its own. Needs only grow, so loops settle; and the best schedule is found, since
//! for any part of its needs there is a start that needs and costs no more than it does.

use super::TooLarge;
use super::block::{self, Needs, Start, Wanted};
use super::jobs::Jobs;
use super::machine::Machine;
use super::sketch::Sketch;
use bowyer_runtime::Objective;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// The least cost of any schedule, if it is at most `limit`.
pub fn least_cost(
    sketch: &Sketch,
    machine: &Machine,
    objective: Objective,
    limit: u32,
    steps: u64,
) -> Result<Option<u32>, TooLarge> {
    let blocks = 0..sketch.blocks.len();
    let weight = |block: usize| match objective {
        Objective::Time => sketch.blocks[block].frequency,
        _ => 1,
    };
    let mut search = Search {
        sketch,
        jobs: Vec::from_iter((blocks.clone()).map(|it| Jobs::new(sketch, it, machine, objective))),
        weights: blocks.clone().map(weight).collect(),
        to_beat: limit + 1,
        known: FxHashMap::default(),
        seen: FxHashSet::default(),
        steps,
    };
    let mut terms = Vec::new();
    for block in blocks {
        let (jobs, budget) = (&search.jobs[block], limit / weight(block));
        let alone = block::starts(
            jobs,
            Needs::NONE,
            budget,
            Wanted::Cheapest,
            &mut search.steps,
        )?;
        let Some(&Start { cost, .. }) = alone.first() else {
            return Ok(None);
        };
        terms.push(Terms {
            needs: Needs::NONE,
            cost,
            is_open: block > 0,
        });
    }
    search.settle(terms)?;
    Ok((search.to_beat <= limit).then_some(search.to_beat))
}

/// What is agreed so far for one block.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Terms {
    needs: Needs,
    cost: u32,
    /// No start has been chosen for what its successors now need.
    is_open: bool,
}

/// A budget, and the starts within it.
type StartsWithin = (u32, Rc<[Start]>);

struct Search<'a> {
    sketch: &'a Sketch,
    jobs: Vec<Jobs<'a>>,
    weights: Vec<u32>,
    to_beat: u32,
    /// By block and needs at its end.
    known: FxHashMap<(usize, Needs), StartsWithin>,
    seen: FxHashSet<Vec<Terms>>,
    steps: u64,
}

impl Search<'_> {
    fn settle(&mut self, terms: Vec<Terms>) -> Result<(), TooLarge> {
        self.steps = self.steps.checked_sub(1).ok_or(TooLarge)?;
        let weighted = terms.iter().zip(&self.weights);
        let total: u32 = weighted.map(|(it, weight)| it.cost * weight).sum();
        if total >= self.to_beat || !self.seen.insert(terms.clone()) {
            return Ok(());
        }
        let Some(block) = terms.iter().position(|it| it.is_open) else {
            self.to_beat = total;
            return Ok(());
        };
        let Some(end) = self.needs_at_end(block, &terms) else {
            return Ok(());
        };
        let own = &terms[block];
        let budget = own.cost + (self.to_beat - 1 - total) / self.weights[block];
        for start in self.starts(block, end, budget)?.iter() {
            let Some(needs) = own.needs.and(start.needs.each()) else {
                continue;
            };
            let mut next = terms.clone();
            next[block] = Terms {
                needs,
                cost: own.cost.max(start.cost),
                is_open: false,
            };
            for (other, data) in next.iter_mut().zip(&self.sketch.blocks) {
                other.is_open |= needs != own.needs && data.successors.contains(&block);
            }
            self.settle(next)?;
        }
        Ok(())
    }

    /// Where a successor needs a phi, this block must leave the phi's source.
    fn needs_at_end(&self, block: usize, terms: &[Terms]) -> Option<Needs> {
        let blocks = &self.sketch.blocks;
        let join = |needs: Needs, &to: &usize| {
            let source = |(place, value)| {
                let phi = blocks[to].phis.iter().find(|phi| phi.result == value);
                let source = phi.and_then(|it| it.sources.iter().find(|it| it.0 == block));
                (place, source.map_or(value, |it| it.1))
            };
            needs.and(terms[to].needs.each().map(source))
        };
        blocks[block].successors.iter().try_fold(Needs::NONE, join)
    }

    fn starts(&mut self, block: usize, end: Needs, budget: u32) -> Result<Rc<[Start]>, TooLarge> {
        if let Some((_, starts)) = self.known.get(&(block, end)).filter(|it| it.0 >= budget) {
            return Ok(starts.clone());
        }
        // The entry can only need arguments where they arrive, so its starts differ in cost alone.
        let wanted = if block == 0 {
            Wanted::Cheapest
        } else {
            Wanted::All
        };
        let mut starts = block::starts(&self.jobs[block], end, budget, wanted, &mut self.steps)?;
        if block == 0 {
            starts.iter_mut().for_each(|it| it.needs = Needs::NONE);
        }
        let starts: Rc<[Start]> = starts.into();
        self.known.insert((block, end), (budget, starts.clone()));
        Ok(starts)
    }
}
