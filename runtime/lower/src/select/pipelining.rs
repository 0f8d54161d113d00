//! Prepares loops of one block for the modulo scheduler.

use bowyer_machine::lir::{
    Alternative, Block, BlockData, Exit, Function, Operand, Operation, Repeat, Value, Width,
};
use bowyer_model::{DataType, Isa, Opcode, OperandKind, StateId};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// Marks the block if it branches back to itself. `source` is what it was selected from.
pub fn mark_for_pipelining(
    function: &mut Function,
    block: Block,
    source: &bowyer_ir::BlockData,
    jump: &Alternative,
    isa: &Isa,
) {
    let data = &mut function.blocks[block];
    if let Some(trips) = source.trips
        && matches!(&data.exit, Exit::Local { taken: Some(back), next: Some(_) } if back.to == block)
    {
        let mut values = Values {
            widths: &mut function.values,
            states: &mut function.states,
        };
        copy_loop_arguments(data, &mut values, isa);
        set_invariant_states(data, &mut values, isa);
        let entries = data.frequency / trips;
        data.taken = data.frequency - entries;
        data.repeat = Some(Repeat {
            entries,
            is_guess: source.is_trips_guess,
            jump: jump.clone(),
        });
    }
}

struct Values<'a> {
    widths: &'a mut PrimaryMap<Value, Width>,
    states: &'a mut SecondaryMap<Value, Option<StateId>>,
}

impl Values<'_> {
    /// A new value that may lie wherever this one may.
    fn like(&mut self, value: Value) -> Value {
        let new = self.widths.push(self.widths[value]);
        self.states[new] = self.states[value];
        new
    }
}

/// A kernel keeps an invariant in the register that it is read from. Where a state has too few for
/// that, the loop sets the state before each use instead.
fn set_invariant_states(data: &mut BlockData, values: &mut Values, isa: &Isa) {
    let results = data.operations.iter().flat_map(Operation::results);
    let varying: FxHashSet<Value> = results.chain(data.params.iter().copied()).collect();
    for state in isa.state_ids() {
        let read = |operation: &Operation| -> Vec<Value> {
            let form = &operation.alternatives[0];
            let operands = form
                .operands
                .iter()
                .zip(&*isa.operation(form.opcode).operands);
            let values = operands.filter_map(|(&operand, &kind)| match operand {
                Operand::Value(value) if kind == OperandKind::State(state) => Some(value),
                _ => None,
            });
            values.filter(|it| !varying.contains(it)).collect()
        };
        let invariants: FxHashSet<Value> = data.operations.iter().flat_map(read).collect();
        let is_written = varying.iter().any(|&it| values.states[it] == Some(state));
        let declared = isa.state(state);
        if invariants.len() + usize::from(is_written) <= declared.registers.into() {
            continue;
        }
        for mut operation in std::mem::take(&mut data.operations) {
            for invariant in read(&operation) {
                let copy = values.like(invariant);
                let operands = operation
                    .alternatives
                    .iter_mut()
                    .flat_map(|it| &mut it.operands);
                operands
                    .filter(|it| **it == Operand::Value(invariant))
                    .for_each(|it| *it = Operand::Value(copy));
                data.operations.push(Operation {
                    outputs: [copy].into(),
                    ..moving(declared.set, declared.data_type, invariant, &operation)
                });
            }
            data.operations.push(operation);
        }
    }
}

/// An operation that reads one value and is yet to be given its result.
fn moving(opcode: Opcode, data_type: DataType, value: Value, beside: &Operation) -> Operation {
    let operands = [Operand::Value(value)][..].into();
    Operation {
        alternatives: [Alternative {
            opcode,
            data_type,
            operands,
        }]
        .into(),
        result: None,
        outputs: Default::default(),
        location: beside.location,
        footprint: None,
    }
}

/// Adds copies until each parameter has an argument of its own, which an operation of the loop
/// made in this iteration or an earlier one.
fn copy_loop_arguments(data: &mut BlockData, values: &mut Values, isa: &Isa) {
    let Exit::Local {
        taken: Some(back), ..
    } = &mut data.exit
    else {
        return;
    };
    let mut receivers = FxHashMap::default();
    for (index, &argument) in back.arguments.iter().enumerate() {
        receivers.entry(argument).or_insert(index);
    }
    let mut settled = FxHashSet::default();
    let mut settle_chain = |mut value: Value, settled: &mut FxHashSet<usize>| {
        while let Some(index) = receivers
            .remove(&value)
            .filter(|&index| settled.insert(index))
        {
            value = data.params[index];
        }
    };
    for result in data.operations.iter().flat_map(Operation::results) {
        settle_chain(result, &mut settled);
    }
    for (index, argument) in back.arguments.iter_mut().enumerate() {
        if !settled.insert(index) {
            continue;
        }
        let (copy, branch) = (values.like(*argument), data.operations.len() - 1);
        let original = std::mem::replace(argument, copy);
        let operation = Operation {
            result: Some(copy),
            ..moving(
                isa.roles.copy,
                DataType::Word,
                original,
                &data.operations[branch],
            )
        };
        data.operations.insert(branch, operation);
        settle_chain(data.params[index], &mut settled);
    }
}
