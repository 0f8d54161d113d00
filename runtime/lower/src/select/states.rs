//! Decides which values may lie in a state.
//!
//! The scheduler moves a value into a state and out again as it likes, so the value must come through
//! unchanged: it must *fit*. Where an operation wants one that does not, `set` converts it first.

use bowyer_ir::Location;
use bowyer_machine::lir::{Alternative, Block, Function, Operand, Operation, Value};
use bowyer_model::{Expr, Isa, OperandKind, Register, StateId, Storage};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

pub fn assign(function: &mut Function, isa: &Isa) {
    if isa.states.is_empty() {
        return;
    }
    let mut assigner = Assigner::new(function, isa);
    assigner.mark_destinations();
    assigner.mark_counters();
    for block in assigner.function.blocks.keys() {
        assigner.mark_operands(block);
    }
    assigner.mark_receivers();
}

struct Assigner<'a> {
    function: &'a mut Function,
    isa: &'a Isa,
    /// For each parameter, its argument on each edge.
    arguments: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    /// For the first result of each operation, how it is computed.
    definitions: FxHashMap<Value, SmallVec<[Alternative; 1]>>,
}

impl<'a> Assigner<'a> {
    fn new(function: &'a mut Function, isa: &'a Isa) -> Self {
        let operations = function.blocks.values().flat_map(|it| &it.operations);
        let definition = |it: &Operation| Some((it.result?, it.alternatives.clone()));
        let mut assigner = Assigner {
            definitions: operations.filter_map(definition).collect(),
            arguments: SecondaryMap::new(),
            function,
            isa,
        };
        assigner.find_arguments();
        assigner
    }

    fn find_arguments(&mut self) {
        self.arguments.clear();
        for edge in self.function.blocks.values().flat_map(|it| it.exit.edges()) {
            for (&param, &argument) in self.function.blocks[edge.to]
                .params
                .iter()
                .zip(&edge.arguments)
            {
                self.arguments[param].push(argument);
            }
        }
    }

    /// Marks the values that begin in a state.
    fn mark_destinations(&mut self) {
        for pin in self.function.blocks.values().flat_map(|it| &it.arrivals) {
            if let Register::State(file, _) = pin.register {
                self.function.states[pin.value] = Some(file.state);
            }
        }
        for operation in self.function.blocks.values().flat_map(|it| &it.operations) {
            let meaning = &self.isa.operation(operation.alternatives[0].opcode).meaning;
            for (assignment, &value) in meaning.destinations().iter().zip(&operation.outputs) {
                if let Storage::State(state) = assignment.storage {
                    self.function.states[value] = Some(state);
                }
            }
        }
    }

    /// What a branch writes lands as its block ends, so the parameter that receives it must lie in the
    /// state. Each other edge then brings a value that may lie there too.
    fn mark_counters(&mut self) {
        let mut counters = FxHashMap::default();
        for block in self.function.blocks.values() {
            let outputs = block
                .operations
                .last()
                .filter(|_| block.branches(self.isa))
                .map_or(&[][..], |it| &it.outputs);
            for edge in block.exit.edges() {
                let passed = self.function.blocks[edge.to]
                    .params
                    .iter()
                    .zip(&edge.arguments);
                let received = passed.filter(|it| outputs.contains(it.1));
                counters
                    .extend(received.filter_map(|(&param, &value)| {
                        Some((param, self.function.states[value]?))
                    }));
            }
        }
        counters
            .iter()
            .for_each(|(&param, &state)| self.function.states[param] = Some(state));
        for block in self.function.blocks.keys().filter(|_| !counters.is_empty()) {
            let mut exit = std::mem::take(&mut self.function.blocks[block].exit);
            for edge in exit.edges_mut() {
                for (index, argument) in edge.arguments.iter_mut().enumerate() {
                    if let Some(&state) = counters.get(&self.function.blocks[edge.to].params[index])
                    {
                        *argument = self.at_exit(block, *argument, state);
                    }
                }
            }
            self.function.blocks[block].exit = exit;
        }
        self.find_arguments();
    }

