//! How LLVM's values are held in the IR's operands.

use crate::llvm::text::types::Ty;
use bowyer_ir::{Lanes, Operand, Type};
use std::rc::Rc;

/// The form of an LLVM value in the IR.
#[derive(Clone, Debug)]
pub enum Val {
    /// An integer of up to 64 bits, a float, or a vector in one register.
    One(Operand, UpperBits),
    /// A vector of `i1` as a comparison leaves it: 1 or 0 in each of these lanes.
    Mask(Operand, Lanes),
    /// The members of an aggregate or of any vector, or the 32-bit limbs of a wider integer.
    Many(Rc<[Val]>),
}

/// What is known of the bits above a narrow integer in its operand: that they are zeros, or copies
/// of its sign. Otherwise they may be anything, and are only corrected for an operation that reads them.
#[derive(Clone, Copy, Debug, Default)]
pub struct UpperBits {
    pub zeros: bool,
    pub signs: bool,
}

impl UpperBits {
    pub fn extended(signed: bool) -> Self {
        UpperBits {
            zeros: !signed,
            signs: signed,
        }
    }
}

impl From<Operand> for Val {
    fn from(operand: Operand) -> Self {
        Val::One(operand, UpperBits::default())
    }
}

impl FromIterator<Val> for Val {
    fn from_iter<I: IntoIterator<Item = Val>>(members: I) -> Self {
        Val::Many(members.into_iter().collect())
    }
}

impl Val {
    pub fn flag(operand: Operand) -> Self {
        Val::One(operand, UpperBits::extended(false))
    }

    pub fn operand(&self) -> Operand {
        match self {
            Val::One(operand, _) | Val::Mask(operand, _) => *operand,
            Val::Many(_) => unreachable!("the value's type was checked to be a scalar"),
        }
    }

    pub fn zero(ty: &Ty) -> Self {
        match ty {
            Ty::Int(bits) => Val::integer(*bits, 0),
            Ty::Float(ty) => Operand::Const(*ty, 0).into(),
            Ty::Half(_) => Val::integer(16, 0),
            _ => ty.members().map(|(member, _)| Val::zero(member)).collect(),
        }
    }

    /// The value that [`Code::flatten`] turned into these operands.
    pub fn assemble(ty: &Ty, parts: &mut impl Iterator<Item = Operand>) -> Self {
        let mut next = || parts.next().expect("there is an operand for each part");
        match ty {
            Ty::Int(1) => Val::flag(next()),
            Ty::Int(bits @ 65..) => (0..bits.div_ceil(32)).map(|_| next().into()).collect(),
            _ if register_type(ty).is_some() => next().into(),
            _ => ty
                .members()
                .map(|(member, _)| Val::assemble(member, parts))
                .collect(),
        }
    }
}

/// The type of the one operand that holds such a value, if one does.
pub fn register_type(ty: &Ty) -> Option<Type> {
    match ty {
        Ty::Int(..=32) | Ty::Half(_) => Some(Type::I32),
        Ty::Int(..=64) => Some(Type::I64),
        Ty::Float(ty) => Some(*ty),
        _ => ty.lanes().map(Type::Vector),
    }
}

/// The types of the operands that carry such a value across an edge or a call.
pub fn part_types(ty: &Ty) -> Vec<Type> {
    match (register_type(ty), ty) {
        (Some(ty), _) => vec![ty],
        (_, Ty::Int(bits)) => vec![Type::I32; bits.div_ceil(32) as usize],
        _ => ty
            .members()
            .flat_map(|(member, _)| part_types(member))
            .collect(),
    }
}
