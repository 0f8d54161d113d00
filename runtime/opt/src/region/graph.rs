//! A function while code moves between its blocks: each block's estimated schedule, the cycles that
//! they add up to, and a journal by which a move that does not pay is undone.
//!
//! Every edge from a branch to a join has an empty block for the time being, which takes compensation
//! code. So a block either has one predecessor, or all its predecessors end with jumps.

use crate::analysis::block_schedule::{BlockSchedule, InFlight};
use crate::analysis::control_flow::ControlFlow;
use crate::analysis::costs::Costs;
use crate::analysis::effects::{Effect, ordinary_access};
use crate::analysis::frequencies::{Frequencies, propagate};
use crate::analysis::{Change, Context};
use bowyer_ir::writer::block_like;
use bowyer_ir::{Block, BlockData, Edge, Function, Inst, Operand, Terminator, Value};
use bowyer_model::Isa;
use cranelift_entity::{EntitySet, SecondaryMap};
use std::rc::Rc;
use std::sync::Arc;

/// A larger block gains too little from a cycle at its borders.
const LARGEST_BLOCK: usize = 64;
/// The share of a cycle that an operation costs, since it competes for routes and registers.
const OPERATION: f64 = 0.06;

pub struct Graph<'f> {
    pub function: &'f mut Function,
    pub costs: &'f Costs,
    pub flow: Rc<ControlFlow>,
    pub frequencies: Frequencies,
    pub schedules: SecondaryMap<Block, BlockSchedule>,
    /// The estimated cycles of one call.
    pub cost: f64,
    /// The block that defines each value.
    pub homes: SecondaryMap<Value, Option<Block>>,
    /// The blocks whose innermost loop has no print and no volatile load.
    pub in_silent_loops: EntitySet<Block>,
    isa: &'f Isa,
    /// The blocks that were put on edges.
    on_edges: EntitySet<Block>,
    /// Those that code neither enters nor leaves.
    frozen: EntitySet<Block>,
    journal: Vec<Undo>,
    /// The blocks whose code or schedule has changed for good. At first that is all of them.
    pub changed: EntitySet<Block>,
}

enum Undo {
    Code(Block, Box<BlockData>),
    Schedule(Block, BlockSchedule),
}

/// A state of the graph to go back to.
#[derive(Clone, Copy)]
pub struct Mark {
    entries: usize,
    pub cost: f64,
}

