//! Fits pipelined loops into their function, whose other blocks are scheduled around them.
//!
//! A loop's block becomes two empty ones. The first delivers the loop's inputs, the second takes
//! over its outputs, and the edge between them loses the registers that the loop writes.

use super::{Loop, Pipeline};
use crate::network::Network;
use crate::problem::{BlockProblem, Fact, Local, Problem, Successor, ValueData};
use bowyer_model::Effect;
use smallvec::smallvec;

/// Returns the problem, and each pipeline with the block before it. The blocks after the pipelines
/// are the last of the problem, in the same order.
pub fn graft(
    problem: &Problem,
    loops: &[&Loop],
    network: &Network,
) -> (Problem, Vec<(usize, Pipeline)>) {
    let (mut blocks, mut pipelines, mut slots) = (problem.blocks.clone(), Vec::new(), 0);
    for (index, entries, mut pipeline) in loops
        .iter()
        .filter_map(|it| Some((it.block, it.entries, it.pipeline.clone()?)))
    {
        let block = &problem.blocks[index];
        let code = &mut pipeline.code;
        let spots = code
            .entry
            .iter_mut()
            .map(|fact| (fact.value, &mut fact.spot));
        let spots = spots.chain(
            code.moves
                .iter_mut()
                .map(|step| (step.value, &mut step.from)),
        );
        let mut next = slots;
        for (value, spot) in spots.filter(|(_, spot)| spot.place == network.memory) {
            next = next.max(slots + 2 * spot.index + 2);
            spot.index = slots + 2 * spot.index + u32::from(block.values[value].is_wide);
        }
        slots = next;

        let mut exit = block.successors[1].clone();
        let mut outliving: Vec<Local> = exit.sources.iter().flatten().copied().collect();
        outliving.sort_unstable();
        outliving.dedup();
        let renumber = |value: Local| outliving.partition_point(|&other| other < value);
        exit.sources
            .iter_mut()
            .for_each(|source| *source = source.map(renumber));
        let passes = |&value: &Local| {
            pipeline
                .exports
                .iter()
                .all(|fact| fact.value != value)
                .then_some(value)
        };
        let across = Successor {
            block: blocks.len(),
            sources: outliving.iter().map(passes).collect(),
            is_call: false,
            clobbered: pipeline.clobbered.clone(),
        };
        let before = BlockProblem {
            values: block.values[..block.live_in].to_vec(),
            live_in: block.live_in,
            pins: pipeline.code.entry.clone(),
            successors: smallvec![across],
            weight: entries,
            ..BlockProblem::default()
        };
        let after = BlockProblem {
            values: outliving
                .iter()
                .map(|&value| ValueData {
                    is_param: false,
                    ..block.values[value]
                })
                .collect(),
            live_in: outliving.len(),
            arrivals: pipeline
                .exports
                .iter()
                .map(|fact| Fact {
                    value: renumber(fact.value),
                    ..*fact
                })
                .collect(),
            successors: smallvec![exit],
            weight: entries,
            ..BlockProblem::default()
        };
        blocks[index] = before;
        blocks.push(after);
        pipelines.push((index, pipeline));
    }
    blocks.iter_mut().for_each(BlockProblem::mark_live_out);
    (
        Problem {
            pinned_slots: slots,
            ..Problem::linked(blocks, problem.objective)
        },
        pipelines,
    )
}

/// The problem with each loop cut down to a run of one iteration, in which the branch need not come
/// last. Every schedule has such a path through each loop, whether it pipelines that loop or not.
pub fn run_once(problem: &Problem, loops: &[Loop]) -> Problem {
    let mut blocks = problem.blocks.clone();
    for it in loops {
        let block = &mut blocks[it.block];
        block.weight = it.entries;
        block.successors.remove(0);
        block.tasks[it.body.branch].effect = Effect::Pure;
        block.mark_live_out();
    }
    Problem::linked(blocks, problem.objective)
}
