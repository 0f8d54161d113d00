//! The tile's operations that a program names itself, in MIR or through an intrinsic.

use super::grammar::missing;
use super::grammar::rules::typed;
use super::selector::Selector;
use crate::unsupported::Unsupported;
use bowyer_ir::{self as ir, Location, TileOp};
use bowyer_machine::lir::{Alternative, Operand, Value};
use bowyer_model::{OperandKind, Operation, Production};
use smallvec::SmallVec;

impl Selector<'_, '_> {
    /// If the tile lacks the operation, its meaning is selected instead.
    pub(super) fn named(
        &mut self,
        op: &TileOp,
        args: &[ir::Operand],
        at: Location,
    ) -> Result<Value, Unsupported> {
        let (target, name, data_type) = (self.target, &op.name, op.data_type);
        let refuse = |why: String| Unsupported::at(at, why);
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
        let operands = self.named_operands(operation, args).map_err(refuse)?;
        if !operation.listings_only && !target.tables.placements_of(opcode).is_empty() {
            return Ok(self.labeller.dag.opaque(Some(Alternative {
                opcode,
                data_type,
                operands,
            })));
        }
        let lacking = || {
            let message = missing::for_operations(target, &[opcode], name);
            refuse(message.unwrap_or_else(|| format!("`{name}` is only for listings")))
        };
        let rule = target.grammar.rules.iter().find(|rule| {
            matches!(rule.production, Production::Instruction { opcode: own, .. } if own == opcode)
                && rule.types.contains(&data_type)
        });
        let meaning = typed(&rule.ok_or_else(lacking)?.pattern, data_type);
        let variable = |index| operands[usize::from(index)];
        let (root, _) = self.labeller.instantiate(&meaning, &variable);
        let covered = self.labeller.dag.nodes[root].is_covered();
        covered.then_some(root).ok_or_else(lacking)
    }

    /// An operand for each that the operation has, its label included. The error says what is wrong.
    fn named_operands(
        &mut self,
        operation: &Operation,
        args: &[ir::Operand],
    ) -> Result<SmallVec<[Operand; 3]>, String> {
        let (name, kinds) = (&operation.name, operation.operands.iter());
        let count = kinds.filter(|&&kind| kind != OperandKind::Label).count();
        if args.len() != count {
            return Err(format!(
                "`{name}` takes {count} operands, not {}",
                args.len()
            ));
        }
        let mut args = args.iter().copied();
        let operand = |(position, &kind): (u32, _)| {
            if kind == OperandKind::Label {
                return Ok(Operand::Target);
            }
            let operand = match args.next().expect("they were counted") {
                arg @ ir::Operand::Value(_) if kind == OperandKind::Any => {
                    Operand::Value(self.register(arg))
                }
                arg => self.scalar(arg),
            };
            if kind == OperandKind::Immediate && !matches!(operand, Operand::Immediate(_)) {
                return Err(format!("operand {position} of `{name}` must be a constant"));
            }
            Ok(operand)
        };
        (1..).zip(operation.operands.iter()).map(operand).collect()
    }
}
