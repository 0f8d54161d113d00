//! Routes one block between given borders.

use super::attempt::{Attempt, Request};
use super::lookahead::Lookahead;
use super::path::PathSearch;
use super::prices::Prices;
use super::table::{OPEN, Source, Table};
use crate::budget::Cancellation;
use crate::problem::{Binding, BlockPlan, Network, filled};
use fastrand::Rng;

/// What the attempts at the blocks of one function share.
pub struct BlockRouter<'a> {
    network: &'a Network,
    searches: Vec<PathSearch>,
    pub prices: Prices,
    pub rng: Rng,
    /// Cuts rollouts short.
    pub cancellation: Cancellation,
}

impl<'a> BlockRouter<'a> {
    pub fn new(network: &'a Network, first_free_slot: u32, seed: u64) -> Self {
        BlockRouter {
            network,
            searches: vec![PathSearch::default()],
            prices: Prices::new(network, first_free_slot),
            rng: Rng::with_seed(seed),
            cancellation: Cancellation::default(),
        }
    }

    pub fn work(&self) -> u64 {
        self.searches.iter().map(|search| search.work).sum()
    }

    pub fn route(&mut self, request: &Request) -> Option<BlockPlan> {
        let (block, network) = (request.block, self.network);
        let mut uses_left = block.per_value(0);
        self.prices.exit_registers = network.per_place(0);
        for &Binding { value, cell } in request.exit {
            uses_left[value] += 1;
            self.prices.exit_registers[cell.place] |= cell.bit();
        }
        block.uses().for_each(|value| uses_left[value] += 1);
        // Setting up is work too.
        self.searches[0].work += 4 + request.entry.len() as u64 / 2;
        let mut attempt = Attempt {
            request,
            block,
            network,
            lookahead: &Lookahead::new(block, request.exit, network),
            prices: &self.prices,
            table: Table::new(network, block.values.len()),
            searches: &mut self.searches,
            rng: &mut self.rng,
            cancellation: &self.cancellation,
            uses_left,
            issues: filled(block.tasks.len(), None),
            expected_length: block.min_length,
        };
        book_entry(&mut attempt);
        attempt.place_all()?;
        let length = attempt.finish()?;
        Some(attempt.table.plan(length, attempt.issues))
    }
}

fn book_entry(attempt: &mut Attempt) {
    let mut transient = Vec::new();
    for &(Binding { value, cell }, price) in attempt.request.entry {
        if attempt.uses_left[value] > 0 {
            let is_transient = attempt.network.is_transient(cell.place);
            let until = if is_transient { 0 } else { OPEN };
            (attempt.table).add(value, cell, 0..=until, Source::Entry(price));
            transient.extend(is_transient.then_some(value));
        }
    }
    // A value that cannot be kept may still be read in time, so that is no failure yet.
    for value in transient {
        _ = attempt.keep(value, 0);
    }
}
