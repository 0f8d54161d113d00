//! Splits the vectors and words that are wider than the tile's units into parts that fit.
//!
//! The parts are halves on a tile of 64 bits and quarters on one of 32, lowest first. On a tile
//! whose units differ, what a call passes is split further if some argument register is too narrow.

use bowyer_ir::writer::{Writer, number};
use bowyer_ir::{
    Access, Binary, Cfg, Function, Inst, Lanes, MemoryOp, Op, Operand, Terminator, Type, Value,
    VectorOp,
};
use bowyer_model::{DataType, Effect, Opcode, Register, Target, Width};
use cranelift_entity::SecondaryMap;

/// In bits.
#[derive(Clone, Copy)]
pub struct Widths {
    /// The widest value that some unit computes with. One that could only be moved is better split.
    pub computed: u32,
    /// The widest value that every argument register holds.
    passed: u32,
}

impl Widths {
    pub fn of(target: &Target) -> Self {
        let (isa, roles) = (&target.isa, target.isa.roles);
        let mut widest = Width::Scalar;
        let computes =
            |it: &Opcode| matches!(isa.operation(*it).effect(), Effect::Pure | Effect::Print);
        for opcode in isa.opcodes().filter(computes) {
            let operation = isa.operation(opcode);
            for &data_type in operation.types.iter() {
                if widest < Width::Word
                    && (opcode, data_type) != (roles.copy, DataType::Word)
                    && target.placements(opcode, data_type).next().is_some()
                {
                    widest = widest.max(operation.width(data_type));
                }
            }
        }
        let arguments = target
            .tables
            .arguments
            .iter()
            .filter_map(|register| match *register {
                Register::File(unit, _) => Some(target.unit(unit).width),
                _ => None,
            });
        Widths {
            computed: widest.bits(),
            passed: arguments.fold(widest, Width::min).bits(),
        }
    }

    /// The shape of each part of a vector that is too wide, unless the parts are scalars.
    pub fn part_of(self, shape: Lanes) -> Option<Lanes> {
        let bits = u32::from(shape.bits);
        Lanes::new(self.computed / bits, bits).filter(|_| shape.total_bits() > self.computed)
    }

    fn parts(self, ty: Type) -> Vec<Type> {
        if ty.bits() <= self.computed {
            return vec![ty];
        }
        let part = self.part_of(ty.lanes().unwrap_or(Lanes { count: 4, bits: 32 }));
        vec![part.map_or(Type::I32, Type::from); (ty.bits() / self.computed) as usize]
    }

    fn passed_parts(self, ty: Type) -> Vec<Type> {
        match ty.bits().min(self.computed) > self.passed {
            true => vec![Type::I32; (ty.bits() / 32) as usize],
            false => self.parts(ty),
        }
    }
}

/// No value may be an `I64` or an `F64`. Of the operations on vectors that are too wide, only those
/// that work lane by lane may remain, and those that build one or take one apart.
pub fn split(function: &mut Function, widths: Widths) {
    let is_wide = |ty: Type| ty.bits() > widths.passed;
    let mut any = function
        .values
        .values()
        .chain(&function.results)
        .any(|&ty| is_wide(ty));
    function.for_each_operand(|operand| any |= is_wide(function.type_of(operand)));
    if !any {
        return;
    }
    let results = std::mem::take(&mut function.results);
    function.results = results
        .iter()
        .flat_map(|&ty| widths.passed_parts(ty))
        .collect();
    let mut params = SecondaryMap::<_, Vec<Value>>::new();
    for &block in &function.layout {
        params[block] = std::mem::take(&mut function.blocks[block].params);
    }
    let mut parts = SecondaryMap::new();
    for block in Cfg::new(function).order {
        let is_entry = block == function.entry();
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        let (writer, insts) = Writer::replacing(function, block);
        let mut splitter = Splitter {
            writer,
            widths,
            parts: &mut parts,
        };
        let own = match is_entry {
            true => splitter.receive(&params[block], |_, _| ()),
            false => params[block]
                .iter()
                .flat_map(|&it| splitter.define(it))
                .collect(),
        };
        insts
            .into_iter()
            .for_each(|inst| splitter.instruction(inst));
        for edge in terminator.edges_mut() {
            let pass = |(&arg, &param): (&Operand, &Value)| {
                splitter.as_parts(arg, splitter.writer.function.values[param])
            };
            edge.args = edge
                .args
                .iter()
                .zip(&params[edge.to])
                .flat_map(pass)
                .collect();
        }
        match &mut terminator {
            Terminator::Return(values) => *values = splitter.pass(values, &results),
            Terminator::TileBranch { args, .. } => splitter.read_low_parts(args),
            _ => {}
        }
        splitter.writer.finish(block);
        (
            function.blocks[block].params,
            function.blocks[block].terminator,
        ) = (own, terminator);
    }
}

