//! Fits pipelined loops into their function, whose other blocks are scheduled around them.
//!
//! A loop's block becomes two empty ones. The first delivers the loop's inputs, the second takes
//! over its outputs, and the edge between them loses the registers that the loop writes. If the
//! pipeline restarts, a second such edge leads to a copy of the loop, with the first values of its phis.

use super::candidate::Loop;
use super::kernel::Pipeline;
use crate::problem::*;
use bowyer_machine::lir::Hop;
use bowyer_model::Effect;
use cranelift_entity::{EntityRef, PrimaryMap};
use smallvec::smallvec;

/// The least weight that still makes the engines shorten a block. The cost counts no restart.
const RARELY: Cost = 1;

/// A pipeline, and the blocks on either side of it. `before` has the number of the loop's block.
pub struct Embedded {
    pub before: Block,
    pub pipeline: Pipeline,
    pub after: Block,
    /// The blocks of a restart: the way to the plain loop, the loop, and its jump to the end.
    plain: Option<[Block; 3]>,
}

/// The problem around those of the loops that have a pipeline.
pub fn embed(problem: &Problem, loops: &[&Loop], network: &Network) -> (Problem, Vec<Embedded>) {
    let (mut blocks, mut embedded, mut slots) = (problem.blocks.clone(), Vec::new(), 0);
    for it in loops {
        let Some(mut pipeline) = it.pipeline.clone() else {
            continue;
        };
        let (before, after) = (it.block, blocks.next_key());
        let block = &problem.blocks[before];
        slots = number_slots(&mut pipeline.code, block, slots, network);
        let (mut across, exit_block) = exit_block(block, &pipeline.exports, after, it.entries);
        across.clobbers = Clobbers::Registers(pipeline.clobbered.clone());
        blocks.push(exit_block);
        let mut first = BlockProblem {
            pins: pipeline.code.entry.clone(),
            successors: smallvec![across.clone()],
            ..empty_block(block, it.entries)
        };
        let plain = (pipeline.restart).map(|_| add_plain_loop(&mut blocks, block, &it.exits.jump));
        (first.successors)
            .extend(plain.map(|[way_in, ..]| passing_on(block, way_in, across.clobbers)));
        blocks[before] = first;
        embedded.push(Embedded {
            before,
            pipeline,
            after,
            plain,
        });
    }
    let mut problem = Problem::from_blocks(blocks, problem.objective);
    problem.pinned_slots = slots;
    (problem, embedded)
}

/// Gives the spill slots that a pipeline reads the function's numbers from `first`. Returns the next.
fn number_slots(code: &mut BlockPlan, block: &BlockProblem, first: u32, network: &Network) -> u32 {
    let entry = code.entry.iter_mut().map(|it| (it.value, &mut it.cell));
    let cells = entry.chain(code.moves.iter_mut().map(|it| (it.value, &mut it.from)));
    let mut next = first;
    for (value, slot) in cells.filter(|(_, cell)| cell.place == network.memory) {
        next = next.max(first + slot.index + 1);
        slot.index = Slot::new(first + slot.index, block.values[value].width).index();
    }
    next
}

/// A block without tasks, which is entered with the same values as `block`.
fn empty_block(block: &BlockProblem, weight: Cost) -> BlockProblem {
    BlockProblem {
        values: block.live_ins().map(|it| block.values[it]).collect(),
        live_in: block.live_in,
        weight,
        ..BlockProblem::default()
    }
}

/// An edge that passes on all the values with which `block` is entered.
fn passing_on(block: &BlockProblem, to: Block, clobbers: Clobbers) -> Successor {
    Successor {
        block: to,
        sources: block.live_ins().map(Some).collect(),
        clobbers,
    }
}

