//! Merges the phis that are always equal, also around loops, after Alpern, Wegman and Zadeck.
//!
//! All the phis of one block and type start in one class, and classes are split until the members of each
//! get the same classes and operands on every edge.

use crate::analysis::{Change, Context};
use bowyer_ir::{Function, Operand, Substitution, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// Classes that still split after so many sweeps are given up.
const MOST_SWEEPS: usize = 12;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let (flow, incoming) = (context.flow(function), function.incoming_edges());
    let blocks = &flow.cfg.order[1..];
    // A class goes by its first member.
    let mut leaders = SecondaryMap::<Value, Option<Value>>::new();
    for &block in blocks {
        let mut firsts = FxHashMap::default();
        for &param in &function.blocks[block].params {
            leaders[param] = Some(*firsts.entry(function.values[param]).or_insert(param));
        }
    }
    let sweep = |_| {
        let mut has_split = false;
        for &block in blocks {
            let class =
                |it: Operand| (it.as_value().and_then(|it| leaders[it])).map_or(it, Operand::from);
            let (params, mut firsts) = (&function.blocks[block].params, FxHashMap::default());
            let refined = Vec::from_iter(params.iter().enumerate().map(|(index, &param)| {
                let passed = Vec::from_iter(incoming[block].iter().map(|it| class(it.args[index])));
                Some(*firsts.entry((leaders[param], passed)).or_insert(param))
            }));
            for (&param, leader) in params.iter().zip(refined) {
                has_split |= std::mem::replace(&mut leaders[param], leader) != leader;
            }
        }
        has_split
    };
    if (0..MOST_SWEEPS).all(sweep) {
        return Change::None;
    }
    let mut substitution = Substitution::default();
    for (param, &leader) in leaders.iter() {
        if let Some(leader) = leader.filter(|&it| it != param) {
            substitution.insert(param, leader.into());
        }
    }
    Change::Instructions.when(function.substitute(substitution))
}