    /// The value, or its conversion at the end of the block.
    fn at_exit(&mut self, block: Block, value: Value, state: StateId) -> Value {
        if self.try_mark(value, state) {
            return value;
        }
        let operations = &self.function.blocks[block].operations;
        let end = operations.len() - usize::from(self.function.blocks[block].branches(self.isa));
        let location = operations
            .last()
            .map_or(self.function.location, |it| it.location);
        let set = self.set(value, state, location);
        self.function.blocks[block]
            .operations
            .insert_mut(end, set)
            .outputs[0]
    }

    fn mark_operands(&mut self, block: Block) {
        let (mut converted, mut operations) = (FxHashMap::default(), Vec::new());
        for mut operation in std::mem::take(&mut self.function.blocks[block].operations) {
            let (isa, location) = (self.isa, operation.location);
            let reads_state = |it: &Alternative| {
                (isa.operation(it.opcode).operands.iter())
                    .any(|it| matches!(it, OperandKind::State(_)))
            };
            // Alternatives must read the same values, which a conversion would undo.
            match reads_state(&operation.alternatives[0]) {
                true => operation.alternatives.truncate(1),
                false => operation.alternatives.retain(|it| !reads_state(it)),
            }
            let form = &mut operation.alternatives[0];
            for (kind, operand) in isa
                .operation(form.opcode)
                .operands
                .iter()
                .zip(&mut form.operands)
            {
                if let (&OperandKind::State(state), Operand::Value(value)) = (kind, operand)
                    && !self.try_mark(*value, state)
                {
                    let convert = || {
                        operations
                            .push_mut(self.set(*value, state, location))
                            .outputs[0]
                    };
                    *value = *converted.entry((*value, state)).or_insert_with(convert);
                }
            }
            operations.push(operation);
        }
        self.function.blocks[block].operations = operations;
    }

    /// Lets a value stay in its state along an edge, so that it is read out after a loop and not in it.
    fn mark_receivers(&mut self) {
        for block in self.function.blocks.keys() {
            for param in self.function.blocks[block].params.clone() {
                let mut arguments = self.arguments[param].iter();
                if let Some(state) = arguments.find_map(|&it| self.function.states[it]) {
                    self.try_mark(param, state);
                }
            }
        }
    }

    fn set(&mut self, value: Value, id: StateId, location: Location) -> Operation {
        let state = self.isa.state(id);
        let converted = self
            .function
            .values
            .push(self.isa.width_of(state.data_type));
        self.function.states[converted] = Some(id);
        Operation {
            alternatives: smallvec![Alternative {
                opcode: state.set,
                data_type: state.data_type,
                operands: smallvec![Operand::Value(value)],
            }],
            result: None,
            outputs: smallvec![converted],
            location,
            footprint: None,
        }
    }

    /// Marks the value and all that flows into it, if all of these fit and have no other state.
    fn try_mark(&mut self, value: Value, state: StateId) -> bool {
        let (mut pending, mut seen) = (vec![value], FxHashSet::default());
        while let Some(value) = pending.pop() {
            match self.function.states[value] {
                Some(own) if own == state => {}
                Some(_) => return false,
                None if !seen.insert(value) => {}
                None if self.arguments[value].is_empty() && !self.fits(value, state) => {
                    return false;
                }
                None => pending.extend(&self.arguments[value]),
            }
        }
        seen.into_iter()
            .for_each(|value| self.function.states[value] = Some(state));
        true
    }

    fn fits(&self, value: Value, id: StateId) -> bool {
        let (state, width) = (self.isa.state(id), self.function.values[value]);
        let gives_fitting = |form: &Alternative| {
            let operation = self.isa.operation(form.opcode);
            if let Some(bits) = form.constant(self.isa) {
                let set = self.isa.operation(state.set);
                return set.result(0, state.data_type, &[Some(bits)], Default::default())
                    == Ok(Some(bits));
            }
            let (own, root) = (
                operation.result_type(form.data_type),
                operation.meaning.results[0].value,
            );
            match state.is_predicate {
                true => {
                    own.lanes() == 1
                        && matches!(operation.meaning.node(root).expr, Expr::Compare(..))
                }
                false => own == state.data_type,
            }
        };
        let is_whole = !state.is_predicate && state.data_type.bytes() * 8 >= width.bits();
        width <= self.isa.width_of(state.data_type)
            && (is_whole
                || self
                    .definitions
                    .get(&value)
                    .is_some_and(|forms| forms.iter().all(gives_fitting)))
    }
}
