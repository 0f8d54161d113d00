//! Jump threading: an edge whose constants decide the branch ahead gets its own copy of that block.

use crate::analysis::{Change, Context};
use bowyer_ir::*;
use cranelift_entity::EntitySet;

const LONGEST_COPIED: usize = 6;

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let cfg = &context.flow(function).cfg;
    let mut candidates = EntitySet::new();
    for &block in &cfg.order {
        let data = &function.blocks[block];
        // Going past a loop's header would give the loop a second entry.
        let is_header = cfg.predecessors[block]
            .iter()
            .any(|&from| cfg.rank(from) >= cfg.rank(block));
        let longest = if context.settings.for_speed {
            LONGEST_COPIED
        } else {
            1
        };
        if !is_header && !data.params.is_empty() && data.insts.len() <= longest {
            candidates.insert(block);
        }
    }
    let blocks = function.blocks.len();
    for &from in cfg.order.iter().rev() {
        let mut terminator = function.blocks[from].terminator.clone();
        for edge in terminator
            .edges_mut()
            .filter(|edge| candidates.contains(edge.to))
        {
            if let Some(onward) = decided_edge(function, edge) {
                let mut copy = function.blocks[edge.to].clone();
                (copy.terminator, copy.frequency) =
                    (Terminator::Jump(onward), function.blocks[from].frequency);
                edge.to = function.blocks.push(copy);
                function.layout.push(edge.to);
            }
        }
        function.blocks[from].terminator = terminator;
    }
    let changed = function.blocks.len() > blocks;
    if changed {
        function.remove_unreachable_blocks();
        function.restore_ssa(&EntitySet::new());
    }
    Change::ControlFlow.when(changed)
}

/// The edge by which control leaves the block that `edge` enters, if its arguments decide that.
fn decided_edge(function: &Function, edge: &Edge) -> Option<Edge> {
    let data = &function.blocks[edge.to];
    let bound = data.params.iter().copied().zip(edge.args.iter().copied());
    let mut known: Vec<_> = bound
        .filter(
            |&(param, arg)| matches!(arg, Operand::Const(ty, _) if ty == function.values[param]),
        )
        .collect();
    if known.is_empty() {
        return None;
    }
    let resolve = |known: &[(Value, Operand)], operand: Operand| {
        known
            .iter()
            .find(|pair| operand == pair.0.into())
            .map_or(operand, |pair| pair.1)
    };
    for inst in &data.insts {
        let args: Vec<_> = inst.args.iter().map(|&arg| resolve(&known, arg)).collect();
        known.extend(
            inst.result()
                .and_then(|result| Some((result, inst.op.fold(&args, function.values[result])?))),
        );
    }
    let bits = resolve(&known, *data.terminator.operands().first()?).as_const()?;
    data.terminator.edge_for(bits).cloned()
}
