//! A block's operations with their choices of unit, and their order.

use super::network::{Network, Place};
use super::problem::Local;
use bowyer_machine::lir::{BlockData, Operation, Value};
use bowyer_model::{ClassId, Effect, Target, UnitId};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone)]
pub struct Task {
    pub effect: Effect,
    /// Running it when the program would not have can do no harm.
    pub is_harmless: bool,
    pub may_fault: bool,
    pub choices: Vec<Choice>,
    /// For each alternative, its value operands in order.
    pub operands: SmallVec<[SmallVec<[Local; 3]>; 1]>,
    /// The distinct values read.
    pub uses: SmallVec<[Local; 3]>,
    pub result: Option<Local>,
    /// The earlier tasks that this one waits for.
    pub after: SmallVec<[Dependence; 2]>,
    /// The task issues no earlier than this cycle.
    pub head: u32,
    /// The block lasts at least this many cycles from the task's issue.
    pub tail: u32,
}

#[derive(Clone, Copy)]
pub struct Choice {
    pub alternative: u8,
    pub unit: UnitId,
    pub resource: usize,
    /// Cycles until the result or the store lands; 1 where there is neither.
    pub latency: u32,
    pub reader: ClassId,
    pub result: Option<Place>,
}

#[derive(Clone, Copy)]
pub struct Dependence {
    pub on: usize,
    pub kind: Wait,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// For its result.
    Value,
    /// Until it has landed.
    Landed,
    /// Until the cycle after its issue.
    Issued,
    /// Issue after its issue, and land after it lands.
    InOrder,
    /// Issue in the same cycle or later.
    NotBefore,
}

impl Task {
    pub fn least_latency(&self) -> u32 {
        self.choices.iter().map(|c| c.latency).min().unwrap_or(1)
    }

    pub fn most_latency(&self) -> u32 {
        self.choices.iter().map(|c| c.latency).max().unwrap_or(1)
    }

    pub fn is_branch(&self) -> bool {
        self.effect == Effect::Branch
    }

    /// The sets of operands that outnumber the read ports. Of each, one must avoid the file.
    pub fn crowds(
        &self,
        alternative: u8,
        network: &Network,
    ) -> impl Iterator<Item = impl Iterator<Item = Local>> {
        let operands = &self.operands[usize::from(alternative)];
        let sets = (0..1u32 << operands.len())
            .filter(|set| set.count_ones() as usize == network.read_ports + 1);
        sets.map(move |set| {
            (0..operands.len())
                .filter(move |at| set >> at & 1 == 1)
                .map(|at| operands[at])
        })
    }

    /// The fewest cycles between the issues of `earlier` and this task.
    pub fn gap(&self, earlier: &Task, kind: Wait, network: &Network) -> u32 {
        match kind {
            Wait::NotBefore => 0,
            Wait::Issued | Wait::InOrder => 1,
            Wait::Landed => earlier.least_latency(),
            Wait::Value => {
                let mut least = u32::MAX;
                for from in &earlier.choices {
                    for to in &self.choices {
                        let delays = &network.reader(to.reader).delay;
                        least = least.min(from.latency + from.result.map_or(0, |p| delays[p]));
                    }
                    if least == 1 {
                        break;
                    }
                }
                least
            }
        }
    }
}

pub fn of_block(
    block: &BlockData,
    locals: &SecondaryMap<Value, Local>,
    target: &Target,
    network: &Network,
) -> Vec<Task> {
    let describe = |operation| describe(operation, locals, target, network);
    let mut tasks: Vec<Task> = block.operations.iter().map(describe).collect();
    let mut producers = FxHashMap::default();
    for (index, task) in tasks.iter_mut().enumerate() {
        let made = task.uses.iter().filter_map(|value| producers.get(value));
        task.after.extend(made.map(|&on| Dependence {
            on,
            kind: Wait::Value,
        }));
        producers.extend(task.result.map(|result| (result, index)));
    }
    order_prints(&mut tasks);
    order_effects(&mut tasks, &block.operations);
    tasks
}

/// How `later` waits for `earlier` so that the output is right, up to a fault too. A bundle's prints
/// are written before anything in it faults, so a fault may share the cycle of the print before it.
pub fn output_order(earlier: &Task, later: &Task) -> Option<Wait> {
    match (earlier.effect, later.effect) {
        (Effect::Print, Effect::Print) => Some(Wait::Issued),
        (Effect::Print, _) => later.may_fault.then_some(Wait::NotBefore),
        (_, Effect::Print) => earlier.may_fault.then_some(Wait::Issued),
        _ => None,
    }
}

