//! Turns a function of selected operations into a scheduling problem.

use super::dependence::add_dependences;
use super::function::{BlockProblem, Clobbers, Problem, Successor, ValueData, weight_of};
use super::index::{Block, Local, Resource};
use super::lower_bound::min_length;
use super::network::{Network, USABLE_REGISTERS};
use super::task::{Binding, Choice, Task, Tasks};
use crate::settings::Objective;
use bowyer_machine::lir::{BlockData, Exit, Function, Operation, Pin, Value, Width};
use bowyer_model::{Effect, Target};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

impl Problem {
    pub fn new(
        function: &Function,
        target: &Target,
        network: &Network,
        objective: Objective,
    ) -> Result<Self, String> {
        let mut builder = Builder {
            function,
            target,
            network,
            live_ins: live_ins(function),
            locals: SecondaryMap::with_capacity(function.values.len()),
        };
        let blocks = function
            .blocks
            .keys()
            .map(|it| builder.block(it, objective));
        let problem = Problem::from_blocks(blocks.collect(), objective);
        let mut fixed = (problem.blocks.values()).flat_map(|it| it.arrivals.iter().chain(&it.pins));
        if fixed.any(|binding| binding.cell.index >= USABLE_REGISTERS) {
            return Err(format!(
                "`{}` has more than {USABLE_REGISTERS} arguments in one register file",
                function.name
            ));
        }
        Ok(problem)
    }
}

struct Builder<'a> {
    function: &'a Function,
    target: &'a Target,
    network: &'a Network,
    live_ins: SecondaryMap<Block, Vec<Value>>,
    /// The numbering of the block that is being built.
    locals: SecondaryMap<Value, Local>,
}

impl Builder<'_> {
    fn block(&mut self, block: Block, objective: Objective) -> BlockProblem {
        let (data, live_in) = (&self.function.blocks[block], &self.live_ins[block]);
        let results = data.operations.iter().filter_map(|it| it.result);
        let mut values = PrimaryMap::new();
        for name in live_in.iter().copied().chain(results) {
            self.locals[name] = values.push(ValueData {
                name,
                is_param: false,
                is_wide: self.function.values[name] == Width::Word,
                live_out: false,
            });
        }
        let is_live = |value: &Value| live_in.binary_search(value).is_ok();
        for &param in data.params.iter().filter(|param| is_live(param)) {
            values[self.locals[param]].is_param = true;
        }
        let binding = |pin: &Pin| Binding {
            value: self.locals[pin.value],
            cell: self.network.cell_of(pin.register),
        };
        let arrivals = data.arrivals.iter().filter(|pin| is_live(&pin.value));
        let mut tasks: Tasks = data.operations.iter().map(|it| self.task(it)).collect();
        add_dependences(&mut tasks, &data.operations);
        let successor = |(to, arguments)| self.successor(&data.exit, to, arguments);
        BlockProblem {
            values,
            live_in: live_in.len(),
            min_length: min_length(&mut tasks, self.network),
            tasks,
            arrivals: arrivals.map(binding).collect(),
            pins: data.exit.pins().iter().map(binding).collect(),
            successors: successors(data).map(successor).collect(),
            weight: match objective {
                Objective::Time => weight_of(data.frequency),
                _ => weight_of(1.0),
            },
            ..BlockProblem::default()
        }
    }

    fn successor(&self, exit: &Exit, block: Block, arguments: &[Value]) -> Successor {
        let (live, data) = (&self.live_ins[block], &self.function.blocks[block]);
        let local = |&value: &Value| Some(self.locals[value]);
        let mut sources: Vec<_> = live.iter().map(local).collect();
        let passed = data.params.iter().zip(arguments.iter().map(local));
        for (value, source) in passed.chain(data.arrivals.iter().map(|pin| (&pin.value, None))) {
            if let Ok(position) = live.binary_search(value) {
                sources[position] = source;
            }
        }
        Successor {
            block,
            sources: sources.into(),
            clobbers: match exit {
                Exit::Call { .. } => Clobbers::Everything,
                _ => Clobbers::Nothing,
            },
        }
    }

    fn task(&self, operation: &Operation) -> Task {
        let opcode = operation.alternatives[0].opcode;
        let effect = self.target.isa.operation(opcode).effect();
        let operands: SmallVec<[SmallVec<[Local; 3]>; 1]> = (operation.alternatives.iter())
            .map(|form| form.values().map(|value| self.locals[value]).collect())
            .collect();
        // A choice is pointless beside one on the same unit that is as quick and reads no more.
        let all = self.choices(operation, effect);
        let rank = |it: &Choice| (operands[usize::from(it.alternative)].len(), it.alternative);
        let is_dominated = |own: &Choice| {
            let is_alike = |it: &Choice| (it.unit, it.latency) == (own.unit, own.latency);
            operands.len() > 1 && all.iter().any(|it| is_alike(it) && rank(it) < rank(own))
        };
        let mut uses = operands[0].clone();
        uses.sort_unstable();
        uses.dedup();
        let may_fault = operation.may_fault(self.target);
        Task {
            effect,
            can_speculate: effect == Effect::Pure && !may_fault,
            may_fault,
            choices: all.iter().copied().filter(|it| !is_dominated(it)).collect(),
            operands,
            uses,
            result: operation.result.map(|value| self.locals[value]),
            after: SmallVec::new(),
            head: 0,
            tail: 1,
        }
    }

    fn choices(&self, operation: &Operation, effect: Effect) -> Vec<Choice> {
        let tables = &self.target.tables;
        let lands = operation.result.is_some() || effect == Effect::Store;
        let place = |class| self.network.place_of(tables.class(class).members[0]);
        let mut choices = Vec::new();
        for (form, alternative) in operation.alternatives.iter().zip(0..) {
            choices.extend(tables.placements_of(form.opcode).iter().map(|it| Choice {
                alternative,
                unit: it.unit,
                resource: Resource::from_u32(it.resource.0.into()),
                latency: if lands { it.latency.into() } else { 1 },
                inputs: it.operands,
                result: operation.result.and(it.result).map(place),
            }));
        }
        choices
    }
}

