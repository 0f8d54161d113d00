//! The C types of an entry point's parameters and result: from debug information if there is any,
//! and otherwise as far as LLVM's own types tell.

use super::header::Param;
use super::lexer::Token;
use super::module::{Item, Module};
use super::types::{Half, MAX_NESTING, Ty};
use bowyer_ir::{Element, Field, Parameter, Scalar, Type};

/// A type that takes more steps than this to lay out is treated as opaque.
const MAX_STEPS: usize = 1 << 16;
const POINTERS: [&str; 3] = [
    "DW_TAG_pointer_type",
    "DW_TAG_reference_type",
    "DW_TAG_rvalue_reference_type",
];

/// A function's signature in the source.
pub struct Declared {
    /// One that no argument can supply, such as a struct, is `None`.
    pub parameters: Vec<Option<Parameter>>,
    /// `None` for `void`, and where numbers cannot describe it.
    pub result: Option<Element>,
}

impl Module {
    /// `None` if the module does not say.
    pub fn declared(&self, function: &Item) -> Option<Declared> {
        let node = self.subprogram(function)?;
        let types = self.tuple(self.child(self.child(node, "type")?, "types")?);
        let (result, parameters) = (types.split_first()).filter(|it| *it.0 != Token::Sign('}'))?;
        let common = self.common_parameters(node);
        let parameter =
            |(position, ty): (u32, &Token)| self.parameter(ty.node()?, common.contains(&position));
        Some(Declared {
            parameters: (1..).zip(parameters).map(parameter).collect(),
            result: result.node().and_then(|ty| self.layout_of(ty)),
        })
    }

    /// The positions, from 1, of the parameters that are declared `common`.
    fn common_parameters(&self, function: u32) -> Vec<u32> {
        let is_common = |tag: Token| {
            (tag.node()).is_some_and(|tag| self.tuple(tag).contains(&Token::Meta("common")))
        };
        let position = |&variable: &u32| {
            let tags = self.tuple(self.child(variable, "annotations")?);
            (tags.into_iter().any(is_common) && self.scope(variable) == Some(function))
                .then(|| self.number(variable, "arg"))?
        };
        self.metadata.keys().filter_map(position).collect()
    }

    fn parameter(&self, ty: u32, common: bool) -> Option<Parameter> {
        let ty = self.underlying(ty, &[])?;
        if !POINTERS.contains(&self.tag(ty)) {
            return self.scalar(ty).map(Parameter::Scalar);
        }
        let pointee = self.child(ty, "baseType");
        let element = match pointee.and_then(|ty| self.underlying(ty, &["DW_TAG_array_type"])) {
            // A pointer to `void`.
            None => Element::INT,
            Some(pointee) => (self.layout_of(pointee))
                .filter(|it| {
                    it.fields()
                        .iter()
                        .all(|field| field.ty != Some(Scalar::Address))
                })
                .unwrap_or_else(Element::opaque),
        };
        Some(Parameter::Pointer { element, common })
    }

    fn tag(&self, node: u32) -> &str {
        self.field(node, "tag")
            .and_then(Token::word)
            .unwrap_or_default()
    }

    /// Looks through qualifiers, typedefs and enumerations, and types with the tags in `also`.
    fn underlying(&self, mut ty: u32, also: &[&str]) -> Option<u32> {
        const ALIASES: [&str; 6] = [
            "DW_TAG_typedef",
            "DW_TAG_const_type",
            "DW_TAG_volatile_type",
            "DW_TAG_restrict_type",
            "DW_TAG_atomic_type",
            "DW_TAG_enumeration_type",
        ];
        for _ in 0..MAX_NESTING {
            if !ALIASES.contains(&self.tag(ty)) && !also.contains(&self.tag(ty)) {
                break;
            }
            ty = self.child(ty, "baseType")?;
        }
        Some(ty)
    }

    fn scalar(&self, ty: u32) -> Option<Scalar> {
        let encoding = self.field(ty, "encoding")?.word()?;
        Some(match (encoding, self.number(ty, "size")?) {
            ("DW_ATE_boolean", 8) => Scalar::Bool,
            ("DW_ATE_float", 16) if self.text(ty, "name")? == "__bf16" => Scalar::BFloat,
            ("DW_ATE_float", 16) => Scalar::Half,
            ("DW_ATE_float", 32) => Scalar::Float,
            ("DW_ATE_float", 64) => Scalar::Double,
            (_, bits @ (8 | 16 | 32 | 64))
                if encoding.contains("signed") || encoding == "DW_ATE_UTF" =>
            {
                Scalar::integer(encoding.starts_with("DW_ATE_signed"), bits as u8)
            }
            _ => return None,
        })
    }

    /// `None` for a union, a bit-field, or a type of unknown size.
    fn layout_of(&self, ty: u32) -> Option<Element> {
        let mut layout = Layout::default();
        let size = self.lay_out(ty, 0, 0, &mut layout)?;
        layout.finish(size)
    }

