//! The commonest shapes of meaning, recognised once so that they run as one op.
//!
//! A fast path changes no result. An operand that is undefined, or would fault, sends the step to the model's evaluator.

use super::lane_program::LaneProgram;
use super::ops::OpKind;
use super::vector::{self, Lanewise};
use bowyer_model::{
    Behaviour, BinaryOp, BranchTarget, Comparison, DataType, Expr, Meaning, MemoryAccess, NodeId,
    Operation, Width,
};
use std::rc::Rc;

/// It works on up to three sources, which the step names.
#[derive(Clone)]
pub enum FastPath {
    None,
    /// So much of source 0.
    Copy(Width),
    Op(OpKind),
    /// A function of the sources, and the bits of it that count.
    Vector(vector::Function, u128),
    /// At the sum of sources 0 and 1. A store's value is source 2.
    Access {
        op: OpKind,
        bytes: u8,
        is_aligned: bool,
    },
    /// Of the instruction's own operands.
    Lanes(Rc<LaneProgram>),
    /// A branch whose immediates decide whether it goes to its label.
    Fixed(bool),
}

/// Where a source comes from.
#[derive(Clone, Copy)]
pub enum Leaf {
    Operand(u8),
    Constant(u32),
}

const ZERO: Leaf = Leaf::Constant(0);

/// A fast path with its sources.
pub type Shape = (FastPath, [Leaf; 3]);

impl FastPath {
    /// For a further result, or else for the operation's action. That includes its first result if
    /// the action is a load or there is none.
    pub fn of(operation: &Operation, data_type: DataType, result: Option<usize>) -> Option<Shape> {
        let meaning = &operation.meaning;
        let recogniser = Recogniser { meaning, data_type };
        result.map_or_else(|| recogniser.action(), |index| recogniser.result(index))
    }

    pub fn op(&self) -> OpKind {
        match *self {
            FastPath::Copy(Width::Scalar) => OpKind::Scalar,
            FastPath::Copy(Width::Double) => OpKind::Double,
            FastPath::Copy(Width::Word) => OpKind::Move,
            FastPath::Op(op) | FastPath::Access { op, .. } => op,
            FastPath::Vector(..) => OpKind::Vector,
            FastPath::None | FastPath::Lanes(_) | FastPath::Fixed(_) => OpKind::Evaluate,
        }
    }
}

struct Recogniser<'a> {
    meaning: &'a Meaning,
    data_type: DataType,
}

