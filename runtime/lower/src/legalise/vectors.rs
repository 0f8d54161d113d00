//! Expands the vector operations that no instruction of the tile means.
//!
//! Each is rewritten into simpler ones, which are expanded in turn:
//!
//! - widening, narrowing and the first steps of a reduction become shuffles;
//! - a shuffle becomes a permutation of each source, and a select between them;
//! - an insertion becomes a splat and a select;
//! - an operation on a short vector is done on a longer one.
//!
//! The last resort is one scalar operation for each lane. That always works, since selection can
//! build a vector and take one apart on any tile, through memory if need be.

use crate::select::{Rules, vector_terminal};
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{
    Access, Binary, Cfg, FrameObject, Function, Inst, Lanes, MemoryOp, Op, Operand, Substitution,
    Symbol, Type, VectorOp,
};
use bowyer_model::Operator;
use rustc_hash::FxHashMap;

pub const HALVES: Lanes = Lanes { count: 2, bits: 32 };
/// So few lanes are reduced sooner as scalars than by shuffles, whose indices must be loaded.
const LANES_REDUCED_AS_SCALARS: u8 = 4;

pub fn expand(function: &mut Function, rules: &mut Rules) {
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
        let vector = self.writer.compute(Op::Vector(op), args, shape.into());
        self.built.insert(vector, scalars);
        vector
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
        let (scalar, has_sign) = match self.built.get(&vector) {
            Some(scalars) => (scalars[usize::from(lane)], None),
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

    /// A shape at which the tile can permute the lanes of `from` into `count` lanes. Its lanes
    /// are bytes if the tile cannot move wider ones.
    fn permutable_shape(&mut self, from: Lanes, count: u8) -> Option<Lanes> {
        [from.bits, 8].into_iter().find_map(|bits| {
            let count = from.count.max(count) * (from.bits / bits);
            self.native_shape(&VectorOp::Permute, Lanes { count, bits })
        })
    }

    fn shuffle(&mut self, sources: &[Operand], lanes: &[u8]) -> Operand {
        let from = self.shape(sources[0]);
        let count = lanes.len() as u8;
        let to = Lanes { count, ..from };
        let pick = |k: u8| {
            let lane = lanes[usize::from(k % count)];
            (sources[usize::from(lane / from.count)], lane % from.count)
        };
        let has_scalars = (0..count).all(|k| self.built.contains_key(&pick(k).0));
        let Some(shape) = self.permutable_shape(from, count).filter(|_| !has_scalars) else {
            return self.by_lane(to, |this, k| this.lane(pick(k).0, pick(k).1, None));
        };
        let parts = from.bits / shape.bits;
        let source_of = |k: u8| pick(k / parts).0;
        let index_of = |k: u8| pick(k / parts).1 * parts + k % parts;
        let mut permuted = |source: Operand| {
            let vector = self.cast(source, shape);
            let mut own = (0..count * parts).filter(|&k| source_of(k) == source);
            if own.all(|k| index_of(k) == k) {
                return vector;
            }
            let indices = self.constant(shape, index_of);
            self.emit(VectorOp::Permute, &[vector, indices], shape.into())
        };
        let first = source_of(0);
        let mut result = permuted(first);
        if let Some(other) = (0..shape.count).map(source_of).find(|&it| it != first) {
            let other = permuted(other);
            let mask = self.constant(shape, |k| (source_of(k) == first).into());
            result = self.emit(VectorOp::Select, &[mask, result, other], shape.into());
        }
        self.cast(result, to)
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

    fn widen(&mut self, vector: Operand, signed: bool, first: u8, to: Lanes) -> Operand {
        let from = self.shape(vector);
        let ratio = to.bits / from.bits;
        let shift = VectorOp::Binary(if signed { Binary::ShrS } else { Binary::ShrU });
        let widen_lowest = VectorOp::Widen { signed, first: 0 };
        let can_shuffle = self.permutable_shape(from, to.count * ratio).is_some();
        if can_shuffle && self.is_native(&widen_lowest, from, to.into()) {
            let lanes = (0..from.count).map(|k| (first + k) % from.count);
            let lowered = self.shuffle(&[vector], &Vec::from_iter(lanes));
            self.emit(widen_lowest, &[lowered], to.into())
        } else if can_shuffle && self.native_shape(&shift, to).is_some() {
            // Each wide lane is filled with copies of its narrow one, and all but one are shifted out.
            let lanes = (0..to.count * ratio).map(|k| first + k / ratio);
            let copies = self.shuffle(&[vector], &Vec::from_iter(lanes));
            let args = [
                self.cast(copies, to),
                self.constant(to, |_| to.bits - from.bits),
            ];
            self.emit(shift, &args, to.into())
        } else {
            self.by_lane(to, |this, k| this.lane(vector, first + k, Some(signed)))
        }
    }

    fn narrow(&mut self, sources: &[Operand], to: Lanes) -> Operand {
        let from = self.shape(sources[0]);
        let ratio = from.bits / to.bits;
        let count = from.count * ratio;
        let pieces = Lanes { count, ..to };
        if self.permutable_shape(pieces, to.count).is_none() {
            let source = |k: u8| sources[usize::from(k / from.count)];
            return self.by_lane(to, |this, k| this.lane(source(k), k % from.count, None));
        }
        let sources: Vec<_> = sources.iter().map(|&it| self.cast(it, pieces)).collect();
        self.shuffle(&sources, &Vec::from_iter((0..to.count).map(|k| k * ratio)))
    }

    /// Combines the upper half of the remaining lanes with the lower, until one is left.
    fn reduce(&mut self, op: Binary, mut vector: Operand) -> Operand {
        let shape = self.shape(vector);
        let mut count = shape.count;
        while count > LANES_REDUCED_AS_SCALARS
            && self.permutable_shape(shape, count).is_some()
            && self.native_shape(&VectorOp::Binary(op), shape).is_some()
        {
            count /= 2;
            let lanes = (0..shape.count).map(|k| k ^ count);
            let upper = self.shuffle(&[vector], &Vec::from_iter(lanes));
            vector = self.emit(VectorOp::Binary(op), &[vector, upper], shape.into());
        }
        let (signed, bits) = (op.is_signed(), shape.bits);
        let mut terms: Vec<_> = (0..count)
            .map(|k| self.lane(vector, k, Some(signed)))
            .collect();
        while terms.len() > 1 {
            let combine = |pair: &[Operand]| self.writer.binary(op, pair[0], pair[1]);
            terms = terms.chunks(2).map(combine).collect();
        }
        match op {
            Binary::Add | Binary::Mul if bits < 32 => {
                self.scalar(Op::Extend { signed, bits }, &terms)
            }
            _ => terms[0],
        }
    }

    /// An access to the 8 bytes of a vector, on a tile that has none of that size.
    fn access_in_halves(&mut self, parts: MemoryOp, loaded: Option<Type>) -> Option<Operand> {
        let ty = loaded.or(parts.stored.map(|it| self.writer.function.type_of(it)))?;
        let operator = loaded.map_or(Operator::Store, |_| Operator::Load);
        let size = operator.canonical(HALVES.data_type(false));
        if ty.is_scalar() || parts.access.bytes != 8 || self.rules.can_cover(operator, size) {
            return None;
        }
        let base = (self.writer).binary(Binary::Add, parts.address[0], parts.address[1]);
        let stored = parts.stored.map(|value| self.cast(value, HALVES));
        let halves = [0, 1].map(|half| {
            let result = loaded.map(|_| self.writer.function.values.push(Type::I32));
            let mut inst = Inst::new(Op::Fence, &[], result, self.writer.location);
            inst.set_memory_op(MemoryOp {
                access: Access {
                    bytes: 4,
                    ..parts.access
                },
                stored: stored.map(|value| self.lane(value, half, None)),
                address: [base, number(4 * u32::from(half))],
                ..parts
            });
            self.writer.insts.push(inst);
            result.map_or(Operand::ZERO, Operand::from)
        });
        let whole = self.build(halves.into(), HALVES);
        Some(self.cast(whole, ty))
    }
}
