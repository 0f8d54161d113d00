//! Expands the vector operations that no instruction of the tile means.
//!
//! Each is rewritten into simpler ones, which are expanded in turn:
//!
//! - widening, narrowing and the first steps of a reduction become shuffles;
//! - a shuffle becomes permutations or shifts of its sources, and a select between them;
//! - a multiplication or a division by a constant becomes shifts, sums and upper products;
//! - an insertion becomes a splat and a select;
//! - an operation on a short vector is done on a longer one;
//! - one that the tile does on halves of the vector is left for `narrow` to split;
//! - narrow lanes are packed into words by shifts, where that is the best way to build a vector.
//!
//! The last resort is one scalar operation for each lane. That always works, since selection can
//! build a vector and take one apart on any tile, through memory if need be.

mod by_constants;
mod shuffles;

use super::narrow::Widths;
use crate::select::{Rules, vector_terminal};
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{
    Access, Binary, Cfg, FrameObject, Function, Inst, Lanes, MemoryOp, Op, Operand, Substitution,
    Symbol, Type, VectorOp,
};
use bowyer_model::{BinaryOp, DataType, Operator};
use rustc_hash::FxHashMap;

pub const HALVES: Lanes = Lanes::HALVES;

/// Whether the tile loads and stores 8 bytes at once.
pub fn has_long_accesses(rules: &mut Rules) -> bool {
    let size = HALVES.data_type(false);
    rules.can_cover(Operator::Load, size) && rules.can_cover(Operator::Store, size)
}

pub fn expand(function: &mut Function, rules: &mut Rules, widths: Widths) {
    let mut has_vectors = function.values.values().any(|ty| !ty.is_scalar());
    function.for_each_operand(|operand| has_vectors |= !function.type_of(operand).is_scalar());
    if !has_vectors {
        return;
    }
    let (mut substitution, mut built) = (Substitution::default(), FxHashMap::default());
    for block in Cfg::new(function).order {
        let (writer, insts) = Writer::replacing(function, block);
        let mut expander = Expander {
            writer,
            rules,
            widths,
            built: &mut built,
        };
        for inst in insts {
            let args: Vec<_> = inst
                .args
                .iter()
                .map(|&it| substitution.resolve(it))
                .collect();
            match (expander.instruction(&inst, &args), inst.result()) {
                (Some(replacement), Some(result)) => substitution.insert(result, replacement),
                (Some(_), None) => {}
                (None, _) => expander.writer.insts.push(inst),
            }
        }
        expander.writer.finish(block);
    }
    function.substitute(substitution);
    if !built.is_empty() {
        let only_assembles = |op: &Op| {
            matches!(
                op,
                Op::Bitcast | Op::Vector(VectorOp::Build | VectorOp::Splat)
            )
        };
        function.remove_dead_code(|inst| !only_assembles(&inst.op));
    }
}

struct Expander<'a, 't> {
    writer: Writer<'a>,
    rules: &'a mut Rules<'t>,
    widths: Widths,
    /// The scalars that vectors were built from, which spare extracting them again.
    built: &'a mut FxHashMap<Operand, Vec<Operand>>,
}

impl Expander<'_, '_> {
    /// What replaces the instruction's result, or `None` to leave the instruction as it is.
    fn instruction(&mut self, inst: &Inst, args: &[Operand]) -> Option<Operand> {
        self.writer.location = inst.location;
        let to = inst.result().map(|it| self.writer.function.values[it]);
        match (&inst.op, to) {
            (Op::Vector(op), Some(to)) => Some(self.emit(op.clone(), args, to)),
            (Op::Bitcast, Some(Type::Vector(to))) => {
                let scalars = self
                    .built
                    .get(&args[0])
                    .filter(|_| self.shape(args[0]).bits == to.bits)?;
                let lanes = scalars
                    .iter()
                    .copied()
                    .chain(std::iter::repeat(Operand::ZERO));
                let lanes = lanes.take(to.count.into()).collect();
                self.built.insert(inst.results[0].into(), lanes);
                None
            }
            (Op::Select, Some(to)) if !to.is_scalar() => Some(self.select_whole(args, to)),
            _ => self.access_in_halves(inst.memory_op()?, to),
        }
    }

