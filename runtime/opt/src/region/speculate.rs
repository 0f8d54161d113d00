//! Moves loads and arithmetic up across block borders, where that shortens the likely paths.
//!
//! A step *lifts* the start of a block's critical path into its predecessors, until the block is a cycle
//! shorter. Above a branch the code is speculative. From a join it goes to the dominator if it can.
//! Otherwise each predecessor gets a copy, and a phi takes their results; at a loop's header that starts
//! each iteration during the one before. A block that grows is lifted in turn, and the best of these states is kept.

use super::bypass::Bypass;
use super::graph::Graph;
use super::safety;
use crate::analysis::block_schedule::may_overlap;
use crate::analysis::bounds::Bounds;
use crate::analysis::effects::{Effect, ordinary_access};
use crate::analysis::{Change, Context};
use bowyer_ir::{
    Binary, Block, Footprint, Function, Inst, Op, Operand, Speculation, Substitution, Terminator,
    Type, Value,
};
use std::sync::Arc;

/// Through how many borders a step reaches. The block on an edge counts.
const LEVELS: usize = 5;
const MOST_LIFTED: usize = 8;
const MOST_COPIES: usize = 32;
const MOST_STEPS: usize = 12;
/// The cycles that a step must save, for each run of its block.
const LEAST_GAIN: f64 = 0.2;
/// A block that runs this much less than the function's hottest is left alone.
const COLD: f64 = 1e-5;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let Some(costs) = Graph::costs_for(function, context) else {
        return Change::None;
    };
    let bounds = context.bounds(function);
    let graph = Graph::new(function, context, costs);
    let mut mover = Mover {
        graph,
        bounds,
        next_base: u32::MAX,
    };
    let blocks = mover.graph.hottest_first();
    let least = blocks
        .first()
        .map_or(0.0, |&it| mover.graph.frequencies[it] * COLD);
    // What a step has moved into a block that had its turn may go further in a second sweep.
    for _ in 0..2 {
        for &block in &blocks {
            if mover.graph.frequencies[block] >= least
                && mover.graph.changed.contains(block)
                && !(0..MOST_STEPS).all(|_| mover.step(block))
            {
                mover.graph.changed.remove(block);
            }
        }
    }
    mover.graph.finish();
    remove_copies(function, context);
    Change::ControlFlow
}

struct Mover<'f, 'a> {
    graph: Graph<'f>,
    bounds: Bounds<'a>,
    /// For the footprint of an address that cannot be compared with any other.
    next_base: u32,
}

impl Mover<'_, '_> {
    /// Returns whether it has gained.
    fn step(&mut self, block: Block) -> bool {
        let start = self.graph.mark();
        let (mut best, mut level) = (start, vec![block]);
        let least_gain = LEAST_GAIN * self.graph.frequencies[block];
        for _ in 0..LEVELS {
            let mut above = Vec::new();
            for block in level {
                above.extend(self.lift(block));
                let mark = self.graph.mark();
                if mark.cost < best.cost.min(start.cost - least_gain) {
                    best = mark;
                }
            }
            above.sort_by(|&a, &b| {
                self.graph.frequencies[b]
                    .total_cmp(&self.graph.frequencies[a])
                    .then(a.cmp(&b))
            });
            above.dedup();
            above.truncate(MOST_COPIES);
            level = above;
        }
        self.graph.roll_back(best);
        self.graph.commit();
        best.cost < start.cost
    }

