//! The types of what a program takes from outside and gives back.
//!
//! The IR's own types do not tell an `unsigned` from a pointer, so the source's types travel beside
//! it. They display and parse as a listing's header spells them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

/// How a parameter of the entry point was declared. Each arrives as one 32-bit word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// Takes an integer or an array of 32-bit integers, as in MIR.
    Untyped,
    /// A narrow one is extended to 32 bits. One of 64 bits lies in memory, and its address arrives.
    Scalar(Scalar),
    Pointer {
        element: Element,
        /// The array lies in common memory.
        common: bool,
    },
}

/// The type of one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    /// An integer of 8, 16, 32 or 64 bits.
    Integer {
        signed: bool,
        bits: u8,
    },
    /// `_Float16` or `__fp16`.
    Half,
    /// `__bf16`.
    BFloat,
    Float,
    Double,
    /// A pointer that the entry point returns.
    Address,
}

/// A value of any of C's arithmetic types, or an address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// An integer of any width and sign.
    Integer(i128),
    /// A `float`, or a floating-point number of 16 bits.
    Float(f32),
    /// A `double`.
    Double(f64),
}

/// The layout of a result or of one element of an array: a number, or the numbers and padding of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element(Cow<'static, [Field]>);

/// Some numbers of one type in a row, or some bytes of padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// `None` for padding.
    pub ty: Option<Scalar>,
    pub count: u32,
}

/// Where a program leaves its result in local memory, and as what.
///
/// `exit` gives an `int` whatever the entry point returns. So a result of any other type is followed
/// by a flag: a word that is not 0 if the first word holds the status of `exit` instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResultArea {
    pub address: u32,
    pub ty: Element,
}

/// What a run ended with: the entry point's result in its own type, or the status given to `exit`.
#[derive(Clone, Debug, PartialEq)]
pub enum Returned {
    /// A number or an address.
    Number(Number),
    /// The numbers in a struct, a vector or a complex number, in the order of memory.
    Members(Vec<Number>),
}

impl Parameter {
    /// Whether what arrives is the address of something in local memory.
    pub fn lies_in_local_memory(&self) -> bool {
        match self {
            Parameter::Untyped => false,
            Parameter::Scalar(ty) => ty.bytes() > 4,
            Parameter::Pointer { common, .. } => !common,
        }
    }
}

impl ResultArea {
    /// The largest result, in bytes. Each of its words is a value of the IR.
    pub const LARGEST: usize = 1024;

    /// The offset of the flag that `exit` sets, if there is one.
    pub fn exit_flag(&self) -> Option<u32> {
        (self.ty != Element::INT).then(|| self.ty.bytes().next_multiple_of(4) as u32)
    }

    pub fn bytes(&self) -> u32 {
        self.exit_flag().unwrap_or(0) + 4
    }

    /// The type and the bytes of what the area holds at the end of a run.
    pub fn contents<'m>(&self, memory: &'m [u8]) -> (Element, &'m [u8]) {
        let bytes = &memory[self.address as usize..];
        let has_exited =
            (self.exit_flag()).is_some_and(|flag| bytes[flag as usize..][..4] != [0; 4]);
        let ty = if has_exited {
            Element::INT
        } else {
            self.ty.clone()
        };
        let size = ty.bytes();
        (ty, &bytes[..size])
    }
}

impl Returned {
    fn of(mut numbers: Vec<Number>) -> Self {
        match numbers.len() {
            1 => Returned::Number(numbers.remove(0)),
            _ => Returned::Members(numbers),
        }
    }

    /// The one number, or each member.
    pub fn numbers(&self) -> &[Number] {
        match self {
            Returned::Number(number) => std::slice::from_ref(number),
            Returned::Members(numbers) => numbers,
        }
    }
}

impl fmt::Display for Returned {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let texts: Vec<_> = self.numbers().iter().map(Number::to_string).collect();
        match self {
            Returned::Number(number) => number.fmt(f),
            Returned::Members(_) => write!(f, "{{{}}}", texts.join(", ")),
        }
    }
}

impl Scalar {
    pub const INT: Scalar = Scalar::integer(true, 32);

    pub const fn integer(signed: bool, bits: u8) -> Self {
        Scalar::Integer { signed, bits }
    }

