//! C's types, for a machine whose `int`, `long` and pointers have 32 bits.

use bowyer_ir::{Access, Scalar, Type};
use std::fmt;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub struct CType {
    pub shape: Shape,
    /// An array has its elements'.
    pub qualifiers: Qualifiers,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Void,
    Integer(Integer),
    Pointer(Rc<CType>),
    /// The length may be unknown.
    Array(Rc<CType>, Option<u32>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub signed: bool,
    /// 1 for `_Bool`.
    pub bits: u8,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Qualifiers {
    pub constant: bool,
    pub volatile: bool,
    pub restrict: bool,
    pub common: bool,
}

impl Integer {
    pub const INT: Self = Self::new(true, 32);
    pub const UNSIGNED: Self = Self::new(false, 32);
    pub const CHAR: Self = Self::new(true, 8);
    pub const BOOL: Self = Self::new(false, 1);

    pub const fn new(signed: bool, bits: u8) -> Self {
        Self { signed, bits }
    }

    pub fn promoted(self) -> Self {
        if self.bits < 32 { Self::INT } else { self }
    }

    /// The usual arithmetic conversions.
    pub fn common_with(self, other: Self) -> Self {
        std::cmp::max_by_key(self.promoted(), other.promoted(), |ty| {
            (ty.bits, !ty.signed)
        })
    }

    /// Whether every value of `other` is one of this type's.
    pub fn holds(self, other: Self) -> bool {
        self == other || self.bits > other.bits && (self.signed || !other.signed)
    }
}

impl Qualifiers {
    pub fn with(self, other: Self) -> Self {
        Self {
            constant: self.constant || other.constant,
            volatile: self.volatile || other.volatile,
            restrict: self.restrict || other.restrict,
            common: self.common || other.common,
        }
    }
}

impl CType {
    pub fn pointer(self) -> Self {
        Shape::Pointer(self.into()).into()
    }

    pub fn array(self, length: Option<u32>) -> Self {
        Self {
            qualifiers: self.qualifiers,
            shape: Shape::Array(self.into(), length),
        }
    }

    pub fn qualified(&self, more: Qualifiers) -> Self {
        match &self.shape {
            Shape::Array(element, length) => element.qualified(more).array(*length),
            shape => Self {
                shape: shape.clone(),
                qualifiers: self.qualifiers.with(more),
            },
        }
    }

    pub fn is_void(&self) -> bool {
        self.shape == Shape::Void
    }

    pub fn integer(&self) -> Option<Integer> {
        match self.shape {
            Shape::Integer(integer) => Some(integer),
            _ => None,
        }
    }

    /// A pointer counts as unsigned.
    pub fn scalar(&self) -> Option<Integer> {
        self.integer().or(self.pointee().map(|_| Integer::UNSIGNED))
    }

    pub fn pointee(&self) -> Option<&CType> {
        match &self.shape {
            Shape::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    pub fn element(&self) -> Option<&CType> {
        match &self.shape {
            Shape::Array(element, _) => Some(element),
            _ => None,
        }
    }

    /// This type, its element type, and so on down to what is not an array.
    pub fn levels(&self) -> impl Iterator<Item = &CType> {
        std::iter::successors(Some(self), |ty| ty.element())
    }

    pub fn innermost(&self) -> &CType {
        self.levels().last().unwrap_or(self)
    }

    pub fn depth(&self) -> usize {
        std::iter::successors(Some(self), |ty| ty.element().or(ty.pointee())).count()
    }

    /// `None` if it is unknown, or 2 GiB or more.
    pub fn size(&self) -> Option<u32> {
        match &self.shape {
            Shape::Array(element, length) => element
                .size()?
                .checked_mul((*length)?)
                .filter(|&size| size < 1 << 31),
            _ => self.scalar().map(|integer| integer.bits.div_ceil(8).into()),
        }
    }

    pub fn ir_type(&self) -> Type {
        if self.scalar().is_some_and(|integer| integer.bits == 64) {
            Type::I64
        } else {
            Type::I32
        }
    }

    /// How a scalar is loaded.
    pub fn access(&self) -> Access {
        let integer = self.scalar().unwrap_or(Integer::INT);
        Access {
            bytes: integer.bits.div_ceil(8),
            signed: integer.signed && integer.bits < 32,
            volatile: self.qualifiers.volatile,
            align: None,
            writes_back: false,
            speculation: None,
        }
    }

    /// As an entry point's signature names it, where `void` counts as `int`.
    pub fn number_type(&self) -> Scalar {
        match self.shape {
            Shape::Integer(Integer::BOOL) => Scalar::Bool,
            Shape::Integer(Integer { signed, bits }) => Scalar::integer(signed, bits),
            Shape::Pointer(_) | Shape::Array(..) => Scalar::Address,
            Shape::Void => Scalar::INT,
        }
    }
}

/// Of the qualifiers, only `common` makes another type.
impl PartialEq for CType {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape && self.qualifiers.common == other.qualifiers.common
    }
}

impl From<Shape> for CType {
    fn from(shape: Shape) -> Self {
        Self {
            shape,
            qualifiers: Qualifiers::default(),
        }
    }
}

impl From<Integer> for CType {
    fn from(integer: Integer) -> Self {
        Shape::Integer(integer).into()
    }
}

impl fmt::Display for CType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let common = if self.qualifiers.common {
            "common "
        } else {
            ""
        };
        match &self.shape {
            Shape::Void => write!(out, "{common}void"),
            Shape::Integer(Integer::BOOL) => write!(out, "{common}_Bool"),
            Shape::Integer(Integer { signed, bits }) => {
                let name = ["char", "short", "int", "long long"][bits.ilog2() as usize - 3];
                write!(
                    out,
                    "{common}{}{name}",
                    if *signed { "" } else { "unsigned " }
                )
            }
            Shape::Pointer(pointee) => write!(out, "{pointee} *"),
            Shape::Array(element, _) => write!(out, "{element} []"),
        }
    }
}
