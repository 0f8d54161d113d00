//! Removes phis that always equal another value and operations that
//! nothing needs. The exact scheduler's lower bounds rely on the removals.

use bowyer_machine::lir::{Block, BlockData, Exit, Function, Operand, Value};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// `optional` holds the results of the operations that may go if nothing needs them. `order` lists
/// the blocks in reverse postorder.
pub fn clean_up(function: &mut Function, optional: &EntitySet<Value>, order: &[Block]) {
    let leaders = number_phis(function, order);
    for block in function.blocks.values_mut() {
        for_each_use(block, |value| *value = leaders[*value]);
    }
    drop_unneeded(function, optional);
    renumber(function);
}

/// For each phi, its argument on each edge into its block.
type PhiArguments = SecondaryMap<Value, SmallVec<[Value; 2]>>;

fn phi_arguments(function: &Function) -> PhiArguments {
    let mut arguments = PhiArguments::new();
    for edge in function.blocks.values().flat_map(|b| b.exit.edges()) {
        for (&phi, &argument) in function.blocks[edge.to].params.iter().zip(&edge.arguments) {
            arguments[phi].push(argument);
        }
    }
    arguments
}

/// Maps each value to the first one that it always equals. Phis are taken as equal until their
/// arguments show otherwise, which also finds those that only feed each other round a loop.
fn number_phis(function: &Function, order: &[Block]) -> PrimaryMap<Value, Value> {
    let arguments = phi_arguments(function);
    let identity: PrimaryMap<Value, Value> = function.values.keys().collect();
    let assumed = |value: Value| arguments[value].is_empty().then_some(value);
    let mut leaders: PrimaryMap<Value, Option<Value>> = identity.keys().map(assumed).collect();
    let mut seen = FxHashMap::default();
    for _ in 0..identity.len() + 2 {
        let mut changed = false;
        for &block in order {
            seen.clear();
            let number = |&phi: &Value| {
                let key: SmallVec<[_; 2]> = arguments[phi].iter().map(|&a| leaders[a]).collect();
                let mut known = key.iter().flatten().copied();
                let first = known.next();
                if known.all(|other| Some(other) == first) {
                    (phi, first)
                } else {
                    (phi, Some(*seen.entry(key).or_insert(phi)))
                }
            };
            let numbers: Vec<_> = function.blocks[block].params.iter().map(number).collect();
            for (phi, leader) in numbers {
                changed |= std::mem::replace(&mut leaders[phi], leader) != leader;
            }
        }
        if !changed {
            let leader = |value| leaders[value].unwrap_or(value);
            return identity.keys().map(leader).collect();
        }
    }
    identity
}

pub fn for_each_use(block: &mut BlockData, mut visit: impl FnMut(&mut Value)) {
    let alternatives = block.operations.iter_mut();
    for alternative in alternatives.flat_map(|operation| &mut operation.alternatives) {
        for operand in &mut alternative.operands {
            if let Operand::Value(value) = operand {
                visit(value);
            }
        }
    }
    match &mut block.exit {
        Exit::Local { taken, next } => {
            let edges = taken.iter_mut().chain(next);
            edges.flat_map(|edge| &mut edge.arguments).for_each(visit);
        }
        Exit::Call { pins, .. } | Exit::Return { pins, .. } => {
            pins.iter_mut().for_each(|pin| visit(&mut pin.value));
        }
        Exit::Switch { .. } | Exit::Fork { .. } | Exit::End => {}
    }
}

fn drop_unneeded(function: &mut Function, optional: &EntitySet<Value>) {
    let mut inputs = phi_arguments(function);
    let mut pending = Vec::new();
    for block in function.blocks.values() {
        for operation in &block.operations {
            let operands = operation.alternatives[0].values();
            match operation.results().next() {
                // Each result needs the first, which needs the operands.
                Some(first) if optional.contains(first) => {
                    inputs[first].extend(operands);
                    operation
                        .results()
                        .skip(1)
                        .for_each(|it| inputs[it].push(first));
                }
                first => pending.extend(operands.chain(first)),
            }
        }
        pending.extend(block.exit.pins().iter().map(|pin| pin.value));
    }
    let mut needed = EntitySet::new();
    while let Some(value) = pending.pop() {
        if needed.insert(value) {
            pending.extend(&inputs[value]);
        }
    }

    let params_needed = |b: &BlockData| b.params.iter().map(|&p| needed.contains(p)).collect();
    let kept: PrimaryMap<Block, Vec<bool>> = function.blocks.values().map(params_needed).collect();
    for block in function.blocks.values_mut() {
        block.params.retain(|&phi| needed.contains(phi));
        block.arrivals.retain(|pin| needed.contains(pin.value));
        let operations = &mut block.operations;
        operations.retain(|operation| {
            operation
                .results()
                .next()
                .is_none_or(|it| needed.contains(it))
        });
        if let Exit::Local { taken, next } = &mut block.exit {
            for edge in taken.iter_mut().chain(next) {
                let mut kept = kept[edge.to].iter();
                edge.arguments.retain(|_| kept.next() == Some(&true));
            }
        }
    }
}

/// Numbers the values that remain in the order of their definitions.
fn renumber(function: &mut Function) {
    let widths = std::mem::take(&mut function.values);
    let in_source = std::mem::take(&mut function.names);
    let mut names: PrimaryMap<Value, Value> = widths.keys().collect();
    for block in function.blocks.values_mut() {
        let arrivals = block.arrivals.iter_mut().map(|pin| &mut pin.value);
        let results = block
            .operations
            .iter_mut()
            .flat_map(|op| op.result.iter_mut().chain(&mut op.outputs));
        for value in block.params.iter_mut().chain(arrivals).chain(results) {
            names[*value] = function.values.push(widths[*value]);
            function.names[names[*value]] = in_source[*value].clone();
            *value = names[*value];
        }
    }
    for block in function.blocks.values_mut() {
        for_each_use(block, |value| *value = names[*value]);
    }
}
