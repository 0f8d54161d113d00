//! The tile's operations that a program names itself, in MIR or through an intrinsic.

use super::cover::dag::Shape;
use super::selector::Selector;
use crate::unsupported::Unsupported;
use bowyer_ir::{self as ir, Access, Location, TileOp, in_state};
use bowyer_machine::lir::{Alternative, Operand, Value};
use bowyer_model::{DataType, ISSUE_COST, OperandKind, Operation, Operator};
use smallvec::SmallVec;

impl Selector<'_, '_> {
    /// Gives the operation's node, which stands for its first result, and defines the others.
    pub(super) fn named_instruction(
        &mut self,
        op: &TileOp,
        inst: &ir::Inst,
    ) -> Result<Value, Unsupported> {
        let node = self.named(op, &inst.args, inst.location)?;
        self.expose_unaligned_access(node);
        if let [_, further @ ..] = &inst.results[..]
            && !further.is_empty()
        {
            let further: Vec<_> = further.iter().map(|&it| self.define_opaque(it)).collect();
            self.results
                .insert(node, [node].into_iter().chain(further).collect());
        }
        Ok(node)
    }

    /// Gives a plain access at any alignment its shape, so that it can be joined with the step of its address.
    fn expose_unaligned_access(&mut self, node: Value) -> Option<()> {
        let node = &mut self.labeller.dag.nodes[node];
        let cover = node.covers.first()?;
        let access = Access {
            signed: cover.data_type.is_signed() && cover.data_type.lanes() == 1,
            align: Some(1),
            ..Access::plain(cover.data_type.bytes() as u8)
        };
        let forms = [false, true].map(|is_store| self.context.accesses.unaligned(access, is_store));
        let form = forms.into_iter().flatten().find(|it| {
            (it.opcode, it.data_type) == (cover.opcode, cover.data_type)
                && it.guard.is_none()
                && !it.never_faults
        })?;
        let operands = form.stored.into_iter().chain([form.address.base]);
        let inputs: SmallVec<[_; 2]> = operands.map(|it| cover.operands[it]).collect();
        let has_offset = form
            .address
            .offset
            .is_some_and(|it| cover.operands[it] != Operand::Immediate(0));
        let operator = form.stored.map_or(Operator::Load, |_| Operator::Store);
        (!has_offset && inputs.iter().all(|it| matches!(it, Operand::Value(_)))).then(|| {
            node.shape = Some(Shape::new(operator, form.data_type, &inputs));
            node.cost = (form.latency + ISSUE_COST).into();
        })
    }

    /// Legalisation has replaced those that the tile lacks.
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
        if operation.steers_streams() {
            return Err(refuse(format!(
                "`{name}` is for several streams, so only the compiler and listings can use it"
            )));
        }
        if !operation.types.contains(&data_type) {
            return Err(refuse(format!("`{name}` has no type {data_type}")));
        }
        let operands = self
            .named_operands(operation, data_type, args)
            .map_err(refuse)?;
        Ok(self.labeller.dag.opaque(Some(Alternative {
            opcode,
            data_type,
            operands,
        })))
    }

    /// An operand for each that the operation has, its label included. The error says what is wrong.
    fn named_operands(
        &mut self,
        operation: &Operation,
        data_type: DataType,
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
        let operand = |(index, &kind): (usize, _)| {
            if kind == OperandKind::Label {
                return Ok(Operand::Target);
            }
            let arg = args.next().expect("they were counted");
            Ok(match (kind, arg, self.scalar(arg)) {
                (OperandKind::Immediate, _, Operand::Value(_)) => {
                    let position = index + 1;
                    return Err(format!("operand {position} of `{name}` must be a constant"));
                }
                (OperandKind::Immediate, _, number) => number,
                (_, ir::Operand::Value(_), _) => Operand::Value(self.register(arg)),
                (OperandKind::State(state), _, Operand::Immediate(number)) => {
                    let bits = operation.immediate(data_type, index, number);
                    Operand::Value(self.constant(in_state(self.target.isa.state(state), bits)))
                }
                (.., number) => number,
            })
        };
        operation.operands.iter().enumerate().map(operand).collect()
    }
}