impl<'f> Graph<'f> {
    /// The tile's costs, if code may move between this function's blocks.
    pub fn costs_for<'a>(function: &Function, context: &Context<'a>) -> Option<&'a Costs> {
        (context.costs_for_speed()).filter(|_| function.layout.len() > 1)
    }

    /// The branches must have their chances. Each access carries its footprint until [`Self::finish`].
    pub fn new<'a: 'f>(
        function: &'f mut Function,
        context: &mut Context<'a>,
        costs: &'f Costs,
    ) -> Self {
        let (dependences, mut frozen) = (context.dependences(function), EntitySet::new());
        for block in function.layout.clone() {
            let data = &mut function.blocks[block];
            let is_wide = data.terminator.edges().count() > LARGEST_BLOCK;
            if is_wide || data.insts.len() > LARGEST_BLOCK || is_pipelined(block, data) {
                frozen.insert(block);
                continue;
            }
            for inst in &mut data.insts {
                inst.footprint =
                    ordinary_access(inst).map(|it| Arc::new(dependences.footprint(&it)));
            }
        }
        let on_edges = split_edges(function, &context.flow(function), &frozen);
        context.invalidate(Change::ControlFlow);
        let flow = context.flow(function);
        let mut in_silent_loops = EntitySet::new();
        for (id, data) in flow.loops.iter() {
            let own = || {
                data.blocks
                    .iter()
                    .copied()
                    .filter(|&it| flow.loops.innermost(it) == Some(id))
            };
            let mut insts = own().flat_map(|it| &function.blocks[it].insts);
            if insts.all(|it| context.effect(it) != Effect::Visible) {
                in_silent_loops.extend(own());
            }
        }
        let mut graph = Graph {
            in_silent_loops,
            frequencies: propagate(function, &flow),
            function,
            costs,
            flow,
            schedules: SecondaryMap::new(),
            cost: 0.0,
            homes: SecondaryMap::new(),
            isa: context.settings.isa,
            on_edges,
            frozen,
            journal: Vec::new(),
            changed: EntitySet::new(),
        };
        for block in graph.flow.cfg.order.clone() {
            graph.reschedule(block);
        }
        graph.commit();
        graph
    }

    /// Takes away the blocks on edges that have stayed empty.
    pub fn finish(self) {
        let function = self.function;
        let is_spare = |function: &Function, it| {
            self.on_edges.contains(it) && function.blocks[it].insts.is_empty()
        };
        for block in function.layout.clone() {
            let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
            for edge in terminator
                .edges_mut()
                .filter(|it| is_spare(function, it.to))
            {
                if let Terminator::Jump(onward) = &function.blocks[edge.to].terminator {
                    *edge = Edge {
                        chance: edge.chance,
                        ..onward.clone()
                    };
                }
            }
            let data = &mut function.blocks[block];
            data.terminator = terminator;
            data.insts.iter_mut().for_each(|it| it.footprint = None);
        }
        function.remove_unreachable_blocks();
    }

    /// The blocks that may change, those that run most first.
    pub fn hottest_first(&self) -> Vec<Block> {
        let mut blocks = self.flow.cfg.order.clone();
        blocks.retain(|&it| !self.is_frozen(it));
        blocks.sort_by(|&a, &b| self.frequencies[b].total_cmp(&self.frequencies[a]));
        blocks
    }

    pub fn is_frozen(&self, block: Block) -> bool {
        self.frozen.contains(block)
    }

    pub fn effect(&self, inst: &Inst) -> Effect {
        Effect::of(inst, self.isa)
    }

    /// The block's code, whose present state is kept. [`Self::update`] must follow the changes.
    pub fn edit(&mut self, block: Block) -> &mut BlockData {
        let data = &mut self.function.blocks[block];
        self.journal.push(Undo::Code(block, data.clone().into()));
        data
    }

    /// Estimates these blocks again, in order, and then those that take results in flight from them.
    pub fn update(&mut self, blocks: impl IntoIterator<Item = Block>) {
        let mut pending = Vec::from_iter(blocks);
        let (edited, mut next) = (pending.len(), 0);
        // Round a loop, results in flight could keep changing.
        while let Some(&block) = pending.get(next).filter(|_| next < 4 * edited + 8) {
            next += 1;
            if self.reschedule(block) {
                for to in self.function.blocks[block].terminator.successors() {
                    if !pending[next..].contains(&to) {
                        pending.push(to);
                    }
                }
            }
        }
    }

    /// Returns whether what is in flight at its end has changed.
    fn reschedule(&mut self, block: Block) -> bool {
        self.note_definitions(block);
        if self.is_frozen(block) {
            return false;
        }
        let (data, arriving) = (&self.function.blocks[block], self.arriving(block));
        let new = BlockSchedule::new(
            &data.insts,
            &data.terminator,
            &arriving,
            self.costs,
            self.isa,
        );
        self.cost += self.price(block, &new) - self.price(block, &self.schedules[block]);
        let is_changed = new.in_flight != self.schedules[block].in_flight;
        let old = std::mem::replace(&mut self.schedules[block], new);
        self.journal.push(Undo::Schedule(block, old));
        is_changed
    }

    fn note_definitions(&mut self, block: Block) {
        let data = &self.function.blocks[block];
        let results = data.insts.iter().flat_map(|it| &it.results);
        (data.params.iter().chain(results)).for_each(|&it| self.homes[it] = Some(block));
    }

    fn price(&self, block: Block, schedule: &BlockSchedule) -> f64 {
        let adds_jump = self.on_edges.contains(block) && schedule.length > 0;
        let mut cycles = schedule.length + if adds_jump { self.costs.stall } else { 0 };
        // Nothing stays in flight into a pipeline.
        if (self.function.blocks[block].terminator.successors()).any(|it| self.is_frozen(it)) {
            cycles += schedule.finish - schedule.length;
        }
        self.frequencies[block] * (f64::from(cycles) + OPERATION * f64::from(schedule.operations))
    }

    /// What is in flight on most ways into the block.
    fn arriving(&self, block: Block) -> InFlight {
        let (params, mut all) = (
            &self.function.blocks[block].params,
            Vec::<(Value, u32, f64)>::new(),
        );
        let sources = &self.flow.cfg.predecessors[block];
        for &from in sources {
            for &(value, cycles) in &self.schedules[from].in_flight {
                let edge = self.function.blocks[from]
                    .terminator
                    .edges()
                    .find(|it| it.to == block);
                let args = edge.map_or(&[][..], |it| &it.args);
                let position = args.iter().position(|&it| it == Operand::from(value));
                let value = position.map_or(value, |it| params[it]);
                match all.iter_mut().find(|it| it.0 == value) {
                    Some(known) => {
                        (known.1, known.2) = (known.1.max(cycles), known.2 + self.frequencies[from])
                    }
                    None => all.push((value, cycles, self.frequencies[from])),
                }
            }
        }
        let total: f64 = sources.iter().map(|&it| self.frequencies[it]).sum();
        all.into_iter()
            .filter(|it| 3.0 * it.2 >= total)
            .map(|it| (it.0, it.1))
            .collect()
    }

    pub fn mark(&self) -> Mark {
        Mark {
            entries: self.journal.len(),
            cost: self.cost,
        }
    }

    pub fn roll_back(&mut self, mark: Mark) {
        for undo in self.journal.split_off(mark.entries).into_iter().rev() {
            match undo {
                Undo::Code(block, data) => {
                    self.function.blocks[block] = *data;
                    self.note_definitions(block);
                }
                Undo::Schedule(block, schedule) => self.schedules[block] = schedule,
            }
        }
        self.cost = mark.cost;
    }

    /// Makes everything so far final.
    pub fn commit(&mut self) {
        for Undo::Code(block, _) | Undo::Schedule(block, _) in self.journal.drain(..) {
            self.changed.insert(block);
        }
    }
}