    pub fn bytes(self) -> u32 {
        match self {
            Scalar::Bool => 1,
            Scalar::Integer { bits, .. } => u32::from(bits) / 8,
            Scalar::Half | Scalar::BFloat => 2,
            Scalar::Float | Scalar::Address => 4,
            Scalar::Double => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(
            self,
            Scalar::Half | Scalar::BFloat | Scalar::Float | Scalar::Double
        )
    }

    /// The number that the first of these little-endian bytes hold.
    pub fn read(self, bytes: &[u8]) -> Number {
        let own = bytes[..self.bytes() as usize].iter();
        let raw = own.rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match self {
            Scalar::Bool => Number::Integer((raw != 0).into()),
            Scalar::Integer { signed: true, bits } => {
                Number::Integer(((raw as i64) << (64 - bits) >> (64 - bits)).into())
            }
            Scalar::Integer { .. } | Scalar::Address => Number::Integer(raw.into()),
            Scalar::Half => Number::Float(half::f16::from_bits(raw as u16).into()),
            Scalar::BFloat => Number::Float(half::bf16::from_bits(raw as u16).into()),
            Scalar::Float => Number::Float(f32::from_bits(raw as u32)),
            Scalar::Double => Number::Double(f64::from_bits(raw)),
        }
    }
}

impl Element {
    pub const INT: Element = Element(Cow::Borrowed(&[Field {
        ty: Some(Scalar::INT),
        count: 1,
    }]));

    /// A type that numbers cannot describe, such as a union or a struct that holds pointers.
    pub fn opaque() -> Self {
        Element(Cow::Borrowed(&[]))
    }

    /// Opaque if there is no number among the fields, or if no memory could hold them.
    pub fn of_fields(fields: impl IntoIterator<Item = Field>) -> Self {
        let (mut merged, mut size) = (Vec::<Field>::new(), 0);
        for field in fields.into_iter().filter(|field| field.count > 0) {
            size += field.bytes();
            match merged.last_mut() {
                _ if size > 1 << 30 => return Self::opaque(),
                Some(last) if last.ty == field.ty => last.count += field.count,
                _ => merged.push(field),
            }
        }
        if merged.iter().all(|field| field.ty.is_none()) {
            return Self::opaque();
        }
        Element(merged.into())
    }

    pub fn fields(&self) -> &[Field] {
        &self.0
    }

    pub fn is_opaque(&self) -> bool {
        self.0.is_empty()
    }

    /// The type of an element that is one number.
    pub fn as_scalar(&self) -> Option<Scalar> {
        match *self.0 {
            [Field { ty, count: 1 }] => ty,
            _ => None,
        }
    }

    /// The size, which is taken to be 1 if the type is opaque.
    pub fn bytes(&self) -> usize {
        (self.0.iter().map(Field::bytes).sum::<u64>() as usize).max(1)
    }

    /// How many numbers one element holds.
    pub fn width(&self) -> usize {
        let numbers = self.0.iter().filter(|field| field.ty.is_some());
        numbers.map(|field| field.count as usize).sum()
    }

    /// The numbers that whole elements in these bytes hold, each with its type.
    pub fn read<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = (Scalar, Number)> + 'a {
        (self.slots()).map_while(|(at, ty)| (at < bytes.len()).then(|| (ty, ty.read(&bytes[at..]))))
    }

    /// One element, as a result.
    pub fn returned(&self, bytes: &[u8]) -> Returned {
        Returned::of(self.read(bytes).map(|(_, number)| number).collect())
    }

    /// The offset and the type of each number of an endless array of these elements.
    pub fn slots(&self) -> impl Iterator<Item = (usize, Scalar)> + '_ {
        let placed = self.0.iter().cycle().scan(0, |end, field| {
            let start = *end;
            *end += field.bytes() as usize;
            Some((start, field))
        });
        let numbers = placed.filter_map(|(start, field)| Some((start, field.ty?, field.count)));
        numbers.flat_map(|(start, ty, count)| {
            (0..count).map(move |index| (start + (index * ty.bytes()) as usize, ty))
        })
    }
}

impl Field {
    pub fn bytes(&self) -> u64 {
        u64::from(self.count) * u64::from(self.ty.map_or(1, Scalar::bytes))
    }
}

impl From<Scalar> for Element {
    fn from(ty: Scalar) -> Self {
        let ty = Some(ty);
        Element(vec![Field { ty, count: 1 }].into())
    }
}

