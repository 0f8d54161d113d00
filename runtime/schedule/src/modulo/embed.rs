//! Fits pipelined loops into their function, whose other blocks are scheduled around them.
//!
//! A loop's block becomes two empty ones. The first delivers the loop's inputs, the second takes
//! over its outputs, and the edge between them loses the registers that the loop writes.

use super::candidate::Loop;
use super::kernel::Pipeline;
use crate::problem::*;
use bowyer_model::Effect;
use cranelift_entity::EntityRef;
use smallvec::smallvec;

/// A pipeline, and the blocks on either side of it. `before` has the number of the loop's block.
pub struct Embedded {
    pub before: Block,
    pub pipeline: Pipeline,
    pub after: Block,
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
        let (across, exit_block) = exit_block(block, &pipeline, after, it.entries);
        blocks.push(exit_block);
        blocks[before] = BlockProblem {
            values: block.live_ins().map(|it| block.values[it]).collect(),
            live_in: block.live_in,
            pins: pipeline.code.entry.clone(),
            successors: smallvec![across],
            weight: it.entries,
            ..BlockProblem::default()
        };
        embedded.push(Embedded {
            before,
            pipeline,
            after,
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
        next = next.max(first + 2 * slot.index + 2);
        slot.index = first + 2 * slot.index + u32::from(block.values[value].is_wide);
    }
    next
}

/// The edge that stands for the pipeline, and the block `id` that it leads to.
fn exit_block(
    block: &BlockProblem,
    pipeline: &Pipeline,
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
    let is_invariant = |value: &Local| pipeline.exports.iter().all(|it| it.value != *value);
    let across = Successor {
        block: id,
        sources: live
            .iter()
            .map(|&it| Some(it).filter(is_invariant))
            .collect(),
        clobbers: Clobbers::Registers(pipeline.clobbered.clone()),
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
        arrivals: pipeline.exports.iter().map(arrival).collect(),
        successors: smallvec![exit],
        weight,
        ..BlockProblem::default()
    };
    (across, after)
}

/// The problem with each loop cut down to a run of one iteration, in which the branch need not come
/// last. Every schedule has such a path through each loop, whether it pipelines that loop or not.
pub fn with_single_iterations(problem: &Problem, loops: &[Loop]) -> Problem {
    let mut blocks = problem.blocks.clone();
    for it in loops {
        let block = &mut blocks[it.block];
        block.weight = it.entries;
        block.successors.remove(0);
        if let Some((_, branch)) = block.tasks.last_mut() {
            branch.effect = Effect::Pure;
        }
    }
    Problem::from_blocks(blocks, problem.objective)
}
