//! Vectors: in one register where the lanes are integers that fit, and otherwise lane by lane.

use super::builder::Code;
use super::value::{UpperBits, Val, register_type};
use crate::llvm::text::types::Ty;
use bowyer_ir::{Binary, Lanes, Op, Operand, Type, VectorOp};
use std::cmp::Ordering;

const LIMBS: Lanes = Lanes { count: 4, bits: 32 };

impl Code {
    /// One that exists, of a vector or an aggregate.
    pub fn member(&mut self, value: &Val, index: u32) -> Val {
        if let Val::Many(members) = value {
            return members[index as usize].clone();
        }
        let lane = self.extract(value.operand(), index);
        Val::One(lane, UpperBits::extended(false))
    }

    fn extract(&mut self, vector: Operand, lane: u32) -> Operand {
        self.compute(
            Op::Vector(VectorOp::Extract(lane as u8)),
            &[vector],
            Type::I32,
        )
    }

    fn on_vectors(&mut self, op: VectorOp, args: &[Operand], result: Lanes) -> Operand {
        self.compute(Op::Vector(op), args, result.into())
    }

    pub fn members(&mut self, ty: &Ty, value: &Val) -> Vec<Val> {
        (0..ty.member_count())
            .map(|index| self.member(value, index))
            .collect()
    }

    pub fn with_member(&mut self, ty: &Ty, whole: &Val, index: u32, member: Val) -> Val {
        if let (Val::One(word, _), Some(lanes)) = (whole, ty.lanes()) {
            let args = [*word, member.operand()];
            return self
                .on_vectors(VectorOp::Insert(index as u8), &args, lanes)
                .into();
        }
        let mut members = self.members(ty, whole);
        members[index as usize] = member;
        Val::Many(members.into())
    }

    /// The vector as one operand. Lanes that `value` lacks are 0.
    pub fn word(&mut self, lanes: Lanes, value: &Val) -> Operand {
        let Val::Many(members) = value else {
            return value.operand();
        };
        let mut scalars: Vec<_> = members.iter().map(Val::operand).collect();
        scalars.resize(lanes.count.into(), Operand::ZERO);
        self.on_vectors(VectorOp::Build, &scalars, lanes)
    }

    /// A vector made of these lanes.
    pub fn gather(&mut self, ty: &Ty, members: Vec<Val>) -> Val {
        let members = Val::Many(members.into());
        match ty.lanes() {
            Some(lanes) => self.word(lanes, &members).into(),
            None => members,
        }
    }

    /// A vector of `i1`, as 1 or 0 in each of these lanes.
    fn mask(&mut self, ty: &Ty, value: &Val, lanes: Lanes) -> Operand {
        match *value {
            Val::Mask(word, own) => self.resize_vector(word, own, lanes, false),
            _ => {
                let flags = self.members(&ty.with_scalar(Ty::BOOL), value);
                let flags = flags
                    .iter()
                    .map(|flag| self.extended(1, flag, false).into())
                    .collect();
                self.word(lanes, &flags)
            }
        }
    }

    fn lanewise(&mut self, op: Binary, lanes: Lanes, a: Operand, b: Operand) -> Operand {
        self.on_vectors(VectorOp::Binary(op), &[a, b], lanes)
    }

    fn resize_vector(&mut self, vector: Operand, from: Lanes, to: Lanes, signed: bool) -> Operand {
        let op = match from.bits.cmp(&to.bits) {
            Ordering::Less => VectorOp::Widen { signed, first: 0 },
            Ordering::Equal => return vector,
            Ordering::Greater => VectorOp::Narrow,
        };
        self.on_vectors(op, &[vector], to)
    }

    /// The listed lanes of vectors of type `ty`, which are numbered through all the `sources`.
    pub fn shuffle(&mut self, ty: &Ty, sources: &[&Val], picks: &[u32], result: &Ty) -> Val {
        let count = ty.member_count();
        let source = |pick: u32| sources[(pick / count) as usize];
        let is_in_register = picks
            .iter()
            .any(|&pick| matches!(source(pick), Val::One(..)));
        if let (Some(from), Some(to), true) = (ty.lanes(), result.lanes(), is_in_register) {
            let used = picks.iter().max().map_or(1, |last| last / count + 1) as usize;
            let args: Vec<_> = sources[..used]
                .iter()
                .map(|it| self.word(from, it))
                .collect();
            let lanes = picks.iter().map(|&pick| pick as u8).collect();
            return self.on_vectors(VectorOp::Shuffle(lanes), &args, to).into();
        }
        let mut extracted = vec![None; sources.len() * count as usize];
        let lane = |&pick: &u32| {
            let extract = || self.member(source(pick), pick % count);
            extracted[pick as usize].get_or_insert_with(extract).clone()
        };
        let lanes = picks.iter().map(lane).collect();
        self.gather(result, lanes)
    }

