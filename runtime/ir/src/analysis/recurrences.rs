//! The values of a loop of one block that lie on a cycle of dependences, or decide whether it goes on.

use crate::{Block, Function, Operand, Terminator, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

/// Those through which a parameter reaches its own next value, and such parameters. Only the first
/// 128 parameters are followed.
pub fn recurrent_values(function: &Function, block: Block) -> EntitySet<Value> {
    let data = &function.blocks[block];
    let Some(back) = data.terminator.edges().find(|edge| edge.to == block) else {
        return EntitySet::new();
    };
    // A bit for each parameter that the operand depends on, or whose next value depends on it.
    let (mut sources, mut sinks) = (
        FxHashMap::<Operand, u128>::default(),
        FxHashMap::<Operand, u128>::default(),
    );
    for (bit, (&param, &next)) in (0..u128::BITS).zip(data.params.iter().zip(&back.args)) {
        sources.insert(param.into(), 1 << bit);
        *sinks.entry(next).or_default() |= 1 << bit;
    }
    let union = |map: &FxHashMap<Operand, u128>, operands: &mut dyn Iterator<Item = Operand>| {
        operands
            .filter_map(|it| map.get(&it))
            .fold(0, |all, bits| all | bits)
    };
    for inst in &data.insts {
        let bits = union(&sources, &mut inst.args.iter().copied());
        sources.extend(inst.results.iter().map(|&result| (result.into(), bits)));
    }
    for inst in data.insts.iter().rev() {
        let bits = union(
            &sinks,
            &mut inst.results.iter().map(|&result| result.into()),
        );
        inst.args
            .iter()
            .for_each(|&arg| *sinks.entry(arg).or_default() |= bits);
    }
    let is_on_cycle =
        |&(operand, bits): &(&Operand, &u128)| sinks.get(operand).is_some_and(|it| it & bits != 0);
    let mut values = EntitySet::new();
    values.extend(
        sources
            .iter()
            .filter(is_on_cycle)
            .filter_map(|(operand, _)| operand.as_value()),
    );
    values
}

/// The values on which the exit test of a loop of one block depends, in this iteration or a later one.
pub fn tested_values(function: &Function, block: Block) -> EntitySet<Value> {
    let (data, mut tested) = (&function.blocks[block], EntitySet::new());
    let Terminator::Branch { condition, .. } = &data.terminator else {
        return tested;
    };
    let mut inputs = FxHashMap::<Value, &[Operand]>::default();
    for inst in &data.insts {
        inputs.extend(inst.results.iter().map(|&it| (it, &inst.args[..])));
    }
    if let Some(back) = data.terminator.edges().find(|edge| edge.to == block) {
        inputs.extend(data.params.iter().copied().zip(back.args.chunks(1)));
    }
    let mut pending = vec![*condition];
    while let Some(operand) = pending.pop() {
        if let Some(value) = operand.as_value().filter(|&it| tested.insert(it)) {
            pending.extend(inputs.get(&value).copied().unwrap_or_default());
        }
    }
    tested
}