/// An edge out of the loop, and the empty block `id` that it leads to, in which the `exports` arrive.
fn exit_block(
    block: &BlockProblem,
    exports: &[Binding],
    id: Block,
    weight: Cost,
) -> (Successor, BlockProblem) {
    let mut exit = block.successors[1].clone();
    let mut live: Vec<Local> = exit.passed().collect();
    live.sort_unstable();
    live.dedup();
    let renumber = |value: Local| Local::new(live.partition_point(|&it| it < value));
    exit.sources
        .values_mut()
        .for_each(|it| *it = it.map(renumber));
    let is_passed = |value: &Local| exports.iter().all(|it| it.value != *value);
    let across = Successor {
        block: id,
        sources: live.iter().map(|&it| Some(it).filter(is_passed)).collect(),
        clobbers: Clobbers::Nothing,
    };
    let value = |&it: &Local| ValueData {
        is_param: false,
        ..block.values[it]
    };
    let arrival = |&it: &Binding| Binding {
        value: renumber(it.value),
        ..it
    };
    let after = BlockProblem {
        values: live.iter().map(value).collect(),
        live_in: live.len(),
        arrivals: exports.iter().map(arrival).collect(),
        successors: smallvec![exit],
        weight,
        ..BlockProblem::default()
    };
    (across, after)
}

fn add_plain_loop(
    blocks: &mut PrimaryMap<Block, BlockProblem>,
    block: &BlockProblem,
    jump: &Task,
) -> [Block; 3] {
    let ids @ [_, copy, way_out] = [0, 1, 2].map(|it| Block::new(blocks.len() + it));
    let mut first = empty_block(block, RARELY);
    first.values.values_mut().for_each(|it| it.is_param = false);
    first
        .successors
        .push(passing_on(block, copy, Clobbers::Nothing));
    let (exit, mut last) = exit_block(block, &[], way_out, RARELY);
    last.tasks.push(jump.clone());
    last.min_length = 1;
    let mut plain = block.clone();
    (plain.weight, plain.taken) = (RARELY, 0);
    (plain.successors[0].block, plain.successors[1]) = (copy, exit);
    blocks.extend([first, plain, last]);
    ids
}

impl Embedded {
    /// The pipeline with the blocks of its restart in their place, and then the block after it.
    pub fn assemble(&self, problem: &Problem, plan: &Plan) -> (BlockPlan, Vec<Hop>) {
        let (mut code, mut hops) = (self.pipeline.code.clone(), self.pipeline.hops.clone());
        let mut parts = Vec::new();
        if let (Some(restart), Some(blocks @ [.., way_out])) = (self.pipeline.restart, self.plain) {
            let [first, plain, last] = blocks.map(|it| plan.blocks[it].clone());
            let start = restart.cycle + first.length;
            let (end, length) = (
                start + plain.length,
                first.length + plain.length + last.length,
            );
            let shift = |cycle| cycle + if cycle >= restart.cycle { length } else { 0 };
            code.retime(shift);
            code.length += length;
            for hop in &mut hops {
                let restarts = !matches!(hop, Hop::Branch { .. }) && hop.ends().1 == restart.cycle;
                let [cycle, to] = hop.ends_mut();
                (*cycle, *to) = (shift(*cycle), if restarts { *to } else { shift(*to) });
            }
            hops.push(Hop::Branch {
                cycle: end - 1,
                to: start,
            });
            hops.extend(last.issues.first().map(|jump| Hop::Leave {
                cycle: end + jump.cycle,
                unit: jump.choice(&problem.blocks[way_out].tasks).unit,
                to: code.length + plan.blocks[self.after].length,
            }));
            hops.sort_by_key(|hop| hop.ends());
            let last = BlockPlan {
                issues: Vec::new(),
                ..last
            };
            parts.extend([(restart.cycle, first), (start, plain), (end, last)]);
        }
        parts.push((code.length, plan.blocks[self.after].clone()));
        code.length += plan.blocks[self.after].length;
        for (start, mut part) in parts {
            part.retime(|cycle| start + cycle);
            code.issues.extend(part.issues);
            code.moves.extend(part.moves);
        }
        (code, hops)
    }
}

/// The problem with each loop cut down to a run of one iteration, in which the branch need not come
/// last. Every schedule has such a path through each loop, whether it pipelines that loop or not.
pub fn with_single_iterations(problem: &Problem, loops: &[Loop]) -> Problem {
    let mut blocks = problem.blocks.clone();
    for it in loops {
        let block = &mut blocks[it.block];
        (block.weight, block.taken) = (it.entries, 0);
        block.successors.remove(0);
        if let Some((_, branch)) = block.tasks.last_mut() {
            branch.effect = Effect::Pure;
        }
    }
    Problem::from_blocks(blocks, problem.objective)
}