    /// Makes everything in the block land a cycle earlier, if it can. Returns the predecessors that
    /// have grown, or that still keep it waiting.
    fn lift(&mut self, block: Block) -> Vec<Block> {
        let sources = self.graph.flow.cfg.predecessors[block].to_vec();
        let is_open = |&from: &Block| {
            let terminator = &self.graph.function.blocks[from].terminator;
            !self.graph.is_frozen(from)
                && (matches!(terminator, Terminator::Jump(_))
                    || sources.len() == 1 && matches!(terminator, Terminator::Branch { .. }))
        };
        let is_open = (1..=MOST_COPIES).contains(&sources.len()) && sources.iter().all(is_open);
        let least = self.graph.function.blocks[block]
            .terminator
            .operands()
            .len()
            .min(1) as u32;
        let Some(goal) = self.graph.schedules[block]
            .finish
            .checked_sub(1)
            .filter(|&it| it >= least)
        else {
            return Vec::new();
        };
        let bypass = Bypass::find(block, &self.graph);
        let open = if is_open { &sources[..] } else { &[] };
        let targets = Vec::from_iter(bypass.iter().map(|it| it.top).chain(open.iter().copied()));
        let extent =
            |graph: &Graph, it: Block| [graph.schedules[it].length, graph.schedules[it].finish];
        let before = Vec::from_iter(targets.iter().map(|&it| extent(&self.graph, it)));
        let start = self.graph.mark();
        // Each may hold a register across the border.
        for _ in 0..MOST_LIFTED.min(self.graph.costs.registers / 8) {
            let mut candidates = self.candidates(block).into_iter();
            if !candidates.any(|it| self.move_up(block, it, bypass.as_ref(), open)) {
                break;
            }
            self.graph.update(targets.iter().copied().chain([block]));
            if self.graph.schedules[block].finish <= goal {
                let has_grown = |&(it, before): &(Block, [u32; 2])| {
                    extent(&self.graph, it)
                        .into_iter()
                        .zip(before)
                        .any(|(now, then)| now > then)
                };
                return targets
                    .into_iter()
                    .zip(before)
                    .filter(has_grown)
                    .map(|it| it.0)
                    .collect();
            }
        }
        self.graph.roll_back(start);
        let is_late = |&it: &Block| !self.graph.schedules[it].in_flight.is_empty();
        let late = sources.into_iter().filter(is_late);
        // An empty block only passes on what is in flight.
        let culprit = |it: Block| match self.graph.flow.cfg.predecessors[it][..] {
            [above] if self.graph.function.blocks[it].insts.is_empty() => above,
            _ => it,
        };
        late.map(culprit).collect()
    }

    /// The positions of the instructions that could leave the block upwards, the most urgent first.
    fn candidates(&self, block: Block) -> Vec<usize> {
        let (function, slots) = (&*self.graph.function, &self.graph.schedules[block].slots);
        let insts = &function.blocks[block].insts;
        let can_move = |&index: &usize| {
            let inst = &insts[index];
            let is_plain = match inst.op {
                Op::Copy => true,
                Op::Binary(_) | Op::Unary(_) | Op::Extend { .. } | Op::Select => {
                    !slots[index].is_free && self.graph.effect(inst) == Effect::Pure
                }
                _ => {
                    self.graph.effect(inst) == Effect::Load
                        && ordinary_access(inst).is_some_and(|it| !it.access.writes_back)
                }
            };
            let mut operands = inst
                .args
                .iter()
                .copied()
                .chain(inst.result().map(Operand::from));
            slots[index].is_first
                && is_plain
                && operands.all(|it| function.type_of(it) == Type::I32)
        };
        let mut candidates = Vec::from_iter((0..insts.len()).filter(can_move));
        candidates.sort_by_key(|&it| std::cmp::Reverse(slots[it].ready + slots[it].tail));
        candidates
    }

    /// Returns whether the instruction at this position could take the bypass, or else be moved to the
    /// end of the `sources`, which are all the predecessors or none.
    fn move_up(
        &mut self,
        block: Block,
        position: usize,
        bypass: Option<&Bypass>,
        sources: &[Block],
    ) -> bool {
        let mut inst = self.graph.function.blocks[block].insts[position].clone();
        inst.restrictions = inst
            .restrictions
            .limited_to(self.graph.function.restrict_once);
        if let Some(bypass) = bypass.filter(|it| it.admits(&inst, &self.graph, &self.bounds)) {
            self.graph.edit(block).insts.remove(position);
            self.append(bypass.top, inst);
            return true;
        } else if sources.is_empty() {
            return false;
        } else if let ([from], []) = (sources, &self.graph.function.blocks[block].params[..]) {
            let Some(insts) = self.speculated(inst, *from, block) else {
                return false;
            };
            self.graph.edit(block).insts.remove(position);
            insts.into_iter().for_each(|it| self.append(*from, it));
            return true;
        }
        let data = self.graph.edit(block);
        let params = data.params.clone();
        data.insts.remove(position);
        data.params.push(inst.results[0]);
        for &from in sources {
            let passed = self.copy_into(from, &inst, &params);
            if let Terminator::Jump(edge) = &mut self.graph.edit(from).terminator {
                edge.args.push(passed);
                // A load of the next iteration is now part of this one.
                edge.hints.safe_distance = 0;
            }
        }
        true
    }