    /// Combines the lanes of a vector of integers.
    pub fn reduce(&mut self, op: Binary, ty: &Ty, vector: &Val) -> Option<Val> {
        if let Val::One(vector, _) = *vector {
            let total = self.compute(Op::Vector(VectorOp::Reduce(op)), &[vector], Type::I32);
            return Some(Val::One(total, UpperBits::extended(op.is_signed())));
        }
        let lanes = self.members(ty, vector).into_iter();
        lanes.reduce(|a, b| self.integer(op, ty.scalar().bits(), &a, &b))
    }

    /// Applies a scalar operation to each lane of the vectors among `args`, or once if `result` is
    /// a scalar. `None` if the operation gives that.
    pub fn each_lane(
        &mut self,
        result: &Ty,
        args: &[(&Ty, &Val)],
        mut operation: impl FnMut(&mut Self, &[Val]) -> Option<Val>,
    ) -> Option<Val> {
        let count = if matches!(result, Ty::Vector(_)) {
            result.member_count()
        } else {
            0
        };
        if args
            .iter()
            .any(|(ty, _)| ty.member_count() != 0 && ty.member_count() != count)
        {
            return None;
        }
        let mut lane = |index| {
            let pick = |&(ty, value): &(&Ty, &Val)| match ty {
                Ty::Vector(_) => self.member(value, index),
                _ => value.clone(),
            };
            let args: smallvec::SmallVec<[Val; 3]> = args.iter().map(pick).collect();
            operation(self, &args)
        };
        if count == 0 {
            return lane(0);
        }
        let lanes = (0..count).map(lane).collect::<Option<_>>()?;
        Some(self.gather(result, lanes))
    }

    /// On integers or vectors of them.
    pub fn arithmetic(&mut self, op: Binary, ty: &Ty, a: &Val, b: &Val) -> Val {
        let bits = ty.scalar().bits();
        match (ty, ty.lanes(), a, b) {
            (Ty::Int(_), ..) => self.integer(op, bits, a, b),
            (_, Some(lanes), ..) => {
                let [a, b] = [a, b].map(|value| self.word(lanes, value));
                let word = self.lanewise(op, lanes, a, b);
                if op.is_comparison() {
                    Val::Mask(word, lanes)
                } else {
                    word.into()
                }
            }
            (_, _, &Val::Mask(_, lanes), _) | (_, _, _, &Val::Mask(_, lanes))
                if matches!(op, Binary::And | Binary::Or | Binary::Xor) =>
            {
                let [a, b] = [a, b].map(|value| self.mask(ty, value, lanes));
                Val::Mask(self.lanewise(op, lanes, a, b), lanes)
            }
            _ => {
                let pairs = self.members(ty, a).into_iter().zip(self.members(ty, b));
                pairs.map(|(a, b)| self.integer(op, bits, &a, &b)).collect()
            }
        }
    }

    /// Truncates or extends integers or vectors of them.
    pub fn resize_lanes(&mut self, from: &Ty, to: &Ty, value: &Val, signed: bool) -> Option<Val> {
        let (from_bits, to_bits) = (from.scalar().bits(), to.scalar().bits());
        match (value, to.lanes()) {
            _ if from.member_count() != to.member_count() => None,
            (Val::Mask(..), Some(lanes)) => {
                let (zero, mask) = (
                    Operand::Const(lanes.into(), 0),
                    self.mask(from, value, lanes),
                );
                let extended = if signed {
                    self.lanewise(Binary::Sub, lanes, zero, mask)
                } else {
                    mask
                };
                Some(extended.into())
            }
            (&Val::One(vector, _), Some(lanes)) => Some(
                self.resize_vector(vector, from.lanes()?, lanes, signed)
                    .into(),
            ),
            _ => self.each_lane(to, &[(from, value)], |code, x| {
                Some(code.resize(from_bits, to_bits, &x[0], signed))
            }),
        }
    }

    /// [`Self::select`] with a condition for each lane.
    pub fn blend(&mut self, ty: &Ty, condition: &Val, a: &Val, b: &Val) -> Option<Val> {
        let (Some(lanes), Val::Mask(..)) = (ty.lanes(), condition) else {
            let args = [(&ty.with_scalar(Ty::BOOL), condition), (ty, a), (ty, b)];
            return self.each_lane(ty, &args, |code, x| {
                Some(code.select(ty.scalar(), &x[0], &x[1], &x[2]))
            });
        };
        let (mask, [a, b]) = (
            self.mask(ty, condition, lanes),
            [a, b].map(|value| self.word(lanes, value)),
        );
        Some(
            self.on_vectors(VectorOp::Select, &[mask, a, b], lanes)
                .into(),
        )
    }

