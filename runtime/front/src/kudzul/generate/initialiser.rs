//! Initialisers. With no structures, each comes down to scalars of one type at byte offsets.

use super::state::*;
use crate::kudzul::lex::Token;
use crate::kudzul::syntax::*;
use crate::kudzul::types::{CType, Integer, Shape};
use bowyer_ir::diagnostics::Result;
use bowyer_ir::*;
use std::collections::BTreeMap;

/// Up to this many bytes that an initialiser leaves out are cleared without a loop.
const CLEARED_IN_LINE: u32 = 64;
/// Initial bytes are held in full, so their extent is bounded.
const INITIALISED_LIMIT: u64 = 1 << 28;

pub enum InitialValue<'e, 'a> {
    Expr(&'e Expr<'a>),
    Byte(u8),
}

type InitialValues<'e, 'a> = BTreeMap<u32, InitialValue<'e, 'a>>;

impl<'a> Generator<'a> {
    /// The type with any missing length filled in, and the scalars by offset.
    pub(super) fn flatten<'e>(
        &mut self,
        ty: CType,
        initialiser: &'e Initialiser<'a>,
        name: Token,
    ) -> Result<(CType, Vec<(u32, InitialValue<'e, 'a>)>)> {
        let mut scalars = InitialValues::new();
        let extent = self.fill(&ty, 0, initialiser, &mut scalars)?;
        let ty = match &ty.shape {
            Shape::Array(element, None) if extent > 0 => {
                CType::clone(element).array(Some(extent.div_ceil(self.size_of(element, name)?)))
            }
            _ => ty,
        };
        Ok((ty, scalars.into_iter().collect()))
    }

    /// Returns how many bytes the initialiser spans.
    fn fill<'e>(
        &mut self,
        ty: &CType,
        start: u32,
        initialiser: &'e Initialiser<'a>,
        scalars: &mut InitialValues<'e, 'a>,
    ) -> Result<u32> {
        let room = ty.size().map_or(u64::MAX, u64::from);
        if let Some((bytes, at)) = string_for(ty, initialiser) {
            if bytes.len() as u64 > room {
                return Err(self.error(at, "the string is longer than its array"));
            }
            scalars.extend((start..).zip(bytes.iter().map(|&byte| InitialValue::Byte(byte))));
            return Ok(bytes.len() as u32 + 1);
        }
        let (brace, items) = match initialiser {
            Initialiser::List(brace, items) => (*brace, items),
            Initialiser::Value(value) if ty.element().is_some() => {
                return Err(self.error(value.at, "an array's initialiser goes in braces"));
            }
            Initialiser::Value(value) => {
                scalars.insert(start, InitialValue::Expr(value));
                return Ok(0);
            }
        };
        let (mut offset, mut extent) = (0, 0);
        for (designators, item) in items {
            if !designators.is_empty() {
                offset = self.designated_offset(ty, designators)?;
            }
            // Inner braces may be left out, so an item is the largest part that it can stand for.
            let stands_for = |part: &&CType| {
                let starts_here = part
                    .size()
                    .is_some_and(|size| offset.is_multiple_of(size.into()));
                starts_here
                    && (matches!(item, Initialiser::List(..)) || string_for(part, item).is_some())
            };
            let part = ty
                .levels()
                .skip(designators.len().max(1))
                .find(stands_for)
                .unwrap_or(ty.innermost());
            let end = offset + u64::from(self.size_of(part, brace)?);
            if end > room {
                return Err(self.error(brace, "this initialiser has too many values"));
            } else if u64::from(start) + end > INITIALISED_LIMIT {
                return Err(self.error(
                    brace,
                    format!(
                        "an initialiser may span at most {} MiB",
                        INITIALISED_LIMIT >> 20
                    ),
                ));
            }
            self.fill(part, start + offset as u32, item, scalars)?;
            (offset, extent) = (end, extent.max(end));
        }
        Ok(extent as u32)
    }

    fn designated_offset(&mut self, mut ty: &CType, designators: &[Expr<'a>]) -> Result<u64> {
        let mut offset = 0;
        for designator in designators {
            let index = u32::try_from(self.integer_constant(designator)?);
            match (&ty.shape, index) {
                (Shape::Array(element, length), Ok(index))
                    if length.is_none_or(|length| index < length) =>
                {
                    offset += u64::from(index) * u64::from(self.size_of(element, designator.at)?);
                    ty = element;
                }
                _ => return Err(self.error(designator.at, "the array has no such element")),
            }
        }
        Ok(offset)
    }

    pub(super) fn initialise_local(
        &mut self,
        place: &Place,
        scalars: Option<&[(u32, InitialValue<'_, 'a>)]>,
    ) -> Result<()> {
        let Some(scalars) = scalars else {
            if let Some(variable) = place.as_variable() {
                self.builder
                    .assign(variable, Operand::Const(place.ty.ir_type(), 0));
            }
            return Ok(());
        };
        let ty = place.ty.innermost();
        let (size, step) = (place.ty.size().unwrap_or(0), u32::from(ty.access().bytes));
        let zero = Operand::Const(ty.ir_type(), 0);
        if size - scalars.len() as u32 * step > CLEARED_IN_LINE {
            self.clear(place, size);
        } else {
            let is_left_out = |offset: &u32| {
                scalars
                    .binary_search_by_key(offset, |scalar| scalar.0)
                    .is_err()
            };
            for offset in (0..size).step_by(step as usize).filter(is_left_out) {
                self.write(&place.part(Operand::i32(offset as i32), ty.clone()), zero);
            }
        }
        for (offset, scalar) in scalars {
            let part = place.part(Operand::i32(*offset as i32), ty.clone());
            match scalar {
                InitialValue::Expr(value) => drop(self.assign(&part, value)?),
                InitialValue::Byte(byte) => self.write(&part, Operand::i32((*byte).into())),
            }
        }
        Ok(())
    }

    /// Frame objects are whole words.
    fn clear(&mut self, place: &Place, size: u32) {
        let offset = self.builder.variable(Type::I32);
        let (again, done) = (
            self.builder.function.add_block(),
            self.builder.function.add_block(),
        );
        self.builder
            .assign(offset, Operand::i32(size.next_multiple_of(4) as i32));
        self.builder.start(again);
        let lower = self
            .builder
            .binary(Binary::Sub, offset.into(), Operand::i32(4));
        self.write(&place.part(lower, Integer::INT.into()), Operand::ZERO);
        self.builder.assign(offset, lower);
        self.builder.branch(lower, again, done);
        self.builder.start(done);
    }

    /// A global's first bytes, and the addresses among them.
    pub(super) fn initial_bytes(
        &mut self,
        ty: &CType,
        scalars: &[(u32, InitialValue<'_, 'a>)],
    ) -> Result<(Vec<u8>, Vec<Relocation>)> {
        let (ty, mut bytes, mut relocations) = (ty.innermost(), Vec::new(), Vec::new());
        for &(offset, ref scalar) in scalars {
            let bits = match scalar {
                InitialValue::Byte(byte) => (*byte).into(),
                InitialValue::Expr(value) => match self
                    .unevaluated(|this| this.value_as(value, ty))?
                    .operand
                {
                    Operand::Const(_, bits) => bits,
                    Operand::Address(symbol @ Symbol::Global(_), addend) => {
                        relocations.push(Relocation {
                            offset,
                            symbol,
                            addend,
                        });
                        0
                    }
                    _ => {
                        return Err(self.error(value.at, "a global's initialiser must be constant"));
                    }
                },
            };
            bytes.resize(offset as usize, 0);
            bytes.extend(&bits.to_le_bytes()[..ty.access().bytes.into()]);
        }
        Ok((bytes, relocations))
    }
}

/// The string, perhaps in braces, if this is one that initialises an array of characters.
fn string_for<'e, 'a>(
    ty: &CType,
    initialiser: &'e Initialiser<'a>,
) -> Option<(&'e [u8], Token<'a>)> {
    ty.element()?
        .integer()
        .filter(|integer| integer.bits == 8)?;
    let only = match initialiser {
        Initialiser::List(_, items) if items.len() == 1 => &items[0].1,
        other => other,
    };
    match only {
        Initialiser::Value(Expr {
            kind: ExprKind::String(bytes),
            at,
        }) => Some((bytes, *at)),
        _ => None,
    }
}
