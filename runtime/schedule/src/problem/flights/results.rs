//! Results that land after their block.
//!
//! Where paths join, a value is in flight on all of them or on none. So the operations that feed one phi
//! go together, on one unit. On a path that does not read the result, it still overwrites its register.

use super::cut::{add_landing, last_tasks, measure, redefine, remeasure, rest_of, shorten};
use crate::problem::function::{BlockProblem, Cost, Problem, ValueData};
use crate::problem::index::{Block, Local, TaskId};
use crate::problem::network::Network;
use crate::problem::task::{Anchor, Choice, Task};
use bowyer_model::Effect;
use std::collections::BTreeMap;

const LARGEST_GROUP: usize = 32;
/// Tying an operation down takes freedom from the engines, so it must save a cycle in one run out of
/// this many.
const RUNS_PER_CYCLE: Cost = 4;

/// Operations whose results are in flight together.
#[derive(Default)]
struct Group {
    issues: BTreeMap<Block, TaskId>,
    /// Their successors, each with the value that takes the result, if it is live there.
    landings: BTreeMap<Block, Option<Local>>,
}

/// Returns whether one more result of the block is now in flight at its end.
pub fn add(
    problem: &mut Problem,
    id: Block,
    is_open: &dyn Fn(Block) -> bool,
    network: &Network,
) -> bool {
    let mut best: Option<(Cost, Group, Choice)> = None;
    for task in candidates(&problem.blocks[id]) {
        let Some(group) = Group::around(problem, (id, task), is_open) else {
            continue;
        };
        let choices = problem.blocks[id].tasks[task].choices.values();
        let landings = choices.flat_map(|it| (1..it.span).map(move |cycles| rest_of(it, cycles)));
        let gains = landings.filter_map(|it| Some((group.gain(problem, &it, network)?, it)));
        let found = gains.reduce(|best, it| if it.0 > best.0 { it } else { best });
        if let Some((gain, landing)) =
            found.filter(|it| best.as_ref().is_none_or(|best| it.0 >= best.0))
        {
            best = Some((gain, group, landing));
        }
    }
    best.map(|(_, group, landing)| group.apply(problem, &landing, network))
        .is_some()
}

fn candidates(block: &BlockProblem) -> Vec<TaskId> {
    let mut tasks = last_tasks(block);
    tasks.retain(|&it| {
        let task = &block.tasks[it];
        task.has_result_register && matches!(task.effect, Effect::Pure | Effect::Load)
    });
    tasks
}

/// The task with only the choices that end with this landing, if it has any.
fn cut(task: &Task, landing: &Choice) -> Option<Task> {
    let ends_so = |it: &&Choice| {
        it.span > landing.span
            && it.latency == it.span
            && is_same(&rest_of(it, landing.span), landing)
    };
    let span = task
        .choices
        .values()
        .filter(ends_so)
        .map(|it| it.span)
        .min()?;
    let choices = task
        .choices
        .values()
        .filter(ends_so)
        .filter(|it| it.span == span);
    let mut task = Task {
        choices: choices.cloned().collect(),
        ..task.clone()
    };
    shorten(&mut task, landing.span);
    Some(task)
}

fn is_same(a: &Choice, b: &Choice) -> bool {
    (a.unit, a.span, &a.reservation, &a.landings) == (b.unit, b.span, &b.reservation, &b.landings)
}

/// The choice of the block's task that has a result, is tied to this border and runs on the landing's unit.
fn tied<'b>(block: &'b BlockProblem, anchor: Anchor, landing: &Choice) -> Option<&'b Choice> {
    let tasks = block.tasks.values().filter(|it| it.anchor == Some(anchor));
    let tasks = tasks.filter(|it| anchor == Anchor::End || it.has_result_register);
    tasks
        .flat_map(|it| it.choices.values())
        .find(|it| it.unit == landing.unit)
}

