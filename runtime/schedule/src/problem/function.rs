//! One function to schedule. Each block has its own numbering of the values that are live in it.

use super::access::Access;
use super::index::{Block, Local, Place, Resource, ValueClass, filled};
use super::network::Network;
use super::place::{Cell, RegisterSet};
use super::routes::Routes;
use super::task::{Binding, Task, Tasks};
use crate::settings::{Objective, Progress};
use bowyer_machine::lir::Value;
use bowyer_model::{StateId, Width};
use cranelift_entity::{EntityRef, Keys, PrimaryMap};
use smallvec::SmallVec;
use std::ops::Range;

/// A cost in fixed point, so that fractional frequencies add up exactly.
pub type Cost = u128;
/// The cost of one bundle that runs once, or of one instruction.
pub const COST_UNIT: Cost = 1 << 10;
const HIGHEST_FREQUENCY: f64 = 1e26;

pub fn weight_of(frequency: f64) -> Cost {
    (frequency.min(HIGHEST_FREQUENCY) * COST_UNIT as f64).round() as Cost
}

/// What is known of the least cost of a function.
#[derive(Clone, Copy, Default)]
pub struct CostRange {
    /// No schedule costs less.
    pub bound: Cost,
    /// The cost of the best schedule so far.
    pub cost: Cost,
}

impl Progress {
    pub(crate) fn total(functions: &[CostRange]) -> Self {
        let scaled = |cost: Cost| cost as f64 / COST_UNIT as f64;
        Progress {
            cost: scaled(functions.iter().map(|it| it.cost).sum()),
            lower_bound: scaled(functions.iter().map(|it| it.bound).sum()),
        }
    }
}

#[derive(Clone)]
pub struct Problem {
    pub blocks: PrimaryMap<Block, BlockProblem>,
    pub objective: Objective,
    /// The spill slots with lower numbers than this are named by pins.
    pub pinned_slots: u32,
}

#[derive(Clone, Default)]
pub struct BlockProblem {
    pub values: PrimaryMap<Local, ValueData>,
    /// How many of the values are live on entry.
    pub live_in: usize,
    pub tasks: Tasks,
    /// Values that are in a given cell on entry, such as a function's arguments.
    pub arrivals: Vec<Binding>,
    /// Values that must end in a given cell, such as a call's arguments.
    pub pins: Vec<Binding>,
    pub successors: SmallVec<[Successor; 2]>,
    pub predecessors: Vec<Edge>,
    /// What one bundle costs.
    pub weight: Cost,
    /// What one cycle of its branch's stall costs.
    pub taken: Cost,
    /// No schedule of the block is shorter.
    pub min_length: u32,
    /// The registers that are held throughout by values left out of the problem.
    pub reserved: Vec<Cell>,
    pub surroundings: Surroundings,
}

/// Where a block is a window cut from a longer one, the instructions that straddle its ends.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub is_window: bool,
    /// The cycle by which everything issued before the window has landed.
    pub last_landing: u32,
    /// How many cycles before the end the first instruction issues that outlasts the window.
    pub first_issue: u32,
    pub landings: Vec<(Binding, Moment)>,
    /// What is read so many cycles before the end.
    pub reads: Vec<(Binding, u32)>,
    /// How much of which resources is taken.
    pub busy: Vec<(Resource, u16, Moment)>,
    /// The accesses that issue so many cycles before the end.
    pub accesses: Vec<(Access, u32)>,
}

/// A cycle of a block whose length may change.
#[derive(Clone, Copy)]
pub enum Moment {
    AfterStart(u32),
    BeforeEnd(u32),
}

impl Moment {
    pub fn cycle(self, length: u32) -> u32 {
        match self {
            Moment::AfterStart(cycles) => cycles,
            Moment::BeforeEnd(cycles) => length - cycles,
        }
    }
}

#[derive(Clone, Copy)]
pub struct ValueData {
    pub name: Value,
    /// It is a phi of this block.
    pub is_param: bool,
    pub width: Width,
    /// The state that it may lie in.
    pub state: Option<StateId>,
    pub class: ValueClass,
    pub live_out: bool,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: Block,
    /// Its position among the successors of `from`.
    position: usize,
}

#[derive(Clone)]
pub struct Successor {
    pub block: Block,
    /// For each value that is live on entry there, its source here. An arrival has none.
    pub sources: PrimaryMap<Local, Option<Local>>,
    pub clobbers: Clobbers,
}

/// What happens to the registers along an edge. Memory always keeps its contents.
#[derive(Clone, PartialEq)]
pub enum Clobbers {
    Nothing,
    /// The edge is a call that may write every register.
    Everything,
    /// The edge is another call, or stands for a pipelined loop. It writes these registers of files and
    /// states, and all result registers and buses.
    Registers(PrimaryMap<Place, RegisterSet>),
}

impl Successor {
    pub fn loses_all_registers(&self) -> bool {
        self.clobbers == Clobbers::Everything
    }

    /// The values that pass along the edge.
    pub fn passed(&self) -> impl Iterator<Item = Local> + '_ {
        self.sources.values().flatten().copied()
    }

    /// The registers of a place that keep their values along the edge.
    pub fn preserved(&self, place: Place, network: &Network) -> RegisterSet {
        match &self.clobbers {
            _ if place == network.memory => RegisterSet::MAX,
            Clobbers::Nothing => RegisterSet::MAX,
            Clobbers::Registers(written) if !network.is_transient(place) => !written[place],
            _ => 0,
        }
    }
}