/// Applies [`output_order`] between each print and the tasks up to the prints before and after it.
fn order_prints(tasks: &mut [Task]) {
    let mut last_print = None;
    for later in 0..tasks.len() {
        let is_print = tasks[later].effect == Effect::Print;
        let earlier = match last_print {
            _ if is_print => last_print.unwrap_or(0)..later,
            Some(print) => print..print + 1,
            None => 0..0,
        };
        for on in earlier {
            let reads_it = tasks[on].result.is_some_and(|it| tasks[later].uses.contains(&it));
            if let Some(kind) = output_order(&tasks[on], &tasks[later]).filter(|_| !reads_it) {
                tasks[later].after.push(Dependence { on, kind });
            }
        }
        last_print = is_print.then_some(later).or(last_print);
    }
}

/// How a later access waits for an earlier one that it may overlap.
pub fn order(earlier: Effect, later: Effect) -> Option<Wait> {
    match (earlier, later) {
        (Effect::Store, Effect::Load) => Some(Wait::Landed),
        (Effect::Store, Effect::Store) => Some(Wait::InOrder),
        (Effect::Load, Effect::Store) => Some(Wait::Issued),
        _ => None,
    }
}

/// Adds the waits between effects, leaving out those that follow from others.
///
/// Accesses are told apart within stretches of 128 stores. The store that ends one waits for
/// all of it, and all of the next waits for that store, which keeps the work linear.
fn order_effects(tasks: &mut [Task], operations: &[Operation]) {
    const STRETCH: usize = u128::BITS as usize;
    // Each store of the stretch with the set of those before it, and each load with those after it.
    let (mut stores, mut loads) = (Vec::<(usize, u128)>::new(), Vec::<(usize, u128)>::new());
    let mut has_barrier = false;
    for (index, task) in tasks.iter_mut().enumerate() {
        let Some(kind) = order(Effect::Store, task.effect) else {
            continue;
        };
        let is_barrier = task.effect == Effect::Store && stores.len() == STRETCH;
        let meets =
            |on: usize| is_barrier || operations[on].overlap(&operations[index], 0) == Some(0);
        let mut follows = 0;
        for (bit, &(on, before)) in stores.iter().enumerate().rev() {
            if follows >> bit & 1 == 0 && (has_barrier && bit == 0 || meets(on)) {
                task.after.push(Dependence { on, kind });
                follows |= before | 1 << bit;
            }
        }
        if task.effect == Effect::Load {
            loads.push((index, 0));
            continue;
        }
        for (on, later) in &mut loads {
            if *later & follows == 0 && meets(*on) {
                task.after.push(Dependence {
                    on: *on,
                    kind: Wait::Issued,
                });
                *later |= 1u128.unbounded_shl(stores.len() as u32);
            }
        }
        if is_barrier {
            (stores, loads, has_barrier, follows) = (Vec::new(), Vec::new(), true, 0);
        }
        stores.push((index, follows));
    }
}

fn describe(
    operation: &Operation,
    locals: &SecondaryMap<Value, Local>,
    target: &Target,
    network: &Network,
) -> Task {
    let effect = target
        .isa
        .operation(operation.alternatives[0].opcode)
        .effect();
    let lands = operation.result.is_some() || effect == Effect::Store;
    let mut choices = Vec::new();
    for (alternative, form) in operation.alternatives.iter().enumerate() {
        let placements = target.tables.placements_of(form.opcode);
        choices.extend(placements.iter().map(|placement| {
            Choice {
                alternative: alternative as u8,
                unit: placement.unit,
                resource: placement.resource.0.into(),
                latency: if lands { placement.latency.into() } else { 1 },
                reader: placement.operands,
                result: (operation.result.and(placement.result))
                    .map(|class| network.place_of(target.tables.class(class).members[0])),
            }
        }));
    }
    let operands: SmallVec<[SmallVec<[Local; 3]>; 1]> = (operation.alternatives.iter())
        .map(|form| form.values().map(|value| locals[value]).collect())
        .collect();
    // A form is pointless beside one on the same unit that is as quick and reads no more.
    let rank = |c: &Choice| (c.latency, operands[usize::from(c.alternative)].len());
    if operands.len() > 1 {
        let all = choices.clone();
        choices.retain(|c| {
            !all.iter().any(|other| {
                let better = (rank(other).1, other.alternative) < (rank(c).1, c.alternative);
                other.unit == c.unit && other.latency == c.latency && better
            })
        });
    }
    let mut uses = operands[0].clone();
    uses.sort_unstable();
    uses.dedup();
    let may_fault = operation.may_fault(target);
    Task {
        effect,
        is_harmless: effect == Effect::Pure && !may_fault,
        may_fault,
        choices,
        operands,
        uses,
        result: operation.result.map(|value| locals[value]),
        after: SmallVec::new(),
        head: 0,
        tail: 1,
    }
}
