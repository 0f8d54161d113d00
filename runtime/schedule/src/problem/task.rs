//! An operation to schedule: the ways to run it, and what it waits for.

use super::index::{ChoiceId, Local, Place, Resource, TaskId};
use super::network::{Cell, Network};
use bowyer_model::{ClassId, Effect, UnitId};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

pub type Tasks = PrimaryMap<TaskId, Task>;

#[derive(Clone)]
pub struct Task {
    pub effect: Effect,
    /// Running it when the program would not have can do no harm.
    pub can_speculate: bool,
    pub may_fault: bool,
    pub choices: PrimaryMap<ChoiceId, Choice>,
    /// For each alternative form, the operands that are values, in order.
    pub operands: SmallVec<[SmallVec<[Local; 3]>; 1]>,
    /// The distinct values that it reads.
    pub uses: SmallVec<[Local; 3]>,
    pub result: Option<Local>,
    /// The earlier tasks that it waits for.
    pub after: SmallVec<[Dependence; 2]>,
    /// It issues no earlier than this cycle.
    pub head: u32,
    /// The block lasts at least this many cycles from its issue.
    pub tail: u32,
}

/// One form of an operation on one unit.
#[derive(Clone, Copy)]
pub struct Choice {
    pub alternative: u8,
    pub unit: UnitId,
    pub resource: Resource,
    /// The cycles until the result or the store *lands*, which is when it can first be read. It is 1
    /// where there is neither.
    pub latency: u32,
    pub inputs: ClassId,
    pub result: Option<Place>,
}

/// A value in a register or spill slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Binding {
    pub value: Local,
    pub cell: Cell,
}

#[derive(Clone, Copy)]
pub struct Dependence {
    pub on: TaskId,
    pub kind: DependenceKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DependenceKind {
    /// The later task reads the result, which may have to be routed to it.
    Data,
    /// The two only have to keep their order.
    Order(Wait),
}

/// How long an operation waits for an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Until the result or the store has landed.
    Landed,
    /// Until the cycle after the issue.
    Issued,
    /// Likewise, and long enough to land later.
    InOrder,
    /// Only until the cycle of the issue.
    NotBefore,
}

impl DependenceKind {
    pub fn wait(self) -> Wait {
        match self {
            DependenceKind::Data => Wait::Landed,
            DependenceKind::Order(wait) => wait,
        }
    }

    /// The fewest cycles between the issues of two tasks with these latencies, routing aside.
    pub fn delay(self, earlier_latency: u32, later_latency: u32) -> u32 {
        match self.wait() {
            Wait::Landed => earlier_latency,
            Wait::Issued => 1,
            Wait::InOrder => 1 + earlier_latency.saturating_sub(later_latency),
            Wait::NotBefore => 0,
        }
    }

    /// The same, whatever the later task's latency.
    pub fn min_delay(self, earlier_latency: u32) -> u32 {
        self.delay(earlier_latency, u32::MAX)
    }
}

impl Choice {
    /// The cycles that its result takes from landing to the inputs of `reader`.
    pub fn route_to(&self, reader: &Choice, network: &Network) -> u32 {
        (self.result).map_or(0, |place| network.inputs(reader.inputs).delay[place])
    }
}

impl Task {
    pub fn min_latency(&self) -> u32 {
        self.choices.values().map(|c| c.latency).min().unwrap_or(1)
    }

    pub fn max_latency(&self) -> u32 {
        self.choices.values().map(|c| c.latency).max().unwrap_or(1)
    }

    pub fn is_branch(&self) -> bool {
        self.effect == Effect::Branch
    }

    /// The values that it reads or writes.
    pub fn values(&self) -> impl Iterator<Item = Local> + '_ {
        self.uses.iter().copied().chain(self.result)
    }

    pub fn reads(&self, choice: ChoiceId) -> &[Local] {
        &self.operands[usize::from(self.choices[choice].alternative)]
    }

    pub fn writes(&self, choice: ChoiceId) -> Option<Binding> {
        let (value, cell) = (self.result?, Cell::new(self.choices[choice].result?, 0));
        Some(Binding { value, cell })
    }

    /// The smallest sets of operands that outnumber the read ports. One of each must use a bypass.
    pub fn read_port_conflicts(
        &self,
        choice: ChoiceId,
        ports: usize,
    ) -> impl Iterator<Item = impl Iterator<Item = Local>> {
        let operands = self.reads(choice);
        let sets =
            (0..1u32 << operands.len()).filter(move |set| set.count_ones() == ports as u32 + 1);
        sets.map(move |set| {
            let members = (0..operands.len()).filter(move |at| set >> at & 1 == 1);
            members.map(|at| operands[at])
        })
    }

    /// The fewest cycles between the issues of `earlier` and this task on any units, with routing.
    pub fn gap(&self, earlier: &Task, kind: DependenceKind, network: &Network) -> u32 {
        if kind != DependenceKind::Data {
            return kind.min_delay(earlier.min_latency());
        }
        let mut least = u32::MAX;
        for from in earlier.choices.values() {
            for to in self.choices.values() {
                least = least.min(from.latency + from.route_to(to, network));
            }
            if least == 1 {
                break;
            }
        }
        least
    }
}
