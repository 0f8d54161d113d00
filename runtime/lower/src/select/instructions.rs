//! Adds the nodes for each instruction of the IR.

use super::grammar::terminals::terminal;
use super::selector::Selector;
use crate::unsupported::Unsupported;
use bowyer_ir::{self as ir, Op, Type};
use bowyer_machine::lir::Operand;
use bowyer_model::{BinaryOp, DataType, Operator};
use cranelift_entity::EntityRef;

impl Selector<'_, '_> {
    /// An instruction is emitted even if nothing reads it when it has an effect, or when the program
    /// itself left it unused, since `-O0` schedules exactly what was written.
    pub fn instruction(&mut self, inst: &ir::Inst) -> Result<(), Unsupported> {
        let first_new = self.labeller.dag.nodes.len();
        let outcome = match inst.op {
            Op::Tile(ref op) => Operand::Value(self.named_instruction(op, inst)?),
            _ => match self.generic(inst) {
                Operand::Value(node) if node.index() >= first_new => {
                    Operand::Value(self.improve(inst, first_new, node))
                }
                earlier => earlier,
            },
        };
        let unused = inst
            .result()
            .is_none_or(|result| self.uses[result].count == 0);
        let kept = match inst.op {
            Op::Tile(_) | Op::Copy => true,
            Op::Load(access) if access.volatile => true,
            _ => unused && inst.result().is_none_or(|r| self.is_original(r)),
        };
        if let Operand::Value(node) = outcome {
            let is_new = node.index() >= first_new;
            if kept && is_new {
                self.required.insert(node);
            }
            if let Some(footprint) = inst.footprint.as_ref().filter(|_| is_new) {
                self.footprints.insert(node, footprint.clone());
            }
            let several = inst
                .result()
                .is_some_and(|result| self.uses[result].count > 1);
            self.labeller.dag.nodes[node].shared |= several || kept && is_new;
        }
        if let Some(result) = inst.result() {
            self.operands[result] = outcome;
        }
        Ok(())
    }

    /// Whether the value was there before the calling convention added its own.
    fn is_original(&self, value: ir::Value) -> bool {
        value.index() < self.context.linkage[self.id].original_values
    }

    fn generic(&mut self, inst: &ir::Inst) -> Operand {
        let args = &inst.args[..];
        let result_type = inst.result().map(|result| self.function.values[result]);
        match inst.op {
            Op::Copy => Operand::Value(self.register(args[0])),
            Op::Bitcast => match (self.function.type_of(args[0]), result_type) {
                (from, Some(to)) if from.is_scalar() && to.bits() >= 32 => self.scalar(args[0]),
                _ => self.bitcast(inst),
            },
            Op::Extend { signed, bits } => {
                let (narrow, operand) = (DataType::int(signed, bits), self.scalar(args[0]));
                self.extend(narrow, operand)
            }
            Op::Convert { signed } => {
                let operator = match (self.function.type_of(args[0]), result_type) {
                    (from, to) if Some(from) == to => return self.scalar(args[0]),
                    (Type::F32, _) => Operator::FromFloat,
                    _ => Operator::ToFloat,
                };
                self.operation(operator, DataType::int(signed, 32), args)
            }
            Op::Unary(op) => {
                let lanes = result_type.and_then(Type::lanes);
                let data_type = lanes.map_or(DataType::U32, |it| it.data_type(false));
                self.operation(Operator::Unary(op.operator()), data_type, args)
            }
            Op::Vector(ref op) => self.vector(inst, op),
            Op::Load(mut access) => {
                if let Some((user, _)) = self.uses[inst.results[0]].only_instruction()
                    && let Op::Extend { signed, bits } = user.op
                    && bits == access.bytes * 8
                    && self
                        .labeller
                        .rules
                        .can_cover(Operator::Load, DataType::int(signed, bits))
                {
                    self.sign_changed
                        .extend((access.signed != signed).then_some(inst.results[0]));
                    access.signed = signed;
                }
                self.note_constant_load(inst, access);
                let address = self.address(args[0], args[1]);
                self.node(Operator::Load, accessed(access), &[address])
            }
            Op::Store(access) => {
                // A wide store may be selected at any type of its size, and they spread immediates
                // differently.
                let value = match access.bytes {
                    ..=4 => self.scalar(args[0]),
                    _ if args[0].as_const() == Some(0) => Operand::Immediate(0),
                    _ => Operand::Value(self.register(args[0])),
                };
                let address = self.address(args[1], args[2]);
                self.node(Operator::Store, accessed(access), &[value, address])
            }
            ref op => {
                let (operator, data_type) = terminal(op).expect("the function is legal");
                self.operation(operator, data_type, args)
            }
        }
    }

    pub fn extend(&mut self, narrow: DataType, operand: Operand) -> Operand {
        if self.labeller.dag.fits(operand, narrow) {
            return operand;
        }
        self.node(Operator::Extend, narrow, &[operand])
    }

    pub(super) fn address(&mut self, base: ir::Operand, offset: ir::Operand) -> Operand {
        match [self.scalar(base), self.scalar(offset)] {
            [alone, Operand::Immediate(0)] | [Operand::Immediate(0), alone] => alone,
            [Operand::Immediate(base), Operand::Immediate(offset)] => {
                Operand::Immediate(base.wrapping_add(offset))
            }
            parts => self.node(Operator::Binary(BinaryOp::Add), DataType::U32, &parts),
        }
    }

    pub fn operation(&mut self, operator: Operator, ty: DataType, args: &[ir::Operand]) -> Operand {
        let inputs: Vec<_> = args.iter().map(|&arg| self.operand(arg, ty)).collect();
        self.node(operator, ty, &inputs)
    }
}

fn accessed(access: ir::Access) -> DataType {
    match access.bytes {
        bytes @ ..=4 => DataType::int(access.signed, bytes * 8),
        bytes => DataType::U32.with_lanes(u32::from(bytes) / 4),
    }
}