    /// Writes legal code for the operation.
    fn emit(&mut self, op: VectorOp, args: &[Operand], to: Type) -> Operand {
        use VectorOp::*;
        let from = self.writer.function.type_of(args[0]);
        let shape = from.lanes().or(to.lanes()).expect("one side is a vector");
        if self.is_native(&op, shape, to) {
            return self.writer.compute(Op::Vector(op), args, to);
        }
        let result = to.lanes().unwrap_or(shape);
        match op {
            Build => self.build(args.to_vec(), result),
            Splat => self.build(args.repeat(result.count.into()), result),
            Extract(lane) => self.lane(args[0], lane, Some(false)),
            Insert(lane) => self.insert(args[0], args[1], lane),
            Binary(_) | Float(_) | Select => self.lanewise(op, args, shape),
            Shuffle(lanes) => self.shuffle(args, &lanes),
            Permute => self.permute_in_memory(args[0], args[1]),
            Widen { signed, first } => self.widen(args[0], signed, first, result),
            Narrow => self.narrow(args, result),
            Reduce(op) => self.reduce(op, args[0]),
        }
    }

    fn is_native(&mut self, op: &VectorOp, from: Lanes, to: Type) -> bool {
        let is_lanewise = matches!(
            op,
            VectorOp::Binary(_) | VectorOp::Float(_) | VectorOp::Select
        );
        let (from, to) = match self.widths.part_of(from) {
            Some(part) if is_lanewise => (part, part.into()),
            _ if from.total_bits().max(to.bits()) > self.widths.computed => return false,
            _ => (from, to),
        };
        vector_terminal(op, from, to, |operator, ty| {
            self.rules.can_cover(operator, ty)
        })
        .is_some()
    }

    /// The shortest vector with these lanes or more, at which the tile does the operation.
    fn native_shape(&mut self, op: &VectorOp, least: Lanes) -> Option<Lanes> {
        let double = |it: &Lanes| Lanes::new(2 * u32::from(it.count), it.bits.into());
        let mut shapes = std::iter::successors(Some(least), double);
        shapes.find(|&shape| self.is_native(op, shape, shape.into()))
    }

    fn shape(&self, vector: Operand) -> Lanes {
        let ty = self.writer.function.type_of(vector);
        ty.lanes().expect("the operand is a vector")
    }

    fn scalar(&mut self, op: Op, args: &[Operand]) -> Operand {
        (op.fold(args, Type::I32)).unwrap_or_else(|| self.writer.compute(op, args, Type::I32))
    }

    fn cast(&mut self, operand: Operand, to: impl Into<Type>) -> Operand {
        self.writer.bitcast(operand, to.into())
    }

    fn build(&mut self, scalars: Vec<Operand>, shape: Lanes) -> Operand {
        let (op, args) = match scalars.iter().all(|&it| it == scalars[0]) {
            true => (VectorOp::Splat, &scalars[..1]),
            false => (VectorOp::Build, &scalars[..]),
        };
        let is_constant = scalars.iter().all(|it| it.as_const().is_some());
        let is_permuted =
            op == VectorOp::Splat && self.is_native(&VectorOp::Permute, shape, shape.into());
        let vector = if !is_constant && !is_permuted && self.is_packed(shape, Operator::Store) {
            self.pack(&scalars, shape)
        } else {
            self.writer.compute(Op::Vector(op), args, shape.into())
        };
        self.built.insert(vector, scalars);
        vector
    }

    /// Whether lanes are put in or taken out by shifts of words, rather than by selection. That would
    /// use an operation that moves lanes, or else this kind of access to scratch memory.
    fn is_packed(&mut self, shape: Lanes, access: Operator) -> bool {
        let has_access = self
            .rules
            .can_cover(access, DataType::int(false, shape.bits));
        let shift = if access == Operator::Store {
            BinaryOp::Shl
        } else {
            BinaryOp::Shr
        };
        let is_quicker = shape.total_bits() <= 32
            && self.rules.can_cover(Operator::Binary(shift), DataType::U32)
            && match access {
                Operator::Store => self.rules.lane_moves.placer(shape, 1).is_none(),
                _ => self.native_shape(&VectorOp::Permute, shape).is_none(),
            };
        shape.bits < 32 && (!has_access || is_quicker)
    }

