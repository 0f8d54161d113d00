//! Raises tile operations to the generic ones that mean the same, so that the other passes see
//! through MIR, IL and recovered assembly. An operation that would take several stays as it is.

use crate::analysis::{Change, Context};
use bowyer_ir::*;
use bowyer_model::{Behaviour, DataType, Expr, Isa, Meaning, NodeId, Operator, UnaryOp};
use cranelift_entity::PrimaryMap;
use smallvec::{SmallVec, smallvec};

pub fn run(function: &mut Function, context: &mut Context) -> Change {
    let (isa, mut change) = (context.settings.isa, Change::None);
    for &block in &function.layout {
        let data = &mut function.blocks[block];
        for inst in &mut data.insts {
            if let Op::Tile(op) = &inst.op
                && let Some(named) = Named::new(op, &inst.args, &function.values, isa)
                && let Some(generic) =
                    named.instruction(inst.result().map(|result| function.values[result]))
            {
                (inst.op, inst.args) = generic;
                change = change.max(Change::Instructions);
            }
        }
        let Terminator::TileBranch {
            op,
            args,
            taken,
            next,
        } = &data.terminator
        else {
            continue;
        };
        let condition =
            Named::new(op, args, &function.values, isa).and_then(|named| named.condition());
        data.terminator = match (next, condition) {
            (None, _) => Terminator::Jump(taken.clone()),
            (Some(next), Some((op, args))) => {
                let condition = function.values.push(Type::I32);
                data.insts
                    .push(Inst::new(op, &args, Some(condition), data.location));
                Terminator::Branch {
                    condition: condition.into(),
                    then: taken.clone(),
                    otherwise: next.clone(),
                }
            }
            _ => continue,
        };
        change = Change::ControlFlow;
    }
    change
}

type Generic = (Op, SmallVec<[Operand; 2]>);

struct Named<'a> {
    meaning: &'a Meaning,
    data_type: DataType,
    args: &'a [Operand],
    values: &'a PrimaryMap<Value, Type>,
}

impl<'a> Named<'a> {
    fn new(
        op: &TileOp,
        args: &'a [Operand],
        values: &'a PrimaryMap<Value, Type>,
        isa: &'a Isa,
    ) -> Option<Self> {
        let meaning = &op.find(isa)?.meaning;
        let is_scalar = op.data_type.lanes() == 1 && !op.data_type.is_float();
        is_scalar.then_some(Self {
            meaning,
            data_type: op.data_type,
            args,
            values,
        })
    }

    fn instruction(&self, result: Option<Type>) -> Option<Generic> {
        let bytes = self.data_type.bytes() as u8;
        let moved = Type::of_tile_result(self.data_type);
        match self.meaning.action {
            Behaviour::Compute { value, .. } if self.data_type == DataType::Word => {
                let from = self.operand(value)?;
                (Some(from.type_in(self.values)) == result).then(|| (Op::Copy, smallvec![from]))
            }
            Behaviour::Compute { value, .. } if result == Some(Type::I32) => {
                self.computation(value)
            }
            Behaviour::Load { address } if result == Some(moved) => {
                let signed = self.data_type.is_signed() && bytes < 4;
                Some((
                    Op::Load(Access {
                        signed,
                        ..Access::plain(bytes)
                    }),
                    self.address(address)?.into(),
                ))
            }
            Behaviour::Store { address, value } => {
                let is_whole = self.element(value) == self.data_type;
                let value = self
                    .operand(value)
                    .filter(|value| is_whole && value.type_in(self.values) == moved)?;
                let [base, offset] = self.address(address)?;
                Some((
                    Op::Store(Access::plain(bytes)),
                    smallvec![value, base, offset],
                ))
            }
            _ => None,
        }
    }

    fn condition(&self) -> Option<Generic> {
        match self.meaning.action {
            // The arguments leave out the label, so they are numbered as operands only if it is last.
            Behaviour::Branch { condition, target } if usize::from(target) == self.args.len() => {
                self.computation(condition)
            }
            _ => None,
        }
    }

    fn address(&self, id: NodeId) -> Option<[Operand; 2]> {
        match self.computation(id)? {
            (Op::Binary(Binary::Add), args) => Some([args[0], args[1]]),
            (Op::Copy, args) => Some([args[0], Operand::ZERO]),
            _ => None,
        }
    }

    fn computation(&self, id: NodeId) -> Option<Generic> {
        let binary = |op, a, b| Some((Op::Binary(op), smallvec![a, b]));
        let element = self.element(id);
        match self.meaning.node(id).expr {
            Expr::Compare(comparison, a, b) if !element.is_float() => {
                // A word that holds only 32 bits compares as an unsigned number.
                let side = |id| {
                    if self.element(id) == DataType::Word {
                        self.scalar(id)
                    } else {
                        self.leaf(id)
                    }
                };
                binary(
                    Binary::of(Operator::Compare(comparison), self.element(a).is_signed())?,
                    side(a)?,
                    side(b)?,
                )
            }
            Expr::Operand(_) if matches!(element, DataType::Int { bits: 8 | 16, .. }) => {
                let op = Op::Extend {
                    signed: element.is_signed(),
                    bits: element.bits() as u8,
                };
                Some((op, smallvec![self.scalar(id)?]))
            }
            Expr::Unary(UnaryOp::Not, a) => binary(Binary::Xor, self.leaf(a)?, Operand::i32(-1)),
            Expr::Unary(UnaryOp::Neg, a) => binary(Binary::Sub, Operand::ZERO, self.leaf(a)?),
            Expr::Binary(op, a, b) => binary(
                Binary::of(Operator::Binary(op), element.is_signed())?,
                self.leaf(a)?,
                self.leaf(b)?,
            ),
            Expr::Select(condition, a, b) => Some((
                Op::Select,
                smallvec![self.leaf(condition)?, self.leaf(a)?, self.leaf(b)?],
            )),
            _ => Some((Op::Copy, smallvec![self.leaf(id)?])),
        }
    }

    fn element(&self, id: NodeId) -> DataType {
        self.meaning.node(id).element.resolve(self.data_type)
    }

    /// An operand or a constant that is read as a 32-bit integer.
    fn leaf(&self, id: NodeId) -> Option<Operand> {
        self.scalar(id)
            .filter(|_| matches!(self.element(id), DataType::Int { bits: 32, .. }))
    }

    fn scalar(&self, id: NodeId) -> Option<Operand> {
        self.operand(id)
            .filter(|operand| operand.type_in(self.values) == Type::I32)
    }

    fn operand(&self, id: NodeId) -> Option<Operand> {
        match self.meaning.node(id).expr {
            Expr::Operand(index) => self.args.get(usize::from(index)).copied(),
            Expr::Constant(bits) => Some(Operand::i32(bits as i32)),
            _ => None,
        }
    }
}