impl Group {
    fn around(
        problem: &Problem,
        first: (Block, TaskId),
        is_open: &dyn Fn(Block) -> bool,
    ) -> Option<Self> {
        let (mut group, mut pending) = (Group::default(), vec![first]);
        while let Some((id, task)) = pending.pop() {
            match group.issues.insert(id, task) {
                Some(known) if known == task => continue,
                None if is_open(id) && group.issues.len() <= LARGEST_GROUP => {}
                _ => return None,
            }
            let result = problem.blocks[id].tasks[task].results[0];
            for successor in &problem.blocks[id].successors {
                let mut takers = successor.sources.iter().filter(|it| *it.1 == Some(result));
                let taker = takers.next().map(|it| it.0);
                let known = group.landings.insert(successor.block, taker);
                if takers.next().is_some() || known.is_some_and(|it| it != taker) {
                    return None;
                }
                let Some(taker) = taker.filter(|_| known.is_none()) else {
                    continue;
                };
                for &edge in &problem.blocks[successor.block].predecessors {
                    let (from, source) = (
                        &problem.blocks[edge.from],
                        problem.edge(edge).sources[taker]?,
                    );
                    let mut tasks = candidates(from).into_iter();
                    pending.push((
                        edge.from,
                        tasks.find(|&it| from.tasks[it].results[0] == source)?,
                    ));
                }
            }
        }
        Some(group)
    }

    /// What the blocks' least lengths say that it saves, unless that is too little.
    fn gain(&self, problem: &Problem, landing: &Choice, network: &Network) -> Option<Cost> {
        let (mut before, mut after, mut weight) = (0, 0, 0);
        for (&id, &task) in &self.issues {
            let block = &problem.blocks[id];
            let shortened = cut(&block.tasks[task], landing)
                .filter(|_| tied(block, Anchor::End, landing).is_none())?;
            let mut tasks = block.tasks.clone();
            tasks[task] = shortened;
            before += Cost::from(block.min_length) * block.weight;
            after += Cost::from(measure(&mut tasks, block, network)) * block.weight;
            weight += block.weight;
        }
        for (&id, &taker) in &self.landings {
            let block = &problem.blocks[id];
            if tied(block, Anchor::Start, landing)
                .is_some_and(|it| taker.is_some() || !is_same(it, landing))
            {
                return None;
            }
            let needed = landing.span + taker.map_or(0, |it| tail_of(block, it, landing, network));
            after += Cost::from(needed.saturating_sub(block.min_length)) * block.weight;
        }
        before
            .checked_sub(after)
            .filter(|&gain| gain > 0 && gain * RUNS_PER_CYCLE >= weight)
    }

    fn apply(self, problem: &mut Problem, landing: &Choice, network: &Network) {
        let mut example = None;
        for (&id, &task) in &self.issues {
            let block = &mut problem.blocks[id];
            let result = block.tasks[task].results[0];
            block.tasks[task] = cut(&block.tasks[task], landing).expect("it has been priced");
            let passed = block
                .successors
                .iter_mut()
                .flat_map(|it| it.sources.values_mut());
            passed.for_each(|it| *it = it.filter(|&it| it != result));
            block.values[result].live_out = false;
            example = Some(block.values[result]);
            remeasure(block, network);
        }
        let unread: ValueData = example.expect("a group is not empty");
        for (id, taker) in self.landings {
            let block = &mut problem.blocks[id];
            if tied(block, Anchor::Start, landing).is_none() {
                let result = match taker {
                    Some(value) => redefine(block, value),
                    None => block.values.push(unread),
                };
                add_landing(block, landing.clone(), Some(result), &[]);
                remeasure(block, network);
            }
        }
    }
}

/// The cycles from a value's landing to the block's end, at least.
fn tail_of(block: &BlockProblem, value: Local, landing: &Choice, network: &Network) -> u32 {
    let place = landing.landings[0].place;
    let tail = |task: &Task| {
        let delays = task
            .choices
            .keys()
            .map(|it| task.inputs_of(it, value, network).delay[place]);
        task.tail + delays.min().unwrap_or(0)
    };
    let readers = block.tasks.values().filter(|it| it.uses.contains(&value));
    // One that only passes through must still be moved to where it can stay.
    readers.map(tail).max().unwrap_or(1)
}
