//! Liveness of registers and spill slots in scheduled code, and the removal of dead moves.

use super::function::Problem;
use super::index::{Block, Local, filled};
use super::network::Network;
use super::place::Cell;
use super::plan::{BlockPlan, Move, Plan};
use super::task::{Binding, Tasks};
use cranelift_entity::{PrimaryMap, iter_entity_range};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Within a cycle, writes land before anything reads. A move goes by its position in the block.
enum Event {
    ResultLands(Cell),
    MoveLands(usize),
    MoveReads(usize),
    TaskReads(Binding),
}

impl Event {
    fn is_read(&self) -> bool {
        matches!(self, Event::MoveReads(_) | Event::TaskReads(_))
    }
}

/// A backward walk over a block, which knows the cells that are still to be read.
pub struct Liveness<'a> {
    moves: &'a [Move],
    events: Vec<(u32, Event)>,
    live: FxHashMap<Cell, Local>,
    is_useful: Vec<bool>,
}

impl<'a> Liveness<'a> {
    pub fn new(code: &'a BlockPlan, tasks: &Tasks, exit: &[Binding], network: &Network) -> Self {
        let mut events = Vec::with_capacity(3 * code.instructions());
        for issue in &code.issues {
            let lands = |(result, cycle): (Binding, u32)| (cycle, Event::ResultLands(result.cell));
            events.extend(issue.writes(tasks).map(lands));
            events.extend((issue.reads(tasks)).map(|it| (issue.cycle, Event::TaskReads(it))));
        }
        for (index, step) in code.moves.iter().enumerate() {
            events.push((step.lands(network), Event::MoveLands(index)));
            events.push((step.cycle, Event::MoveReads(index)));
        }
        events.sort_unstable_by_key(|(cycle, event)| 2 * cycle + u32::from(event.is_read()));
        Liveness {
            moves: &code.moves,
            events,
            live: exit.iter().map(|it| (it.cell, it.value)).collect(),
            is_useful: vec![false; code.moves.len()],
        }
    }

    /// Steps back to just after what lands in `cycle`.
    pub fn back_to(&mut self, cycle: u32) {
        let is_later =
            |(at, event): &mut (u32, Event)| *at > cycle || *at == cycle && event.is_read();
        while let Some((_, event)) = self.events.pop_if(is_later) {
            match event {
                Event::ResultLands(cell) => _ = self.live.remove(&cell),
                Event::MoveLands(index) => {
                    self.is_useful[index] = self.live.remove(&self.moves[index].to).is_some()
                }
                Event::MoveReads(index) if self.is_useful[index] => {
                    _ = (self.live).insert(self.moves[index].from, self.moves[index].value)
                }
                Event::MoveReads(_) => {}
                Event::TaskReads(read) => _ = self.live.insert(read.cell, read.value),
            }
        }
    }

    /// What is live at this point, sorted.
    pub fn bindings(&self) -> Vec<Binding> {
        let live = self.live.iter();
        let mut live: Vec<_> = live
            .map(|(&cell, &value)| Binding { value, cell })
            .collect();
        live.sort_unstable();
        live
    }

    fn useful_moves(&self) -> Vec<Move> {
        let moves = self.moves.iter().zip(&self.is_useful);
        moves.filter(|it| *it.1).map(|it| *it.0).collect()
    }
}

impl Plan {
    /// Drops the moves and entry bindings that no operation or pin depends on. The entries start
    /// empty and grow to a fixed point, so that a value which only circles a loop is dropped too.
    pub fn remove_dead_moves(&mut self, problem: &Problem, network: &Network) {
        self.remove_dead_moves_in(problem.all_blocks(), problem, network);
    }

    /// The same in some blocks, for which the entries of all others stand.
    pub fn remove_dead_moves_in(
        &mut self,
        scope: Range<Block>,
        problem: &Problem,
        network: &Network,
    ) {
        let mut pending: Vec<Block> = iter_entity_range(scope.clone()).collect();
        let mut entries: PrimaryMap<Block, _> = filled(self.blocks.len(), Vec::new());
        for &block in &pending {
            entries[block] = std::mem::take(&mut self.blocks[block].entry);
        }
        let mut useful: PrimaryMap<Block, _> = filled(self.blocks.len(), Vec::new());
        let mut is_pending = filled(self.blocks.len(), true);
        while let Some(block) = pending.pop() {
            is_pending[block] = false;
            let (data, exit) = (&problem.blocks[block], self.exit(problem, block));
            let mut walk = Liveness::new(&self.blocks[block], &data.tasks, &exit, network);
            walk.back_to(0);
            useful[block] = walk.useful_moves();
            let mut entry = entries[block].clone();
            entry.retain(|binding| walk.live.contains_key(&binding.cell));
            if entry.len() > self.blocks[block].entry.len() {
                self.blocks[block].entry = entry;
                for edge in &data.predecessors {
                    if !std::mem::replace(&mut is_pending[edge.from], true) {
                        pending.push(edge.from);
                    }
                }
            }
        }
        for (block, moves) in useful.into_iter().filter(|it| scope.contains(&it.0)) {
            self.blocks[block].moves = moves;
            self.blocks[block].compact(&problem.blocks[block].tasks, network);
        }
    }
}
