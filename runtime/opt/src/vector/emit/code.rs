//! Writes the instructions of widened code. It folds constants, shares equal computations, and puts
//! what is invariant before the loop.

use crate::analysis::polynomial::Polynomial;
use crate::nest::expand::append_to;
use crate::vector::machine::Machine;
use bowyer_ir::writer::number;
use bowyer_ir::{
    Binary, Block, Function, Inst, Lanes, Location, MemoryOp, Op, Operand, Restrictions, Type,
    Value, VectorOp,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

type Expression = (Op, SmallVec<[Operand; 2]>, Type);

pub struct Code<'m> {
    /// It starts with the source's values, and none of its blocks.
    pub function: Function,
    pub machine: Machine<'m>,
    pub block: Block,
    /// Where invariants go, which is the current block outside the loop.
    pub setup: Block,
    /// Whether nothing that it loads from a fixed address can change, or fault any later than at once.
    pub hoists_loads: bool,
    pub location: Location,
    /// What `restrict` promises about the accesses that are being written.
    pub restrictions: Restrictions,
    known: FxHashMap<Expression, (Block, Operand)>,
    /// The blocks whose values are still at hand.
    dominators: Vec<Block>,
    constants: FxHashMap<Operand, u128>,
    /// What each bitcast was made from.
    origins: FxHashMap<Operand, Operand>,
    varying: FxHashSet<Operand>,
    /// The vector, the indices and their width, for each permutation by indices that do not vary.
    pub permutations: FxHashMap<Operand, (Operand, Operand, u8)>,
}

impl<'m> Code<'m> {
    pub fn new(source: &Function, machine: Machine<'m>, location: Location) -> Self {
        let mut function = Function {
            values: source.values.clone(),
            ..Function::default()
        };
        let block = function.add_block();
        function.layout.push(block);
        function.blocks[block].location = location;
        Code {
            function,
            machine,
            block,
            setup: block,
            hoists_loads: false,
            location,
            restrictions: Restrictions::default(),
            known: FxHashMap::default(),
            dominators: Vec::new(),
            constants: FxHashMap::default(),
            origins: FxHashMap::default(),
            varying: FxHashSet::default(),
            permutations: FxHashMap::default(),
        }
    }

    pub fn add_block(&mut self) -> Block {
        let block = self.function.add_block();
        self.function.layout.push(block);
        self.function.blocks[block].location = self.location;
        block
    }

    /// Goes on in a block that runs once, after the last such.
    pub fn continue_in(&mut self, block: Block) {
        self.dominators.push(self.setup);
        (self.block, self.setup) = (block, block);
        self.varying.clear();
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Operand {
        let param = self.function.add_param(block, ty).into();
        self.varying.insert(param);
        param
    }

    pub fn varies(&self, operand: Operand) -> bool {
        self.varying.contains(&operand)
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        self.function.type_of(operand)
    }

    pub fn constant_of(&self, operand: Operand) -> Option<u128> {
        (operand.as_const().map(u128::from)).or_else(|| self.constants.get(&operand).copied())
    }

    /// The register itself, however its lanes are read.
    pub fn origin(&self, operand: Operand) -> Operand {
        *self.origins.get(&operand).unwrap_or(&operand)
    }

    pub fn compute(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        let known: Option<Vec<_>> = args.iter().map(|&it| self.constant_of(it)).collect();
        let folded = known
            .filter(|_| !matches!(op, Op::Tile(_)))
            .and_then(|it| op.compute(self.type_of(args[0]), ty, &it));
        match (folded, ty.lanes()) {
            (Some(bits), Some(shape)) => self.constant(shape, bits),
            (Some(bits), None) => Operand::constant(ty, bits as u64),
            _ => self.shared(op, args, ty),
        }
    }

    fn shared(&mut self, op: Op, args: &[Operand], ty: Type) -> Operand {
        let key = (op, args.into(), ty);
        match self.known.get(&key) {
            Some(&(home, value))
                if home == self.block || home == self.setup || self.dominators.contains(&home) =>
            {
                value
            }
            _ => {
                let may_fault =
                    key.0.binary().is_some_and(Binary::is_division) || matches!(key.0, Op::Tile(_));
                let result = self.function.values.push(ty);
                let block = self.place(
                    Inst::new(key.0.clone(), args, Some(result), self.location),
                    !may_fault || self.hoists_loads,
                );
                self.known.insert(key, (block, result.into()));
                result.into()
            }
        }
    }

    fn place(&mut self, inst: Inst, may_hoist: bool) -> Block {
        let is_invariant = may_hoist && !inst.args.iter().any(|it| self.varying.contains(it));
        let block = if is_invariant { self.setup } else { self.block };
        if block != self.setup {
            self.varying
                .extend(inst.results.iter().map(|&it| Operand::from(it)));
        }
        self.function.blocks[block].insts.push(inst);
        block
    }

    /// Gives what is loaded, if a type is given.
    pub fn access(&mut self, parts: MemoryOp, loaded: Option<Type>) -> Operand {
        let result: Option<Value> = loaded.map(|ty| self.function.values.push(ty));
        let mut inst = Inst::new(Op::Fence, &[], result, self.location);
        inst.set_memory_op(parts);
        inst.restrictions = self.restrictions;
        self.place(
            inst,
            self.hoists_loads && loaded.is_some() && !parts.access.writes_back,
        );
        result.map_or(Operand::ZERO, Operand::from)
    }

    /// Does the work before the loop.
    pub fn in_setup<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let block = std::mem::replace(&mut self.block, self.setup);
        let result = work(self);
        self.block = block;
        result
    }