/// Whether the block is a loop that is expected to run often enough for a pipeline.
pub fn is_pipelined(block: Block, data: &BlockData) -> bool {
    let repeats =
        |edge: &Edge| edge.to == block && edge.chance.is_none_or(|it| it.probability() > 0.5);
    data.terminator.edges().any(repeats)
}

/// Puts a block on each edge that leaves a branch for a block with parameters or other predecessors.
fn split_edges(
    function: &mut Function,
    flow: &ControlFlow,
    frozen: &EntitySet<Block>,
) -> EntitySet<Block> {
    let mut added = EntitySet::new();
    for &block in &flow.cfg.order {
        let is_branch = matches!(function.blocks[block].terminator, Terminator::Branch { .. });
        let is_table = matches!(function.blocks[block].terminator, Terminator::Switch { .. })
            && !frozen.contains(block);
        if !is_branch && !is_table {
            continue;
        }
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        for edge in terminator
            .edges_mut()
            .filter(|it| !(it.to == block && frozen.contains(block)))
        {
            if flow.cfg.predecessors[edge.to].len() > 1 || !edge.args.is_empty() {
                let middle = block_like(function, block);
                let share = edge.chance.map_or(0.5, |it| it.probability().into());
                let data = &mut function.blocks[middle];
                data.frequency = data.frequency.map(|it| it * share);
                data.terminator = Terminator::Jump(edge.divert(middle));
                function.layout.push(middle);
                added.insert(middle);
            }
        }
        function.blocks[block].terminator = terminator;
    }
    added
}