impl Problem {
    /// Works out the predecessors and the live-out values from the successors and pins.
    pub fn from_blocks(mut blocks: PrimaryMap<Block, BlockProblem>, objective: Objective) -> Self {
        for block in blocks.values_mut() {
            block.predecessors.clear();
            block.values.values_mut().for_each(|it| it.live_out = false);
            let passed = block.successors.iter().flat_map(Successor::passed);
            for value in passed.chain(block.pins.iter().map(|pin| pin.value)) {
                block.values[value].live_out = true;
            }
        }
        for from in blocks.keys() {
            for position in 0..blocks[from].successors.len() {
                let to = blocks[from].successors[position].block;
                blocks[to].predecessors.push(Edge { from, position });
            }
        }
        Problem {
            blocks,
            objective,
            pinned_slots: 0,
        }
    }

    pub fn all_blocks(&self) -> Range<Block> {
        Block::new(0)..self.blocks.next_key()
    }

    pub fn edge(&self, edge: Edge) -> &Successor {
        &self.blocks[edge.from].successors[edge.position]
    }

    /// What the block costs at least, going by its operations alone.
    pub fn min_cost(&self, block: Block) -> Cost {
        let block = &self.blocks[block];
        match self.objective {
            Objective::Instructions => block.tasks.len() as Cost * COST_UNIT,
            _ => Cost::from(block.min_length) * block.weight + block.min_stall_cost(),
        }
    }

    /// What one more bundle of the block costs, or one more instruction if those are counted.
    pub fn cost_step(&self, block: Block) -> Cost {
        match self.objective {
            Objective::Instructions => COST_UNIT,
            _ => self.blocks[block].weight.max(1),
        }
    }

    pub fn task_count(&self) -> usize {
        self.blocks.values().map(|block| block.tasks.len()).sum()
    }

    /// The values that the block passes to the phis of its successors.
    pub fn phi_arguments(&self, block: Block) -> impl Iterator<Item = Local> + '_ {
        self.blocks[block].successors.iter().flat_map(|successor| {
            let values = self.blocks[successor.block].values.values();
            let sources = successor.sources.values().zip(values);
            sources.filter_map(|(source, value)| source.filter(|_| value.is_param))
        })
    }
}

impl BlockProblem {
    pub fn live_ins(&self) -> Keys<Local> {
        Keys::with_len(self.live_in)
    }

    pub fn is_live_in(&self, value: Local) -> bool {
        value.index() < self.live_in
    }

    /// How many of its tasks, which come first, are landings.
    pub fn landings(&self) -> usize {
        self.tasks.values().take_while(|it| it.is_landing()).count()
    }

    pub fn is_arrival(&self, value: Local) -> bool {
        self.arrivals.iter().any(|arrival| arrival.value == value)
    }

    pub fn per_value<T: Clone>(&self, value: T) -> PrimaryMap<Local, T> {
        filled(self.values.len(), value)
    }

    /// The part of the tile that the value can use.
    pub fn routes<'n>(&self, value: Local, network: &'n Network) -> &'n Routes {
        network.routes(self.values[value].class)
    }

    /// The cycles that a task spends, on its best unit, on routes from and to the given homes.
    pub fn detour(
        &self,
        task: &Task,
        home_of: impl Fn(Local) -> Option<Place>,
        network: &Network,
    ) -> u32 {
        let detours = task.choices.keys().map(|choice| {
            let operands = task.inputs(choice, network);
            let fetches = operands.filter_map(|(value, it)| Some(it.delay[home_of(value)?]));
            let saves = task.writes(choice).filter_map(|(value, landing)| {
                Some(
                    self.routes(value, network)
                        .distance(landing.place, home_of(value)?),
                )
            });
            fetches.max().unwrap_or(0) + saves.sum::<u32>()
        });
        detours.min().unwrap_or(0)
    }

    /// What the stalls of its branch cost, in that branch's quickest form.
    pub fn min_stall_cost(&self) -> Cost {
        self.stall_cost(|branch| branch.least(|choice| choice.stall))
    }

    pub fn max_stall_cost(&self) -> Cost {
        self.stall_cost(|branch| branch.most(|choice| choice.stall))
    }

    fn stall_cost(&self, stall: impl Fn(&Task) -> u32) -> Cost {
        let last = self.tasks.last();
        last.map_or(0, |(_, task)| self.taken * Cost::from(stall(task)))
    }

    /// The operands of all the tasks.
    pub fn uses(&self) -> impl Iterator<Item = Local> + '_ {
        self.tasks.values().flat_map(|it| it.uses.iter().copied())
    }

    pub fn reserved_in(&self, place: Place) -> impl Iterator<Item = Cell> + '_ {
        (self.reserved.iter().copied()).filter(move |cell| cell.place == place)
    }

    /// What is put in a given cell from outside, each with its cycle if the block has this length.
    pub fn timed_arrivals(&self, length: u32) -> impl Iterator<Item = (Binding, u32)> + '_ {
        let on_entry = self.arrivals.iter().map(|&arrival| (arrival, 0));
        let landings = self.surroundings.landings.iter();
        on_entry.chain(landings.map(move |&(it, at)| (it, at.cycle(length))))
    }

    /// What is read from a given cell from outside, each with its cycles before the end.
    pub fn timed_pins(&self) -> impl Iterator<Item = (Binding, u32)> + '_ {
        let on_exit = self.pins.iter().map(|&pin| (pin, 0));
        on_exit.chain(self.surroundings.reads.iter().copied())
    }
}
