//! LLVM's types, with their sizes and offsets under a module's data layout.

use super::lexer::{Lexer, Token};
use super::module::Module;
use bowyer_ir::diagnostics::Result;
use bowyer_ir::{Lanes, Type};
use std::rc::Rc;

/// How deeply types and constants may nest.
pub const DEEPEST: u32 = 200;
const WIDEST_INTEGER: u32 = 1024;
const MOST_LANES: u32 = 256;

/// A pointer is an `Int(32)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ty {
    Void,
    Int(u32),
    Float(Type),
    /// A float of 16 bits. The IR has no such type, so it is held as the integer with its bits.
    Half(Half),
    Vector(Rc<Row>),
    Array(Rc<Row>),
    Struct(Rc<Record>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// `half`: IEEE 754's binary16.
    Ieee,
    /// `bfloat`: the upper half of a `float`.
    Brain,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Row {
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Extent {
    size: u32,
    align: u32,
    /// How many members there are at all levels, saturating.
    weight: u32,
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
            Ty::Vector(row) => Ty::Vector(Rc::new(Row { element, ..**row })),
            _ => element,
        }
    }

    /// The shape of a vector that one register holds.
    pub fn lanes(&self) -> Option<Lanes> {
        let (Ty::Vector(row), &Ty::Int(bits @ (8 | 16 | 32))) = (self, self.scalar()) else {
            return None;
        };
        (row.count > 1 && row.count.is_power_of_two() && self.bits() <= 128).then_some(Lanes {
            count: row.count as u8,
            bits: bits as u8,
        })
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

    pub fn weight(&self) -> u32 {
        self.extent().map_or(1, |extent| extent.weight)
    }

    fn depth(&self) -> u32 {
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

    fn row(&self, element: Ty, count: u32, is_vector: bool) -> Option<Rc<Row>> {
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
            weight: element.weight().saturating_mul(count).saturating_add(1),
            depth: element.depth() + 1,
        };
        Some(Rc::new(Row {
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
            weight: 1,
            depth: 1,
        };
        let mut fields = Vec::with_capacity(types.len());
        for ty in types {
            let align = if is_packed { 1 } else { self.align(&ty) };
            let offset = extent.size.checked_next_multiple_of(align)?;
            extent = Extent {
                size: offset.checked_add(self.size(&ty))?,
                align: extent.align.max(align),
                weight: extent.weight.saturating_add(ty.weight()),
                depth: extent.depth.max(ty.depth() + 1),
            };
            fields.push((ty, offset));
        }
        extent.size = extent.size.checked_next_multiple_of(extent.align)?;
        Some(Ty::Struct(Rc::new(Record { fields, extent })))
    }
}

/// Whether a type starts with this word, which no attribute does.
pub fn starts_type(word: &str) -> bool {
    matches!(
        word,
        "void" | "ptr" | "half" | "bfloat" | "float" | "double" | "label" | "metadata" | "token"
    ) || word
        .strip_prefix(['i', 'b'])
        .is_some_and(|bits| bits.parse::<u32>().is_ok())
        || foreign_type(word).is_some()
}

fn foreign_type(word: &str) -> Option<&'static str> {
    match word {
        "x86_fp80" | "fp128" | "ppc_fp128" => Some("floating point wider than `double`"),
        "x86_mmx" | "x86_amx" => Some("an x86 register type"),
        _ => None,
    }
}

/// Skips a type if it is a pointer, whose target is never needed and may be recursive.
pub fn eat_pointer(lexer: &mut Lexer) -> Result<bool> {
    let mut ahead = lexer.clone();
    let mut is_pointer = ahead.token == Token::Word("ptr");
    ahead.skip_group()?;
    loop {
        match ahead.token {
            Token::Sign('*') => is_pointer = true,
            Token::Word("addrspace") => drop(ahead.advance()),
            Token::Sign('(') => {
                let mut after = ahead.clone();
                after.skip_group()?;
                if after.token != Token::Sign('*') {
                    break;
                }
            }
            _ => break,
        }
        ahead.skip_group()?;
    }
    if is_pointer {
        *lexer = ahead;
    }
    Ok(is_pointer)
}

impl Module {
    /// Of a function type, this reads only the result.
    pub fn read_type(&self, lexer: &mut Lexer) -> Result<Ty> {
        self.nested_type(lexer, 0)
    }

    fn nested_type(&self, lexer: &mut Lexer, depth: u32) -> Result<Ty> {
        if eat_pointer(lexer)? {
            return Ok(Ty::POINTER);
        }
        let start = lexer.clone();
        let too_deep = || start.error(format!("types nest more than {DEEPEST} deep"));
        if depth > DEEPEST {
            return Err(too_deep());
        }
        let ty = match lexer.advance() {
            Token::Word(word) => return simple_type(word).map_err(|cause| start.error(cause)),
            Token::Local(name) => return self.named_type(name, &start, depth),
            Token::Sign('{') => self.layout.record(self.fields(lexer, depth)?, false),
            Token::Sign('<') if lexer.eat('{') => {
                let fields = self.fields(lexer, depth)?;
                lexer.expect('>')?;
                self.layout.record(fields, true)
            }
            Token::Sign(open @ ('[' | '<')) => {
                let count = lexer.number()?;
                lexer.expect_word("x")?;
                let element = self.nested_type(lexer, depth + 1)?;
                lexer.expect(if open == '[' { ']' } else { '>' })?;
                if open == '[' {
                    self.layout.row(element, count, false).map(Ty::Array)
                } else if (1..=MOST_LANES).contains(&count)
                    && matches!(element, Ty::Int(_) | Ty::Float(_) | Ty::Half(_))
                {
                    self.layout.row(element, count, true).map(Ty::Vector)
                } else {
                    return Err(
                        start.error(format!("a vector must have 1 to {MOST_LANES} scalar lanes"))
                    );
                }
            }
            _ => return Err(start.expected("a type")),
        };
        let ty = ty.ok_or_else(|| start.error("this type is larger than the address space"))?;
        if ty.depth() > DEEPEST {
            Err(too_deep())
        } else {
            Ok(ty)
        }
    }

    fn fields(&self, lexer: &mut Lexer, depth: u32) -> Result<Vec<Ty>> {
        let mut fields = Vec::new();
        while lexer.has_item('}', fields.is_empty())? {
            fields.push(self.nested_type(lexer, depth + 1)?);
        }
        Ok(fields)
    }

    fn named_type(&self, name: &str, at: &Lexer, depth: u32) -> Result<Ty> {
        let Some((start, known)) = self.types.get(name) else {
            return Err(at.error(format!("the type `%{name}` is not defined")));
        };
        if let Some(ty) = known.get() {
            return Ok(ty.clone());
        }
        let ty = self.nested_type(&mut self.lexer(*start), depth + 1)?;
        Ok(known.get_or_init(|| ty).clone())
    }
}

fn simple_type(word: &str) -> std::result::Result<Ty, String> {
    // `b8`, LLVM's type for raw bytes, differs from `i8` only in what an optimiser may assume.
    match (word, word.strip_prefix(['i', 'b']).map(str::parse)) {
        (_, Some(Ok(bits @ 1..=WIDEST_INTEGER))) => Ok(Ty::Int(bits)),
        (_, Some(Ok(_))) => Err(format!("an integer must have 1 to {WIDEST_INTEGER} bits")),
        ("void" | "opaque", _) => Ok(Ty::Void),
        ("half", _) => Ok(Ty::Half(Half::Ieee)),
        ("bfloat", _) => Ok(Ty::Half(Half::Brain)),
        ("float", _) => Ok(Ty::FLOAT),
        ("double", _) => Ok(Ty::DOUBLE),
        _ => Err(match foreign_type(word) {
            Some(what) => format!("{what} (`{word}`) is not supported"),
            None => "expected a type".into(),
        }),
    }
}
