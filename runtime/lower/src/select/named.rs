//! The tile's operations that a program names itself, in MIR or through an intrinsic.

use super::{Selector, rules};
use crate::Refusal;
use bowyer_ir::{self as ir, Location, TileOp};
use bowyer_machine::lir::{Alternative, Operand, Value};
use bowyer_model::{OperandKind, Production};

impl Selector<'_, '_> {
    /// If the tile lacks the operation, its meaning is selected instead.
    pub(super) fn named(
        &mut self,
        op: &TileOp,
        args: &[ir::Operand],
        at: Location,
    ) -> Result<Value, Refusal> {
        let (target, name, data_type) = (self.target, &op.name, op.data_type);
        let refuse = |why: String| Refusal::at(at, why);
        let opcode = target.isa.opcode(name).ok_or_else(|| {
            refuse(format!(
                "instruction set `{}` has no operation `{name}`",
                target.isa.name
            ))
        })?;
        let operation = target.isa.operation(opcode);
        if !operation.types.contains(&data_type) {
            return Err(refuse(format!("`{name}` has no type {data_type}")));
        }
        let kinds = operation.operands.iter();
        let count = kinds.filter(|&&kind| kind != OperandKind::Label).count();
        if args.len() != count {
            return Err(refuse(format!(
                "`{name}` takes {count} operands, not {}",
                args.len()
            )));
        }
        let mut args = args.iter();
        let mut operands = smallvec::SmallVec::new();
        for (position, &kind) in (1..).zip(operation.operands.iter()) {
            let operand = match (kind != OperandKind::Label)
                .then(|| args.next())
                .flatten()
                .copied()
            {
                None => Operand::Target,
                Some(arg @ ir::Operand::Value(_)) if kind == OperandKind::Any => {
                    Operand::Value(self.register(arg))
                }
                Some(arg) => self.scalar(arg),
            };
            if kind == OperandKind::Immediate && !matches!(operand, Operand::Immediate(_)) {
                return Err(refuse(format!(
                    "operand {position} of `{name}` must be a constant"
                )));
            }
            operands.push(operand);
        }
        if !operation.listings_only && !target.tables.placements_of(opcode).is_empty() {
            return Ok(self.forest.opaque(Some(Alternative {
                opcode,
                data_type,
                operands,
            })));
        }
        let lacking = || {
            let message = super::missing::for_operations(target, &[opcode], name);
            refuse(message.unwrap_or_else(|| format!("`{name}` is only for listings")))
        };
        let rule = target.grammar.rules.iter().find(|rule| {
            matches!(rule.production, Production::Instruction { opcode: own, .. } if own == opcode)
                && rule.types.contains(&data_type)
        });
        let meaning = rules::typed(&rule.ok_or_else(lacking)?.pattern, data_type);
        let variable = |index| operands[usize::from(index)];
        let (root, _) = self.forest.instantiate(&meaning, &variable);
        let covered = self.forest.nodes[root].is_covered();
        covered.then_some(root).ok_or_else(lacking)
    }
}
