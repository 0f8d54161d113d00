//! Loads and stores of any type at any alignment, in pieces that the IR can access.

use super::builder::Code;
use super::value::{UpperBits, Val, register_type};
use crate::llvm::text::types::Ty;
use bowyer_ir::forms::AccessForms;
use bowyer_ir::writer::number;
use bowyer_ir::{Access, Binary, Lanes, Op, Operand, Type};
use bowyer_model::Isa;

/// A copy or a fill of up to this many accesses is written out, and a longer one is a loop.
const MAX_UNROLLED_ACCESSES: u32 = 8;

/// An address, and what it is known to be a multiple of.
#[derive(Clone, Copy)]
pub struct Place {
    base: Operand,
    offset: u32,
    align: u32,
    /// The size of the pieces of a copy or a fill, if they may be larger than the alignment.
    unaligned: u32,
    pub volatile: bool,
}

impl Place {
    pub fn new(base: Operand, align: u32) -> Self {
        Place {
            base,
            offset: 0,
            align,
            unaligned: 1,
            volatile: false,
        }
    }

    /// Lets a copy or a fill of what is not aligned to a word use the widest unaligned accesses.
    pub fn for_block_operation(self, isa: &Isa) -> Self {
        let forms = AccessForms::of_isa(isa);
        let has = |bytes: &u8| {
            let access = Access {
                align: Some(1),
                ..Access::plain(*bytes)
            };
            [false, true]
                .into_iter()
                .all(|it| forms.unaligned(access, it).is_some())
        };
        let unaligned = [16, 4, 2].into_iter().find(has).unwrap_or(1).into();
        Place { unaligned, ..self }
    }

    /// The same place, taken to be no better aligned than another.
    fn like(self, other: Place) -> Self {
        let align = self.align.min(other.align);
        Place { align, ..self }
    }

    /// The size of the largest pieces.
    fn unit(self) -> u32 {
        match self.align {
            4.. => 4,
            align => align.max(self.unaligned),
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

    fn access(self, register: Type, bytes: u32, signed: bool) -> Access {
        let natural = if register.is_wide_scalar() { 4 } else { bytes };
        Access {
            bytes: bytes as u8,
            signed,
            volatile: self.volatile,
            align: (self.align < natural).then_some(self.align as u8),
            writes_back: false,
            speculation: None,
        }
    }

    /// The type and size of the one access that reaches a value, if one does.
    fn whole(ty: &Ty) -> Option<(Type, u32)> {
        let (register, bytes) = (register_type(ty)?, ty.bits().div_ceil(8));
        // A vector of 2 bytes is accessed as an integer.
        let is_accessible = register.bits() >= 32;
        (is_accessible && bytes.is_power_of_two()).then_some((register, bytes))
    }

    /// Accesses that cover `size` bytes, as offset and size. Each is a whole register, or at most 4 bytes.
    fn pieces(self, size: u32) -> impl Iterator<Item = (u32, u32)> {
        let piece = move |start: u32| match size - start {
            0 => None,
            16.. => Some((start, self.unit())),
            left => Some((start, self.unit().min(1 << left.min(4).ilog2()))),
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
    /// The register in which a vector of floats or of 64-bit lanes is moved, if it is.
    fn register_for(&self, ty: &Ty, place: Place) -> Option<Lanes> {
        let is_wanted =
            self.moves_vectors_whole && matches!(ty, Ty::Vector(_)) && ty.scalar().bits() >= 32;
        let fits = matches!(ty.bits(), 64 | 128) && 8 * place.align.min(16) >= ty.bits();
        Lanes::new(ty.bits() / 32, 32).filter(|_| is_wanted && fits)
    }

    /// Notes the alignment of the access that comes next.
    fn note_alignment(&mut self, register: Type, place: Place) {
        if register == Type::I64 && place.align >= 8 {
            let index = self.function.blocks[self.block].insts.len();
            self.aligned.push((self.block, index));
        }
    }

    /// `signed` says how a narrow integer is likely to be extended.
    pub fn load(&mut self, ty: &Ty, place: Place, signed: bool) -> Val {
        let bits = ty.bits();
        if let Some((register, bytes)) = Place::whole(ty) {
            let signed = signed && matches!(ty, Ty::Int(8 | 16));
            let op = Op::Load(place.access(register, bytes, signed));
            self.note_alignment(register, place);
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
        if let Some(lanes) = self.register_for(ty, place) {
            let op = Op::Load(place.access(lanes.into(), bits / 8, false));
            let loaded = self.emit(op, &[place.base, number(place.offset)], &[lanes.into()])[0];
            return self.unpack_register(ty, loaded);
        } else if has_addressable_members(ty) {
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
        if let Some((register, bytes)) = Place::whole(ty) {
            let operand = match ty.lanes() {
                Some(lanes) => self.word(lanes, value),
                None if !bits.is_multiple_of(8) => self.extended(bits, value, false),
                None => value.operand(),
            };
            self.note_alignment(register, place);
            self.emit(
                Op::Store(place.access(register, bytes, false)),
                &[operand, place.base, number(place.offset)],
                &[],
            );
        } else if let Some(lanes) = self.register_for(ty, place) {
            let packed = self.pack_register(ty, value);
            let args = [
                self.reinterpret(packed, lanes.into()),
                place.base,
                number(place.offset),
            ];
            self.emit(
                Op::Store(place.access(lanes.into(), bits / 8, false)),
                &args,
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
        self.in_runs([to.like(from), from], size, |code, [to, from], size| {
            code.copy_run(to, from, size)
        });
    }

    /// Copies between places that may overlap, unless that would take a loop.
    pub fn try_move(&mut self, to: Place, from: Place, size: u32) -> bool {
        let is_short = size <= MAX_UNROLLED_ACCESSES * to.like(from).unit();
        if is_short {
            self.copy_run(to.like(from), from, size);
        }
        is_short
    }

    fn copy_run(&mut self, to: Place, from: Place, size: u32) {
        let register = |bytes| if bytes > 4 { Type::Word } else { Type::I32 };
        let load = |(start, bytes)| {
            let (place, ty) = (from.plus(start), register(bytes));
            let op = Op::Load(place.access(ty, bytes, false));
            self.emit(op, &[place.base, number(place.offset)], &[ty])[0]
        };
        let values: Vec<_> = to.pieces(size).map(load).collect();
        for ((start, bytes), value) in to.pieces(size).zip(values) {
            let place = to.plus(start);
            let op = Op::Store(place.access(register(bytes), bytes, false));
            self.emit(op, &[value, place.base, number(place.offset)], &[]);
        }
    }

    pub fn fill(&mut self, to: Place, byte: &Val, size: u32) {
        let unaligned = to.unaligned.min(4);
        let to = Place { unaligned, ..to };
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
        let unit = places[0].unit();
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
                    align: place.align.min(unit),
                    ..place
                };
                let places = places.map(advance);
                run(code, places, step);
            });
        }
        run(self, places.map(|place| place.plus(looped)), size - looped);
    }
}
