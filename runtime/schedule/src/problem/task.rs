//! An operation to schedule: the ways to run it, and what it waits for.

use super::access::Access;
use super::index::{ChoiceId, InputsId, Local, Place, Resource, TaskId};
use super::network::Network;
use super::place::Cell;
use super::reservation::Reservation;
use super::routes::Inputs;
use bowyer_model::{Effect, UnitId};
use cranelift_entity::PrimaryMap;
use smallvec::{SmallVec, smallvec};

pub type Tasks = PrimaryMap<TaskId, Task>;

#[derive(Clone)]
pub struct Task {
    pub effect: Effect,
    /// Running it when the program would not have can do no harm.
    pub can_speculate: bool,
    pub may_fault: bool,
    /// Present if it takes a bank of local memory.
    pub access: Option<Access>,
    pub choices: PrimaryMap<ChoiceId, Choice>,
    /// For each alternative form, the operands that are values, in order.
    pub operands: SmallVec<[SmallVec<[Local; 3]>; 1]>,
    /// The distinct values that it reads.
    pub uses: SmallVec<[Local; 3]>,
    /// The values that it writes. That for the result register comes first. The others are its
    /// *destinations*, for each of which the schedule picks a register of a file or a state.
    pub results: SmallVec<[Local; 2]>,
    pub has_result_register: bool,
    /// The earlier tasks that it waits for.
    pub after: SmallVec<[Dependence; 2]>,
    /// It issues no earlier than this cycle.
    pub head: u32,
    /// The block lasts at least this many cycles from its issue.
    pub tail: u32,
    pub anchor: Option<Anchor>,
}

/// Ties one half of an operation that is [in flight](super::flights) across a border to that border.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Anchor {
    /// It issues in the block's first cycle. It is no instruction, but the rest of one from the block before.
    Start,
    /// Its span ends with the block.
    End,
}

/// One form of an operation on one unit.
#[derive(Clone, PartialEq)]
pub struct Choice {
    pub alternative: u8,
    pub unit: UnitId,
    /// The subunit that it issues on.
    pub resource: Resource,
    pub reservation: Reservation,
    /// The cycles until its result register or its store *lands*, which is when it can first be read.
    /// It is 1 where there is neither.
    pub latency: u32,
    /// The cycles until everything has landed and all its resources are free.
    pub span: u32,
    /// The cycles that the tile stands still if this is a branch and it is taken.
    pub stall: u32,
    /// For each operand that is a value.
    pub inputs: SmallVec<[InputsId; 4]>,
    /// For each result.
    pub landings: SmallVec<[Landing; 2]>,
}

/// Where a result lands, and how many cycles after the issue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Landing {
    pub place: Place,
    pub latency: u32,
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
    /// The later task reads the result with this index as `operand`, which may take a route.
    Data { result: u8, operand: Local },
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

impl Choice {
    /// For how many cycles it keeps its subunit busy.
    pub fn occupancy(&self) -> u32 {
        self.reservation.total(self.resource)
    }
}

impl Wait {
    /// The fewest cycles between the issues of two operations with these latencies.
    pub fn delay(self, earlier_latency: u32, later_latency: u32) -> u32 {
        match self {
            Wait::Landed => earlier_latency,
            Wait::Issued => 1,
            Wait::InOrder => 1 + earlier_latency.saturating_sub(later_latency),
            Wait::NotBefore => 0,
        }
    }
}

impl DependenceKind {
    pub fn is_data(self) -> bool {
        matches!(self, DependenceKind::Data { .. })
    }

    pub fn wait(self) -> Wait {
        match self {
            DependenceKind::Data { .. } => Wait::Landed,
            DependenceKind::Order(wait) => wait,
        }
    }

    /// The fewest cycles between the issue of `earlier` and that of a task with this latency,
    /// routing aside.
    pub fn delay(self, earlier: &Choice, later_latency: u32) -> u32 {
        match self {
            DependenceKind::Data { result, .. } => earlier.landings[usize::from(result)].latency,
            DependenceKind::Order(wait) => wait.delay(earlier.latency, later_latency),
        }
    }

    /// The same, whatever the earlier task's choice and the later one's latency.
    pub fn min_delay(self, earlier: &Task) -> u32 {
        let delays = earlier.choices.values().map(|it| self.delay(it, u32::MAX));
        delays.min().unwrap_or(0)
    }
}

impl Task {
    /// One that reads and writes no value, and may not run ahead.
    pub fn bare(effect: Effect, choices: PrimaryMap<ChoiceId, Choice>) -> Self {
        Task {
            effect,
            can_speculate: false,
            may_fault: false,
            access: None,
            choices,
            operands: smallvec![smallvec![]],
            uses: smallvec![],
            results: smallvec![],
            has_result_register: false,
            after: smallvec![],
            head: 0,
            tail: 1,
            anchor: None,
        }
    }

