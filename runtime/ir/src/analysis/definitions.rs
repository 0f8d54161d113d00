//! Where each value is defined, and by which operation.

use crate::{Binary, Block, Function, LoopId, Loops, Op, Operand, Terminator, Type, Value};
use cranelift_entity::SecondaryMap;

/// A binary operation with its operands.
pub type Operation = (Binary, Operand, Operand);

#[derive(Clone)]
pub struct Definitions {
    pub blocks: SecondaryMap<Value, Option<Block>>,
    pub binaries: SecondaryMap<Value, Option<Operation>>,
}

impl Definitions {
    pub fn new(function: &Function) -> Self {
        let mut blocks = SecondaryMap::with_capacity(function.values.len());
        let mut binaries = SecondaryMap::with_capacity(function.values.len());
        for &block in &function.layout {
            let data = &function.blocks[block];
            data.params.iter().for_each(|&it| blocks[it] = Some(block));
            for inst in &data.insts {
                inst.results.iter().for_each(|&it| blocks[it] = Some(block));
                if let Op::Binary(op) = inst.op {
                    binaries[inst.results[0]] = Some((op, inst.args[0], inst.args[1]));
                }
            }
        }
        Definitions { blocks, binaries }
    }

    /// Whether the operand is a constant or is defined outside the loop.
    pub fn is_invariant(&self, operand: Operand, loops: &Loops, id: LoopId) -> bool {
        let is_outside = |block| !loops.contains(id, block);
        (operand.as_value()).is_none_or(|value| self.blocks[value].is_some_and(is_outside))
    }

    /// The comparison of `I32`s that holds when a two-way branch goes to `to`.
    pub fn condition(&self, function: &Function, from: Block, to: Block) -> Option<Operation> {
        let Terminator::Branch {
            condition,
            then,
            otherwise,
        } = &function.blocks[from].terminator
        else {
            return None;
        };
        let compared = self.binaries[condition.as_value()?]
            .filter(|&(op, a, _)| op.is_comparison() && function.type_of(a) == Type::I32);
        let (op, a, b) = compared.unwrap_or((Binary::Ne, *condition, Operand::ZERO));
        let op = if then.to == to { op } else { op.negated()? };
        (then.to != otherwise.to).then_some((op, a, b))
    }
}
