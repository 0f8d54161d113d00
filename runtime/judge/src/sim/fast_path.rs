//! The commonest shapes of meaning, recognised once so that they run as one host instruction.
//!
//! A fast path changes no result. An operand that is undefined, or would fault, sends the step to the model's evaluator.

use bowyer_model::{
    Behaviour, BinaryOp, BranchTarget, Comparison, DataType, Expr, Meaning, MemoryAccess, NodeId,
    Operation, Width,
};

type Function = fn(u32, u32) -> u32;

/// It works on up to three sources, which the step names.
#[derive(Clone, Copy)]
pub enum FastPath {
    None,
    /// All of source 0.
    Move,
    /// The low 32 bits of source 0.
    Scalar,
    /// The low 64 bits of source 0.
    Double,
    /// A function of the low 32 bits of sources 0 and 1.
    Binary(Function),
    /// The low 32 bits of source 1, or of source 2 if those of source 0 are 0.
    Select,
    /// From the sum of sources 0 and 1.
    Load(DataType),
    /// This many bytes of source 2, to the sum of sources 0 and 1.
    Store(u32),
    /// Taken if a function of the low 32 bits of sources 0 and 1 is not 0.
    Branch(Function),
}

/// Where a source comes from.
#[derive(Clone, Copy)]
pub enum Leaf {
    Operand(u8),
    Constant(u32),
}

const ZERO: Leaf = Leaf::Constant(0);

/// A fast path with its sources.
type Shape = (FastPath, [Leaf; 3]);

impl FastPath {
    pub fn copy(width: Width) -> Self {
        match width {
            Width::Scalar => FastPath::Scalar,
            Width::Double => FastPath::Double,
            Width::Word => FastPath::Move,
        }
    }

    /// For the operation's action, with its first result if the action is a load or there is none.
    pub fn of_action(operation: &Operation, data_type: DataType) -> Option<Shape> {
        let meaning = &operation.meaning;
        Recogniser { meaning, data_type }.action()
    }

