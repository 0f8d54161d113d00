//! Loads and stores of any type at any alignment, in pieces that the machine can access.

use super::builder::Code;
use super::value::{UpperBits, Val, register_type};
use crate::llvm::text::types::Ty;
use bowyer_ir::writer::number;
use bowyer_ir::{Access, Binary, Op, Operand, Type};

/// A copy or a fill of up to this many accesses is written out, and a longer one is a loop.
const MAX_UNROLLED_ACCESSES: u32 = 8;

/// An address, and what it is known to be a multiple of.
#[derive(Clone, Copy)]
pub struct Place {
    base: Operand,
    offset: u32,
    align: u32,
    pub volatile: bool,
}

impl Place {
    pub fn new(base: Operand, align: u32) -> Self {
        Place {
            base,
            offset: 0,
            align,
            volatile: false,
        }
    }

    pub fn plus(self, offset: u32) -> Self {
        let align = 1 << (self.align | offset).trailing_zeros();
        Place {
            offset: self.offset.wrapping_add(offset),
            align,
            ..self
        }
    }

    fn access(self, bytes: u32, signed: bool) -> Access {
        Access {
            bytes: bytes as u8,
            signed,
            volatile: self.volatile,
        }
    }

    /// The type and size of the one access that reaches a value here, if one does.
    fn whole(self, ty: &Ty) -> Option<(Type, u32)> {
        let (register, bytes) = (register_type(ty)?, ty.bits().div_ceil(8));
        let needed = if register.is_wide_scalar() { 4 } else { bytes };
        // A vector of 2 bytes is accessed as an integer.
        let is_accessible = register.bits() >= 32;
        (is_accessible && bytes.is_power_of_two() && self.align >= needed)
            .then_some((register, bytes))
    }

    /// Accesses of at most a word that cover `size` bytes, as offset and size.
    fn pieces(self, size: u32) -> impl Iterator<Item = (u32, u32)> {
        let piece = move |start: u32| {
            (start < size).then(|| (start, self.align.min(1 << (size - start).min(4).ilog2())))
        };
        std::iter::successors(piece(0), move |&(start, bytes)| piece(start + bytes))
    }
}

/// Whether a type in memory is its members, each at its offset.
fn has_addressable_members(ty: &Ty) -> bool {
    match ty {
        Ty::Int(_) | Ty::Float(_) | Ty::Half(_) => false,
        Ty::Vector(row) => ty.lanes().is_none() && row.element.bits() % 8 == 0,
        _ => true,
    }
}

impl Code {
    /// `signed` says how a narrow integer is likely to be extended.
    pub fn load(&mut self, ty: &Ty, place: Place, signed: bool) -> Val {
        let bits = ty.bits();
        if let Some((register, bytes)) = place.whole(ty) {
            let signed = signed && matches!(ty, Ty::Int(8 | 16));
            let op = Op::Load(place.access(bytes, signed));
            let loaded = self.emit(op, &[place.base, number(place.offset)], &[register])[0];
            return Val::One(
                loaded,
                if bits.is_multiple_of(8) {
                    UpperBits::extended(signed)
                } else {
                    UpperBits::default()
                },
            );
        }
        if has_addressable_members(ty) {
            return ty
                .members()
                .map(|(member, offset)| self.load(member, place.plus(offset), false))
                .collect();
        }
        let mut limbs = vec![Operand::ZERO; bits.div_ceil(32) as usize];
        for (start, bytes) in place.pieces(bits.div_ceil(8)) {
            let piece = self.load(&Ty::Int(8 * bytes), place.plus(start), false);
            let piece = self.binary(Binary::Shl, piece.operand(), number(start % 4 * 8));
            let limb = &mut limbs[start as usize / 4];
            *limb = self.binary(Binary::Or, *limb, piece);
        }
        let whole = self.join_limbs(bits, &limbs);
        self.bitcast(&Ty::Int(bits), ty, &whole)
    }

    pub fn store(&mut self, ty: &Ty, place: Place, value: &Val) {
        let bits = ty.bits();
        if let Some((_, bytes)) = place.whole(ty) {
            let operand = match ty.lanes() {
                Some(lanes) => self.word(lanes, value),
                None if !bits.is_multiple_of(8) => self.extended(bits, value, false),
                None => value.operand(),
            };
            self.emit(
                Op::Store(place.access(bytes, false)),
                &[operand, place.base, number(place.offset)],
                &[],
            );
        } else if has_addressable_members(ty) {
            for (index, (member, offset)) in (0..).zip(ty.members()) {
                let value = self.member(value, index);
                self.store(member, place.plus(offset), &value);
            }
        } else {
            let whole = self.bitcast(ty, &Ty::Int(bits), value);
            let limbs = self.limbs(bits, &whole, false);
            for (start, bytes) in place.pieces(bits.div_ceil(8)) {
                let piece = self.binary(
                    Binary::ShrU,
                    limbs[start as usize / 4],
                    number(start % 4 * 8),
                );
                self.store(&Ty::Int(8 * bytes), place.plus(start), &piece.into());
            }
        }
    }

    /// Copies between places that are the same or do not overlap.
    pub fn copy(&mut self, to: Place, from: Place, size: u32) {
        let align = to.align.min(from.align);
        self.in_runs(
            [Place { align, ..to }, from],
            size,
            |code, [to, from], size| code.copy_run(to, from, size),
        );
    }

    /// Copies between places that may overlap, unless that would take a loop.
    pub fn try_move(&mut self, to: Place, from: Place, size: u32) -> bool {
        let align = to.align.min(from.align);
        let is_short = size <= MAX_UNROLLED_ACCESSES * align.min(4);
        if is_short {
            self.copy_run(Place { align, ..to }, from, size);
        }
        is_short
    }

    fn copy_run(&mut self, to: Place, from: Place, size: u32) {
        let load = |(start, bytes)| self.load(&Ty::Int(8 * bytes), from.plus(start), false);
        let values: Vec<_> = to.pieces(size).map(load).collect();
        for ((start, bytes), value) in to.pieces(size).zip(values) {
            self.store(&Ty::Int(8 * bytes), to.plus(start), &value);
        }
    }

    pub fn fill(&mut self, to: Place, byte: &Val, size: u32) {
        let byte = self.extended(8, byte, false);
        let word = self.binary(Binary::Mul, byte, number(0x0101_0101)).into();
        self.in_runs([to], size, |code, [to], size| {
            for (start, bytes) in to.pieces(size) {
                code.store(&Ty::Int(8 * bytes), to.plus(start), &word);
            }
        });
    }

    /// Covers `size` bytes of each place with short runs, in a loop if there are many.
    fn in_runs<const N: usize>(
        &mut self,
        places: [Place; N],
        size: u32,
        run: impl Fn(&mut Self, [Place; N], u32),
    ) {
        let unit = places[0].align.min(4);
        let step = MAX_UNROLLED_ACCESSES / 2 * unit;
        let looped = if size > MAX_UNROLLED_ACCESSES * unit {
            size - size % step
        } else {
            0
        };
        if looped > 0 {
            self.repeat(looped, step, |code, offset| {
                let advance = |place: Place| Place {
                    base: code.binary(Binary::Add, place.base, offset),
                    align: unit,
                    ..place
                };
                let places = places.map(advance);
                run(code, places, step);
            });
        }
        run(self, places.map(|place| place.plus(looped)), size - looped);
    }
}