impl fmt::Display for Number {
    /// A float has the fewest digits that read back as the same value.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Number::Integer(value) => write!(f, "{value}"),
            Number::Float(value) if !value.is_nan() => write!(f, "{value:?}"),
            Number::Double(value) if !value.is_nan() => write!(f, "{value:?}"),
            _ => f.write_str("nan"),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Scalar::Bool => f.write_str("bool"),
            Scalar::Integer { signed: true, bits } => write!(f, "s{bits}"),
            Scalar::Integer { bits, .. } => write!(f, "u{bits}"),
            Scalar::Half => f.write_str("f16"),
            Scalar::BFloat => f.write_str("bf16"),
            Scalar::Float => f.write_str("f32"),
            Scalar::Double => f.write_str("f64"),
            Scalar::Address => f.write_str("ptr"),
        }
    }
}

impl FromStr for Scalar {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let text = text.to_ascii_lowercase();
        // The thesis writes a lane count before a type.
        Ok(match text.strip_prefix('1').unwrap_or(&text) {
            "bool" => Scalar::Bool,
            "f16" => Scalar::Half,
            "bf16" => Scalar::BFloat,
            "f32" => Scalar::Float,
            "f64" => Scalar::Double,
            "ptr" => Scalar::Address,
            name => match name.split_at_checked(1) {
                Some((sign @ ("s" | "i" | "u"), bits @ ("8" | "16" | "32" | "64"))) => {
                    Scalar::integer(sign != "u", bits.parse().map_err(drop)?)
                }
                _ => return Err(()),
            },
        })
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let field = |field: &Field| {
            let name = field.ty.map_or("pad".into(), |ty| ty.to_string());
            match field.count {
                1 => name,
                count => format!("{name}[{count}]"),
            }
        };
        match self.as_scalar() {
            Some(ty) => ty.fmt(f),
            None if self.is_opaque() => f.write_str("opaque"),
            None => write!(
                f,
                "{{{}}}",
                Vec::from_iter(self.0.iter().map(field)).join(",")
            ),
        }
    }
}

impl FromStr for Element {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let field = |text: &str| {
            let (name, count) = text.split_once('[').unwrap_or((text, "1]"));
            Ok(Field {
                ty: (name != "pad").then(|| name.parse()).transpose()?,
                count: count.strip_suffix(']').ok_or(())?.parse().map_err(drop)?,
            })
        };
        match text.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
            Some(fields) => (fields.split(',').map(field))
                .collect::<Result<Vec<_>, ()>>()
                .map(Element::of_fields),
            None if text == "opaque" => Ok(Element::opaque()),
            None => text.parse::<Scalar>().map(Element::from),
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Parameter::Untyped => f.write_str("i32"),
            Parameter::Scalar(ty) => ty.fmt(f),
            Parameter::Pointer { element, common } => {
                f.write_str(if *common { "common" } else { "ptr" })?;
                match element.as_scalar() {
                    Some(Scalar::INT) => Ok(()),
                    _ => write!(f, ":{element}"),
                }
            }
        }
    }
}

impl FromStr for Parameter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_ascii_lowercase();
        let parameter = match lower.split_once(':').unwrap_or((&lower, "s32")) {
            (kind @ ("ptr" | "common"), element) => {
                let common = kind == "common";
                (element.parse()).map(|element| Parameter::Pointer { element, common })
            }
            _ if lower == "i32" => Ok(Parameter::Untyped),
            _ => lower.parse().map(Parameter::Scalar),
        };
        parameter.map_err(|()| {
            format!("`{text}` is not an argument type such as i32, f64, ptr, ptr:s16 or common")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_reads_back() {
        let spellings = "i32 s32 u8 s64 bool f32 f64 ptr ptr:u16 common common:f64 ptr:opaque \
                         ptr:{f32[2]} ptr:{s8,pad[3],s64[4],bool,pad[3]}";
        for text in spellings.split_whitespace() {
            assert_eq!(text.parse::<Parameter>().unwrap().to_string(), text);
        }
        for text in [
            "",
            "s24",
            "f8",
            "ptr:",
            "ptr:{}",
            "ptr:{s8[}",
            "i32:s8",
            "é",
        ] {
            assert!(text.parse::<Parameter>().is_err(), "{text}");
        }
    }

    #[test]
    fn slots_step_over_padding() {
        let element: Element = "{s8,pad,s16[2],pad[2]}".parse().unwrap();
        let offsets: Vec<_> = element.slots().take(5).map(|slot| slot.0).collect();
        assert_eq!(offsets, [0, 2, 4, 8, 10]);
        assert_eq!((element.bytes(), element.width()), (8, 3));
    }
}