struct Splitter<'a> {
    writer: Writer<'a>,
    widths: Widths,
    /// Empty for a value that is not split.
    parts: &'a mut SecondaryMap<Value, Vec<Operand>>,
}

impl Splitter<'_> {
    fn type_of(&self, operand: Operand) -> Type {
        self.writer.function.type_of(operand)
    }

    fn is_split(&self, operand: Operand) -> bool {
        self.type_of(operand).bits() > self.widths.computed
    }

    fn of(&self, operand: Operand) -> Vec<Operand> {
        match operand {
            _ if !self.is_split(operand) => vec![operand],
            Operand::Const(ty, bits) => {
                let shifts = (0..).step_by(self.widths.computed as usize);
                let part =
                    |(ty, shift)| Operand::constant(ty, bits.checked_shr(shift).unwrap_or(0));
                self.widths
                    .parts(ty)
                    .into_iter()
                    .zip(shifts)
                    .map(part)
                    .collect()
            }
            _ => self.parts[operand.as_value().expect("an address is narrow")].clone(),
        }
    }

    /// The value itself, or a new one for each part.
    fn define(&mut self, value: Value) -> Vec<Value> {
        if !self.is_split(value.into()) {
            return vec![value];
        }
        let types = self.widths.parts(self.type_of(value.into())).into_iter();
        let parts: Vec<_> = types
            .map(|ty| self.writer.function.values.push(ty))
            .collect();
        self.parts[value] = parts.iter().map(|&part| part.into()).collect();
        parts
    }

    /// Makes a value of its low parts. The others are 0.
    fn assign(&mut self, value: Value, parts: Vec<Operand>) {
        match self.is_split(value.into()) {
            true => self.parts[value] = self.fit(parts, self.type_of(value.into())),
            false => self.writer.push(Op::Bitcast, &parts[..1], Some(value)),
        }
    }

    fn fit(&mut self, parts: Vec<Operand>, ty: Type) -> Vec<Operand> {
        let padded = parts.into_iter().chain(std::iter::repeat(Operand::ZERO));
        let types = self.widths.parts(ty);
        padded
            .zip(types)
            .map(|(part, ty)| self.writer.bitcast(part, ty))
            .collect()
    }

    /// The parts of the operand's bits at another type.
    fn as_parts(&mut self, operand: Operand, ty: Type) -> Vec<Operand> {
        self.fit(self.of(operand), ty)
    }

    /// The tile's operation that reads these runs on some unit, and so reads no more than a part.
    fn read_low_parts(&mut self, args: &mut [Operand]) {
        for arg in args {
            let low = self.of(*arg)[0];
            *arg = match (*arg, low) {
                // A constant would be an immediate, which fills every lane.
                (Operand::Value(_), Operand::Const(ty, _)) => {
                    self.writer.compute(Op::Copy, &[low], ty)
                }
                _ => low,
            };
        }
    }

    fn pass(&mut self, operands: &[Operand], types: &[Type]) -> Vec<Operand> {
        let mut passed = Vec::new();
        for (&operand, &ty) in operands.iter().zip(types) {
            for part in self.as_parts(operand, ty) {
                let bits = self.type_of(part).bits();
                match Lanes::new(bits / 32, 32).filter(|_| bits > self.widths.passed) {
                    Some(shape) => {
                        let words = self.writer.bitcast(part, shape.into());
                        passed.extend((0..shape.count).map(|k| self.extract(words, k)));
                    }
                    None => passed.push(part),
                }
            }
        }
        passed
    }

    /// The values that arrive in place of these. `arrive` writes what defines them.
    fn receive(
        &mut self,
        values: &[Value],
        arrive: impl FnOnce(&mut Writer, &[Value]),
    ) -> Vec<Value> {
        let (mut received, mut in_words) = (Vec::new(), Vec::new());
        for &value in values {
            for part in self.define(value) {
                let bits = self.type_of(part.into()).bits();
                match Lanes::new(bits / 32, 32).filter(|_| bits > self.widths.passed) {
                    Some(shape) => {
                        let types = &mut self.writer.function.values;
                        let words: Vec<_> =
                            (0..shape.count).map(|_| types.push(Type::I32)).collect();
                        in_words.push((
                            part,
                            shape,
                            Vec::from_iter(words.iter().map(|&it| it.into())),
                        ));
                        received.extend(words);
                    }
                    None => received.push(part),
                }
            }
        }
        arrive(&mut self.writer, &received);
        for (part, shape, words) in in_words {
            let built = self.vector(VectorOp::Build, &words, shape.into());
            self.writer.push(Op::Bitcast, &[built], Some(part));
        }
        received
    }

    fn instruction(&mut self, mut inst: Inst) {
        self.writer.location = inst.location;
        if inst.op == Op::Call {
            let types: Vec<_> = inst.args.iter().map(|&arg| self.type_of(arg)).collect();
            inst.args = self.pass(&inst.args, &types).into();
            self.receive(&inst.results.clone(), |writer, results| {
                inst.results = results.into();
                writer.insts.push(inst);
            });
            return;
        }
        let results = inst.results.iter().map(|&result| result.into());
        if !inst
            .args
            .iter()
            .copied()
            .chain(results)
            .any(|it| self.is_split(it))
        {
            return self.writer.insts.push(inst);
        } else if let Some(parts) = inst.memory_op() {
            return self.access(parts, inst.result());
        } else if matches!(inst.op, Op::Tile(_)) {
            return self.named(inst);
        }
        let (args, result) = (&inst.args[..], inst.results[0]);
        let to = self.type_of(result.into());
        let parts = match inst.op {
            Op::Select => {
                let [a, b] = [1, 2].map(|side| self.as_parts(args[side], to));
                let choose = |(a, b)| {
                    self.writer
                        .compute(Op::Select, &[args[0], a, b], self.widths.parts(to)[0])
                };
                a.into_iter().zip(b).map(choose).collect()
            }
            Op::Vector(ref op) => self.on_vectors(op, args, to),
            _ => self.of(args[0]),
        };
        self.assign(result, parts);
    }

    fn named(&mut self, mut inst: Inst) {
        self.read_low_parts(&mut inst.args);
        let mut low_parts = Vec::new();
        for result in &mut inst.results {
            if self.is_split((*result).into()) {
                let ty = self.widths.parts(self.type_of((*result).into()))[0];
                let low = self.writer.function.values.push(ty);
                low_parts.push((std::mem::replace(result, low), low));
            }
        }
        self.writer.insts.push(inst);
        for (result, low) in low_parts {
            self.assign(result, vec![low.into()]);
        }
    }

    fn access(&mut self, whole: MemoryOp, result: Option<Value>) {
        let size = u32::from(whole.access.bytes).min(self.widths.computed / 8);
        let ty = Lanes::new(size / 4, 32).map_or(Type::I32, Type::from);
        let (base, start) = match whole.address {
            [base, Operand::Const(_, offset)] => (base, offset as u32),
            [base, offset] => (self.writer.binary(Binary::Add, base, offset), 0),
        };
        let (stored, mut loaded) = (whole.stored.map(|value| self.of(value)), Vec::new());
        for index in 0..u32::from(whole.access.bytes) / size {
            let part = MemoryOp {
                access: Access {
                    bytes: size as u8,
                    ..whole.access
                },
                address: [base, number(start.wrapping_add(index * size))],
                stored: (stored.as_ref())
                    .map(|parts| self.writer.bitcast(parts[index as usize], ty)),
                ..whole
            };
            loaded.extend(self.writer.access(part, result.map(|_| ty)));
        }
        if let Some(result) = result {
            self.assign(result, loaded);
        }
    }

    fn on_vectors(&mut self, op: &VectorOp, args: &[Operand], to: Type) -> Vec<Operand> {
        let shape = self.type_of(args[0]).lanes().or(to.lanes());
        let shape = shape.expect("one side is a vector");
        let part = self.widths.part_of(shape).map(Type::from);
        let lanes = (self.widths.computed / u32::from(shape.bits)) as u8;
        let count = usize::from(shape.count / lanes);
        match *op {
            VectorOp::Build => {
                let build = |scalars: &[Operand]| {
                    part.map_or(scalars[0], |ty| self.vector(VectorOp::Build, scalars, ty))
                };
                args.chunks(lanes.into()).map(build).collect()
            }
            VectorOp::Splat => {
                vec![part.map_or(args[0], |ty| self.vector(VectorOp::Splat, args, ty)); count]
            }
            VectorOp::Extract(lane) => {
                let source = self.of(args[0])[usize::from(lane / lanes)];
                vec![part.map_or(source, |_| self.extract(source, lane % lanes))]
            }
            VectorOp::Insert(lane) => {
                let (mut parts, index) = (self.of(args[0]), usize::from(lane / lanes));
                let (insert, args) = (VectorOp::Insert(lane % lanes), [parts[index], args[1]]);
                parts[index] = part.map_or(args[1], |ty| self.vector(insert, &args, ty));
                parts
            }
            _ => {
                let ty = part.expect("an operation that is not done in parts has become scalar");
                let sides: Vec<_> = args.iter().map(|&arg| self.of(arg)).collect();
                let apply = |index: usize| {
                    let args: Vec<_> = sides.iter().map(|side| side[index]).collect();
                    self.vector(op.clone(), &args, ty)
                };
                (0..count).map(apply).collect()
            }
        }
    }

    fn extract(&mut self, vector: Operand, lane: u8) -> Operand {
        self.vector(VectorOp::Extract(lane), &[vector], Type::I32)
    }

    fn vector(&mut self, op: VectorOp, args: &[Operand], ty: Type) -> Operand {
        self.writer.compute(Op::Vector(op), args, ty)
    }
}
