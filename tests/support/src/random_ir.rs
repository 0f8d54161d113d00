//! Seeded random programs with every kind of operation, call and frame that needs no support routine.

use bowyer_ir::{
    Access, Binary, Block, Edge, FrameObject, Function, FunctionId, Global, GlobalId, Inst, Lanes,
    Location, MemoryOp, Op, Operand, Program, Symbol, Terminator, TileOp, Type, Unary, VectorOp,
};
use bowyer_model::DataType;
use cranelift_entity::EntityRef;
use fastrand::Rng;

use Binary::*;
const NUMBERS: [i64; 18] = [
    0,
    0,
    1,
    1,
    -1,
    2,
    3,
    4,
    31,
    32,
    33,
    127,
    -128,
    255,
    32767,
    -32768,
    1 << 31,
    i64::MIN,
];
const AREA_BYTES: u32 = 32;

fn any_type(rng: &mut Rng) -> Type {
    match rng.u32(..12) {
        0..6 => Type::I32,
        6 | 7 => Type::I64,
        8 => Type::Word,
        _ => any_shape(rng, |_| true).expect("some shape exists").into(),
    }
}

fn any_shape(rng: &mut Rng, accept: impl Fn(Lanes) -> bool) -> Option<Lanes> {
    let with_bits = |bits| [2, 4, 8, 16].map(|count| Lanes::new(count, bits));
    let shapes = [8, 16, 32].into_iter().flat_map(with_bits).flatten();
    rng.choice(Vec::from_iter(shapes.filter(|&shape| accept(shape))))
}

struct Signature {
    /// The first counts down the calls that may still nest.
    params: Vec<Type>,
    results: Vec<Type>,
}

pub fn program(seed: u64) -> Program {
    let rng = &mut Rng::with_seed(seed);
    let mut types = |most| (0..rng.usize(..most)).map(|_| any_type(rng)).collect();
    let mut signatures = vec![Signature {
        params: vec![Type::I32; 1 + seed as usize % 8],
        results: vec![Type::I32],
    }];
    for _ in 0..seed % 4 {
        let (params, results) = ([vec![Type::I32], types(7)].concat(), types(5));
        signatures.push(Signature { params, results });
    }
    let mut functions = (0..signatures.len()).map(|own| function(rng, &signatures, own));
    let mut program = Program::of_function(functions.next().unwrap(), "random");
    functions.for_each(|function| _ = program.functions.push(function));
    for constant in [false, true] {
        program.globals.push(Global {
            size: AREA_BYTES,
            align: 16,
            bytes: (0..AREA_BYTES)
                .map(|k| if k < 16 { 3 } else { rng.u8(..) })
                .collect(),
            constant,
            ..Global::default()
        });
    }
    program
}

fn function(rng: &mut Rng, signatures: &[Signature], own: usize) -> Function {
    let mut function = Function {
        results: signatures[own].results.clone(),
        ..Function::default()
    };
    let block = function.add_block();
    function.layout.push(block);
    let params = signatures[own].params.iter();
    let scope: Vec<Operand> = params
        .map(|&ty| function.add_param(block, ty).into())
        .collect();
    let mut generator = Generator {
        // Half of the functions call only later ones, so that some frames are static.
        first_callee: if rng.bool() { 0 } else { own + 1 },
        rng,
        signatures,
        function,
        block,
        fuel: scope[0],
        scope,
        areas: vec![Operand::Address(Symbol::Global(GlobalId::new(0)), 0)],
    };
    generator.statements(3);
    generator
        .scope
        .clone()
        .into_iter()
        .for_each(|value| generator.print(value));
    generator.leave();
    generator.function.remove_unreachable_blocks();
    generator.function
}

struct Generator<'a> {
    rng: &'a mut Rng,
    signatures: &'a [Signature],
    first_callee: usize,
    function: Function,
    block: Block,
    fuel: Operand,
    scope: Vec<Operand>,
    /// Addresses of memory that has been written.
    areas: Vec<Operand>,
}