    /// Adds the numbers of an object at `offset`, and gives its size.
    fn lay_out(&self, ty: u32, offset: u32, depth: u32, layout: &mut Layout) -> Option<u32> {
        layout.step().filter(|()| depth < MAX_NESTING)?;
        let ty = self.underlying(ty, &[])?;
        if POINTERS.contains(&self.tag(ty)) {
            return layout.push(offset, Scalar::Address, 1).map(|()| 4);
        }
        let size = self.number(ty, "size")? / 8;
        let encoding = self.field(ty, "encoding").and_then(Token::word);
        match (self.tag(ty), encoding, size) {
            ("DW_TAG_array_type", ..) => {
                let element =
                    self.underlying(self.child(ty, "baseType")?, &["DW_TAG_array_type"])?;
                let mut done = 0;
                if let Some(number) = self.scalar(element) {
                    layout.push(offset, number, size / number.bytes())?;
                    done = size;
                }
                while done < size {
                    done += self.lay_out(element, offset.checked_add(done)?, depth + 1, layout)?;
                }
            }
            ("DW_TAG_structure_type" | "DW_TAG_class_type", ..) => {
                let members = self.tuple(self.child(ty, "elements")?);
                for member in members.into_iter().filter_map(Token::node) {
                    layout.step()?;
                    if self.has_flag(member, "DIFlagBitField") {
                        return None;
                    }
                    let is_stored =
                        matches!(self.tag(member), "DW_TAG_member" | "DW_TAG_inheritance");
                    if is_stored && !self.has_flag(member, "DIFlagStaticMember") {
                        let at =
                            offset.checked_add(self.number(member, "offset").unwrap_or(0) / 8)?;
                        self.lay_out(self.child(member, "baseType")?, at, depth + 1, layout)?;
                    }
                }
            }
            (_, Some("DW_ATE_complex_float"), 8) => layout.push(offset, Scalar::Float, 2)?,
            (_, Some("DW_ATE_complex_float"), 16) => layout.push(offset, Scalar::Double, 2)?,
            _ => layout.push(offset, self.scalar(ty)?, 1)?,
        }
        Some(size)
    }

    fn has_flag(&self, node: u32, flag: &str) -> bool {
        let line = (self.metadata.get(&node))
            .and_then(|&start| self.source.text()[start..].lines().next());
        let flags = line.and_then(|line| line.rsplit_once("flags:"));
        flags.is_some_and(|(_, flags)| flags.contains(flag))
    }
}

/// The numbers of an object, as they are found in the order of memory.
#[derive(Default)]
struct Layout {
    fields: Vec<Field>,
    end: u32,
    steps: usize,
}

impl Layout {
    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps < MAX_STEPS).then_some(())
    }

    fn pad_to(&mut self, offset: u32) -> Option<()> {
        let count = offset.checked_sub(self.end)?;
        self.fields.push(Field { ty: None, count });
        Some(())
    }

    /// Fails if the numbers overlap the ones before.
    fn push(&mut self, offset: u32, ty: Scalar, count: u32) -> Option<()> {
        self.pad_to(offset)?;
        self.end = offset.checked_add(count.checked_mul(ty.bytes())?)?;
        self.fields.push(Field {
            ty: Some(ty),
            count,
        });
        Some(())
    }

    fn finish(mut self, size: u32) -> Option<Element> {
        self.pad_to(size)?;
        Some(Element::of_fields(self.fields)).filter(|element| !element.is_opaque())
    }

    fn push_inferred(&mut self, offset: u32, ty: &Ty, signed: bool) -> Option<()> {
        self.step()?;
        match (inferred_scalar(ty, signed), ty) {
            (Some(number), _) => self.push(offset, number, 1),
            (None, Ty::Int(bits)) => {
                self.push(offset, Scalar::integer(false, 32), bits.div_ceil(32))
            }
            _ => (ty.members())
                .try_for_each(|(member, at)| self.push_inferred(offset + at, member, true)),
        }
    }
}

/// The layout of a result of this type and size. An integer is taken to be signed unless it is known
/// not to be.
pub fn inferred_result(ty: &Ty, size: u32, signed: bool) -> Option<Element> {
    let mut layout = Layout::default();
    layout.push_inferred(0, ty, signed)?;
    let size = size.max(layout.end);
    layout.finish(size)
}

fn inferred_scalar(ty: &Ty, signed: bool) -> Option<Scalar> {
    match *ty {
        Ty::Int(1) => Some(Scalar::Bool),
        Ty::Int(bits @ ..=64) => Some(Scalar::integer(
            signed,
            bits.next_power_of_two().max(8) as u8,
        )),
        Ty::Half(Half::Ieee) => Some(Scalar::Half),
        Ty::Half(Half::Brain) => Some(Scalar::BFloat),
        Ty::Float(Type::F32) => Some(Scalar::Float),
        Ty::Float(Type::F64) => Some(Scalar::Double),
        _ => None,
    }
}

/// `None` if no argument can supply the parameter.
pub fn inferred_parameter(param: &Param) -> Option<Parameter> {
    let element = match param.pointee {
        _ if param.attributes.by_value.is_some() => return None,
        None => {
            let signed = param.attributes.extension != Some(false);
            return inferred_scalar(&param.ty, signed).map(Parameter::Scalar);
        }
        Some(Token::Word("ptr")) => Element::INT,
        Some(Token::Word("half")) => Scalar::Half.into(),
        Some(Token::Word("bfloat")) => Scalar::BFloat.into(),
        Some(Token::Word("float")) => Scalar::Float.into(),
        Some(Token::Word("double")) => Scalar::Double.into(),
        Some(Token::Word(integer)) => integer.parse().unwrap_or_else(|()| Element::opaque()),
        Some(_) => Element::opaque(),
    };
    let common = false;
    Some(Parameter::Pointer { element, common })
}
