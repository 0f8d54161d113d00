//! Selects the operations on vectors, and puts constants in registers.
//!
//! Where the tile has no better way, lanes pass through sixteen bytes of scratch memory.

use super::grammar::lane_moves::LaneMove;
use super::grammar::rules::in_lane;
use super::grammar::terminals::vector_terminal;
use super::selector::Selector;
use bowyer_ir::{self as ir, Cost, Lanes, Op, Symbol, VectorOp};
use bowyer_machine::lir::{Alternative, Operand, Value};
use bowyer_model::{BinaryOp, DataType, Operator};

const WHOLE: DataType = DataType::U32.with_lanes(4);

/// The immediate that an instruction of this type reads as `bits`.
fn as_immediate(bits: u128, data_type: DataType) -> Option<u32> {
    let lane = |k: u32| in_lane((bits >> (k * data_type.bits())) as u32, data_type);
    (1..data_type.lanes())
        .all(|k| lane(k) == lane(0))
        .then(|| lane(0))
}

impl Selector<'_, '_> {
    /// The operand as an instruction of this type takes it.
    pub(super) fn operand(&mut self, operand: ir::Operand, data_type: DataType) -> Operand {
        if data_type.lanes() == 1 {
            return self.scalar(operand);
        }
        match self
            .known(operand)
            .and_then(|bits| as_immediate(bits, data_type))
        {
            Some(number) => Operand::Immediate(number),
            None => Operand::Value(self.register(operand)),
        }
    }

    pub(super) fn register(&mut self, operand: ir::Operand) -> Value {
        match (operand, self.scalar(operand)) {
            (ir::Operand::Const(_, bits), _) => self.constant(bits.into()),
            (_, Operand::Immediate(number)) => self.constant(number.into()),
            (_, Operand::Value(node)) => node,
            _ => unreachable!("a value is defined before it is used"),
        }
    }

    fn known(&self, operand: ir::Operand) -> Option<u128> {
        match (operand, self.scalar(operand)) {
            (ir::Operand::Const(_, bits), _) => Some(bits.into()),
            (_, Operand::Immediate(number)) => Some(number.into()),
            _ => self.vectors.known.get(&operand.as_value()?).copied(),
        }
    }

    pub(super) fn constant(&mut self, bits: u128) -> Value {
        if let Some(&node) = self.constants.get(&bits) {
            return node;
        }
        let words = self.accessible(128 - bits.leading_zeros());
        let node = match (u32::try_from(bits), as_immediate(bits, words)) {
            (Ok(number), _) => self.number(number),
            (_, Some(lane)) if self.labeller.rules.can_cover(Operator::Move, words) => {
                self.add(Operator::Move, words, &[Operand::Immediate(lane)])
            }
            _ if let Some(form) = self.labeller.rules.lane_moves.constant(bits, words) => {
                self.labeller.dag.opaque(Some(form))
            }
            _ => {
                let address = Operand::Immediate(self.layout.constant(bits));
                self.add(Operator::Load, words, &[address])
            }
        };
        self.constants.insert(bits, node);
        node
    }

    /// Failing all else, the copy of a word takes an immediate too.
    pub(super) fn number(&mut self, number: u32) -> Value {
        let operands = [Operand::Immediate(number)];
        let mut copiers = (self.target).placements(self.target.isa.roles.copy, DataType::Word);
        if self.labeller.rules.can_cover(Operator::Move, DataType::U32) || copiers.next().is_none()
        {
            return self.add(Operator::Move, DataType::U32, &operands);
        }
        self.labeller.dag.opaque(Some(Alternative {
            opcode: self.target.isa.roles.copy,
            data_type: DataType::Word,
            operands: operands[..].into(),
        }))
    }

    /// The least number of words that holds so many bits, and that the tile loads and stores.
    fn accessible(&mut self, bits: u32) -> DataType {
        let mut sizes = [1, 2]
            .map(|words| DataType::U32.with_lanes(words))
            .into_iter();
        let mut has = |operator, ty| self.labeller.rules.can_cover(operator, ty);
        let fitting = sizes.find(|&ty| {
            8 * ty.bytes() >= bits && has(Operator::Load, ty) && has(Operator::Store, ty)
        });
        fitting.unwrap_or(WHOLE)
    }

