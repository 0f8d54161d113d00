//! Which facts about a function's parameters would speed up its loops, or those of its callees.

use super::call_graph::Reachable;
use super::control_flow::ControlFlow;
use super::definitions::Definitions;
use super::effects::{Effect, ordinary_access};
use bowyer_ir::{Binary, Block, Function, FunctionId, Inst, Op, Operand, Program, Value};
use bowyer_model::Isa;
use cranelift_entity::{EntitySet, SecondaryMap};

#[derive(Clone, Copy, Default)]
pub struct Demand {
    /// It bounds a loop, or is a stride, a shift count or a divisor in one.
    pub constant: bool,
    /// It is part of an address that varies in a loop.
    pub address: bool,
    /// The same, for the address of a store.
    pub stored: bool,
    /// It points to a field that is wanted as a constant, and that is one in some calls.
    pub instance: bool,
}

pub type Demands = SecondaryMap<FunctionId, Vec<Demand>>;

/// For each function, a demand for each parameter. `is_field` tells the loads, by their results, that
/// give a constant in some calls.
pub fn find(
    program: &Program,
    reachable: &Reachable,
    isa: &Isa,
    is_field: impl Fn(FunctionId, Value) -> bool,
) -> Demands {
    let mut demands = Demands::new();
    for &id in &reachable.functions {
        let function = &program.functions[id];
        let mut wanted = Wanted::default();
        wanted.add_loops(function, isa);
        for call in function.insts() {
            if let Some(callee) = call.callee() {
                let passed = call.args[1..].iter().zip(&demands[callee]);
                passed.for_each(|(&arg, &demand)| wanted.add(arg, demand));
            }
        }
        demands[id] = wanted.of_params(function, |result| is_field(id, result));
    }
    demands
}

/// The operands for which each kind of demand holds.
#[derive(Default)]
struct Wanted {
    constants: Vec<Operand>,
    addresses: Vec<Operand>,
    stored: Vec<Operand>,
    instances: Vec<Operand>,
}

impl Wanted {
    fn add(&mut self, operand: Operand, demand: Demand) {
        self.constants.extend(demand.constant.then_some(operand));
        self.addresses.extend(demand.address.then_some(operand));
        self.stored.extend(demand.stored.then_some(operand));
        self.instances.extend(demand.instance.then_some(operand));
    }

    /// A loop that calls or prints would gain too little.
    fn add_loops(&mut self, function: &Function, isa: &Isa) {
        let loops = ControlFlow::new(function).loops;
        if loops.is_empty() {
            return;
        }
        let definitions = Definitions::new(function);
        let is_plain = |&block: &Block| {
            let mut insts = function.blocks[block].insts.iter();
            insts.all(|inst| Effect::of(inst, isa) <= Effect::Store)
        };
        for (id, data) in loops.iter().filter(|it| it.1.blocks.iter().all(is_plain)) {
            let varies = |&it: &Operand| !definitions.is_invariant(it, &loops, id);
            let own = (data.blocks.iter()).filter(|&&it| loops.innermost(it) == Some(id));
            for block in own.map(|&it| &function.blocks[it]) {
                if (block.terminator.successors()).any(|to| !loops.contains(id, to)) {
                    self.constants.extend(block.terminator.operands());
                }
                let varying = block.insts.iter().filter(|it| it.args.iter().any(varies));
                varying.for_each(|inst| self.add_instruction(inst));
            }
        }
    }

    fn add_instruction(&mut self, inst: &Inst) {
        use Binary::*;
        if let Some(parts) = ordinary_access(inst) {
            self.addresses.extend(parts.address);
            self.stored
                .extend(parts.stored.iter().flat_map(|_| parts.address));
        } else if (inst.op.binary())
            .is_some_and(|op| op.is_division() || matches!(op, Shl | ShrS | ShrU))
        {
            self.constants.push(inst.args[1]);
        }
    }

    fn of_params(mut self, function: &Function, is_field: impl Fn(Value) -> bool) -> Vec<Demand> {
        let slicer = Slicer::new(function);
        let (addresses, stored) = (slicer.slice(self.addresses), slicer.slice(self.stored));
        let is_scaling = |inst: &&Inst| {
            inst.op == Op::Binary(Binary::Mul)
                && addresses.contains(inst.results[0])
                && inst.args.iter().all(|it| it.as_value().is_some())
        };
        let products = function.insts().filter(is_scaling);
        self.constants.extend(products.flat_map(|it| &it.args));
        let constants = slicer.slice(self.constants);
        let is_wanted = |inst: &&Inst| {
            let is_load = matches!(inst.op, Op::Load(_)) && inst.fixed_address().is_none();
            is_load && constants.contains(inst.results[0]) && is_field(inst.results[0])
        };
        let fields = function.insts().filter(is_wanted);
        self.instances.extend(fields.flat_map(|it| &it.args));
        let instances = slicer.slice(self.instances);
        let demand = |&param: &Value| Demand {
            constant: constants.contains(param),
            address: addresses.contains(param),
            stored: stored.contains(param),
            instance: instances.contains(param),
        };
        function.params().iter().map(demand).collect()
    }
}

/// For each value, the operands that it is computed from without memory or a call.
struct Slicer(SecondaryMap<Value, Vec<Operand>>);

impl Slicer {
    fn new(function: &Function) -> Self {
        let mut sources = SecondaryMap::<Value, Vec<Operand>>::new();
        for inst in function.insts() {
            if let Op::Copy | Op::Binary(_) | Op::Select | Op::Extend { .. } = inst.op {
                sources[inst.results[0]].extend(&inst.args);
            }
        }
        for (block, edges) in function.incoming_edges().iter() {
            let params = &function.blocks[block].params;
            let passed = edges.iter().flat_map(|edge| params.iter().zip(&edge.args));
            passed.for_each(|(&param, &arg)| sources[param].push(arg));
        }
        Slicer(sources)
    }

    fn slice(&self, mut pending: Vec<Operand>) -> EntitySet<Value> {
        let mut slice = EntitySet::new();
        while let Some(operand) = pending.pop() {
            if let Some(value) = operand.as_value().filter(|&it| slice.insert(it)) {
                pending.extend(&self.0[value]);
            }
        }
        slice
    }
}