    /// What takes the instruction's place at the end of `from`, which may also lead elsewhere than `to`.
    fn speculated(&mut self, mut inst: Inst, from: Block, to: Block) -> Option<Vec<Inst>> {
        let is_guarded = matches!(
            self.graph.function.blocks[from].terminator,
            Terminator::Branch { .. }
        );
        if !is_guarded || inst.memory_op().is_none() {
            return Some(vec![inst]);
        }
        let mut load = safety::unguarded(&inst, [from, to], &self.graph, &self.bounds)?;
        let mut insts = Vec::new();
        // The sum that is masked can then move further up by itself.
        if load.access.speculation == Some(Speculation::Anywhere)
            && self.graph.costs.accesses.speculative(load.access).is_none()
            && !load.address.contains(&Operand::ZERO)
        {
            let sum = self.graph.function.values.push(Type::I32);
            insts.push(Inst::new(
                Op::Binary(Binary::Add),
                &load.address,
                Some(sum),
                inst.location,
            ));
            self.bounds.add(self.graph.function, &insts[0]);
            load.address = [sum.into(), Operand::ZERO];
        }
        inst.set_memory_op(load);
        insts.push(inst);
        Some(insts)
    }

    /// Appends a copy of an instruction to a block that jumps to its own, whose parameters are given.
    fn copy_into(&mut self, from: Block, original: &Inst, params: &[Value]) -> Operand {
        let (function, mut copy) = (&mut *self.graph.function, original.clone());
        let passed = function.blocks[from]
            .terminator
            .edges()
            .flat_map(|it| &it.args);
        let passed = Vec::from_iter(
            params
                .iter()
                .map(|&it| Operand::from(it))
                .zip(passed.copied()),
        );
        for arg in &mut copy.args {
            *arg = passed
                .iter()
                .find(|it| it.0 == *arg)
                .map_or(*arg, |it| it.1);
        }
        if let Some(constant) = copy.op.fold(&copy.args, Type::I32) {
            return constant;
        }
        if let Some(footprint) = copy
            .footprint
            .as_mut()
            .filter(|_| copy.args != original.args)
        {
            self.next_base -= 1;
            *footprint = Arc::new(Footprint {
                base: self.next_base,
                ..Footprint::clone(footprint)
            });
        }
        let result = function.values.push(Type::I32);
        copy.results[0] = result;
        self.bounds.add(function, &copy);
        self.append(from, copy);
        result.into()
    }

    /// Appends the instruction, or a copy of what the block has already computed, loaded or stored.
    fn append(&mut self, block: Block, mut inst: Inst) {
        let insts = &self.graph.function.blocks[block].insts;
        for arg in &mut inst.args {
            let is_copy = |it: &&Inst| it.op == Op::Copy && *arg == it.results[0].into();
            *arg = insts.iter().find(is_copy).map_or(*arg, |it| it.args[0]);
        }
        let load = inst.memory_op();
        for earlier in insts.iter().rev() {
            if (&earlier.op, &earlier.args) == (&inst.op, &inst.args) {
                inst = Inst::new(
                    Op::Copy,
                    &[earlier.results[0].into()],
                    inst.result(),
                    inst.location,
                );
                break;
            }
            let (Some(load), Effect::Store | Effect::Opaque) = (load, self.graph.effect(earlier))
            else {
                continue;
            };
            let same = ordinary_access(earlier).filter(|it| {
                (it.address, it.access.bytes, it.guard) == (load.address, load.access.bytes, None)
            });
            let stored = same.and_then(|it| it.stored?.as_value());
            if let Some(value) = stored.filter(|&it| self.graph.function.values[it] == Type::I32) {
                inst = inst.reading(value);
                if inst.op == Op::Bitcast {
                    inst.op = Op::Copy;
                }
                break;
            } else if may_overlap(earlier, &inst) {
                break;
            }
        }
        self.graph.edit(block).insts.push(inst);
    }
}

fn remove_copies(function: &mut Function, context: &Context) {
    let mut copies = Substitution::default();
    for inst in function.insts().filter(|it| it.op == Op::Copy) {
        let (result, source) = (inst.results[0], inst.args[0]);
        if source
            .as_value()
            .is_some_and(|it| function.values[it] == function.values[result])
        {
            copies.insert(result, source);
        }
    }
    function.substitute(copies);
    function.remove_dead_code(|it| context.effect(it).is_needed());
}