/// Where the block's values go next, with the arguments for that block's parameters.
fn successors(data: &BlockData) -> impl Iterator<Item = (Block, &[Value])> {
    let resume = match data.exit {
        Exit::Call { resume, .. } => Some((resume, &[][..])),
        _ => None,
    };
    let edges = data.exit.edges().map(|edge| (edge.to, &edge.arguments[..]));
    edges.chain(resume)
}

/// The values that are live on entry to each block, sorted, with its own parameters and arrivals.
/// Each value is followed backwards from its uses to its definition.
fn live_ins(function: &Function) -> SecondaryMap<Block, Vec<Value>> {
    let mut predecessors: SecondaryMap<Block, Vec<Block>> = SecondaryMap::new();
    let mut users: SecondaryMap<Value, SmallVec<[Block; 2]>> = SecondaryMap::new();
    // The defining block, and whether the definition is on entry to it.
    let mut definitions: SecondaryMap<Value, Option<(Block, bool)>> = SecondaryMap::new();
    for (block, data) in &function.blocks {
        let arrivals = data.arrivals.iter().map(|pin| pin.value);
        for value in data.params.iter().copied().chain(arrivals) {
            definitions[value] = Some((block, true));
        }
        for operation in &data.operations {
            for value in operation.alternatives[0].values() {
                users[value].push(block);
            }
            if let Some(result) = operation.result {
                definitions[result] = Some((block, false));
            }
        }
        for (to, arguments) in successors(data) {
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
            if definitions[value] == Some((block, false)) || live_ins[block].last() == Some(&value)
            {
                continue;
            }
            live_ins[block].push(value);
            if definitions[value] != Some((block, true)) {
                pending.extend_from_slice(&predecessors[block]);
            }
        }
    }
    live_ins
}
