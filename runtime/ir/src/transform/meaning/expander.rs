//! The state of one expansion, and the ways of writing an instruction that all its parts use.

use crate::writer::Writer;
use crate::{Binary, Lanes, Op, Operand, Type, VectorOp};
use bowyer_model::{BinaryOp, DataType, Expr, Isa, Meaning, NodeId, OperandKind, Operation};
use rustc_hash::FxHashMap;

/// The shape in which a word is computed.
pub const LIMBS: Lanes = Lanes { count: 4, bits: 32 };

/// One use of an operation.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub isa: &'a Isa,
    pub operation: &'a Operation,
    pub data_type: DataType,
    /// As an [`Op::Tile`](crate::Op::Tile) has them.
    pub args: &'a [Operand],
    /// The size of local memory, outside which a load that never faults gives 0.
    pub memory: u32,
    /// A function from `F32` to `F32`, for a meaning that takes a square root.
    pub square_root: Option<Operand>,
}

/// One lane of a node: an `I32`, an `I64` or an `F32`. A word is [`LIMBS`], or an `I32` if it fits one.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub operand: Operand,
    /// Whether the bits above a narrow integer extend it. Otherwise they may be anything.
    pub is_exact: bool,
}

pub struct Expander<'a, 'f> {
    pub writer: &'a mut Writer<'f>,
    pub instance: Instance<'a>,
    pub meaning: &'a Meaning,
    /// By operand. A label has none.
    pub operands: Vec<Option<Operand>>,
    /// By node: whether all its lanes are the same.
    pub is_uniform: Vec<bool>,
    /// Whether a division may lie on the side of a select that is not chosen. Then every division
    /// is made safe, and the faults that count are raised at the roots.
    pub defers_faults: bool,
    /// What was loaded.
    pub response: Option<Operand>,
    pub scalars: FxHashMap<(NodeId, u32), Scalar>,
    pub vectors: FxHashMap<NodeId, Operand>,
    pub faults: FxHashMap<(NodeId, u32), Operand>,
    /// The pure instructions written so far.
    written: FxHashMap<(Op, Vec<Operand>, Type), Operand>,
}

impl<'a, 'f> Expander<'a, 'f> {
    pub fn new(writer: &'a mut Writer<'f>, instance: Instance<'a>) -> Self {
        let meaning = &instance.operation.meaning;
        let mut args = instance.args.iter().copied();
        let kinds = instance.operation.operands.iter();
        let operands = kinds.map(|&kind| (kind != OperandKind::Label).then(|| args.next())?);
        let operands: Vec<_> = operands.collect();
        let mut is_uniform: Vec<bool> = Vec::new();
        for node in meaning.nodes.iter() {
            is_uniform.push(match node.expr {
                Expr::Operand(index) => {
                    let index = usize::from(index);
                    let is_immediate = operands[index].is_some_and(|it| it.as_value().is_none());
                    meaning.parameters[index].scalar || is_immediate
                }
                Expr::Lane | Expr::Response | Expr::Gather(_) => false,
                Expr::Reduce(..) => true,
                Expr::Extract(_, index) => is_uniform[usize::from(index)],
                expr => expr.children().all(|it| is_uniform[usize::from(it)]),
            });
        }
        let has = |test: fn(Expr) -> bool| meaning.nodes.iter().any(|node| test(node.expr));
        let divides = has(|it| matches!(it, Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..)));
        Expander {
            defers_faults: divides && has(|it| matches!(it, Expr::Select(..) | Expr::Extract(..))),
            writer,
            instance,
            meaning,
            operands,
            is_uniform,
            response: None,
            scalars: FxHashMap::default(),
            vectors: FxHashMap::default(),
            faults: FxHashMap::default(),
            written: FxHashMap::default(),
        }
    }

    pub fn element(&self, id: NodeId) -> DataType {
        let element = self.meaning.node(id).element;
        element.resolve(self.instance.data_type)
    }

    pub fn lane_count(&self, id: NodeId) -> u32 {
        self.meaning.node(id).lanes.resolve(self.instance.data_type)
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        self.writer.function.type_of(operand)
    }

    /// A pure instruction, unless it folds or has been written already.
    pub fn compute(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        if let Some(constant) = op.fold(args, ty).filter(|_| ty.is_scalar()) {
            return constant;
        }
        let entry = self.written.entry((op.clone(), args.to_vec(), ty));
        *entry.or_insert_with(|| self.writer.compute(op, args, ty))
    }

    pub fn cast(&mut self, operand: Operand, ty: Type) -> Operand {
        match self.type_of(operand) == ty {
            true => operand,
            false => self.compute(Op::Bitcast, &[operand], ty),
        }
    }

    /// On two scalars or two vectors.
    pub fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        match self.type_of(a) {
            ty @ Type::Vector(_) => self.compute(Op::Vector(VectorOp::Binary(op)), &[a, b], ty),
            _ if op.is_comparison() => self.compute(Op::Binary(op), &[a, b], Type::I32),
            ty => self.compute(Op::Binary(op), &[a, b], ty),
        }
    }

    /// With a constant on the right.
    pub fn by(&mut self, op: Binary, a: Operand, number: i64) -> Operand {
        let number = self.like(a, number);
        self.binary(op, a, number)
    }

    /// A number, in each lane if the model is a vector.
    pub fn like(&mut self, model: Operand, number: i64) -> Operand {
        match self.type_of(model) {
            Type::Vector(lanes) => self.splat(Operand::i32(number as i32), lanes),
            ty => Operand::constant(ty, number as u64),
        }
    }

    pub fn splat(&mut self, scalar: Operand, shape: Lanes) -> Operand {
        self.compute(Op::Vector(VectorOp::Splat), &[scalar], shape.into())
    }

    pub fn build(&mut self, scalars: &[Operand], shape: Lanes) -> Operand {
        self.compute(Op::Vector(VectorOp::Build), scalars, shape.into())
    }

    pub fn extract(&mut self, vector: Operand, lane: u32) -> Operand {
        let op = Op::Vector(VectorOp::Extract(lane as u8));
        self.compute(op, &[vector], Type::I32)
    }

    /// Lane by lane if the condition is a vector.
    pub fn select(&mut self, condition: Operand, a: Operand, b: Operand) -> Operand {
        let op = match (condition.as_const(), self.type_of(condition)) {
            (_, Type::Vector(_)) => Op::Vector(VectorOp::Select),
            (Some(bits), _) => return if bits != 0 { a } else { b },
            _ => Op::Select,
        };
        self.compute(op, &[condition, a, b], self.type_of(a))
    }

    /// Makes an `I32` exact.
    pub fn extend(&mut self, operand: Operand, element: DataType) -> Operand {
        let (signed, bits) = (element.is_signed(), element.bits() as u8);
        match bits {
            ..32 => self.compute(Op::Extend { signed, bits }, &[operand], Type::I32),
            _ => operand,
        }
    }
}

/// The type that holds one lane.
pub fn scalar_type(element: DataType) -> Type {
    match element {
        DataType::Float { .. } => Type::F32,
        DataType::Word => LIMBS.into(),
        _ if element.bits() == 64 => Type::I64,
        _ => Type::I32,
    }
}