    fn lane_move(&mut self, form: &LaneMove, inputs: &[Operand]) -> Operand {
        Operand::Value(self.labeller.dag.opaque(Some(form.on(inputs))))
    }

    /// A vector loaded from a constant global may turn out to serve as an immediate.
    pub(super) fn note_constant_load(&mut self, load: &ir::Inst, access: ir::Access) {
        if let [ir::Operand::Address(Symbol::Global(id), start), offset] = load.args[..]
            && let Some(offset) = offset.as_const()
            && let global = &self.context.program.globals[id]
            && global.constant
            && global.relocations.is_empty()
            && !access.signed
            && !access.volatile
            && let start = (offset as u32).wrapping_add_signed(start) as usize
            && let Some(bytes) = global.bytes.get(start..start + usize::from(access.bytes))
        {
            let bits = bytes.iter().rfold(0, |bits, &b| bits << 8 | u128::from(b));
            self.vectors.known.insert(load.results[0], bits);
        }
    }

    /// A legal operation on vectors: one that has a terminal, or that assembles or takes one apart.
    pub(super) fn vector(&mut self, inst: &ir::Inst, op: &VectorOp) -> Operand {
        let (args, to) = (&inst.args[..], self.function.values[inst.results[0]]);
        let from = self.function.type_of(args[0]);
        let shape = from.lanes().or(to.lanes()).expect("one side is a vector");
        if let Some(constant) = self.fold(inst) {
            return constant;
        }
        match *op {
            VectorOp::Build => self.build(args, shape),
            VectorOp::Splat => (self.splat(args[0], shape))
                .unwrap_or_else(|| self.build(&args.repeat(shape.count.into()), shape)),
            VectorOp::Extract(lane) => self.extract(args[0], shape, lane),
            VectorOp::Insert(lane) => {
                let base = self.register(args[0]);
                self.assemble(Some(base), &[(lane, args[1])], shape)
            }
            _ => {
                let terminal = vector_terminal(op, shape, to, |it, ty| {
                    self.labeller.rules.can_cover(it, ty)
                });
                let (operator, data_type) = terminal.expect("the function is legal");
                let result = self.operation(operator, data_type, args);
                match op {
                    VectorOp::Reduce(op)
                        if shape.bits < 32 && op.is_signed() != data_type.is_signed() =>
                    {
                        self.extend(DataType::int(false, shape.bits), result)
                    }
                    _ => result,
                }
            }
        }
    }

    /// A bitcast from or to a vector or a word. Only one that drops bits needs an instruction.
    pub(super) fn bitcast(&mut self, inst: &ir::Inst) -> Operand {
        let from = self.function.type_of(inst.args[0]).bits();
        let to = self.function.values[inst.results[0]].bits();
        if let Some(constant) = self.fold(inst) {
            return constant;
        }
        let source = self.register(inst.args[0]);
        let (value, halves) = (Operand::Value(source), Lanes { count: 2, bits: 32 });
        let [or, and] = [BinaryOp::Or, BinaryOp::And].map(Operator::Binary);
        if from <= to {
            value
        } else if to <= 32 {
            self.low_lane(value, to as u8)
        } else if self.labeller.rules.can_cover(or, halves.data_type(false)) {
            self.node(or, halves.data_type(false), &[value, Operand::Immediate(0)])
        } else if self.labeller.rules.can_cover(and, WHOLE) {
            let mask = Operand::Value(self.constant(u64::MAX.into()));
            self.node(and, WHOLE, &[value, mask])
        } else {
            let is_cut = self.accessible(64) != WHOLE;
            let upper = [2, 3].map(|lane| (lane, ir::Operand::ZERO));
            self.assemble(Some(source), if is_cut { &[] } else { &upper }, halves)
        }
    }