    fn pack(&mut self, scalars: &[Operand], shape: Lanes) -> Operand {
        let (bits, lanes) = (shape.bits, usize::from(32 / shape.bits));
        let mut word = |scalars: &[Operand]| {
            let place = |(shift, &scalar): (u32, _)| {
                let is_last = shift + u32::from(bits) == 32;
                let lane = if is_last {
                    scalar
                } else {
                    self.scalar(
                        Op::Extend {
                            signed: false,
                            bits,
                        },
                        &[scalar],
                    )
                };
                if shift == 0 {
                    lane
                } else {
                    self.writer.binary(Binary::Shl, lane, number(shift))
                }
            };
            let placed = (0..).step_by(bits.into()).zip(scalars).map(place).collect();
            self.combine(Binary::Or, placed)
        };
        let words: Vec<_> = scalars.chunks(lanes).map(&mut word).collect();
        let whole = match Lanes::new(words.len() as u32, 32) {
            Some(shape) => self.build(words, shape),
            None => words[0],
        };
        self.cast(whole, shape)
    }

    /// A lane in the low bits of the word that holds it.
    fn unpack(&mut self, vector: Operand, lane: u8) -> Operand {
        let shape = self.shape(vector);
        let position = lane * shape.bits;
        let word = match Lanes::new(shape.total_bits() / 32, 32) {
            Some(words) => {
                let words = self.cast(vector, words);
                self.lane(words, position / 32, None)
            }
            None => self.cast(vector, Type::I32),
        };
        self.writer
            .binary(Binary::ShrU, word, number((position % 32).into()))
    }

    /// In a balanced tree.
    fn combine(&mut self, op: Binary, mut terms: Vec<Operand>) -> Operand {
        while terms.len() > 1 {
            let pair = |pair: &[Operand]| self.writer.binary(op, pair[0], pair[1]);
            terms = terms.chunks(2).map(pair).collect();
        }
        terms[0]
    }

    fn constant(&mut self, shape: Lanes, lane: impl Fn(u8) -> u8) -> Operand {
        self.by_lane(shape, |_, k| number(lane(k).into()))
    }

    fn by_lane(&mut self, shape: Lanes, mut lane: impl FnMut(&mut Self, u8) -> Operand) -> Operand {
        let scalars = (0..shape.count).map(|k| lane(self, k)).collect();
        self.build(scalars, shape)
    }

    /// One lane as a scalar: extended with this sign, or with any upper bits for `None`.
    fn lane(&mut self, vector: Operand, lane: u8, signed: Option<bool>) -> Operand {
        let bits = self.shape(vector).bits;
        let (scalar, has_sign) = match self.built.get(&vector).map(|it| it[usize::from(lane)]) {
            Some(scalar) => (scalar, None),
            None if self.is_packed(self.shape(vector), Operator::Load) => {
                (self.unpack(vector, lane), None)
            }
            None => {
                let extract = Op::Vector(VectorOp::Extract(lane));
                (self.scalar(extract, &[vector]), Some(false))
            }
        };
        match signed.filter(|_| bits < 32 && signed != has_sign) {
            Some(signed) => self.scalar(Op::Extend { signed, bits }, &[scalar]),
            None => scalar,
        }
    }

    fn insert(&mut self, vector: Operand, scalar: Operand, lane: u8) -> Operand {
        let shape = self.shape(vector);
        if let Some(mut scalars) = self.built.get(&vector).cloned() {
            scalars[usize::from(lane)] = scalar;
            return self.build(scalars, shape);
        }
        let needed = [VectorOp::Permute, VectorOp::Select];
        if !needed
            .iter()
            .all(|op| self.is_native(op, shape, shape.into()))
        {
            if self.is_packed(shape, Operator::Store) {
                let own = |this: &mut Self, k| {
                    if k == lane {
                        scalar
                    } else {
                        this.lane(vector, k, None)
                    }
                };
                return self.by_lane(shape, own);
            }
            let insert = Op::Vector(VectorOp::Insert(lane));
            return self.writer.compute(insert, &[vector, scalar], shape.into());
        }
        let mask = self.constant(shape, |k| (k == lane).into());
        let splat = self.by_lane(shape, |_, _| scalar);
        self.emit(VectorOp::Select, &[mask, splat, vector], shape.into())
    }

