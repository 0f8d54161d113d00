//! Prepares loops of one block for the modulo scheduler.

use bowyer_machine::lir::{
    Alternative, Block, BlockData, Exit, Function, Operand, Operation, Repeat, Value, Width,
};
use bowyer_model::{DataType, Isa};
use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

/// Marks the block if it branches back to itself. It is expected to run `trips` times when entered.
pub fn mark_for_pipelining(
    function: &mut Function,
    block: Block,
    trips: f64,
    jump: &Alternative,
    isa: &Isa,
) {
    let data = &mut function.blocks[block];
    if matches!(&data.exit, Exit::Local { taken: Some(back), next: Some(_) } if back.to == block) {
        copy_loop_arguments(data, &mut function.values, isa);
        data.repeat = Some(Repeat {
            entries: data.frequency / trips,
            jump: jump.clone(),
        });
    }
}

/// Adds copies until each parameter has an argument of its own, which an operation of the loop
/// made in this iteration or an earlier one.
fn copy_loop_arguments(data: &mut BlockData, widths: &mut PrimaryMap<Value, Width>, isa: &Isa) {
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
    for result in data
        .operations
        .iter()
        .filter_map(|operation| operation.result)
    {
        settle_chain(result, &mut settled);
    }
    for (index, argument) in back.arguments.iter_mut().enumerate() {
        if !settled.insert(index) {
            continue;
        }
        let (copy, branch) = (widths.push(widths[*argument]), data.operations.len() - 1);
        let alternative = Alternative {
            opcode: isa.roles.copy,
            data_type: DataType::Word,
            operands: [Operand::Value(std::mem::replace(argument, copy))][..].into(),
        };
        let operation = Operation {
            alternatives: [alternative].into(),
            result: Some(copy),
            location: data.operations[branch].location,
            footprint: None,
        };
        data.operations.insert(branch, operation);
        settle_chain(data.params[index], &mut settled);
    }
}
