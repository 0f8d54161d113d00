//! Cuts an operation at a border: shortens its task, and gives a successor the landing.

use crate::problem::function::{BlockProblem, ValueData};
use crate::problem::index::{Local, TaskId};
use crate::problem::lower_bound::min_length;
use crate::problem::network::Network;
use crate::problem::task::{Anchor, Choice, Dependence, DependenceKind, Task, Tasks, Wait};
use bowyer_model::Effect;
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

/// The tasks for which nothing in the block waits, and that have one effect that takes time.
pub fn last_tasks(block: &BlockProblem) -> Vec<TaskId> {
    let mut is_awaited = vec![false; block.tasks.len()];
    for dependence in block.tasks.values().flat_map(|it| &it.after) {
        is_awaited[dependence.on.index()] = true;
    }
    let is_last = |&(id, task): &(TaskId, &Task)| {
        !is_awaited[id.index()]
            && task.min_span() > 1
            && task.anchor.is_none()
            && !task.has_destinations()
    };
    block.tasks.iter().filter(is_last).map(|it| it.0).collect()
}

/// The least length of the block with these tasks, whose heads and tails it works out afresh.
pub fn measure(tasks: &mut Tasks, block: &BlockProblem, network: &Network) -> u32 {
    tasks
        .values_mut()
        .for_each(|it| (it.head, it.tail) = (0, 1));
    min_length(tasks, &block.values, network)
}

pub fn remeasure(block: &mut BlockProblem, network: &Network) {
    let mut tasks = std::mem::take(&mut block.tasks);
    block.min_length = measure(&mut tasks, block, network);
    block.tasks = tasks;
}

/// The part of a choice that lies in its last `cycles`.
pub fn rest_of(choice: &Choice, cycles: u32) -> Choice {
    let mut rest = Choice {
        alternative: 0,
        reservation: choice.reservation.split_at(choice.span - cycles).1,
        latency: cycles,
        span: cycles,
        inputs: SmallVec::new(),
        ..choice.clone()
    };
    rest.landings.iter_mut().for_each(|it| it.latency = cycles);
    rest
}

/// Leaves the last `cycles` of each choice, and the result, to the successors.
pub fn shorten(task: &mut Task, cycles: u32) {
    for choice in task.choices.values_mut() {
        choice.span -= cycles;
        choice.reservation = choice.reservation.split_at(choice.span).0;
        choice.landings.clear();
    }
    task.anchor = task.has_result_register.then_some(Anchor::End);
    (task.results, task.has_result_register) = (SmallVec::new(), false);
}

/// Puts a landing before the block's tasks. Those in `waiting` wait for it.
pub fn add_landing(
    block: &mut BlockProblem,
    choice: Choice,
    result: Option<Local>,
    waiting: &[TaskId],
) {
    let landing = Task {
        results: result.into_iter().collect(),
        has_result_register: result.is_some(),
        anchor: Some(Anchor::Start),
        ..Task::bare(Effect::Pure, vec![choice].into())
    };
    let first = TaskId::new(0);
    for (id, task) in &mut block.tasks {
        (task.after.iter_mut()).for_each(|it| it.on = TaskId::new(it.on.index() + 1));
        let data = result.filter(|it| task.uses.contains(it));
        let data = data.map(|operand| DependenceKind::Data { result: 0, operand });
        let order = waiting
            .contains(&id)
            .then_some(DependenceKind::Order(Wait::Landed));
        (task.after).extend(data.or(order).map(|kind| Dependence { on: first, kind }));
    }
    let others = std::mem::take(&mut block.tasks).into_iter().map(|it| it.1);
    block.tasks = [landing].into_iter().chain(others).collect();
}

/// Gives the block a value of its own in place of one that was live on entry.
pub fn redefine(block: &mut BlockProblem, old: Local) -> Local {
    block.values[old].is_param = false;
    let new = block.values.push(block.values[old]);
    block.values[old] = ValueData {
        live_out: false,
        ..block.values[old]
    };
    let rename = |value: &mut Local| *value = if *value == old { new } else { *value };
    for task in block.tasks.values_mut() {
        task.operands
            .iter_mut()
            .flatten()
            .chain(&mut task.uses)
            .for_each(rename);
        task.uses.sort_unstable();
    }
    let passed = block
        .successors
        .iter_mut()
        .flat_map(|it| it.sources.values_mut().flatten());
    passed
        .chain(block.pins.iter_mut().map(|it| &mut it.value))
        .for_each(rename);
    new
}
