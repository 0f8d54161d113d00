//! Selects the operations on vectors, and puts constants in registers.
//!
//! Where the grammar has no better way, lanes pass through sixteen bytes of scratch memory.

use super::grammar::rules::in_lane;
use super::grammar::terminals::vector_terminal;
use super::selector::Selector;
use bowyer_ir::{self as ir, Lanes, Op, Symbol, VectorOp};
use bowyer_machine::lir::{Operand, Value};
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
            (_, Operand::Target) => unreachable!("a value is defined before it is used"),
        }
    }

    fn known(&self, operand: ir::Operand) -> Option<u128> {
        match (operand, self.scalar(operand)) {
            (ir::Operand::Const(_, bits), _) => Some(bits.into()),
            (_, Operand::Immediate(number)) => Some(number.into()),
            _ => self.vectors.known.get(&operand.as_value()?).copied(),
        }
    }

    fn constant(&mut self, bits: u128) -> Value {
        if let Some(&node) = self.constants.get(&bits) {
            return node;
        }
        let node = match (u32::try_from(bits), as_immediate(bits, WHOLE)) {
            (Ok(number), _) => {
                self.add(Operator::Move, DataType::U32, &[Operand::Immediate(number)])
            }
            (_, Some(lane)) if self.labeller.rules.can_cover(Operator::Move, WHOLE) => {
                self.add(Operator::Move, WHOLE, &[Operand::Immediate(lane)])
            }
            _ => {
                let address = Operand::Immediate(self.layout.constant(bits));
                self.add(Operator::Load, WHOLE, &[address])
            }
        };
        self.constants.insert(bits, node);
        node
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
            self.extend(DataType::int(false, to as u8), value)
        } else if self.labeller.rules.can_cover(or, halves.data_type(false)) {
            self.node(or, halves.data_type(false), &[value, Operand::Immediate(0)])
        } else if self.labeller.rules.can_cover(and, WHOLE) {
            let mask = Operand::Value(self.constant(u64::MAX.into()));
            self.node(and, WHOLE, &[value, mask])
        } else {
            let upper = [2, 3].map(|lane| (lane, ir::Operand::ZERO));
            self.assemble(Some(source), &upper, halves)
        }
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
        } else if let Some(longer) = self.covering_type(Operator::Lookup, shape) {
            self.node(
                Operator::Lookup,
                longer,
                &[vector, Operand::Immediate(lane.into())],
            )
        } else {
            if self.vectors.in_scratch.replace(vector) != Some(vector) {
                self.store_in_scratch(vector, WHOLE, 0);
            }
            let address = self.layout.scratch() + u32::from(lane) * element.bytes();
            return self.node(Operator::Load, element, &[Operand::Immediate(address)]);
        };
        self.node(Operator::Extend, element, &[lowest])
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

    fn build(&mut self, scalars: &[ir::Operand], shape: Lanes) -> Operand {
        let mut lanes: Vec<_> = (0..).zip(scalars.iter().copied()).collect();
        let known: Vec<_> = scalars.iter().map(|&it| self.known(it)).collect();
        let load = Operator::Load.canonical(shape.data_type(false));
        // Starting from a constant takes a load and a store, and spares a store for each known lane.
        if known.iter().flatten().count() <= 2
            && self.labeller.rules.can_cover(Operator::Load, load)
        {
            return self.assemble(None, &lanes, shape);
        }
        lanes.retain(|&(lane, _)| known[usize::from(lane)].is_none());
        let base = self.constant(shape.pack(known.iter().map(|it| it.unwrap_or(0) as u64)));
        self.assemble(Some(base), &lanes, shape)
    }

    /// Stores scalars as lanes in scratch memory, over a `base` unless they are all the lanes.
    fn assemble(
        &mut self,
        base: Option<Value>,
        lanes: &[(u8, ir::Operand)],
        shape: Lanes,
    ) -> Operand {
        let (vector, element) = (shape.data_type(false), DataType::int(false, shape.bits));
        if let Some(base) = base {
            self.store_in_scratch(Operand::Value(base), WHOLE, 0);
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
        self.node(Operator::Load, base.map_or(vector, |_| WHOLE), &[address])
    }

    fn store_in_scratch(&mut self, value: Operand, data_type: DataType, offset: u32) {
        let address = Operand::Immediate(self.layout.scratch() + offset);
        let store = self.add(Operator::Store, data_type, &[value, address]);
        self.required.insert(store);
    }
}
