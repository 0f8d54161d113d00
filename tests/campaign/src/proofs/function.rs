//! Finds the best schedule of a function, by branch and bound over where values are between blocks.
//!
//! At first no block needs anything of its predecessors. Whenever the needs of a block's successors
//! grow, the search tries each of the block's schedules that meets them, and adds that schedule's
//! needs to the block's own. Needs only grow, so loops reach a fixed point. The optimum is never
//! missed: for any subset of its needs, some schedule that is tried needs no more and costs no more.

use super::block::{self, Needs, Start, TooLarge, Wanted};
use super::candidates::Candidates;
use super::machine::Machine;
use super::program::Program;
use bowyer_runtime::Objective;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// The least cost of any schedule, if it is at most `limit`.
pub fn least_cost(
    program: &Program,
    machine: &Machine,
    objective: Objective,
    limit: u32,
    steps: u64,
) -> Result<Option<u32>, TooLarge> {
    // Blocks keep their order, so every schedule has the same stalls.
    let taken = program.blocks.iter().map(|block| block.taken).sum::<u32>();
    let stalls = if objective == Objective::Time {
        taken * machine.stall()
    } else {
        0
    };
    let Some(limit) = limit.checked_sub(stalls) else {
        return Ok(None);
    };
    let blocks = 0..program.blocks.len();
    let weight = |block: usize| match objective {
        Objective::Time => program.blocks[block].frequency,
        _ => 1,
    };
    let mut search = Search {
        program,
        candidates: Vec::from_iter(
            (blocks.clone()).map(|it| Candidates::new(program, it, machine, objective)),
        ),
        weights: blocks.clone().map(weight).collect(),
        best: limit + 1,
        known: FxHashMap::default(),
        seen: FxHashSet::default(),
        steps,
    };
    let mut states = Vec::new();
    for block in blocks {
        let (candidates, budget) = (&search.candidates[block], limit / weight(block));
        let alone = block::starts(
            candidates,
            Needs::NONE,
            budget,
            Wanted::Cheapest,
            &mut search.steps,
        )?;
        let Some(&Start { cost, .. }) = alone.first() else {
            return Ok(None);
        };
        states.push(BlockState {
            needs: Needs::NONE,
            cost,
            is_open: block > 0,
        });
    }
    search.solve(states)?;
    Ok((search.best <= limit).then_some(search.best + stalls))
}

/// What one block needs and costs, given the choices made so far.
#[derive(Clone, PartialEq, Eq, Hash)]
struct BlockState {
    needs: Needs,
    cost: u32,
    /// No start has been chosen for what its successors now need.
    is_open: bool,
}

/// A budget, and the starts within it.
type StartsWithin = (u32, Rc<[Start]>);

struct Search<'a> {
    program: &'a Program,
    candidates: Vec<Candidates<'a>>,
    weights: Vec<u32>,
    best: u32,
    /// By block and needs at its end.
    known: FxHashMap<(usize, Needs), StartsWithin>,
    seen: FxHashSet<Vec<BlockState>>,
    steps: u64,
}

impl Search<'_> {
    fn solve(&mut self, states: Vec<BlockState>) -> Result<(), TooLarge> {
        self.steps = self.steps.checked_sub(1).ok_or(TooLarge)?;
        let weighted = states.iter().zip(&self.weights);
        let total: u32 = weighted.map(|(it, weight)| it.cost * weight).sum();
        if total >= self.best || !self.seen.insert(states.clone()) {
            return Ok(());
        }
        let Some(block) = states.iter().position(|it| it.is_open) else {
            self.best = total;
            return Ok(());
        };
        let Some(end) = self.needs_at_end(block, &states) else {
            return Ok(());
        };
        let own = &states[block];
        let budget = own.cost + (self.best - 1 - total) / self.weights[block];
        for start in self.starts(block, end, budget)?.iter() {
            let Some(needs) = own.needs.and(start.needs.each()) else {
                continue;
            };
            let mut next = states.clone();
            next[block] = BlockState {
                needs,
                cost: own.cost.max(start.cost),
                is_open: false,
            };
            for (other, data) in next.iter_mut().zip(&self.program.blocks) {
                other.is_open |= needs != own.needs && data.successors.contains(&block);
            }
            self.solve(next)?;
        }
        Ok(())
    }

    /// Where a successor needs a phi, this block must leave the phi's source.
    fn needs_at_end(&self, block: usize, states: &[BlockState]) -> Option<Needs> {
        let blocks = &self.program.blocks;
        let join = |needs: Needs, &to: &usize| {
            let source = |(place, value)| {
                let phi = blocks[to].phis.iter().find(|phi| phi.result == value);
                let source = phi.and_then(|it| it.sources.iter().find(|it| it.0 == block));
                (place, source.map_or(value, |it| it.1))
            };
            needs.and(states[to].needs.each().map(source))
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
        let mut starts = block::starts(
            &self.candidates[block],
            end,
            budget,
            wanted,
            &mut self.steps,
        )?;
        if block == 0 {
            starts.iter_mut().for_each(|it| it.needs = Needs::NONE);
        }
        let starts: Rc<[Start]> = starts.into();
        self.known.insert((block, end), (budget, starts.clone()));
        Ok(starts)
    }
}