    /// Between scalars and vectors of one width.
    pub fn bitcast(&mut self, from: &Ty, to: &Ty, value: &Val) -> Val {
        if from.matches(to) {
            return value.clone();
        }
        let (Some(_), Some(ty)) = (register_type(from), register_type(to)) else {
            let bits = self.vector_bits(from, value);
            return self.vector_of_bits(to, &bits);
        };
        let operand = match (from, from.lanes()) {
            (_, Some(lanes)) => self.word(lanes, value),
            (Ty::Int(_) | Ty::Half(_), _) => self.extended(from.bits(), value, false),
            _ => value.operand(),
        };
        self.reinterpret(operand, ty).into()
    }

    /// A scalar or a vector of up to 128 bits, in one register.
    pub fn pack_register(&mut self, ty: &Ty, value: &Val) -> Operand {
        if let Some(lanes) = ty.lanes() {
            return self.word(lanes, value);
        } else if let Some(lanes) = float_lanes(ty) {
            let floats = self.members(ty, value);
            let words = floats
                .iter()
                .map(|it| self.reinterpret(it.operand(), Type::I32).into());
            let words = words.collect();
            return self.word(lanes, &words);
        }
        let bits = self.vector_bits(ty, value);
        match ty.bits() {
            65.. => self.word(LIMBS, &bits),
            width => self.extended(width, &bits, false),
        }
    }

    /// The value that a register holds, where the type has no more bits than it.
    pub fn unpack_register(&mut self, ty: &Ty, operand: Operand) -> Val {
        if let Some(register) = register_type(ty) {
            return self.reinterpret(operand, register).into();
        } else if let Some(lanes) = float_lanes(ty) {
            let words = self.reinterpret(operand, lanes.into());
            let float = |lane| {
                let word = self.extract(words, lane);
                self.reinterpret(word, Type::F32).into()
            };
            return (0..lanes.count.into()).map(float).collect();
        }
        let word = self.reinterpret(operand, LIMBS.into());
        let limb = |limb| self.extract(word, limb);
        let limbs: Vec<_> = (0..ty.bits().div_ceil(32)).map(limb).collect();
        let bits = self.join_limbs(ty.bits(), &limbs);
        self.vector_of_bits(ty, &bits)
    }

    /// The bits of a vector, put together lane by lane.
    pub fn concatenate(&mut self, ty: &Ty, value: &Val) -> Val {
        let (bits, lane_bits) = (ty.bits(), ty.scalar().bits());
        let mut whole = Val::integer(bits, 0);
        for (index, lane) in (0..).zip(self.members(ty, value)) {
            let lane = self.bitcast(ty.scalar(), &Ty::Int(lane_bits), &lane);
            let lane = self.resize(lane_bits, bits, &lane, false);
            let lane = self.with_constant(Binary::Shl, bits, &lane, index * i128::from(lane_bits));
            whole = self.integer(Binary::Or, bits, &whole, &lane);
        }
        whole
    }

    fn vector_bits(&mut self, ty: &Ty, value: &Val) -> Val {
        let bits = ty.bits();
        match (ty, ty.lanes()) {
            (Ty::Int(_), _) => value.clone(),
            (_, Some(lanes)) if bits == 128 => {
                let word = self.word(lanes, value);
                let limbs = self.reinterpret(word, LIMBS.into());
                (0..4)
                    .map(|limb| self.extract(limbs, limb).into())
                    .collect()
            }
            (Ty::Vector(_), None) => self.concatenate(ty, value),
            _ => self.bitcast(ty, &Ty::Int(bits), value),
        }
    }

    fn vector_of_bits(&mut self, ty: &Ty, whole: &Val) -> Val {
        let (bits, lane_bits) = (ty.bits(), ty.scalar().bits());
        match (ty, ty.lanes()) {
            (Ty::Int(_), _) => whole.clone(),
            (_, Some(lanes)) if bits == 128 => {
                let limbs = self.word(LIMBS, whole);
                self.reinterpret(limbs, lanes.into()).into()
            }
            (Ty::Vector(row), None) => {
                let lane = |index: u32| {
                    let lane =
                        self.with_constant(Binary::ShrU, bits, whole, (index * lane_bits).into());
                    let lane = self.resize(bits, lane_bits, &lane, false);
                    self.bitcast(&Ty::Int(lane_bits), &row.element, &lane)
                };
                (0..row.count).map(lane).collect()
            }
            _ => self.bitcast(&Ty::Int(bits), ty, whole),
        }
    }
}

/// The shape of a vector of `float`s, if a register can hold it.
fn float_lanes(ty: &Ty) -> Option<Lanes> {
    Lanes::new(ty.member_count(), 32)
        .filter(|_| matches!(ty, Ty::Vector(_)) && *ty.scalar() == Ty::Float(Type::F32))
}
