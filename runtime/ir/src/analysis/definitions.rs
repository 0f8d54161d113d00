//! Where each value is defined, and by which operation.

use crate::{Binary, Block, Function, LoopId, Loops, Op, Operand, Terminator, Type, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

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
        let (condition, holds) = tested(function, from, to)?;
        self.comparison(function, condition, holds)
    }

    /// The same, with the two that follow if the condition is a `&&` that holds, or a `||` that does not.
    pub fn conditions(
        &self,
        function: &Function,
        from: Block,
        to: Block,
    ) -> SmallVec<[Operation; 3]> {
        let Some((condition, holds)) = tested(function, from, to) else {
            return SmallVec::new();
        };
        // A long block is searched only if that may find something.
        let is_own = |it| self.blocks[it] == Some(from) && self.binaries[it].is_none();
        let is_candidate = condition.as_value().is_some_and(is_own);
        let mut insts = (function.blocks[from].insts.iter().rev()).take_while(|_| is_candidate);
        let select = insts.find(|it| it.op == Op::Select && condition == it.results[0].into());
        let parts = select.and_then(|it| {
            let rules_out =
                |arm: usize| it.args[arm].as_const().is_some_and(|it| (it != 0) != holds);
            let arm = [1, 2].into_iter().find(|&arm| rules_out(3 - arm))?;
            Some([(it.args[0], arm == 1), (it.args[arm], holds)])
        });
        let all = [(condition, holds)]
            .into_iter()
            .chain(parts.into_iter().flatten());
        all.filter_map(|(it, holds)| self.comparison(function, it, holds))
            .collect()
    }

    fn comparison(
        &self,
        function: &Function,
        condition: Operand,
        holds: bool,
    ) -> Option<Operation> {
        let compared = self.binaries[condition.as_value()?]
            .filter(|&(op, a, _)| op.is_comparison() && function.type_of(a) == Type::I32);
        let (op, a, b) = compared.unwrap_or((Binary::Ne, condition, Operand::ZERO));
        Some((if holds { op } else { op.negated()? }, a, b))
    }
}

/// The condition of a two-way branch, and whether it holds when that goes to `to`.
fn tested(function: &Function, from: Block, to: Block) -> Option<(Operand, bool)> {
    match &function.blocks[from].terminator {
        Terminator::Branch {
            condition,
            then,
            otherwise,
        } if then.to != otherwise.to => Some((*condition, then.to == to)),
        _ => None,
    }
}
