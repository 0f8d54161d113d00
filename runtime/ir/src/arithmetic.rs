//! What the generic operations compute. The interpreter and constant folding share it.

use super::{Binary, FloatBinary, Lanes, Op, Operand, TileOp, Type};
use bowyer_model::{Contents, Environment, Expr, Isa, OperandKind, Operation, Outcome};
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
            Op::Binary(op) => op.apply(from.bits(), a as u64, args[1] as u64)?.into(),
            Op::Extend { signed: true, bits } => (sign_extend(a as u64, bits.into()) as u32).into(),
            Op::Extend {
                signed: false,
                bits,
            } => a & mask(bits.into()),
            Op::Select => args[if a as u32 != 0 { 1 } else { 2 }],
            Op::Float(op) => op.apply(from, a as u64, args[1] as u64).into(),
            Op::Convert { signed } => {
                u128::from(convert(from, to, signed, a as u64)) & mask(to.bits())
            }
            Op::Bitcast => a & mask(to.bits()),
            Op::Lanewise(op, lanes) => (0..lanes.count).try_fold(0, |word, lane| {
                let result = op.apply(
                    lanes.bits.into(),
                    lanes.get(a, lane),
                    lanes.get(args[1], lane),
                )?;
                Some(lanes.set(word, lane, result.into()))
            })?,
            Op::ExtractLane(lanes, lane) => lanes.get(a, lane).into(),
            Op::InsertLane(lanes, lane) => lanes.set(a, lane, args[1]),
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
        args: &[Operand],
        read: impl Fn(Operand) -> Contents,
    ) -> SmallVec<[Contents; 4]> {
        let mut args = args.iter();
        let contents = |(index, kind): (usize, &OperandKind)| match *(kind != &OperandKind::Label)
            .then(|| args.next())??
        {
            value @ Operand::Value(_) => read(value),
            fixed => Some(operation.immediate(self.data_type, index, read(fixed)? as u32)),
        };
        operation
            .operands
            .iter()
            .enumerate()
            .map(contents)
            .collect()
    }

    /// Whether a branch is taken, if its immediates alone decide that.
    pub fn decide_branch(&self, operation: &Operation, args: &[Operand]) -> Option<bool> {
        if operation
            .meaning
            .nodes
            .iter()
            .any(|node| matches!(node.expr, Expr::Cycle | Expr::Fetching))
        {
            return None;
        }
        let contents = self.contents(operation, args, |arg| arg.as_const().map(u128::from));
        match operation.evaluate(self.data_type, &contents, Environment::default()) {
            Ok(Outcome::Branch(taken)) => Some(taken),
            _ => None,
        }
    }
}

impl Binary {
    /// On zero-extended integers of at most 64 `bits`. `None` for a division by zero.
    pub fn apply(self, bits: u32, a: u64, b: u64) -> Option<u64> {
        use Binary::*;
        let (signed_a, signed_b) = (sign_extend(a, bits), sign_extend(b, bits));
        let count = b as u32 & (bits - 1);
        let result = match self {
            DivS | DivU | RemS | RemU if b == 0 => return None,
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            DivS => signed_a.wrapping_div(signed_b) as u64,
            DivU => a / b,
            RemS => signed_a.wrapping_rem(signed_b) as u64,
            RemU => a % b,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl => a << count,
            ShrS => (signed_a >> count) as u64,
            ShrU => a >> count,
            MinS => signed_a.min(signed_b) as u64,
            MinU => a.min(b),
            MaxS => signed_a.max(signed_b) as u64,
            MaxU => a.max(b),
            Eq => (a == b).into(),
            Ne => (a != b).into(),
            LtS => (signed_a < signed_b).into(),
            LtU => (a < b).into(),
            LeS => (signed_a <= signed_b).into(),
            LeU => (a <= b).into(),
            GtS => (signed_a > signed_b).into(),
            GtU => (a > b).into(),
            GeS => (signed_a >= signed_b).into(),
            GeU => (a >= b).into(),
        };
        Some(result & (u64::MAX >> (64 - bits)))
    }

    pub fn is_comparison(self) -> bool {
        self >= Binary::Eq
    }

    pub fn is_division(self) -> bool {
        matches!(
            self,
            Binary::DivS | Binary::DivU | Binary::RemS | Binary::RemU
        )
    }

    /// The operation that gives the same result with its operands exchanged.
    pub fn swapped(self) -> Option<Self> {
        use Binary::*;
        Some(match self {
            Add | Mul | And | Or | Xor | MinS | MinU | MaxS | MaxU | Eq | Ne => self,
            _ => return self.partner(&[(LtS, GtS), (LtU, GtU), (LeS, GeS), (LeU, GeU)]),
        })
    }

    /// The comparison that holds exactly when this one does not.
    pub fn negated(self) -> Option<Self> {
        use Binary::*;
        self.partner(&[(Eq, Ne), (LtS, GeS), (LtU, GeU), (LeS, GtS), (LeU, GtU)])
    }

    fn partner(self, pairs: &[(Self, Self)]) -> Option<Self> {
        let &(one, other) = pairs.iter().find(|pair| pair.0 == self || pair.1 == self)?;
        Some(if one == self { other } else { one })
    }
}

impl FloatBinary {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Lt | Self::Le)
    }

    /// Double precision is wide enough that rounding twice cannot change a single's result.
    fn apply(self, ty: Type, a: u64, b: u64) -> u64 {
        let (a, b) = (float(ty, a), float(ty, b));
        match self {
            Self::Add => float_bits(ty, a + b),
            Self::Sub => float_bits(ty, a - b),
            Self::Mul => float_bits(ty, a * b),
            Self::Div => float_bits(ty, a / b),
            Self::Eq => (a == b).into(),
            Self::Lt => (a < b).into(),
            Self::Le => (a <= b).into(),
        }
    }
}

impl Lanes {
    fn get(self, word: u128, lane: u8) -> u64 {
        (word >> (lane * self.bits) & mask(self.bits.into())) as u64
    }

    fn set(self, word: u128, lane: u8, value: u128) -> u128 {
        let (mask, shift) = (mask(self.bits.into()), lane * self.bits);
        word & !(mask << shift) | (value & mask) << shift
    }
}

pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value as i64) << (64 - bits) >> (64 - bits)
}

fn mask(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

fn float(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 {
        f32::from_bits(bits as u32).into()
    } else {
        f64::from_bits(bits)
    }
}

fn float_bits(ty: Type, number: f64) -> u64 {
    if ty == Type::F32 {
        (number as f32).to_bits().into()
    } else {
        number.to_bits()
    }
}

fn convert(from: Type, to: Type, signed: bool, bits: u64) -> u64 {
    if matches!(from, Type::F32 | Type::F64) {
        let number = float(from, bits);
        return match (to, signed) {
            (Type::F32 | Type::F64, _) => float_bits(to, number),
            (Type::I32, true) => number as i32 as u64,
            (Type::I32, false) => (number as u32).into(),
            (_, true) => number as i64 as u64,
            (_, false) => number as u64,
        };
    }
    let number = if signed {
        sign_extend(bits, from.bits()).into()
    } else {
        i128::from(bits)
    };
    match to {
        Type::F32 => (number as f32).to_bits().into(),
        Type::F64 => (number as f64).to_bits(),
        _ => number as u64,
    }
}
