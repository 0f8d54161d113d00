//! Vectors: in one register where the lanes are integers that fit, and otherwise lane by lane.

use super::builder::Code;
use super::value::{UpperBits, Val, register_type};
use crate::llvm::text::types::Ty;
use bowyer_ir::{Binary, Lanes, Op, Operand, Type};

const LIMBS: Lanes = Lanes { count: 4, bits: 32 };
const ZERO_WORD: Operand = Operand::Const(Type::Word, 0);

impl Code {
    /// One that exists, of a vector or an aggregate.
    pub fn member(&mut self, ty: &Ty, value: &Val, index: u32) -> Val {
        let (word, lanes) = match value {
            Val::Many(members) => return members[index as usize].clone(),
            Val::Mask(word, lanes) => (*word, *lanes),
            Val::One(word, _) => (
                *word,
                ty.lanes().expect("only a vector has members in a register"),
            ),
        };
        let lane = self.compute(Op::ExtractLane(lanes, index as u8), &[word], Type::I32);
        Val::One(lane, UpperBits::extended(false))
    }

    pub fn members(&mut self, ty: &Ty, value: &Val) -> Vec<Val> {
        (0..ty.member_count())
            .map(|index| self.member(ty, value, index))
            .collect()
    }

    pub fn with_member(&mut self, ty: &Ty, whole: &Val, index: u32, member: Val) -> Val {
        if let (Val::One(word, _), Some(lanes)) = (whole, ty.lanes()) {
            let op = Op::InsertLane(lanes, index as u8);
            return self
                .compute(op, &[*word, member.operand()], Type::Word)
                .into();
        }
        let mut members = self.members(ty, whole);
        members[index as usize] = member;
        Val::Many(members.into())
    }

    pub fn word(&mut self, lanes: Lanes, value: &Val) -> Operand {
        let Val::Many(members) = value else {
            return value.operand();
        };
        let insert = |word, (index, member): (u8, &Val)| match member.operand() {
            Operand::ZERO => word,
            lane => self.compute(Op::InsertLane(lanes, index), &[word, lane], Type::Word),
        };
        (0..).zip(&**members).fold(ZERO_WORD, insert)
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
            Val::Mask(word, own) if own == lanes => word,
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
        self.compute(Op::Lanewise(op, lanes), &[a, b], Type::Word)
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
                Ty::Vector(_) => self.member(ty, value, index),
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
            (&Val::Mask(word, own), Some(lanes)) if own == lanes => Some(
                if signed {
                    self.lanewise(Binary::Sub, lanes, ZERO_WORD, word)
                } else {
                    word
                }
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
        let difference = self.lanewise(Binary::Xor, lanes, a, b);
        let chosen = self.lanewise(Binary::Mul, lanes, difference, mask);
        Some(self.lanewise(Binary::Xor, lanes, b, chosen).into())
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

    /// A scalar or a vector of up to 128 bits, as a word.
    pub fn pack_register(&mut self, ty: &Ty, value: &Val) -> Operand {
        if let Some(lanes) = ty.lanes() {
            return self.word(lanes, value);
        }
        let bits = self.vector_bits(ty, value);
        match ty.bits() {
            65.. => self.word(LIMBS, &bits),
            width => {
                let bits = self.extended(width, &bits, false);
                self.reinterpret(bits, Type::Word)
            }
        }
    }

    /// The value that a register holds, where the type has no more bits than it.
    pub fn unpack_register(&mut self, ty: &Ty, operand: Operand) -> Val {
        if let Some(register) = register_type(ty) {
            return self.reinterpret(operand, register).into();
        }
        let word = self.reinterpret(operand, Type::Word);
        let limb = |limb| self.compute(Op::ExtractLane(LIMBS, limb as u8), &[word], Type::I32);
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
                (0..4)
                    .map(|limb| {
                        self.compute(Op::ExtractLane(LIMBS, limb), &[word], Type::I32)
                            .into()
                    })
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
            (_, Some(_)) if bits == 128 => self.word(LIMBS, whole).into(),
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
