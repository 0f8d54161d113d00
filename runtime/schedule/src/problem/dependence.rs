//! Builds a block's dependence graph.

use super::index::TaskId;
use super::task::{Dependence, DependenceKind, Task, Tasks, Wait};
use bowyer_machine::lir::Operation;
use bowyer_model::Effect;
use cranelift_entity::{EntityRef, iter_entity_range};
use rustc_hash::FxHashMap;

/// Fills in what each task waits for. The tasks are those of `operations`, in order.
pub fn add_dependences(tasks: &mut Tasks, operations: &[Operation]) {
    let mut producers = FxHashMap::default();
    for (id, task) in tasks.iter_mut() {
        for &operand in &task.uses {
            if let Some(&(on, result)) = producers.get(&operand) {
                let kind = DependenceKind::Data { result, operand };
                task.after.push(Dependence { on, kind });
            }
        }
        producers
            .extend((task.results.iter().zip(0..)).map(|(&value, index)| (value, (id, index))));
    }
    order_prints(tasks);
    order_accesses(tasks, operations);
}

/// How `later` waits for `earlier` so that the output is right, even in a run that faults. A bundle
/// prints before anything in it faults, so a fault may share the cycle of the print before it.
pub fn output_order(earlier: &Task, later: &Task) -> Option<Wait> {
    match (earlier.effect, later.effect) {
        (Effect::Print, Effect::Print) => Some(Wait::Issued),
        (Effect::Print, _) => later.may_fault.then_some(Wait::NotBefore),
        (_, Effect::Print) => earlier.may_fault.then_some(Wait::Issued),
        _ => None,
    }
}

/// How a later access waits for an earlier one that it may overlap.
pub fn memory_order(earlier: Effect, later: Effect) -> Option<Wait> {
    match (earlier, later) {
        (Effect::Store, Effect::Load) => Some(Wait::Landed),
        (Effect::Store, Effect::Store) => Some(Wait::InOrder),
        (Effect::Load, Effect::Store) => Some(Wait::Issued),
        _ => None,
    }
}

fn order(task: &mut Task, on: TaskId, wait: Wait) {
    let kind = DependenceKind::Order(wait);
    task.after.push(Dependence { on, kind });
}

/// Applies [`output_order`] between each print and the tasks up to the prints before and after it.
fn order_prints(tasks: &mut Tasks) {
    let mut last_print = None;
    for later in tasks.keys() {
        let is_print = tasks[later].effect == Effect::Print;
        let candidates = match last_print {
            _ if is_print => last_print.unwrap_or_default()..later,
            Some(print) => print..TaskId::new(print.index() + 1),
            None => continue,
        };
        for on in iter_entity_range(candidates) {
            let reads_it = (tasks[on].results.iter()).any(|it| tasks[later].uses.contains(it));
            if let Some(wait) = output_order(&tasks[on], &tasks[later]).filter(|_| !reads_it) {
                order(&mut tasks[later], on, wait);
            }
        }
        last_print = is_print.then_some(later).or(last_print);
    }
}

/// Applies [`memory_order`], leaving out the dependences that follow from others.
///
/// Accesses are compared only within a batch of 128 stores, which keeps the work linear. The store
/// that ends a batch is a barrier: it waits for all of that batch, and all of the next waits for it.
fn order_accesses(tasks: &mut Tasks, operations: &[Operation]) {
    /// A bit for each store of the batch.
    type Stores = u128;
    // Each store comes with the stores that it follows, and each load with those that follow it.
    let mut stores: Vec<(TaskId, Stores)> = Vec::new();
    let mut loads: Vec<(TaskId, Stores)> = Vec::new();
    let mut has_barrier = false;
    for (id, task) in tasks.iter_mut() {
        let Some(wait) = memory_order(Effect::Store, task.effect) else {
            continue;
        };
        let is_barrier = task.effect == Effect::Store && stores.len() == Stores::BITS as usize;
        let overlaps = |on: TaskId| {
            is_barrier || operations[on.index()].overlap(&operations[id.index()], 0) == Some(0)
        };
        let mut follows = 0;
        for (bit, &(on, before)) in stores.iter().enumerate().rev() {
            if follows >> bit & 1 == 0 && (has_barrier && bit == 0 || overlaps(on)) {
                order(task, on, wait);
                follows |= before | 1 << bit;
            }
        }
        if task.effect == Effect::Load {
            loads.push((id, 0));
            continue;
        }
        for (on, later) in &mut loads {
            if *later & follows == 0 && overlaps(*on) {
                order(task, *on, Wait::Issued);
                *later |= Stores::unbounded_shl(1, stores.len() as u32);
            }
        }
        if is_barrier {
            (stores, loads, has_barrier, follows) = (Vec::new(), Vec::new(), true, 0);
        }
        stores.push((id, follows));
    }
}