    /// Of values that the loop does not change.
    pub fn expand(&mut self, polynomial: &Polynomial) -> Operand {
        append_to(&mut self.function, self.setup, |it| it.expand(polynomial))
    }

    /// On `I32`s.
    pub fn scalar(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        match (op, b) {
            (Binary::Add | Binary::Sub, Operand::ZERO) => a,
            _ => self.compute(Op::Binary(op), &[a, b], Type::I32),
        }
    }

    pub fn offset(&mut self, address: Operand, bytes: i32) -> Operand {
        self.scalar(Binary::Add, address, Operand::i32(bytes))
    }

    pub fn cast(&mut self, operand: Operand, ty: impl Into<Type>) -> Operand {
        let (origin, ty) = (self.origin(operand), ty.into());
        if self.type_of(origin) == ty {
            return origin;
        }
        let result = self.compute(Op::Bitcast, &[origin], ty);
        if self.type_of(origin).bits() == ty.bits() && self.constant_of(origin).is_none() {
            self.origins.insert(result, origin);
        }
        result
    }

    /// On whole vectors, in lanes of so many bytes.
    pub fn vector(&mut self, op: VectorOp, args: &[Operand], width: u8) -> Operand {
        let shape = self.machine.shape(width);
        let args = Vec::from_iter(args.iter().map(|&it| self.cast(it, shape)));
        self.compute(Op::Vector(op), &args, shape.into())
    }

    pub fn lanewise(&mut self, op: Binary, a: Operand, b: Operand, width: u8) -> Operand {
        self.vector(VectorOp::Binary(op), &[a, b], width)
    }

    pub fn with_number(&mut self, op: Binary, a: Operand, each: u32, width: u8) -> Operand {
        let b = self.splat(number(each), width);
        self.lanewise(op, a, b, width)
    }

    pub fn select(&mut self, condition: Operand, a: Operand, b: Operand, width: u8) -> Operand {
        let shape = self.machine.shape(width);
        let chosen = self.constant_of(condition).map(|bits| {
            (0..shape.count)
                .filter(|&k| shape.get(bits, k) != 0)
                .count()
        });
        match chosen {
            Some(0) => self.cast(b, shape),
            Some(count) if count == shape.count.into() => self.cast(a, shape),
            _ if self.origin(a) == self.origin(b) => self.cast(a, shape),
            _ => self.vector(VectorOp::Select, &[condition, a, b], width),
        }
    }

    pub fn splat(&mut self, scalar: Operand, width: u8) -> Operand {
        self.compute(
            Op::Vector(VectorOp::Splat),
            &[scalar],
            self.machine.shape(width).into(),
        )
    }

    /// The vector with this number in each lane.
    pub fn numbers(&mut self, width: u8, lane: impl Fn(usize) -> i32) -> Operand {
        let shape = self.machine.shape(width);
        self.constant(
            shape,
            shape.pack((0..shape.count.into()).map(|k| lane(k) as u64)),
        )
    }

    fn constant(&mut self, shape: Lanes, bits: u128) -> Operand {
        let lanes = Vec::from_iter((0..shape.count).map(|k| number(shape.get(bits, k) as u32)));
        let result = match lanes.iter().all(|&it| it == lanes[0]) {
            true => self.shared(Op::Vector(VectorOp::Splat), &lanes[..1], shape.into()),
            false => self.shared(Op::Vector(VectorOp::Build), &lanes, shape.into()),
        };
        self.constants.insert(result, bits);
        result
    }

    /// All the lanes combined, as an `I32`.
    pub fn reduce(&mut self, op: Binary, vector: Operand, width: u8) -> Operand {
        let vector = self.cast(vector, self.machine.shape(width));
        self.compute(Op::Vector(VectorOp::Reduce(op)), &[vector], Type::I32)
    }
}