impl Generator<'_> {
    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(1..4 + 2 * depth) {
            match self.rng.u32(..if depth == 0 { 9 } else { 15 }) {
                0..5 => {
                    let ty = any_type(self.rng);
                    let value = self.expression(ty, 3);
                    self.scope.push(value);
                }
                5 | 6 => self.store(),
                7 => {
                    let value = self.pick(&self.scope.clone());
                    self.print(value);
                }
                8 => self.new_area(),
                9 | 10 => self.choice(depth - 1),
                11 => self.repeat(depth - 1),
                _ => self.call(),
            }
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        bowyer_random::pick(self.rng, choices)
    }

    fn push(&mut self, op: Op, args: &[Operand], results: &[Type]) -> Vec<Operand> {
        let inst = Inst::new(op, args, None, Location::default());
        self.function
            .append_inst(self.block, inst, results)
            .into_vec()
    }

    fn compute(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        self.push(op, args, &[ty])[0]
    }

    fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        let ty = if op.is_comparison() {
            Type::I32
        } else {
            self.function.type_of(a)
        };
        self.compute(Op::Binary(op), &[a, b], ty)
    }

    fn leaf(&mut self, ty: Type) -> Operand {
        let scope = self.scope.iter().copied();
        let known: Vec<_> = scope
            .filter(|&value| self.function.type_of(value) == ty)
            .collect();
        if known.is_empty() || self.rng.u32(..3) == 0 {
            return Operand::constant(ty, self.pick(&NUMBERS) as u64);
        }
        self.pick(&known)
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Operand {
        let Some(depth) = depth.checked_sub(self.rng.u32(1..3)) else {
            // Few vectors are in scope, and a constant would only be folded.
            let loads = ty.lanes().is_some() && self.rng.bool();
            return match ty.bits() {
                32.. if loads => self.load(ty),
                _ if loads => {
                    let bits = self.load(Type::I32);
                    self.compute(Op::Bitcast, &[bits], ty)
                }
                _ => self.leaf(ty),
            };
        };
        let [a, b] = [ty; 2].map(|ty| self.expression(ty, depth));
        let (op, other) = (self.pick(Binary::ALL), any_type(self.rng));
        let bits = self.pick(&[8, 16]);
        match (self.rng.u32(..10), ty) {
            (0, _) if ty.bits() >= 32 => self.load(ty),
            (1, _) => {
                let condition = self.expression(Type::I32, depth);
                self.compute(Op::Select, &[condition, a, b], ty)
            }
            (2, _) if other != ty => {
                let source = self.expression(other, depth);
                let signed = ty == Type::I64 && other == Type::I32;
                self.compute(
                    if signed {
                        Op::Convert { signed }
                    } else {
                        Op::Bitcast
                    },
                    &[source],
                    ty,
                )
            }
            (_, Type::Word) => {
                let source = self.expression(other, depth);
                self.compute(Op::Bitcast, &[source], ty)
            }
            (7, Type::I32 | Type::Vector(_)) => {
                let op = self.pick(&Unary::ALL);
                self.compute(Op::Unary(op), &[a], ty)
            }
            (_, Type::Vector(shape)) => self.vector(shape, [a, b], depth),
            (3, Type::I32) => {
                let shape = any_shape(self.rng, |_| true).expect("some shape exists");
                let vector = self.expression(shape.into(), depth + 1);
                let op = match op.can_reduce() {
                    true => VectorOp::Reduce(op),
                    false => VectorOp::Extract(self.rng.u8(..shape.count)),
                };
                self.compute(Op::Vector(op), &[vector], ty)
            }
            (4, Type::I32) => self.extend(a, bits),
            (5, Type::I32) => self.idiom(a, b, bits),
            (6, Type::I32) if op.is_comparison() => {
                let [a, b] = [Type::I64; 2].map(|ty| self.expression(ty, depth));
                self.binary(op, a, b)
            }
            (_, Type::I64) if op.is_comparison() || op.is_division() => self.binary(Mul, a, b),
            _ if op.is_division() && b.as_const().is_none_or(|b| b == 0) => {
                let odd = self.binary(Or, b, Operand::i32(1));
                self.binary(op, a, odd)
            }
            _ => self.binary(op, a, b),
        }
    }

    /// `a` and `b` have the result's shape.
    fn vector(&mut self, to: Lanes, [a, b]: [Operand; 2], depth: u32) -> Operand {
        let (kind, parts) = (self.rng.u32(..12), self.rng.u8(1..=2));
        let from = any_shape(self.rng, |from| match kind {
            0 | 1 => from.bits == to.bits,
            2 | 3 => from.bits < to.bits && from.count >= to.count,
            4 | 5 => from.bits > to.bits && from.count * parts == to.count,
            _ => false,
        });
        let mut operands = |ty: Type, count: u8| -> Vec<_> {
            (0..count).map(|_| self.expression(ty, depth)).collect()
        };
        let (args, op) = match (kind, from) {
            (0 | 1, Some(from)) => {
                let args = operands(from.into(), parts);
                let lanes = (0..to.count).map(|_| self.rng.u8(..from.count * parts));
                (args, VectorOp::Shuffle(lanes.collect()))
            }
            (2 | 3, Some(from)) => {
                let args = operands(from.into(), 1);
                let first = (parts - 1) * self.rng.u8(..=from.count - to.count);
                let signed = self.rng.bool();
                (args, VectorOp::Widen { signed, first })
            }
            (_, Some(from)) => (operands(from.into(), parts), VectorOp::Narrow),
            (6, _) => (operands(Type::I32, 1), VectorOp::Splat),
            (7, _) => (
                vec![a, operands(Type::I32, 1)[0]],
                VectorOp::Insert(self.rng.u8(..to.count)),
            ),
            (8, _) => (vec![operands(to.into(), 1)[0], a, b], VectorOp::Select),
            (9, _) => (vec![a, b], VectorOp::Permute),
            (2 | 4 | 10, _) => (
                (0..to.count).map(|_| self.leaf(Type::I32)).collect(),
                VectorOp::Build,
            ),
            _ => match self.pick(Binary::ALL) {
                op if op.is_division() => {
                    let ones =
                        self.compute(Op::Vector(VectorOp::Splat), &[Operand::i32(1)], to.into());
                    let odd = self.compute(Op::Vector(VectorOp::Binary(Or)), &[b, ones], to.into());
                    (vec![a, odd], VectorOp::Binary(op))
                }
                op => (vec![a, b], VectorOp::Binary(op)),
            },
        };
        self.compute(Op::Vector(op), &args, to.into())
    }

    fn extend(&mut self, value: Operand, bits: u8) -> Operand {
        let signed = self.rng.bool();
        self.compute(Op::Extend { signed, bits }, &[value], Type::I32)
    }

    /// A minimum or a saturation as programs spell them, or something that only looks like one.
    fn idiom(&mut self, a: Operand, b: Operand, bits: u8) -> Operand {
        let (test, op) = (
            self.pick(&Binary::ALL[Eq as usize..]),
            self.pick(&[Add, Sub]),
        );
        if self.rng.bool() {
            let parts = [a, b, self.binary(op, a, b), Operand::ZERO, Operand::i32(-1)];
            let [x, y] = [3, 2].map(|count| self.pick(&parts[..count]));
            let args = [
                self.binary(test, x, y),
                self.pick(&parts),
                self.pick(&parts),
            ];
            return self.compute(Op::Select, &args, Type::I32);
        }
        let [a, b] = [a, b].map(|side| self.extend(side, bits));
        let half = 1 << (bits - 1);
        let (signed, unsigned) = (
            [(MaxS, -half), (MinS, half - 1)],
            [(MaxS, 0), (MinU, 2 * half - 1)],
        );
        let sum = self.binary(op, a, b);
        let bounds = self.pick(&[&signed[..], &unsigned[..1], &unsigned[1..]]);
        bounds.iter().fold(sum, |sum, &(op, bound)| {
            self.binary(op, sum, Operand::i32(bound))
        })
    }

    /// A load from an area. If it has a guard that fails, its address may be anything.
    fn access(&mut self, ty: Type, base: Operand) -> MemoryOp {
        let bytes: u8 = match ty {
            Type::I32 => self.pick(&[1, 2, 4]),
            Type::Word => self.pick(&[2, 4, 8, 16, 16]),
            _ => (ty.bits() / 8) as u8,
        };
        let mask = Operand::i32(AREA_BYTES as i32 - i32::from(bytes));
        let offset = match self.leaf(Type::I32) {
            Operand::Const(ty, bits) => Operand::Const(ty, bits & mask.as_const().unwrap()),
            index => self.binary(And, index, mask),
        };
        let guard = (ty != Type::I64 && self.rng.u32(..4) == 0).then(|| self.leaf(Type::I32));
        let offset = match guard.filter(|_| self.rng.bool()) {
            Some(guard) => self.compute(
                Op::Select,
                &[guard, offset, Operand::i32(-77_777_777)],
                Type::I32,
            ),
            None => offset,
        };
        let address = match self.rng.u32(..3) {
            0 => [base, offset],
            1 => [offset, base],
            _ => [self.binary(Add, base, offset), Operand::ZERO],
        };
        MemoryOp {
            access: Access::plain(bytes),
            guard,
            stored: None,
            address,
        }
    }

    fn push_access(&mut self, parts: MemoryOp, results: &[Type]) -> Vec<Operand> {
        let results = self.push(Op::Fence, &[], results);
        let inst = self.function.blocks[self.block].insts.last_mut();
        inst.unwrap().set_memory_op(parts);
        results
    }

    fn load(&mut self, ty: Type) -> Operand {
        let constants = Operand::Address(Symbol::Global(GlobalId::new(1)), 0);
        let base = self.pick(&[&self.areas[..], &[constants]].concat());
        let mut parts = self.access(ty, base);
        parts.access.signed = ty == Type::I32 && parts.access.bytes < 4 && self.rng.bool();
        let loaded = self.push_access(parts, &[ty])[0];
        match parts.guard {
            Some(guard) => self.compute(Op::Select, &[guard, loaded, Operand::Const(ty, 9)], ty),
            None => loaded,
        }
    }

    fn store(&mut self) {
        let ty = Some(any_type(self.rng))
            .filter(|ty| ty.bits() >= 32)
            .unwrap_or(Type::I32);
        let (value, base) = (self.expression(ty, 2), self.pick(&self.areas.clone()));
        let mut parts = self.access(ty, base);
        parts.stored = Some(value);
        self.push_access(parts, &[]);
    }

    fn new_area(&mut self) {
        let area = if self.rng.u32(..4) == 0 {
            self.compute(
                Op::Alloca,
                &[Operand::i32(AREA_BYTES as i32 + 4)],
                Type::I32,
            )
        } else {
            let object = FrameObject {
                size: AREA_BYTES,
                align: 16,
            };
            Operand::Address(Symbol::Frame(self.function.frame.push(object)), 0)
        };
        for offset in [0, 16] {
            let args = [self.leaf(Type::Word), area, Operand::i32(offset)];
            self.push(Op::Store(Access::plain(16)), &args, &[]);
        }
        self.areas.push(area);
    }

    fn print(&mut self, value: Operand) {
        let word = match self.function.type_of(value) {
            Type::I64 | Type::Vector(_) => self.compute(Op::Bitcast, &[value], Type::Word),
            Type::Word => self.compute(Op::Copy, &[value], Type::Word),
            _ => value,
        };
        let op = match self.function.type_of(word) {
            Type::I32 => TileOp::new("printLn", DataType::S32),
            _ => TileOp::new("vprintLn", "4u32".parse().unwrap()),
        };
        self.push(Op::Tile(op), &[word], &[]);
    }

    fn new_block(&mut self, params: &[Type]) -> (Block, Vec<Operand>) {
        let block = self.function.add_block();
        self.function.layout.push(block);
        let params = params
            .iter()
            .map(|&ty| self.function.add_param(block, ty).into());
        (block, params.collect())
    }

    fn end(&mut self, terminator: Terminator) {
        self.function.blocks[self.block].terminator = terminator;
    }

    fn edge(&mut self, to: Block, types: &[Type]) -> Edge {
        let args = types.iter().map(|&ty| self.leaf(ty)).collect();
        Edge::new(to, args)
    }

    fn leave(&mut self) {
        let results = self.function.results.clone().into_iter();
        let results = results.map(|ty| self.leaf(ty)).collect();
        self.end(Terminator::Return(results));
    }

    /// Runs `body` in a block, and forgets what it defined.
    fn within(&mut self, block: Block, body: impl FnOnce(&mut Self)) {
        let (values, areas, outer) = (self.scope.len(), self.areas.len(), self.block);
        self.block = block;
        body(self);
        self.scope.truncate(values);
        self.areas.truncate(areas);
        self.block = outer;
    }

    fn choice(&mut self, depth: u32) {
        let types = [any_type(self.rng), Type::I32];
        let (join, merged) = self.new_block(&types);
        let arm = |this: &mut Self| {
            if this.rng.u32(..4) == 0 {
                return this.edge(join, &types);
            }
            let (block, _) = this.new_block(&[]);
            this.within(block, |this| {
                this.statements(depth);
                let (edge, status) = (this.edge(join, &types), this.leaf(Type::I32));
                match this.rng.u32(..40) {
                    0 => this.end(Terminator::Exit(status)),
                    1..4 => this.leave(),
                    _ => this.end(Terminator::Jump(edge)),
                }
            });
            Edge::to(block)
        };
        let (then, otherwise) = (arm(self), arm(self));
        let terminator = if self.rng.u32(..3) > 0 {
            let condition = self.expression(Type::I32, 3);
            Terminator::Branch {
                condition,
                then,
                otherwise,
            }
        } else {
            let ty = self.pick(&[Type::I32, Type::I64]);
            let numbers = NUMBERS.map(|n| Operand::constant(ty, n as u64).as_const().unwrap());
            let mut cases = Vec::new();
            for number in std::collections::BTreeSet::from(numbers) {
                match self.rng.u32(..3) {
                    0 => cases.push((number, then.clone())),
                    1 => cases.push((number, self.edge(join, &types))),
                    _ => {}
                }
            }
            Terminator::Switch {
                value: self.leaf(ty),
                cases,
                default: otherwise,
            }
        };
        self.end(terminator);
        self.block = join;
        self.scope.extend(merged);
    }

    fn repeat(&mut self, depth: u32) {
        let types = [any_type(self.rng), Type::I32, Type::I32, Type::I32];
        let ((header, params), (after, _)) = (self.new_block(&types), self.new_block(&[]));
        let mut first = self.edge(header, &types);
        first.args[3] = Operand::i32(self.rng.i32(1..3));
        self.end(Terminator::Jump(first));
        self.scope.extend(&params);
        self.within(header, |this| {
            let mark = this.rng.u32(..8) == 0;
            let mark = mark.then(|| this.compute(Op::StackSave, &[], Type::I32));
            this.statements(depth);
            mark.map(|mark| this.push(Op::StackRestore, &[mark], &[]));
            let mut then = this.edge(header, &types);
            then.args[3] = this.binary(Sub, params[3], Operand::i32(1));
            let (condition, otherwise) = (then.args[3], Edge::to(after));
            this.end(Terminator::Branch {
                condition,
                then,
                otherwise,
            });
        });
        self.block = after;
    }

    fn call(&mut self) {
        let Some(index) = self.rng.choice(self.first_callee..self.signatures.len()) else {
            return;
        };
        let signature = &self.signatures[index];
        let ((site, _), (join, merged)) = (self.new_block(&[]), self.new_block(&signature.results));
        let condition = self.binary(GtS, self.fuel, Operand::ZERO);
        let (then, otherwise) = (Edge::to(site), self.edge(join, &signature.results));
        self.end(Terminator::Branch {
            condition,
            then,
            otherwise,
        });
        self.block = site;
        let mut callee = Operand::Address(Symbol::Function(FunctionId::new(index)), 0);
        if self.rng.u32(..4) == 0 {
            callee = self.compute(Op::Copy, &[callee], Type::I32);
        }
        let mut args = vec![callee, self.binary(Sub, self.fuel, Operand::i32(1))];
        args.extend(signature.params[1..].iter().map(|&ty| self.leaf(ty)));
        let args = self.push(Op::Call, &args, &signature.results);
        self.end(Terminator::Jump(Edge::new(join, args)));
        self.block = join;
        self.scope.extend(merged);
    }
}