impl Recogniser<'_> {
    fn action(&self) -> Option<Shape> {
        match self.meaning.action {
            Behaviour::None => self.result(0),
            Behaviour::Load(access) => {
                let (first, others) = self.meaning.results.split_first()?;
                let is_whole = self.expr(first.value) == Expr::Response
                    && self.element(first.value) == self.data_type.element()
                    && first.lanes.resolve(self.data_type) == self.data_type.lanes();
                // The fast path keeps no response for another result to read.
                let is_alone = !others
                    .iter()
                    .any(|it| self.meaning.reads_response(it.value));
                let [base, offset] = self.address(access).filter(|_| is_whole && is_alone)?;
                let is_signed = self.data_type.lanes() == 1 && self.data_type.is_signed();
                let op = match (self.data_type.bytes(), is_signed) {
                    (1, true) => OpKind::SignedLoad1,
                    (2, true) => OpKind::SignedLoad2,
                    (1, _) => OpKind::Load1,
                    (2, _) => OpKind::Load2,
                    (4, _) => OpKind::Load4,
                    (8, _) => OpKind::Load8,
                    _ => OpKind::Load16,
                };
                Some((self.access(op, access), [base, offset, ZERO]))
            }
            Behaviour::Store { access, value } => {
                let ([base, offset], value) =
                    (self.address(access)?, self.whole(value, self.data_type)?);
                Some((self.access(OpKind::Address, access), [base, offset, value]))
            }
            Behaviour::Branch {
                condition,
                target: BranchTarget::Label(_),
            } => {
                let (test, leaves) = match self.leaf(condition) {
                    Some(leaf) => (OpKind::Unequal, [leaf, ZERO, ZERO]),
                    None => self.binary(condition)?,
                };
                Some((FastPath::Op(test.jump()?), leaves))
            }
            Behaviour::Branch {
                condition,
                target: BranchTarget::Computed(to),
            } => {
                let always = matches!(self.leaf(condition)?, Leaf::Constant(1..));
                always.then_some((FastPath::Op(OpKind::Dispatch), [self.leaf(to)?, ZERO, ZERO]))
            }
            _ => None,
        }
    }

    fn access(&self, op: OpKind, access: MemoryAccess) -> FastPath {
        let (bytes, is_aligned) = (self.data_type.bytes() as u8, !access.is_unaligned);
        FastPath::Access {
            op,
            bytes,
            is_aligned,
        }
    }

    fn result(&self, index: usize) -> Option<Shape> {
        let assignment = self.meaning.results.get(index)?;
        let root = assignment.value;
        let data_type = (self.element(root)).with_lanes(assignment.lanes.resolve(self.data_type));
        let copy = self
            .whole(root, data_type)
            .filter(|_| data_type.bytes() >= 4);
        let lanes = || LaneProgram::new(self.meaning, self.data_type, index);
        (copy.map(|leaf| (FastPath::Copy(Width::of(data_type)), [leaf, ZERO, ZERO])))
            .or_else(|| {
                self.scalar(root)
                    .filter(|_| matches!(data_type, DataType::S32 | DataType::U32))
            })
            .or_else(|| self.vector(root, data_type))
            .or_else(|| Some((FastPath::Lanes(lanes()?.into()), [ZERO; 3])))
    }

    fn scalar(&self, root: NodeId) -> Option<Shape> {
        if let Some(leaf) = self.leaf(root) {
            Some((FastPath::Copy(Width::Scalar), [leaf, ZERO, ZERO]))
        } else if let Expr::Select(condition, a, b) = self.expr(root) {
            let leaves = [self.leaf(condition)?, self.leaf(a)?, self.leaf(b)?];
            Some((FastPath::Op(OpKind::Select), leaves))
        } else if let Expr::Binary(BinaryOp::Add, a, b) = self.expr(root)
            && let Some(leaves) = self.multiply_add(a, b).or_else(|| self.multiply_add(b, a))
        {
            Some((FastPath::Op(OpKind::MulAdd), leaves))
        } else {
            let (op, leaves) = self.binary(root)?;
            Some((FastPath::Op(op), leaves))
        }
    }

    fn multiply_add(&self, product: NodeId, sum: NodeId) -> Option<[Leaf; 3]> {
        let (op, [a, b, _]) = self.binary(product)?;
        (op == OpKind::Mul).then_some([a, b, self.leaf(sum)?])
    }

    /// One operator on operands that all have the result's type.
    fn vector(&self, root: NodeId, data_type: DataType) -> Option<Shape> {
        let what = match self.expr(root) {
            // A register extends the sign of a narrow scalar.
            _ if data_type.bytes() < 4 && data_type.lanes() == 1 => return None,
            Expr::Binary(op, ..) => Lanewise::Binary(op),
            Expr::Compare(op, ..) => Lanewise::Compare(op),
            Expr::Select(..) => Lanewise::Select,
            Expr::Extract(a, _)
                if self.meaning.node(a).lanes.resolve(self.data_type) == data_type.lanes() =>
            {
                Lanewise::Shuffle
            }
            _ => return None,
        };
        let mut leaves = [ZERO; 3];
        for (leaf, child) in leaves.iter_mut().zip(self.expr(root).children()) {
            let is_zero =
                self.expr(child) == Expr::Constant(0) && self.element(child) == data_type.element();
            *leaf = if is_zero {
                ZERO
            } else {
                self.whole(child, data_type)?
            };
        }
        let mask = u128::MAX >> (128 - 8 * data_type.bytes());
        Some((
            FastPath::Vector(vector::function(what, data_type)?, mask),
            leaves,
        ))
    }

    /// The node as an op on two leaves.
    fn binary(&self, id: NodeId) -> Option<(OpKind, [Leaf; 3])> {
        let (op, a, b) = match self.expr(id) {
            Expr::Binary(op, a, b) => (binary(op, self.element(a).is_signed())?, a, b),
            Expr::Compare(how @ (Comparison::Gt | Comparison::Ge), a, b) => {
                (comparison(how, self.element(a).is_signed()), b, a)
            }
            Expr::Compare(how, a, b) => (comparison(how, self.element(a).is_signed()), a, b),
            _ => return None,
        };
        Some((op, [self.leaf(a)?, self.leaf(b)?, ZERO]))
    }

    /// The two terms of the address of an access that always happens.
    fn address(&self, access: MemoryAccess) -> Option<[Leaf; 2]> {
        match self.expr(access.address) {
            _ if access.guard.is_some() => None,
            Expr::Binary(BinaryOp::Add, a, b) => Some([self.leaf(a)?, self.leaf(b)?]),
            _ => Some([self.leaf(access.address)?, ZERO]),
        }
    }

    /// The operand that the node is, if it is read at this type.
    fn whole(&self, id: NodeId, data_type: DataType) -> Option<Leaf> {
        let Expr::Operand(index) = self.expr(id) else {
            return None;
        };
        let read = self.meaning.parameters[usize::from(index)].data_type(self.data_type);
        (read == data_type && self.element(id) == data_type.element())
            .then_some(Leaf::Operand(index))
    }

    /// The operand or the constant that lane 0 of the node is, as a 32-bit integer.
    fn leaf(&self, id: NodeId) -> Option<Leaf> {
        match self.expr(id) {
            _ if !matches!(self.element(id), DataType::S32 | DataType::U32) => None,
            Expr::Operand(index) => Some(Leaf::Operand(index)),
            Expr::Constant(bits) => Some(Leaf::Constant(bits as u32)),
            Expr::Convert(inner) => self.leaf(inner),
            _ => None,
        }
    }

    fn expr(&self, id: NodeId) -> Expr {
        self.meaning.node(id).expr
    }

    fn element(&self, id: NodeId) -> DataType {
        self.meaning.node(id).element.resolve(self.data_type)
    }
}

