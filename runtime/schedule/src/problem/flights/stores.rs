//! Stores that may land after their block.

use super::cut::{add_landing, last_tasks, measure, remeasure, rest_of, shorten};
use crate::problem::function::{BlockProblem, Cost, Problem};
use crate::problem::index::{Block, TaskId};
use crate::problem::network::Network;
use crate::problem::task::Task;
use bowyer_machine::lir::{Function, Operation};
use bowyer_model::Effect;
use cranelift_entity::EntityRef;

/// Returns whether the block's last stores may now be in flight at its end.
pub fn add(problem: &mut Problem, id: Block, function: &Function, network: &Network) -> bool {
    let block = &problem.blocks[id];
    let operation = |block: Block, task: TaskId| -> &Operation {
        &function.blocks[block].operations[task.index() - problem.blocks[block].landings()]
    };
    let mut stores = last_tasks(block);
    stores.retain(|&it| {
        block.tasks[it].effect == Effect::Store && operation(id, it).may_outlast_block()
    });
    let spare = |&it: &TaskId| block.tasks[it].least(|it| it.span - it.occupancy());
    let Some(most) = stores.iter().map(spare).min() else {
        return false;
    };
    // A later store that is slow enough lands after them in any case.
    let waiting = |to: Block, cycles: u32| {
        let waits = |&(other, task): &(TaskId, &Task)| {
            (task.effect == Effect::Load
                || task.effect == Effect::Store && task.min_latency() <= cycles)
                && (stores.iter())
                    .any(|&it| operation(id, it).may_meet_in_later_block(operation(to, other)))
        };
        Vec::from_iter(problem.blocks[to].tasks.iter().filter(waits).map(|it| it.0))
    };
    let gain = |cycles: u32| {
        let mut tasks = block.tasks.clone();
        stores
            .iter()
            .for_each(|&it| shorten(&mut tasks[it], cycles));
        let saved = block
            .min_length
            .saturating_sub(measure(&mut tasks, block, network));
        let losses = block.successors.iter().map(|it| {
            let onward = &problem.blocks[it.block];
            growth(onward, cycles, &waiting(it.block, cycles))
        });
        (Cost::from(saved) * block.weight).checked_sub(losses.sum())
    };
    // Of equal gains the longest wins, since routes may take longer than the bounds say.
    let Some((_, cycles)) = (1..=most).filter_map(|it| Some((gain(it)?, it))).max() else {
        return false;
    };
    let onward = Vec::from_iter(
        block
            .successors
            .iter()
            .map(|it| (it.block, waiting(it.block, cycles))),
    );
    let example = block.tasks[stores[0]].choices.values().next();
    let landing = rest_of(example.expect("a task has a choice"), cycles);
    let block = &mut problem.blocks[id];
    stores
        .iter()
        .for_each(|&it| shorten(&mut block.tasks[it], cycles));
    remeasure(block, network);
    for (to, waiting) in onward {
        add_landing(&mut problem.blocks[to], landing.clone(), None, &waiting);
        remeasure(&mut problem.blocks[to], network);
    }
    true
}

/// What it costs the block if these tasks, and its end, must wait for so many cycles.
fn growth(block: &BlockProblem, cycles: u32, waiting: &[TaskId]) -> Cost {
    let tail = waiting
        .iter()
        .map(|&it| block.tasks[it].tail)
        .max()
        .unwrap_or(0);
    Cost::from((cycles + tail).saturating_sub(block.min_length)) * block.weight
}
