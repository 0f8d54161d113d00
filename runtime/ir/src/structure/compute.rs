//! What the generic operations compute. The interpreter and constant folding share this.

use crate::{Op, Operand, TileOp, Type, sign_extend};
use bowyer_model::{
    Contents, DataType, Environment, Isa, OperandKind, Operation, Outcome, State, convert,
};
use smallvec::SmallVec;

impl Op {
    /// The result, if the operands are all constants and it is one too.
    pub fn fold(&self, args: &[Operand], to: Type) -> Option<Operand> {
        let &Operand::Const(from, _) = args.first()? else {
            return None;
        };
        let bits: SmallVec<[_; 3]> = args
            .iter()
            .map(|arg| arg.as_const().map(u128::from))
            .collect::<Option<_>>()?;
        Some(Operand::Const(
            to,
            self.compute(from, to, &bits)?.try_into().ok()?,
        ))
    }

    /// The result of an operation that only computes, given its first operand's type and its
    /// result's. `None` for a division by zero and for every other kind of operation.
    pub fn compute(&self, from: Type, to: Type, args: &[u128]) -> Option<u128> {
        let a = *args.first()?;
        Some(match *self {
            Op::Copy => a,
            Op::Unary(op) => match from.lanes() {
                Some(shape) => {
                    let lane = |k| op.apply(shape.bits.into(), shape.get(a, k));
                    shape.pack((0..shape.count).map(lane))
                }
                None => op.apply(32, a as u64).into(),
            },
            Op::Binary(op) => op.apply(from.bits(), a as u64, args[1] as u64)?.into(),
            Op::Extend { signed: true, bits } => (sign_extend(a as u64, bits.into()) as u32).into(),
            Op::Extend {
                signed: false,
                bits,
            } => a & mask(bits.into()),
            Op::Select => args[if a as u32 != 0 { 1 } else { 2 }],
            Op::Float(op) => op.apply(from.bits(), a as u64, args[1] as u64).into(),
            Op::Convert { signed } => {
                convert(element(from, signed), element(to, signed), a as u64).into()
            }
            Op::Bitcast => a & mask(to.bits()),
            Op::Vector(ref op) => op.compute(from, to, args)?,
            _ => return None,
        })
    }
}

impl TileOp {
    pub fn find<'a>(&self, isa: &'a Isa) -> Option<&'a Operation> {
        isa.opcode(&self.name).map(|opcode| isa.operation(opcode))
    }

    /// The operands as [`Operation::evaluate`] takes them, given what each argument holds.
    pub fn contents(
        &self,
        operation: &Operation,
        isa: &Isa,
        args: &[Operand],
        read: impl Fn(Operand) -> Contents,
    ) -> SmallVec<[Contents; 4]> {
        let mut args = args.iter();
        let contents = |(index, &kind): (usize, &OperandKind)| {
            let bits = match *(kind != OperandKind::Label).then(|| args.next())?? {
                value @ Operand::Value(_) => read(value)?,
                fixed => operation.immediate(self.data_type, index, read(fixed)? as u32),
            };
            Some(match kind {
                OperandKind::State(state) => in_state(isa.state(state), bits),
                _ => bits,
            })
        };
        operation
            .operands
            .iter()
            .enumerate()
            .map(contents)
            .collect()
    }

    /// Whether a branch is taken, if its immediates alone decide that.
    pub fn decide_branch(
        &self,
        operation: &Operation,
        isa: &Isa,
        args: &[Operand],
    ) -> Option<bool> {
        if operation.meaning.is_volatile() {
            return None;
        }
        let contents = self.contents(operation, isa, args, |arg| arg.as_const().map(u128::from));
        match operation.evaluate(self.data_type, &contents, Environment::default()) {
            Ok(Outcome::Branch(taken)) => Some(taken),
            _ => None,
        }
    }
}

/// What a state holds once it has been given these bits.
pub fn in_state(state: &State, bits: u128) -> u128 {
    match state.is_predicate {
        true => (bits as u32 != 0).into(),
        false => state.data_type.to_register(bits),
    }
}

fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

/// The model's type for a scalar that is converted.
fn element(ty: Type, signed: bool) -> DataType {
    match ty {
        Type::F32 | Type::F64 => DataType::float(ty.bits() as u8),
        _ => DataType::int(signed, ty.bits() as u8),
    }
}
