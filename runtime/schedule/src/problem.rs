//! One function as the engines see it: each block with its own numbering of the values alive in it.

use super::network::{Network, Place, Spot, USABLE_REGISTERS};
use super::tasks::{self, Task};
use super::{Objective, floor};
use bowyer_machine::lir::{Block, BlockData, Exit, Function, Pin, Value, Width};
use bowyer_model::Target;
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

/// A value's number within one block. The values alive on entry come first.
pub type Local = usize;

/// A cost in fixed point, so that fractional frequencies add up exactly.
pub type Cost = u128;
pub const COST_UNIT: Cost = 1 << 10;
const HIGHEST_FREQUENCY: f64 = 1e26;

/// A value in a register or slot, at the border of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fact {
    pub value: Local,
    pub spot: Spot,
}

#[derive(Clone)]
pub struct Problem {
    pub blocks: Vec<BlockProblem>,
    pub objective: Objective,
    /// The spill slots below this one are named by pins.
    pub pinned_slots: u32,
}

pub fn weight_of(frequency: f64) -> Cost {
    (frequency.min(HIGHEST_FREQUENCY) * COST_UNIT as f64).round() as Cost
}

#[derive(Clone, Default)]
pub struct BlockProblem {
    pub values: Vec<ValueData>,
    pub live_in: usize,
    pub tasks: Vec<Task>,
    /// Values that are in a given spot on entry, whatever the predecessors do.
    pub arrivals: Vec<Fact>,
    /// Values that must end in a given spot, whatever the successors need.
    pub pins: Vec<Fact>,
    pub successors: SmallVec<[Successor; 2]>,
    /// Each with the index of this block among its successors.
    pub predecessors: Vec<(usize, usize)>,
    /// What one bundle costs.
    pub weight: Cost,
    /// No schedule of the block is shorter.
    pub floor: u32,
    /// Registers that values left out of the problem hold throughout.
    pub reserved: Vec<Spot>,
    pub frame: Frame,
}

/// Where a block is a window of a longer one, the instructions that straddle its ends.
#[derive(Clone, Default)]
pub struct Frame {
    pub is_window: bool,
    /// The cycle by which everything issued before the window has landed.
    pub lead: u32,
    /// What lands in the given cycle.
    pub inbound: Vec<(Fact, u32)>,
    /// What is read, and which resources are taken, so many cycles before the end.
    pub outbound: Vec<(Fact, u32)>,
    pub busy: Vec<(usize, u32)>,
}

#[derive(Clone, Copy)]
pub struct ValueData {
    pub name: Value,
    pub is_param: bool,
    pub is_wide: bool,
    pub live_out: bool,
}

#[derive(Clone)]
pub struct Successor {
    pub block: usize,
    /// For each value alive on entry there, its source here; none for an arrival.
    pub sources: Vec<Option<Local>>,
    /// Only memory survives the edge.
    pub is_call: bool,
    /// Where the edge stands for a pipelined loop, the file registers of each place that it writes.
    pub clobbered: Vec<u64>,
}

impl Successor {
    pub fn keeps_all(&self) -> bool {
        !self.is_call && self.clobbered.is_empty()
    }

    /// The registers of a place that keep their values along the edge.
    pub fn survivors(&self, place: Place, network: &Network) -> u64 {
        match self.clobbered.get(place) {
            _ if self.keeps_all() || place == network.memory => u64::MAX,
            Some(clobbered) if network.is_file(place) => !clobbered,
            _ => 0,
        }
    }
}

impl Problem {
    pub fn new(
        function: &Function,
        target: &Target,
        network: &Network,
        objective: Objective,
    ) -> Result<Self, String> {
        let live_ins = live_ins(function);
        let mut locals = SecondaryMap::with_capacity(function.values.len());
        let mut blocks = Vec::with_capacity(function.blocks.len());
        for (block, data) in &function.blocks {
            let results = data.operations.iter().filter_map(|op| op.result);
            let names = live_ins[block].iter().copied().chain(results);
            let mut values: Vec<ValueData> = (names.enumerate())
                .map(|(local, name)| {
                    locals[name] = local;
                    ValueData {
                        name,
                        is_param: false,
                        is_wide: function.values[name] == Width::Word,
                        live_out: false,
                    }
                })
                .collect();
            let is_live = |value: &Value| live_ins[block].binary_search(value).is_ok();
            for &param in data.params.iter().filter(|param| is_live(param)) {
                values[locals[param]].is_param = true;
            }
            let fact = |pin: &Pin| Fact {
                value: locals[pin.value],
                spot: network.spot_of(pin.register),
            };
            let arrivals = data.arrivals.iter().filter(|pin| is_live(&pin.value));
            let frequency = match objective {
                Objective::Time => data.frequency,
                _ => 1.0,
            };
            let mut problem = BlockProblem {
                live_in: live_ins[block].len(),
                tasks: tasks::of_block(data, &locals, target, network),
                arrivals: arrivals.map(fact).collect(),
                pins: data.exit.pins().iter().map(fact).collect(),
                successors: successors(function, data, &live_ins, &locals),
                weight: weight_of(frequency),
                values,
                ..BlockProblem::default()
            };
            let mut fixed = problem.arrivals.iter().chain(&problem.pins);
            if fixed.any(|fact| fact.spot.index >= USABLE_REGISTERS) {
                return Err(format!(
                    "`{}` has more than {USABLE_REGISTERS} arguments in one register file",
                    function.name
                ));
            }
            problem.mark_live_out();
            problem.floor = floor::of_block(&mut problem.tasks, network);
            blocks.push(problem);
        }
        Ok(Problem::linked(blocks, objective))
    }