    pub fn of_result(operation: &Operation, data_type: DataType, index: usize) -> Option<Shape> {
        let meaning = &operation.meaning;
        Recogniser { meaning, data_type }.result(index)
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
                Some((FastPath::Load(self.data_type), [base, offset, ZERO]))
            }
            Behaviour::Store { access, value } => {
                let ([base, offset], value) =
                    (self.address(access)?, self.whole(value, self.data_type)?);
                Some((
                    FastPath::Store(self.data_type.bytes()),
                    [base, offset, value],
                ))
            }
            Behaviour::Branch {
                condition,
                target: BranchTarget::Label(_),
            } => {
                let (test, leaves) = match self.leaf(condition) {
                    Some(leaf) => (comparison(Comparison::Ne, false), [leaf, ZERO, ZERO]),
                    None => self.binary(condition)?,
                };
                Some((FastPath::Branch(test), leaves))
            }
            _ => None,
        }
    }

    fn result(&self, index: usize) -> Option<Shape> {
        let assignment = self.meaning.results.get(index)?;
        let root = assignment.value;
        let data_type = self
            .element(root)
            .with_lanes(assignment.lanes.resolve(self.data_type));
        if let Some(leaf) = self
            .whole(root, data_type)
            .filter(|_| data_type.bytes() >= 4)
        {
            Some((FastPath::copy(Width::of(data_type)), [leaf, ZERO, ZERO]))
        } else if !matches!(data_type, DataType::S32 | DataType::U32) {
            None
        } else if let Some(leaf) = self.leaf(root) {
            Some((FastPath::Scalar, [leaf, ZERO, ZERO]))
        } else if let Expr::Select(condition, a, b) = self.expr(root) {
            Some((
                FastPath::Select,
                [self.leaf(condition)?, self.leaf(a)?, self.leaf(b)?],
            ))
        } else {
            let (apply, leaves) = self.binary(root)?;
            Some((FastPath::Binary(apply), leaves))
        }
    }

    /// The node as a function of two leaves.
    fn binary(&self, id: NodeId) -> Option<(Function, [Leaf; 3])> {
        let (apply, a, b) = match self.expr(id) {
            Expr::Binary(op, a, b) => (binary(op, self.element(a).is_signed())?, a, b),
            Expr::Compare(how, a, b) => (comparison(how, self.element(a).is_signed()), a, b),
            _ => return None,
        };
        Some((apply, [self.leaf(a)?, self.leaf(b)?, ZERO]))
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

fn binary(op: BinaryOp, signed: bool) -> Option<Function> {
    Some(match (op, signed) {
        (BinaryOp::Add, _) => u32::wrapping_add,
        (BinaryOp::Sub, _) => u32::wrapping_sub,
        (BinaryOp::Mul, _) => u32::wrapping_mul,
        (BinaryOp::And, _) => |a, b| a & b,
        (BinaryOp::Or, _) => |a, b| a | b,
        (BinaryOp::Xor, _) => |a, b| a ^ b,
        (BinaryOp::Min, false) => u32::min,
        (BinaryOp::Max, false) => u32::max,
        (BinaryOp::Min, true) => |a, b| (a as i32).min(b as i32) as u32,
        (BinaryOp::Max, true) => |a, b| (a as i32).max(b as i32) as u32,
        (BinaryOp::Shl, _) => u32::wrapping_shl,
        (BinaryOp::Shr, false) => u32::wrapping_shr,
        (BinaryOp::Shr, true) => |a, b| (a as i32).wrapping_shr(b) as u32,
        _ => return None,
    })
}

fn comparison(how: Comparison, signed: bool) -> Function {
    match (how, signed) {
        (Comparison::Eq, _) => |a, b| (a == b).into(),
        (Comparison::Ne, _) => |a, b| (a != b).into(),
        (Comparison::Lt, false) => |a, b| (a < b).into(),
        (Comparison::Le, false) => |a, b| (a <= b).into(),
        (Comparison::Gt, false) => |a, b| (a > b).into(),
        (Comparison::Ge, false) => |a, b| (a >= b).into(),
        (Comparison::Lt, true) => |a, b| ((a as i32) < b as i32).into(),
        (Comparison::Le, true) => |a, b| (a as i32 <= b as i32).into(),
        (Comparison::Gt, true) => |a, b| (a as i32 > b as i32).into(),
        (Comparison::Ge, true) => |a, b| (a as i32 >= b as i32).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use bowyer_model::{Contents, Environment, Fault, Outcome, Target};
    use bowyer_testing::{showcase, tile};

    #[test]
    fn fast_paths_agree_with_the_evaluator() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut compared = 0;
        for target in [tile("black-arrow"), tile("dsp"), showcase("")] {
            for operation in target.isa.operations.iter() {
                for &data_type in operation.types.iter().flat_map(|it| [it; 200]) {
                    let pick = |_| {
                        let edges = [0, 1, 32, 1 << 31, u32::MAX.into(), 1 << 32, random.u128(..)];
                        random.choice(edges)
                    };
                    let operands: Vec<_> = operation.operands.iter().map(pick).collect();
                    compared += compare(operation, data_type, &operands);
                }
            }
        }
        assert!(compared > 8000);
    }

    #[test]
    fn stepping_accesses_and_loop_branches_are_fast_in_every_part() {
        let target: Target = showcase("");
        for name in ["ldpi", "stpi", "blt", "endloop"] {
            let operation = target.isa.operation(target.isa.opcode(name).unwrap());
            for &data_type in operation.types.iter() {
                assert!(
                    FastPath::of_action(operation, data_type).is_some(),
                    "{name}"
                );
                for index in usize::from(operation.has_result())..operation.meaning.results.len() {
                    assert!(
                        FastPath::of_result(operation, data_type, index).is_some(),
                        "{name}"
                    );
                }
            }
        }
    }

    /// Compares each part of the operation that has a fast path, and counts them.
    fn compare(operation: &Operation, data_type: DataType, operands: &[Contents]) -> usize {
        let context = format!("{} {data_type} {operands:?}", operation.name);
        let environment = Environment::default();
        let results = (0..operation.meaning.results.len())
            .map(|index| (index, FastPath::of_result(operation, data_type, index)));
        let parts = results.chain([(0, FastPath::of_action(operation, data_type))]);
        let mut compared = 0;
        for (index, (fast_path, leaves)) in parts.filter_map(|(index, it)| Some((index, it?))) {
            let [a, b, c] = leaves.map(|leaf| match leaf {
                Leaf::Operand(index) => operands[usize::from(index)].unwrap(),
                Leaf::Constant(bits) => bits.into(),
            });
            let result = || {
                operation
                    .result(index, data_type, operands, environment)
                    .unwrap()
                    .unwrap()
            };
            let sum = (a as u32).wrapping_add(b as u32);
            let agrees = match (
                fast_path,
                operation.evaluate(data_type, operands, environment),
            ) {
                (FastPath::Move, _) => result() == a,
                (FastPath::Scalar, _) => result() == u128::from(a as u32),
                (FastPath::Double, _) => result() == u128::from(a as u64),
                (FastPath::Binary(apply), _) => result() == u128::from(apply(a as u32, b as u32)),
                (FastPath::Select, _) => {
                    result() == u128::from(if a as u32 != 0 { b } else { c } as u32)
                }
                (FastPath::Branch(test), outcome) => {
                    outcome == Ok(Outcome::Branch(test(a as u32, b as u32) != 0))
                }
                (FastPath::Load(_), Ok(Outcome::Load { address, .. })) => address == sum,
                (FastPath::Store(bytes), Ok(Outcome::Store { address, value, .. })) => {
                    address == sum && (value.unwrap() ^ c) << (128 - 8 * bytes) == 0
                }
                (_, Ok(Outcome::None) | Err(Fault::Misaligned { .. })) => {
                    !sum.is_multiple_of(data_type.bytes())
                }
                _ => false,
            };
            assert!(agrees, "{context}");
            compared += 1;
        }
        compared
    }
}
