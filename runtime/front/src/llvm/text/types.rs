//! LLVM's types, with their sizes and offsets under a module's data layout.

use bowyer_ir::{Lanes, Type};
use std::rc::Rc;

/// How deeply types and constants may nest.
pub const MAX_NESTING: u32 = 200;

/// An LLVM type. A pointer is an `Int(32)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ty {
    Void,
    Int(u32),
    Float(Type),
    /// A float of 16 bits. The IR has no such type, so it is held as the integer with its bits.
    Half(Half),
    Vector(Rc<Sequence>),
    Array(Rc<Sequence>),
    Struct(Rc<Record>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// `half`: IEEE 754's binary16.
    Ieee,
    /// `bfloat`: the upper half of a `float`.
    Brain,
}

/// The elements of an array or a vector.
#[derive(Debug, PartialEq, Eq)]
pub struct Sequence {
    pub element: Ty,
    pub count: u32,
    pub stride: u32,
    extent: Extent,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Record {
    /// Each with its offset.
    pub fields: Vec<(Ty, u32)>,
    extent: Extent,
}

/// What an aggregate type keeps about its whole, so that nothing has to walk it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Extent {
    size: u32,
    align: u32,
    /// How many members there are at all levels, saturating.
    nested_members: u32,
    depth: u32,
}

impl Ty {
    pub const BOOL: Ty = Ty::Int(1);
    pub const POINTER: Ty = Ty::Int(32);
    pub const FLOAT: Ty = Ty::Float(Type::F32);
    pub const DOUBLE: Ty = Ty::Float(Type::F64);

    pub fn is_float(&self) -> bool {
        matches!(self, Ty::Float(_) | Ty::Half(_))
    }

    /// The width of a scalar or a vector; otherwise 0.
    pub fn bits(&self) -> u32 {
        match self {
            Ty::Int(bits) => *bits,
            Ty::Float(ty) => ty.bits(),
            Ty::Half(_) => 16,
            Ty::Vector(row) => row.count * row.element.bits(),
            _ => 0,
        }
    }

    /// A vector's element, or any other type itself.
    pub fn scalar(&self) -> &Ty {
        match self {
            Ty::Vector(row) => &row.element,
            _ => self,
        }
    }

    /// The type with [`Self::scalar`] replaced, for values only: it has no layout.
    pub fn with_scalar(&self, element: Ty) -> Ty {
        match self {
            Ty::Vector(row) => Ty::Vector(Rc::new(Sequence { element, ..**row })),
            _ => element,
        }
    }

    /// The shape of a vector that one register holds.
    pub fn lanes(&self) -> Option<Lanes> {
        match (self, self.scalar()) {
            (Ty::Vector(row), &Ty::Int(bits)) => Lanes::new(row.count, bits),
            _ => None,
        }
    }

    pub fn member_count(&self) -> u32 {
        match self {
            Ty::Vector(row) | Ty::Array(row) => row.count,
            Ty::Struct(record) => record.fields.len() as u32,
            _ => 0,
        }
    }

    /// A member's type and offset.
    pub fn member(&self, index: u32) -> Option<(&Ty, u32)> {
        match self {
            Ty::Vector(row) | Ty::Array(row) => {
                (index < row.count).then(|| (&row.element, index * row.stride))
            }
            Ty::Struct(record) => record.fields.get(index as usize).map(|(ty, at)| (ty, *at)),
            _ => None,
        }
    }

    pub fn members(&self) -> impl Iterator<Item = (&Ty, u32)> {
        (0..).map_while(|index| self.member(index))
    }

    pub fn nested_members(&self) -> u32 {
        self.extent().map_or(1, |extent| extent.nested_members)
    }

    pub fn depth(&self) -> u32 {
        self.extent().map_or(0, |extent| extent.depth)
    }

    fn extent(&self) -> Option<Extent> {
        match self {
            Ty::Vector(row) | Ty::Array(row) => Some(row.extent),
            Ty::Struct(record) => Some(record.extent),
            _ => None,
        }
    }

    /// Whether values of the two types are interchangeable, whatever their layout in memory.
    pub fn matches(&self, other: &Ty) -> bool {
        match (self, other) {
            (Ty::Vector(a), Ty::Vector(b)) => a.count == b.count && a.element == b.element,
            (Ty::Struct(a), Ty::Struct(b)) if !Rc::ptr_eq(a, b) => {
                let mut pairs = a.fields.iter().zip(&b.fields);
                a.fields.len() == b.fields.len() && pairs.all(|(a, b)| a.0.matches(&b.0))
            }
            _ => self == other,
        }
    }
}