    /// The low bits of a register, extended with zeros. Some way here suits every tile with the core.
    fn low_lane(&mut self, register: Operand, bits: u8) -> Operand {
        use BinaryOp::*;
        let (element, mask) = (DataType::int(false, bits), u32::MAX >> (32 - bits));
        let ways: [&[_]; 3] = [
            &[(And, mask)],
            &[(Or, !mask), (Xor, !mask)],
            &[(Or, !mask), (Sub, !mask)],
        ];
        let mut has = |operator, ty| self.labeller.rules.can_cover(operator, ty);
        let is_native = has(Operator::Extend, element);
        let mut ways = ways.into_iter().filter(|_| !is_native);
        match ways.find(|way| {
            way.iter()
                .all(|it| has(Operator::Binary(it.0), DataType::U32))
        }) {
            Some(way) => way.iter().fold(register, |value, &(op, number)| {
                self.node(
                    Operator::Binary(op),
                    DataType::U32,
                    &[value, Operand::Immediate(number)],
                )
            }),
            None => self.extend(element, register),
        }
    }

    fn load_lane(&mut self, vector: Operand, bits: u32, lane: u8, element: DataType) -> Operand {
        if self.vectors.in_scratch.replace(vector) != Some(vector) {
            let words = self.accessible(bits);
            self.store_in_scratch(vector, words, 0);
        }
        let address = self.layout.scratch() + u32::from(lane) * element.bytes();
        self.node(Operator::Load, element, &[Operand::Immediate(address)])
    }

    /// The result, if all operands are known.
    fn fold(&mut self, inst: &ir::Inst) -> Option<Operand> {
        let args: Option<Vec<_>> = inst.args.iter().map(|&arg| self.known(arg)).collect();
        let result = inst.results[0];
        let (from, to) = (
            self.function.type_of(inst.args[0]),
            self.function.values[result],
        );
        let bits = inst.op.compute(from, to, &args?)?;
        self.vectors.known.insert(result, bits);
        Some(match u32::try_from(bits) {
            Ok(number) if to.is_scalar() || inst.op == Op::Bitcast => Operand::Immediate(number),
            _ => Operand::Value(self.constant(bits)),
        })
    }

    fn extract(&mut self, vector: ir::Operand, shape: Lanes, lane: u8) -> Operand {
        let element = DataType::int(false, shape.bits);
        let vector = Operand::Value(self.register(vector));
        let lowest = if lane == 0 {
            vector
        } else if let Some(taker) = self.labeller.rules.lane_moves.taker(shape, lane) {
            return self.lane_move(&taker, &[vector]);
        } else if let Some(longer) = self.covering_type(Operator::Lookup, shape) {
            self.node(
                Operator::Lookup,
                longer,
                &[vector, Operand::Immediate(lane.into())],
            )
        } else {
            return self.load_lane(vector, shape.total_bits(), lane, element);
        };
        self.low_lane(lowest, shape.bits)
    }

    /// The type of this shape, or else of a full register of such lanes, if the tile covers it.
    fn covering_type(&mut self, operator: Operator, shape: Lanes) -> Option<DataType> {
        let own = shape.data_type(false);
        let types = [own, own.with_lanes(128 / own.bits())];
        types
            .into_iter()
            .find(|&ty| self.labeller.rules.can_cover(operator, ty))
    }

    fn splat(&mut self, scalar: ir::Operand, shape: Lanes) -> Option<Operand> {
        let vector = shape.data_type(false);
        let mut operators = [Operator::Splat, Operator::Lookup].into_iter();
        let operator = operators.find(|&it| self.labeller.rules.can_cover(it, vector))?;
        let inputs = [Operand::Value(self.register(scalar)), Operand::Immediate(0)];
        Some(self.node(operator, vector, &inputs[..operator.arity()]))
    }

