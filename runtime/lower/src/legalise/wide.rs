//! Each 64-bit value as a pair of 32-bit ones, the low half first.

use super::operators::write_binary;
use super::vectors::HALVES;
use crate::select::Rules;
use bowyer_ir::definitions::Definitions;
use bowyer_ir::ranges::Ranges;
use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{
    Access, Binary, Cfg, Function, Inst, Lanes, MemoryOp, Op, Operand, Position, Program,
    Terminator, Type, Value, VectorOp,
};
use bowyer_model::Operator;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

type Pair = [Operand; 2];

const QUARTERS: Lanes = Lanes { count: 4, bits: 32 };

/// The loads and stores of an `I64` that the tile can do whole, since their addresses are known to be
/// multiples of 8. C promises only 4.
pub fn aligned_accesses(program: &Program, rules: &mut Rules) -> FxHashSet<Position> {
    let mut aligned = FxHashSet::default();
    if ![Operator::Load, Operator::Store]
        .into_iter()
        .all(|it| rules.can_cover(it, HALVES.data_type(false)))
    {
        return aligned;
    }
    let is_wide = |inst: &Inst| {
        inst.memory_op()
            .is_some_and(|it| it.access.bytes == 8 && !it.access.volatile)
    };
    for (id, function) in program
        .functions
        .iter()
        .filter(|it| it.1.insts().any(is_wide))
    {
        let ranges = Ranges::new(
            function,
            &Cfg::new(function),
            &Definitions::new(function),
            &program.globals,
        );
        for &block in &function.layout {
            let is_aligned = |parts: MemoryOp| {
                let [base, offset] = parts.address.map(|it| ranges.of(it, &function.values));
                base.apply(Binary::Add, offset).trailing_zeros() >= 3
            };
            let insts = function.blocks[block].insts.iter().enumerate();
            let found =
                insts.filter(|(_, inst)| is_wide(inst) && inst.memory_op().is_some_and(is_aligned));
            aligned.extend(found.map(|(index, _)| (id, block, index)));
        }
    }
    aligned
}

/// Division and floating point must have become calls, and switches branches.
pub fn split(function: &mut Function, rules: &mut Rules) {
    let is_wide = |ty: &Type| ty.is_wide_scalar();
    let mut any = function
        .values
        .values()
        .chain(&function.results)
        .any(is_wide);
    function.for_each_operand(|operand| any |= is_wide(&function.type_of(operand)));
    if !any {
        return;
    }
    let halve = |ty: &Type| {
        if is_wide(ty) {
            vec![Type::I32; 2]
        } else {
            vec![*ty]
        }
    };
    function.results = function.results.iter().flat_map(halve).collect();
    let (mut pairs, mut signs) = (SecondaryMap::new(), FxHashSet::default());
    for block in Cfg::new(function).order {
        let (writer, insts) = Writer::replacing(function, block);
        let mut splitter = Splitter {
            writer,
            rules,
            pairs: &mut pairs,
            sign_extended: &mut signs,
        };
        let params = std::mem::take(&mut splitter.writer.function.blocks[block].params);
        let params = splitter.define_all(&params);
        for inst in insts {
            // The halves of an access touch the bytes that it did.
            let (first, restrictions) = (splitter.writer.insts.len(), inst.restrictions);
            splitter.instruction(inst);
            let halves = splitter.writer.insts[first..].iter_mut();
            (halves.filter(|it| it.memory_op().is_some()))
                .for_each(|it| it.restrictions = restrictions);
        }
        let mut terminator = std::mem::take(&mut splitter.writer.function.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            edge.args = splitter.flatten(&edge.args);
        }
        if let Terminator::Return(results) = &mut terminator {
            *results = splitter.flatten(results);
        }
        splitter.writer.finish(block);
        (
            function.blocks[block].params,
            function.blocks[block].terminator,
        ) = (params, terminator);
    }
}

struct Splitter<'a, 't> {
    writer: Writer<'a>,
    rules: &'a mut Rules<'t>,
    /// The pairs whose high half only repeats the sign of the low one.
    sign_extended: &'a mut FxHashSet<Pair>,
    pairs: &'a mut SecondaryMap<Value, Option<Pair>>,
}

impl Splitter<'_, '_> {
    fn pair(&self, operand: Operand) -> Option<Pair> {
        match operand {
            Operand::Value(value) => self.pairs[value],
            Operand::Const(ty, bits) if ty.is_wide_scalar() => {
                Some([number(bits as u32), number((bits >> 32) as u32)])
            }
            _ => None,
        }
    }

    fn flatten(&self, operands: &[Operand]) -> Vec<Operand> {
        let parts = |&operand| match self.pair(operand) {
            Some(pair) => SmallVec::from_buf(pair),
            None => SmallVec::from_elem(operand, 1),
        };
        operands.iter().flat_map(parts).collect()
    }