fn binary(op: BinaryOp, signed: bool) -> Option<OpKind> {
    Some(match (op, signed) {
        (BinaryOp::Add, _) => OpKind::Add,
        (BinaryOp::Sub, _) => OpKind::Sub,
        (BinaryOp::Mul, _) => OpKind::Mul,
        (BinaryOp::Div, false) => OpKind::Div,
        (BinaryOp::Rem, false) => OpKind::Rem,
        (BinaryOp::Div, true) => OpKind::SignedDiv,
        (BinaryOp::Rem, true) => OpKind::SignedRem,
        (BinaryOp::And, _) => OpKind::And,
        (BinaryOp::Or, _) => OpKind::Or,
        (BinaryOp::Xor, _) => OpKind::Xor,
        (BinaryOp::Min, false) => OpKind::Min,
        (BinaryOp::Max, false) => OpKind::Max,
        (BinaryOp::Min, true) => OpKind::SignedMin,
        (BinaryOp::Max, true) => OpKind::SignedMax,
        (BinaryOp::Shl, _) => OpKind::Shl,
        (BinaryOp::Shr, false) => OpKind::Shr,
        (BinaryOp::Shr, true) => OpKind::SignedShr,
        _ => return None,
    })
}

/// For `Gt` and `Ge` it takes the operands in the other order.
fn comparison(how: Comparison, signed: bool) -> OpKind {
    match (how, signed) {
        (Comparison::Eq, _) => OpKind::Equal,
        (Comparison::Ne, _) => OpKind::Unequal,
        (Comparison::Lt | Comparison::Gt, false) => OpKind::Less,
        (Comparison::Le | Comparison::Ge, false) => OpKind::AtMost,
        (Comparison::Lt | Comparison::Gt, true) => OpKind::SignedLess,
        (Comparison::Le | Comparison::Ge, true) => OpKind::SignedAtMost,
    }
}
