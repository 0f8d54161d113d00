//! Routes one block between given borders.

use super::attempt::{Attempt, Deferral, Request};
use super::lookahead::Lookahead;
use super::patch::{Offer, Patch};
use super::path::PathSearch;
use super::prices::Prices;
use super::table::{OPEN, Source, Table};
use crate::budget::Cancellation;
use crate::problem::{Binding, BlockPlan, BlockProblem, ChoiceId, Issue, Network, Slot, filled};
use fastrand::Rng;

/// So many for each task are small beside its path searches.
const USUAL_DEPENDENCES: usize = 8;
/// A wider border takes longer to gather than the searches for it do.
const USUAL_BINDINGS: usize = 96;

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

    /// Counts work other than that of the searches.
    pub fn charge(&mut self, work: u64) {
        self.searches[0].work += work;
    }

    /// Fits the code to its entry, which may have changed, and to this exit. No task moves.
    pub fn patch(
        &mut self,
        block: &BlockProblem,
        code: &BlockPlan,
        exit: &[Binding],
        offer: Offer,
    ) -> Option<BlockPlan> {
        self.charge(2 + (code.entry.len() + code.instructions()) as u64 / 4);
        self.note_exit(exit);
        // The code's own spill slots are taken.
        let stored = code
            .moves
            .iter()
            .filter(|it| it.to.place == self.network.memory);
        let ends = stored.map(|it| Slot::at(it.to.index).number + 1);
        let usual = self.prices.first_free_slot;
        self.prices.first_free_slot = ends.fold(usual, u32::max);
        let patch = Patch {
            block,
            code,
            network: self.network,
            prices: &self.prices,
            search: &mut self.searches[0],
            table: Table::new(self.network, block.values.len()),
        };
        let patched = patch.apply(exit, offer);
        self.prices.first_free_slot = usual;
        patched
    }

    fn note_exit(&mut self, exit: &[Binding]) {
        self.charge(exit.len().saturating_sub(USUAL_BINDINGS) as u64 / 2);
        let registers = &mut self.prices.exit_registers;
        registers.values_mut().for_each(|it| *it = 0);
        exit.iter()
            .for_each(|it| registers[it.cell.place] |= it.cell.bit());
    }

    pub fn route(&mut self, request: &Request) -> Option<BlockPlan> {
        Some(self.negotiate(request)?.0)
    }

    /// Also returns the deferrable exit bindings that the code does not meet.
    pub fn negotiate(&mut self, request: &Request) -> Option<(BlockPlan, Vec<Deferral>)> {
        let (block, network) = (request.block, self.network);
        let mut uses_left = block.per_value(0);
        self.note_exit(request.exit);
        request.exit.iter().for_each(|it| uses_left[it.value] += 1);
        block.uses().for_each(|value| uses_left[value] += 1);
        // Setting up is work too.
        let dependences: usize = block.tasks.values().map(|it| it.after.len()).sum();
        let further = dependences.saturating_sub(USUAL_DEPENDENCES * block.tasks.len());
        self.charge((4 + request.entry.len() / 2 + further / 4) as u64);
        let mut guide = filled(block.tasks.len(), None);
        for issue in request.guide.iter().flat_map(|it| &it.issues) {
            guide[issue.task] = Some(issue);
        }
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
            guide,
            deferrals: Vec::new(),
        };
        book_entry(&mut attempt)?;
        attempt.place_all()?;
        let length = attempt.finish()?;
        let issues = attempt
            .issues
            .into_iter()
            .filter_map(|(_, it)| it)
            .collect();
        Some((attempt.table.plan(length, issues), attempt.deferrals))
    }
}

fn book_entry(attempt: &mut Attempt) -> Option<()> {
    let mut transient = Vec::new();
    for &Binding { value, cell } in attempt.request.entry {
        if attempt.uses_left[value] > 0 {
            let is_transient = attempt.network.is_transient(cell.place);
            let until = if is_transient { 0 } else { OPEN };
            (attempt.table).add(value, cell, 0..=until, Source::Entry(0));
            transient.extend(is_transient.then_some(value));
        }
    }
    let tasks = &attempt.block.tasks;
    let landings = || tasks.iter().take_while(|it| it.1.is_landing());
    for (id, _) in landings() {
        let issue = Issue::new(0, id, ChoiceId::default());
        attempt.table.issue(&issue, tasks);
        attempt.issues[id] = Some(issue);
    }
    // A value that cannot be kept may still be read in time, so that is no failure yet.
    for value in transient {
        _ = attempt.keep(value, 0);
    }
    for (_, landing) in landings() {
        if let Some(&result) = landing
            .results
            .first()
            .filter(|&&it| attempt.uses_left[it] > 0)
        {
            attempt.keep(result, landing.min_latency())?;
        }
    }
    Some(())
}