    /// The values with a new pair for each wide one.
    fn define_all(&mut self, values: &[Value]) -> Vec<Value> {
        let types = &mut self.writer.function.values;
        let mut parts = Vec::new();
        for &value in values {
            if types[value].is_wide_scalar() {
                let halves = [types.push(Type::I32), types.push(Type::I32)];
                self.pairs[value] = Some(halves.map(Operand::Value));
                parts.extend(halves);
            } else {
                parts.push(value);
            }
        }
        parts
    }

    fn instruction(&mut self, mut inst: Inst) {
        self.writer.location = inst.location;
        if inst.op == Op::Call {
            inst.args = self.flatten(&inst.args).into();
            inst.results = self.define_all(&inst.results).into();
            return self.writer.insts.push(inst);
        }
        let to = inst
            .result()
            .map(|result| self.writer.function.values[result]);
        let first = inst.args.first().and_then(|&arg| self.pair(arg));
        match (to, first) {
            (Some(Type::I64 | Type::F64), _) => {
                self.pairs[inst.results[0]] = Some(self.wide_result(&inst))
            }
            (_, Some(pair)) => self.narrow_result(&inst, pair, to),
            (_, None) => self.writer.insts.push(inst),
        }
    }

    fn wide_result(&mut self, inst: &Inst) -> Pair {
        let args = self.flatten(&inst.args);
        match (&inst.op, &args[..]) {
            (&Op::Binary(op), &[a0, a1, b0, b1]) => self.arithmetic(op, [a0, a1], [b0, b1]),
            (Op::Select, &[condition, a0, a1, b0, b1]) => {
                self.choose(condition, [a0, a1], [b0, b1])
            }
            (&Op::Load(access), &[base, offset]) => self.addresses(base, offset).map(|address| {
                self.writer
                    .compute(Op::Load(half_of(access)), &address, Type::I32)
            }),
            (Op::Convert { signed: true }, &[low]) => {
                let pair = [low, self.by(Binary::ShrS, low, 31)];
                self.sign_extended.insert(pair);
                pair
            }
            (_, &[low, high]) => [low, high],
            (_, &[only, ..]) => match self.writer.function.type_of(only) {
                Type::Word | Type::Vector(_) => {
                    let is_long = self.writer.function.type_of(only).bits() > 64;
                    let shape = if is_long { QUARTERS } else { HALVES };
                    let vector = self.writer.bitcast(only, shape.into());
                    let extract = |lane| Op::Vector(VectorOp::Extract(lane));
                    [0, 1].map(|lane| self.writer.compute(extract(lane), &[vector], Type::I32))
                }
                Type::F32 => [
                    self.writer.compute(Op::Bitcast, &[only], Type::I32),
                    Operand::ZERO,
                ],
                _ => [only, Operand::ZERO],
            },
            (_, []) => unreachable!("every operation with a wide result has an operand"),
        }
    }

    /// An operation on a pair that gives something else, or nothing.
    fn narrow_result(&mut self, inst: &Inst, pair: Pair, to: Option<Type>) {
        let (op, operand) = match (&inst.op, to) {
            (&Op::Store(access), _) => {
                for (half, [base, offset]) in pair
                    .into_iter()
                    .zip(self.addresses(inst.args[1], inst.args[2]))
                {
                    self.writer
                        .push(Op::Store(half_of(access)), &[half, base, offset], None);
                }
                return;
            }
            (&Op::Binary(op), _) => {
                let other = self.pair(inst.args[1]).expect("both sides have one type");
                (Op::Copy, self.compare(op, pair, other))
            }
            (_, Some(Type::Word | Type::Vector(_))) => {
                let build = Op::Vector(VectorOp::Build);
                (
                    Op::Bitcast,
                    self.writer.compute(build, &pair, HALVES.into()),
                )
            }
            (_, Some(Type::F32)) => (Op::Bitcast, pair[0]),
            _ => (Op::Copy, pair[0]),
        };
        self.writer.push(op, &[operand], inst.result());
    }

    /// The base and offset of each half.
    fn addresses(&mut self, base: Operand, offset: Operand) -> [[Operand; 2]; 2] {
        let (base, offset) = match offset {
            Operand::Const(..) => (base, offset),
            _ => (self.op(Binary::Add, base, offset), Operand::ZERO),
        };
        [[base, offset], [base, self.writer.offset(offset, 4)]]
    }