    fn lanewise(&mut self, op: VectorOp, args: &[Operand], shape: Lanes) -> Operand {
        // The lanes that a longer vector adds are 0, so a division would fault.
        let divides = matches!(op, VectorOp::Binary(op) if op.is_division());
        if let Some(longer) = self.native_shape(&op, shape).filter(|_| !divides) {
            let args: Vec<_> = args.iter().map(|&arg| self.cast(arg, longer)).collect();
            let result = self.emit(op, &args, longer.into());
            return self.cast(result, shape);
        } else if let VectorOp::Binary(op) = op
            && let Some(result) = self.by_constant(op, args[0], args[1])
        {
            return result;
        }
        self.by_lane(shape, |this, k| match op {
            VectorOp::Binary(op) => {
                let [a, mut b] = [0, 1].map(|side| this.lane(args[side], k, Some(op.is_signed())));
                if shape.bits < 32 && matches!(op, Binary::Shl | Binary::ShrS | Binary::ShrU) {
                    b = (this.writer).binary(Binary::And, b, number(u32::from(shape.bits) - 1));
                }
                this.writer.binary(op, a, b)
            }
            VectorOp::Float(op) => {
                let sides = [0, 1].map(|side| this.lane(args[side], k, None));
                let sides = sides.map(|bits| this.cast(bits, Type::F32));
                let ty = if op.is_comparison() {
                    Type::I32
                } else {
                    Type::F32
                };
                let result = this.writer.compute(Op::Float(op), &sides, ty);
                this.cast(result, Type::I32)
            }
            _ => {
                let condition = this.lane(args[0], k, Some(false));
                match condition.as_const() {
                    Some(bits) => this.lane(args[if bits != 0 { 1 } else { 2 }], k, None),
                    None => {
                        let [a, b] = [1, 2].map(|side| this.lane(args[side], k, None));
                        this.scalar(Op::Select, &[condition, a, b])
                    }
                }
            }
        })
    }

    /// A choice between two vectors or words by one scalar condition.
    fn select_whole(&mut self, args: &[Operand], to: Type) -> Operand {
        let shape = Lanes::new(to.bits() / 32, 32);
        let [a, b] = [1, 2].map(|side| self.cast(args[side], shape.map_or(Type::I32, Type::from)));
        let chosen = match shape {
            Some(shape) => {
                let condition = self.by_lane(shape, |_, _| args[0]);
                self.emit(VectorOp::Select, &[condition, a, b], shape.into())
            }
            None => self.scalar(Op::Select, &[args[0], a, b]),
        };
        self.cast(chosen, to)
    }

    fn permute_in_memory(&mut self, vector: Operand, indices: Operand) -> Operand {
        let shape = self.shape(vector);
        let object = (self.writer.function.frame).push(FrameObject {
            size: 16,
            align: 16,
        });
        let base = Operand::Address(Symbol::Frame(object), 0);
        let word = self.cast(vector, Type::Word);
        self.writer.store(word, Type::Word, base, 0);
        self.by_lane(shape, |this, k| {
            let (index, bytes) = (this.lane(indices, k, None), shape.bits / 8);
            let index =
                (this.writer).binary(Binary::And, index, number(u32::from(shape.count) - 1));
            let offset = this.writer.binary(Binary::Mul, index, number(bytes.into()));
            this.scalar(Op::Load(Access::plain(bytes)), &[base, offset])
        })
    }

    /// An access to the 8 bytes of a vector, on a tile that has none of that size.
    fn access_in_halves(&mut self, parts: MemoryOp, loaded: Option<Type>) -> Option<Operand> {
        let ty = loaded.or(parts.stored.map(|it| self.writer.function.type_of(it)))?;
        let is_split_later = self.widths.computed < 64;
        if ty.is_scalar()
            || parts.access.bytes != 8
            || is_split_later
            || has_long_accesses(self.rules)
        {
            return None;
        }
        let base = (self.writer).binary(Binary::Add, parts.address[0], parts.address[1]);
        let stored = parts.stored.map(|value| self.cast(value, HALVES));
        let halves = [0, 1].map(|half| {
            let parts = MemoryOp {
                access: Access {
                    bytes: 4,
                    ..parts.access
                },
                stored: stored.map(|value| self.lane(value, half, None)),
                address: [base, number(4 * u32::from(half))],
                ..parts
            };
            self.writer
                .access(parts, loaded.map(|_| Type::I32))
                .unwrap_or(Operand::ZERO)
        });
        let whole = self.build(halves.into(), HALVES);
        Some(self.cast(whole, ty))
    }
}
