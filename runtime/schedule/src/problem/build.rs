//! Turns a function of selected operations into a scheduling problem.

use super::access::Access;
use super::choices::Chooser;
use super::dependence::add_dependences;
use super::function::{BlockProblem, Clobbers, Problem, Successor, ValueData, weight_of};
use super::index::{Block, Local, ValueClass};
use super::lower_bound::min_length;
use super::network::{Network, ValueKind};
use super::place::{PlaceData, PlaceKind, RegisterSet, USABLE_REGISTERS, first_registers};
use super::task::{Binding, Task, Tasks};
use super::union_find::UnionFind;
use crate::settings::Objective;
use bowyer_machine::lir::{
    Alternative, BlockData, Callee, Exit, Function, Operation, Pin, Program, Value,
};
use bowyer_model::{Effect, Register, Target};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

impl Problem {
    pub fn new(
        program: &Program,
        function: &Function,
        target: &Target,
        network: &Network,
        objective: Objective,
    ) -> Result<Self, String> {
        let mut builder = Builder {
            program,
            function,
            target,
            network,
            live_ins: live_ins(function),
            classes: classes(function, network),
            locals: SecondaryMap::with_capacity(function.values.len()),
        };
        let blocks = function
            .blocks
            .keys()
            .map(|it| builder.block(it, objective));
        let blocks = blocks.collect::<Option<_>>().ok_or_else(|| {
            let (tile, name) = (&target.name, &function.name);
            format!("no unit of `{tile}` can hold the values of some operation of `{name}`")
        })?;
        let problem = Problem::from_blocks(blocks, objective);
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

impl Task {
    /// The task of a branch that reads no value.
    pub fn jump(form: &Alternative, target: &Target, network: &Network) -> Self {
        let operation = Operation {
            alternatives: [form.clone()].into(),
            result: None,
            outputs: SmallVec::new(),
            location: Default::default(),
            footprint: None,
        };
        let class_of = |_| Network::SCALARS;
        let choices = Chooser {
            target,
            network,
            class_of,
        }
        .choices(&operation);
        Task::bare(Effect::Branch, choices.into())
    }
}

struct Builder<'a> {
    program: &'a Program,
    function: &'a Function,
    target: &'a Target,
    network: &'a Network,
    live_ins: SecondaryMap<Block, Vec<Value>>,
    classes: PrimaryMap<Value, ValueClass>,
    /// The numbering of the block that is being built.
    locals: SecondaryMap<Value, Local>,
}

impl Builder<'_> {
    fn block(&mut self, block: Block, objective: Objective) -> Option<BlockProblem> {
        let (data, live_in) = (&self.function.blocks[block], &self.live_ins[block]);
        let results = data.operations.iter().flat_map(Operation::results);
        let mut values = PrimaryMap::new();
        for name in live_in.iter().copied().chain(results) {
            self.locals[name] = values.push(ValueData {
                name,
                is_param: false,
                width: self.function.values[name],
                state: self.function.states[name],
                class: self.classes[name],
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
        let tasks = data.operations.iter().map(|it| self.task(it));
        let mut tasks: Tasks = tasks.collect::<Option<_>>()?;
        add_dependences(&mut tasks, &data.operations);
        let successor = |(to, arguments)| self.successor(&data.exit, to, arguments);
        let (frequency, taken) = match objective {
            Objective::Time => (data.frequency, data.taken),
            _ => (1.0, 0.0),
        };
        Some(BlockProblem {
            live_in: live_in.len(),
            min_length: min_length(&mut tasks, &values, self.network),
            values,
            tasks,
            arrivals: arrivals.map(binding).collect(),
            pins: data.exit.pins().iter().map(binding).collect(),
            successors: successors(data).map(successor).collect(),
            weight: weight_of(frequency),
            taken: weight_of(taken),
            ..BlockProblem::default()
        })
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
                Exit::Call { callee, link, .. } => self.clobbers(callee, *link),
                _ => Clobbers::Nothing,
            },
        }
    }

    /// What a call writes: the registers that its callees may use, and its link.
    fn clobbers(&self, callee: &Callee, link: Option<Register>) -> Clobbers {
        let callees = self.program.callees(callee).iter();
        let all_limits = callees.map(|&id| &self.program.functions[id].register_limits);
        let written = |place: &PlaceData| match place.kind {
            PlaceKind::File(unit) => {
                let limits = all_limits.clone().map(|it| it.get(usize::from(unit)));
                let sets =
                    limits.map(|it| it.map_or(place.registers, |&it| first_registers(it.into())));
                sets.fold(0, |all, it| all | it)
            }
            _ => RegisterSet::MAX,
        };
        let mut written: PrimaryMap<_, _> = self.network.places.values().map(written).collect();
        if let Some(cell) = link.map(|it| self.network.cell_of(it)) {
            written[cell.place] |= cell.bit();
        }
        let mut places = self.network.places.iter();
        match places.any(|(place, it)| it.registers & !written[place] != 0) {
            true => Clobbers::Registers(written),
            false => Clobbers::Everything,
        }
    }

    fn task(&self, operation: &Operation) -> Option<Task> {
        let opcode = operation.alternatives[0].opcode;
        let effect = self.target.isa.operation(opcode).effect();
        let operands: SmallVec<[SmallVec<[Local; 3]>; 1]> = (operation.alternatives.iter())
            .map(|form| form.values().map(|value| self.locals[value]).collect())
            .collect();
        let chooser = Chooser {
            target: self.target,
            network: self.network,
            class_of: |value| self.classes[value],
        };
        let choices = Some(chooser.choices(operation)).filter(|it| !it.is_empty())?;
        let mut uses = operands[0].clone();
        uses.sort_unstable();
        uses.dedup();
        let may_fault = operation.may_fault(self.target);
        Some(Task {
            effect,
            can_speculate: operation.can_run_ahead(self.target),
            may_fault,
            access: Access::of(operation, self.target),
            choices: choices.into(),
            operands,
            uses,
            results: operation
                .results()
                .map(|value| self.locals[value])
                .collect(),
            has_result_register: operation.result.is_some(),
            after: SmallVec::new(),
            head: 0,
            tail: 1,
            anchor: None,
        })
    }
}

/// Values that phis join may share a spill slot, which is then as wide as the widest of them.
fn classes(function: &Function, network: &Network) -> PrimaryMap<Value, ValueClass> {
    let mut joined = UnionFind::new(function.values.len());
    for edge in function.blocks.values().flat_map(|it| it.exit.edges()) {
        for (&param, &argument) in function.blocks[edge.to].params.iter().zip(&edge.arguments) {
            let (a, b) = (joined.find(param), joined.find(argument));
            match function.values[a] < function.values[b] {
                true => joined.union(a, b),
                false => joined.union(b, a),
            }
        }
    }
    let class = |(value, &width)| {
        network.class_of(ValueKind {
            width,
            slot_width: function.values[joined.find(value)],
            state: function.states[value],
        })
    };
    function.values.iter().map(class).collect()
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
            for result in operation.results() {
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