    fn arithmetic(&mut self, op: Binary, a: Pair, b: Pair) -> Pair {
        use Binary::*;
        match op {
            Add => {
                let [low, high] = self.halfwise(Add, a, b);
                let carry = self.op(LtU, low, a[0]);
                [low, self.op(Add, high, carry)]
            }
            Sub => {
                let [low, high] = self.halfwise(Sub, a, b);
                let borrow = self.op(LtU, a[0], b[0]);
                [low, self.op(Sub, high, borrow)]
            }
            Mul if self.is_sign_extended(a) && self.is_sign_extended(b) => {
                let upper = write_binary(&mut self.writer, self.rules, MulHighS, [a[0], b[0]]);
                [self.op(Mul, a[0], b[0]), upper]
            }
            Mul => {
                let [cross, other_cross] = self.halfwise(Mul, a, [b[1], b[0]]);
                let crosses = self.op(Add, cross, other_cross);
                let upper = write_binary(&mut self.writer, self.rules, MulHighU, [a[0], b[0]]);
                [self.op(Mul, a[0], b[0]), self.op(Add, upper, crosses)]
            }
            Shl | ShrS | ShrU => self.shift(op, a, b[0]),
            MinS | MinU | MaxS | MaxU => {
                let less = self.compare(if matches!(op, MinS | MaxS) { LtS } else { LtU }, a, b);
                let [if_less, otherwise] = if matches!(op, MinS | MinU) {
                    [a, b]
                } else {
                    [b, a]
                };
                self.choose(less, if_less, otherwise)
            }
            _ => self.halfwise(op, a, b),
        }
    }

    fn is_sign_extended(&self, pair: Pair) -> bool {
        match pair.map(Operand::as_const) {
            [Some(low), Some(high)] => Binary::ShrS.apply(32, low, 31) == Some(high),
            _ => self.sign_extended.contains(&pair),
        }
    }

    fn shift(&mut self, op: Binary, pair: Pair, count: Operand) -> Pair {
        use Binary::*;
        // Bits leave `source` for `sink`, whichever way the shift goes.
        let oriented = |[a, b]: Pair| if op == Shl { [a, b] } else { [b, a] };
        let [source, sink] = oriented(pair);
        let (along, against) = if op == Shl { (Shl, ShrU) } else { (ShrU, Shl) };
        let fill = |this: &mut Self| {
            if op == ShrS {
                this.by(ShrS, source, 31)
            } else {
                Operand::ZERO
            }
        };
        let within = |this: &mut Self, crossing| {
            let staying = this.op(along, sink, count);
            this.op(Or, staying, crossing)
        };
        oriented(match count.as_const().map(|count| count as u32 % 64) {
            Some(0) => [source, sink],
            Some(32) => [fill(self), source],
            Some(bits @ 33..) => [fill(self), self.by(op, source, bits - 32)],
            Some(bits) => {
                let crossing = self.by(against, source, 32 - bits);
                [self.by(op, source, bits), within(self, crossing)]
            }
            None => {
                // In two steps, since a shift by 32 would be one by 0.
                let (nudged, rest) = (self.by(against, source, 1), self.by(Xor, count, 31));
                let crossing = self.op(against, nudged, rest);
                let near = [self.op(op, source, count), within(self, crossing)];
                let (is_far, far) = (self.by(And, count, 32), [fill(self), near[0]]);
                self.choose(is_far, far, near)
            }
        })
    }

    fn compare(&mut self, op: Binary, a: Pair, b: Pair) -> Operand {
        use Binary::*;
        let on_low_halves = match op {
            Eq | Ne => {
                let [low, high] = self.halfwise(Xor, a, b);
                let differences = self.op(Or, low, high);
                return self.op(op, differences, Operand::ZERO);
            }
            LtS | GeS if b[0] == Operand::ZERO => return self.op(op, a[1], b[1]),
            LeS | GtS if b[0] == Operand::i32(-1) => return self.op(op, a[1], b[1]),
            LtS => LtU,
            LeS => LeU,
            GtS => GtU,
            GeS => GeU,
            unsigned => unsigned,
        };
        let tied = self.op(Eq, a[1], b[1]);
        let choices = [
            tied,
            self.op(on_low_halves, a[0], b[0]),
            self.op(op, a[1], b[1]),
        ];
        self.writer.compute(Op::Select, &choices, Type::I32)
    }

    fn choose(&mut self, condition: Operand, a: Pair, b: Pair) -> Pair {
        [0, 1].map(|k| {
            self.writer
                .compute(Op::Select, &[condition, a[k], b[k]], Type::I32)
        })
    }

    fn halfwise(&mut self, op: Binary, a: Pair, b: Pair) -> Pair {
        [0, 1].map(|k| self.op(op, a[k], b[k]))
    }

    fn op(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        self.writer.binary(op, a, b)
    }

    fn by(&mut self, op: Binary, a: Operand, constant: u32) -> Operand {
        self.op(op, a, number(constant))
    }
}

fn half_of(access: Access) -> Access {
    Access { bytes: 4, ..access }
}