    /// Places each scalar in its lanes, and joins those vectors and one of the known lanes. `None` if
    /// the tile cannot, or if memory is quicker.
    fn place_and_join(
        &mut self,
        lanes: &[(u8, ir::Operand)],
        known: u128,
        shape: Lanes,
    ) -> Option<Operand> {
        let moves = &mut self.labeller.rules.lane_moves;
        let mut masks: Vec<(ir::Operand, u16)> = Vec::new();
        for &(lane, scalar) in lanes {
            let mut same = masks.iter_mut().filter(|it| it.0 == scalar);
            match same.find(|it| moves.placer(shape, it.1 | 1 << lane).is_some()) {
                Some((_, mask)) => *mask |= 1 << lane,
                None => masks.push((scalar, 1 << lane)),
            }
        }
        // A word is its own lowest lane.
        let placers = masks.iter().map(|&(_, mask)| match (mask, shape.bits) {
            (1, 32) => Some(None),
            _ => moves.placer(shape, mask).map(Some),
        });
        let (placers, joiner) = (placers.collect::<Option<Vec<_>>>()?, moves.joiner(shape)?);
        let costs = placers.iter().flatten().map(|it| it.cost);
        let levels = (masks.len() + usize::from(known != 0))
            .next_power_of_two()
            .ilog2();
        let latency =
            costs.clone().map(|it| it.latency).max().unwrap_or(0) + levels * joiner.cost.latency;
        let stores = (lanes.len() + 2).min(shape.count.into());
        if costs.map(|it| it.interval).sum::<f32>() + latency as f32
            > self.time_through_memory(stores)
        {
            return None;
        }
        let mut parts = Vec::from_iter((known != 0).then(|| Operand::Value(self.constant(known))));
        for (&(scalar, _), placer) in masks.iter().zip(placers) {
            let scalar = Operand::Value(self.register(scalar));
            parts.push(placer.map_or(scalar, |placer| self.lane_move(&placer, &[scalar])));
        }
        while parts.len() > 1 {
            let join = |pair: &[Operand]| {
                if pair.len() == 2 {
                    self.lane_move(&joiner, pair)
                } else {
                    pair[0]
                }
            };
            parts = parts.chunks(2).map(join).collect();
        }
        parts.pop()
    }

    /// The cycles that so many stores and then a load take.
    fn time_through_memory(&self, stores: usize) -> f32 {
        let roles = self.target.isa.roles;
        let cost = |role| {
            Cost::of_placements(self.target.placements(role, DataType::U32)).unwrap_or_default()
        };
        let (store, load) = (cost(roles.store), cost(roles.load));
        stores as f32 * store.interval + (store.latency + load.latency) as f32
    }

    fn build(&mut self, scalars: &[ir::Operand], shape: Lanes) -> Operand {
        if let Some(gatherer) = self.labeller.rules.lane_moves.gatherer(shape) {
            let inputs = scalars.iter().map(|&it| Operand::Value(self.register(it)));
            let inputs: Vec<_> = inputs.collect();
            return self.lane_move(&gatherer, &inputs);
        }
        let all: Vec<_> = (0..).zip(scalars.iter().copied()).collect();
        let unknown: Vec<_> = all
            .iter()
            .copied()
            .filter(|it| self.known(it.1).is_none())
            .collect();
        let known = shape.pack(scalars.iter().map(|&it| self.known(it).unwrap_or(0) as u64));
        if let Some(built) = self.place_and_join(&unknown, known, shape) {
            return built;
        }
        let load = Operator::Load.canonical(shape.data_type(false));
        // Starting from a constant takes a load and a store, and spares a store for each known lane.
        if all.len() - unknown.len() <= 2 && self.labeller.rules.can_cover(Operator::Load, load) {
            return self.assemble(None, &all, shape);
        }
        let base = self.constant(known);
        self.assemble(Some(base), &unknown, shape)
    }

    /// Stores scalars as lanes in scratch memory, over a `base` unless they are all the lanes.
    fn assemble(
        &mut self,
        base: Option<Value>,
        lanes: &[(u8, ir::Operand)],
        shape: Lanes,
    ) -> Operand {
        let (words, element) = (
            self.accessible(shape.total_bits()),
            DataType::int(false, shape.bits),
        );
        if let Some(base) = base {
            self.store_in_scratch(Operand::Value(base), words, 0);
        }
        for &(lane, scalar) in lanes {
            self.store_in_scratch(
                self.scalar(scalar),
                element,
                u32::from(lane) * element.bytes(),
            );
        }
        self.vectors.in_scratch = None;
        let address = Operand::Immediate(self.layout.scratch());
        self.node(
            Operator::Load,
            base.map_or(shape.data_type(false), |_| words),
            &[address],
        )
    }

    fn store_in_scratch(&mut self, value: Operand, data_type: DataType, offset: u32) {
        let address = Operand::Immediate(self.layout.scratch() + offset);
        let store = self.add(Operator::Store, data_type, &[value, address]);
        self.required.insert(store);
    }
}
