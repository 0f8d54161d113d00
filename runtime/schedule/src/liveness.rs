//! Walks a scheduled block backwards, tracking which registers and slots are still to be read.

use super::network::{Network, Spot};
use super::plan::{BlockPlan, Move};
use super::problem::{BlockProblem, Fact, Local};
use rustc_hash::FxHashMap;

/// Within a cycle, writes land before anything reads.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    ResultLands(Spot),
    MoveLands(usize),
    MoveReads(usize),
    TaskReads(Fact),
}

pub struct Liveness<'a> {
    moves: &'a [Move],
    events: Vec<(u32, Event)>,
    live: FxHashMap<Spot, Local>,
    is_useful: Vec<bool>,
}

impl<'a> Liveness<'a> {
    pub fn new(
        plan: &'a BlockPlan,
        block: &BlockProblem,
        network: &Network,
        demands: &[Fact],
    ) -> Self {
        let mut events = Vec::new();
        for issue in &plan.issues {
            events.extend(
                issue
                    .writes(block)
                    .map(|fact| (issue.lands(block), Event::ResultLands(fact.spot))),
            );
            events.extend(
                issue
                    .reads(block)
                    .map(|fact| (issue.cycle, Event::TaskReads(fact))),
            );
        }
        for (index, step) in plan.moves.iter().enumerate() {
            events.push((step.lands(network), Event::MoveLands(index)));
            events.push((step.cycle, Event::MoveReads(index)));
        }
        events.sort_unstable();
        Liveness {
            moves: &plan.moves,
            events,
            live: demands.iter().map(|fact| (fact.spot, fact.value)).collect(),
            is_useful: vec![false; plan.moves.len()],
        }
    }

    /// Steps back to just after what lands in `cycle`.
    pub fn back_to(&mut self, cycle: u32) {
        let is_later = |(at, event): &mut (u32, Event)| {
            *at > cycle
                || *at == cycle && matches!(event, Event::MoveReads(_) | Event::TaskReads(_))
        };
        while let Some((_, event)) = self.events.pop_if(is_later) {
            match event {
                Event::ResultLands(spot) => _ = self.live.remove(&spot),
                Event::MoveLands(index) => {
                    self.is_useful[index] = self.live.remove(&self.moves[index].to).is_some()
                }
                Event::MoveReads(index) if self.is_useful[index] => {
                    self.live
                        .insert(self.moves[index].from, self.moves[index].value);
                }
                Event::MoveReads(_) => {}
                Event::TaskReads(fact) => _ = self.live.insert(fact.spot, fact.value),
            }
        }
    }

    pub fn is_live(&self, spot: Spot) -> bool {
        self.live.contains_key(&spot)
    }

    pub fn facts(&self) -> Vec<Fact> {
        let mut facts: Vec<Fact> = self
            .live
            .iter()
            .map(|(&spot, &value)| Fact { value, spot })
            .collect();
        facts.sort_unstable();
        facts
    }

    /// Of the moves passed so far, those that something depends on.
    pub fn useful_moves(&self) -> Vec<Move> {
        let useful = self
            .moves
            .iter()
            .zip(&self.is_useful)
            .filter(|(_, useful)| **useful);
        useful.map(|(step, _)| *step).collect()
    }
}