    /// The least of some figure over all its choices.
    pub fn least(&self, figure: impl Fn(&Choice) -> u32) -> u32 {
        self.choices.values().map(figure).min().unwrap_or(0)
    }

    pub fn most(&self, figure: impl Fn(&Choice) -> u32) -> u32 {
        self.choices.values().map(figure).max().unwrap_or(0)
    }

    pub fn min_latency(&self) -> u32 {
        self.least(|choice| choice.latency)
    }

    pub fn max_latency(&self) -> u32 {
        self.most(|choice| choice.latency)
    }

    pub fn min_span(&self) -> u32 {
        self.least(|choice| choice.span)
    }

    pub fn is_branch(&self) -> bool {
        self.effect == Effect::Branch
    }

    /// Whether its cycle is counted from the block's end.
    pub fn is_closing(&self) -> bool {
        self.is_branch() || self.anchor == Some(Anchor::End)
    }

    pub fn is_landing(&self) -> bool {
        self.anchor == Some(Anchor::Start)
    }

    /// The results that go to destinations.
    pub fn outputs(&self) -> &[Local] {
        &self.results[usize::from(self.has_result_register)..]
    }

    pub fn has_destinations(&self) -> bool {
        !self.outputs().is_empty()
    }

    /// Whether it may not issue on several units at once. Any other task may, to save a route.
    pub fn runs_once(&self) -> bool {
        let is_request = self.effect == Effect::Print && self.has_result_register;
        is_request || self.has_destinations() || self.access.is_some() || self.anchor.is_some()
    }

    /// The values that it reads or writes.
    pub fn values(&self) -> impl Iterator<Item = Local> + '_ {
        self.uses.iter().chain(&self.results).copied()
    }

    pub fn reads(&self, choice: ChoiceId) -> &[Local] {
        &self.operands[usize::from(self.choices[choice].alternative)]
    }

    /// Each operand that is a value, with where it can be read from.
    pub fn inputs<'a>(
        &'a self,
        choice: ChoiceId,
        network: &'a Network,
    ) -> impl Iterator<Item = (Local, &'a Inputs)> + Clone {
        let inputs = self.choices[choice].inputs.iter();
        (self.reads(choice).iter().copied()).zip(inputs.map(|&it| network.inputs(it)))
    }

    /// Where one of its `uses` can be read from, as the first operand that it is.
    #[inline]
    pub fn inputs_of<'a>(
        &self,
        choice: ChoiceId,
        value: Local,
        network: &'a Network,
    ) -> &'a Inputs {
        let position = self.reads(choice).iter().position(|&it| it == value);
        network.inputs(self.choices[choice].inputs[position.unwrap_or(0)])
    }

    pub fn writes(&self, choice: ChoiceId) -> impl Iterator<Item = (Local, Landing)> + '_ {
        (self.results.iter().copied()).zip(self.choices[choice].landings.iter().copied())
    }

    pub fn destinations(&self, choice: ChoiceId) -> impl Iterator<Item = (Local, Landing)> + '_ {
        self.writes(choice).skip(self.has_result_register.into())
    }

    /// The smallest sets of operands that outnumber the read ports. One of each must use a bypass.
    pub fn read_port_conflicts<'a>(
        &'a self,
        choice: ChoiceId,
        network: &'a Network,
    ) -> impl Iterator<Item = impl Iterator<Item = (Local, &'a Inputs)>> {
        let operands = self.inputs(choice, network);
        let operands = operands.filter(|(_, inputs)| inputs.file.is_some());
        let size = network.read_ports as u32 + 1;
        let sets = (0..1u32 << operands.clone().count()).filter(move |it| it.count_ones() == size);
        sets.map(move |set| {
            let members = operands.clone().enumerate();
            members.filter_map(move |(at, operand)| (set >> at & 1 == 1).then_some(operand))
        })
    }

    /// For any choice of an earlier task, the fewest cycles from its issue to that of this `choice`,
    /// with routing.
    pub fn gap_before(
        &self,
        choice: ChoiceId,
        kind: DependenceKind,
        network: &Network,
    ) -> impl Fn(&Choice) -> u32 {
        let read = match kind {
            DependenceKind::Data { result, operand } => Some((
                usize::from(result),
                self.inputs_of(choice, operand, network),
            )),
            DependenceKind::Order(_) => None,
        };
        move |earlier| match read {
            Some((result, inputs)) => {
                let Landing { place, latency } = earlier.landings[result];
                latency + inputs.delay[place]
            }
            None => kind.delay(earlier, u32::MAX),
        }
    }

    /// The same on any units.
    pub fn gap(&self, earlier: &Task, kind: DependenceKind, network: &Network) -> u32 {
        if !kind.is_data() {
            return kind.min_delay(earlier);
        }
        let mut least = u32::MAX;
        for to in self.choices.keys() {
            least = least.min(earlier.least(self.gap_before(to, kind, network)));
            if least == 1 {
                break;
            }
        }
        least
    }
}