    /// Fills in the predecessors from the successors.
    pub fn linked(mut blocks: Vec<BlockProblem>, objective: Objective) -> Self {
        blocks
            .iter_mut()
            .for_each(|block| block.predecessors.clear());
        for from in 0..blocks.len() {
            for edge in 0..blocks[from].successors.len() {
                let to = blocks[from].successors[edge].block;
                blocks[to].predecessors.push((from, edge));
            }
        }
        Problem {
            blocks,
            objective,
            pinned_slots: 0,
        }
    }

    /// What the block costs at least.
    pub fn floor_of(&self, block: usize) -> Cost {
        let block = &self.blocks[block];
        match self.objective {
            Objective::Instructions => block.tasks.len() as Cost * COST_UNIT,
            _ => Cost::from(block.floor) * block.weight,
        }
    }

    pub fn floor(&self) -> Cost {
        (0..self.blocks.len()).map(|b| self.floor_of(b)).sum()
    }

    pub fn edge(&self, (from, edge): (usize, usize)) -> &Successor {
        &self.blocks[from].successors[edge]
    }
}

impl BlockProblem {
    /// Each with its cycle.
    pub fn timed_arrivals(&self) -> impl Iterator<Item = (Fact, u32)> + '_ {
        self.arrivals
            .iter()
            .map(|&fact| (fact, 0))
            .chain(self.frame.inbound.iter().copied())
    }

    /// Each with its cycles before the end.
    pub fn timed_pins(&self) -> impl Iterator<Item = (Fact, u32)> + '_ {
        self.pins
            .iter()
            .map(|&fact| (fact, 0))
            .chain(self.frame.outbound.iter().copied())
    }

    pub fn mark_live_out(&mut self) {
        self.values
            .iter_mut()
            .for_each(|value| value.live_out = false);
        let passed = self
            .successors
            .iter()
            .flat_map(|s| s.sources.iter().flatten());
        for &value in passed.chain(self.pins.iter().map(|pin| &pin.value)) {
            self.values[value].live_out = true;
        }
    }
}

fn successors(
    function: &Function,
    data: &BlockData,
    live_ins: &SecondaryMap<Block, Vec<Value>>,
    locals: &SecondaryMap<Value, Local>,
) -> SmallVec<[Successor; 2]> {
    let successor = |(to, arguments): (Block, &[Value])| {
        let live = &live_ins[to];
        let mut sources: Vec<_> = live.iter().map(|&value| Some(locals[value])).collect();
        let params = function.blocks[to].params.iter().zip(arguments);
        let passed = params.map(|(param, &argument)| (param, Some(locals[argument])));
        let arrived = function.blocks[to].arrivals.iter();
        for (value, source) in passed.chain(arrived.map(|pin| (&pin.value, None))) {
            if let Ok(local) = live.binary_search(value) {
                sources[local] = source;
            }
        }
        Successor {
            block: to.index(),
            sources,
            is_call: matches!(data.exit, Exit::Call { .. }),
            clobbered: Vec::new(),
        }
    };
    flows(data).map(successor).collect()
}

/// Where the block's values go next, with the arguments for that block's parameters.
fn flows(data: &BlockData) -> impl Iterator<Item = (Block, &[Value])> {
    let resume = match data.exit {
        Exit::Call { resume, .. } => Some((resume, &[][..])),
        _ => None,
    };
    let edges = data.exit.edges().map(|edge| (edge.to, &edge.arguments[..]));
    edges.chain(resume)
}

/// The values alive on entry to each block, its own parameters and arrivals included, in order.
fn live_ins(function: &Function) -> SecondaryMap<Block, Vec<Value>> {
    let mut predecessors: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    let mut users: SecondaryMap<Value, SmallVec<[Block; 2]>> = SecondaryMap::new();
    // The defining block, and whether the definition is on entry to it.
    let mut origins: SecondaryMap<Value, Option<(Block, bool)>> = SecondaryMap::new();
    for (block, data) in &function.blocks {
        let arrivals = data.arrivals.iter().map(|pin| pin.value);
        for value in data.params.iter().copied().chain(arrivals) {
            origins[value] = Some((block, true));
        }
        for operation in &data.operations {
            for value in operation.alternatives[0].values() {
                users[value].push(block);
            }
            if let Some(result) = operation.result {
                origins[result] = Some((block, false));
            }
        }
        for (to, arguments) in flows(data) {
            predecessors[to].push(block);
            arguments.iter().for_each(|&value| users[value].push(block));
        }
        for pin in data.exit.pins() {
            users[pin.value].push(block);
        }
    }
    let mut live_ins: SecondaryMap<Block, Vec<Value>> = SecondaryMap::new();
    for (value, pending) in users.iter_mut() {
        while let Some(block) = pending.pop() {
            if origins[value] == Some((block, false)) || live_ins[block].last() == Some(&value) {
                continue;
            }
            live_ins[block].push(value);
            if origins[value] != Some((block, true)) {
                pending.extend_from_slice(&predecessors[block]);
            }
        }
    }
    live_ins
}