/// The alignments in which 32-bit little-endian targets differ.
pub struct DataLayout {
    /// By the letter and width that the layout string gives them.
    aligns: Vec<(char, u32, u32)>,
}

impl DataLayout {
    /// Fails with what makes the target unfit.
    pub fn parse(text: &str) -> std::result::Result<Self, &'static str> {
        let mut aligns = vec![('i', 8, 1), ('i', 16, 2), ('i', 32, 4), ('i', 64, 4)];
        let mut pointer_bits = if text.is_empty() { 32 } else { 64 };
        for item in text.split('-') {
            let mut letters = item.chars();
            let letter = letters.next();
            // Flags may follow the letter, as in `pu1:64:64`.
            let mut numbers = (letters.as_str().trim_start_matches(char::is_alphabetic))
                .split(':')
                .map(|n| n.parse::<u32>().unwrap_or(0));
            match (letter, numbers.next(), numbers.next()) {
                (Some('E'), ..) => return Err("is big-endian"),
                (Some('p'), Some(0), Some(bits)) => pointer_bits = bits,
                (Some(letter @ ('i' | 'f' | 'v')), Some(bits), Some(align)) => {
                    aligns.push((letter, bits, (align / 8).next_power_of_two()));
                }
                _ => {}
            }
        }
        if pointer_bits != 32 {
            return Err("does not have 32-bit pointers");
        }
        Ok(DataLayout { aligns })
    }

    fn listed(&self, letter: char, bits: u32) -> Option<u32> {
        let mut latest_first = self.aligns.iter().rev();
        let found = latest_first.find(|item| (item.0, item.1) == (letter, bits));
        found.map(|item| item.2)
    }

    pub fn align(&self, ty: &Ty) -> u32 {
        match *ty {
            Ty::Int(bits) => {
                let bits = bits.next_power_of_two().clamp(8, 128);
                self.listed('i', bits).or(self.listed('i', 64)).unwrap_or(4)
            }
            Ty::Float(_) | Ty::Half(_) => self.listed('f', ty.bits()).unwrap_or(ty.bits() / 8),
            _ => ty.extent().map_or(1, |extent| extent.align),
        }
    }

    /// With the padding that an array would give it.
    pub fn size(&self, ty: &Ty) -> u32 {
        match ty.extent() {
            Some(extent) => extent.size,
            None => ty.bits().div_ceil(8).next_multiple_of(self.align(ty)),
        }
    }

    /// An array or a vector. `None` if it is larger than the address space.
    pub fn sequence(&self, element: Ty, count: u32, is_vector: bool) -> Option<Rc<Sequence>> {
        let (mut stride, mut align) = (self.size(&element), self.align(&element));
        let mut size = stride.checked_mul(count)?;
        if is_vector {
            let bits = count * element.bits();
            stride = element.bits().div_ceil(8);
            align = self
                .listed('v', bits)
                .unwrap_or(bits.div_ceil(8).next_power_of_two());
            size = bits.div_ceil(8).next_multiple_of(align);
        }
        let extent = Extent {
            size,
            align,
            nested_members: element
                .nested_members()
                .saturating_mul(count)
                .saturating_add(1),
            depth: element.depth() + 1,
        };
        Some(Rc::new(Sequence {
            element,
            count,
            stride,
            extent,
        }))
    }

    /// `None` if it is larger than the address space.
    pub fn record(&self, types: Vec<Ty>, is_packed: bool) -> Option<Ty> {
        let mut extent = Extent {
            size: 0,
            align: 1,
            nested_members: 1,
            depth: 1,
        };
        let mut fields = Vec::with_capacity(types.len());
        for ty in types {
            let align = if is_packed { 1 } else { self.align(&ty) };
            let offset = extent.size.checked_next_multiple_of(align)?;
            extent = Extent {
                size: offset.checked_add(self.size(&ty))?,
                align: extent.align.max(align),
                nested_members: extent.nested_members.saturating_add(ty.nested_members()),
                depth: extent.depth.max(ty.depth() + 1),
            };
            fields.push((ty, offset));
        }
        extent.size = extent.size.checked_next_multiple_of(extent.align)?;
        Some(Ty::Struct(Rc::new(Record { fields, extent })))
    }
}
