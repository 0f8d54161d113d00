//! One lane of a node, as scalar instructions.

use super::expander::{Expander, LIMBS, Scalar, scalar_type};
use crate::writer::number;
use crate::{Binary, Lanes, Op, Operand, Type, VectorOp};
use bowyer_model::{BinaryOp, Comparison, DataType, Expr, NodeId, OperandKind, Operator};

impl Expander<'_, '_> {
    /// What a register holds for the first `count` lanes of a root.
    pub fn register(&mut self, id: NodeId, count: u32) -> Operand {
        let element = self.element(id);
        let ty = Type::of_tile_result(element.with_lanes(count));
        let given = match self.meaning.node(id).expr {
            Expr::Operand(index) => self.operands[usize::from(index)],
            _ => None,
        };
        let whole = match Lanes::new(count, element.bits()) {
            _ if let Some(word) = given.filter(|&it| {
                element == DataType::Word && it.as_value().is_some() && self.type_of(it) == ty
            }) =>
            {
                word
            }
            _ if self.meaning.node(id).expr == Expr::Response && count == self.lane_count(id) => {
                self.response.expect("the load comes first")
            }
            Some(shape) => self.vector(id, shape),
            None if count == 1 => self.exact(id, 0),
            None => {
                let lanes = [0, 1].map(|k| self.lane(id, k).operand);
                let limbs = lanes.map(|lane| [lane, self.by(Binary::ShrU, lane, 32)]);
                let limbs = limbs
                    .as_flattened()
                    .iter()
                    .map(|&it| self.cast(it, Type::I32));
                let limbs: Vec<_> = limbs.collect();
                self.build(&limbs, LIMBS)
            }
        };
        let whole = match (ty, self.type_of(whole)) {
            (Type::Word, Type::I32) => whole,
            _ => self.cast(whole, ty),
        };
        self.after_faults(whole, id, count)
    }

    pub fn exact(&mut self, id: NodeId, k: u32) -> Operand {
        match self.lane(id, k) {
            lane if lane.is_exact => lane.operand,
            lane => self.extend(lane.operand, self.element(id)),
        }
    }

    /// An `I32` that is 0 if the lane is.
    pub fn condition(&mut self, id: NodeId, k: u32) -> Operand {
        let lane = self.exact(id, k);
        match self.type_of(lane) {
            Type::I64 => self.by(Binary::Ne, lane, 0),
            Type::Vector(_) => self.any_bits(lane),
            _ => self.cast(lane, Type::I32),
        }
    }

    pub fn lane(&mut self, id: NodeId, k: u32) -> Scalar {
        let k = if self.is_uniform[usize::from(id)] {
            0
        } else {
            k
        };
        if let Some(&known) = self.scalars.get(&(id, k)) {
            return known;
        }
        let mut lane = self.new_lane(id, k);
        lane.is_exact |= self.element(id).bits() >= 32;
        self.scalars.insert((id, k), lane);
        lane
    }

    fn new_lane(&mut self, id: NodeId, k: u32) -> Scalar {
        let element = self.element(id);
        let exact = |operand| Scalar {
            operand,
            is_exact: true,
        };
        match self.meaning.node(id).expr {
            Expr::Operand(index) => self.operand(index.into(), element, k),
            Expr::Gather(first) => self.operand(usize::from(first) + k as usize, element, 0),
            Expr::Constant(bits) => exact(constant(element, bits)),
            Expr::Lane => exact(constant(element, k.into())),
            Expr::Response => {
                let loaded = self.response.expect("the load comes first");
                match self.instance.data_type.lanes() {
                    1 if element.bits() <= 32 => exact(loaded),
                    _ => self.lane_of_register(loaded, element, k),
                }
            }
            Expr::Unary(op, a) => self.scalar_unary(op, element, a, k),
            Expr::Binary(op, a, b) => {
                let sides = [a, b].map(|side| self.lane(side, k));
                self.scalar_binary(op, element, sides)
            }
            Expr::Compare(comparison, a, b) => {
                let holds = self.compare(comparison, a, b, k);
                exact(self.resize(holds, false, element))
            }
            Expr::Select(condition, a, b) => {
                let condition = self.condition(condition, k);
                match condition.as_const() {
                    Some(bits) => self.lane(if bits != 0 { a } else { b }, k),
                    None => {
                        let sides = [a, b].map(|side| self.lane(side, k));
                        self.choose(condition, sides)
                    }
                }
            }
            Expr::Convert(source) => self.convert(source, element, k),
            Expr::Reduce(op, source) => self.reduce(op, source),
            Expr::Extract(source, index) => {
                let (index, count) = (self.index(source, index, k), self.lane_count(source));
                if let Some(index) = index.as_const() {
                    return self.lane(source, index as u32);
                }
                let mut lanes: Vec<_> = (0..count).map(|k| self.lane(source, k)).collect();
                for bit in 0..count.ilog2() {
                    let is_set = self.by(Binary::And, index, 1 << bit);
                    let pairs = lanes
                        .chunks(2)
                        .map(|it| self.choose(is_set, [it[1], it[0]]));
                    lanes = pairs.collect();
                }
                lanes[0]
            }
            Expr::Cycle | Expr::Fetching | Expr::Flags(_) | Expr::ReturnAddress => {
                unreachable!("the meaning was checked")
            }
        }
    }

    /// The lane of `source` that lane `k` of `index` names.
    pub fn index(&mut self, source: NodeId, index: NodeId, k: u32) -> Operand {
        let index = self.lane(index, k).operand;
        let index = self.cast(index, Type::I32);
        self.by(Binary::And, index, i64::from(self.lane_count(source)) - 1)
    }

    fn operand(&mut self, index: usize, element: DataType, k: u32) -> Scalar {
        let is_predicate = matches!(self.instance.operation.operands[index],
            OperandKind::State(state) if self.instance.isa.state(state).is_predicate);
        let operand = match self.operands[index].expect("no node reads a label") {
            Operand::Const(_, bits) => {
                let bits = i64::from(bits as i32) as u64;
                constant(element, bits)
            }
            address @ Operand::Address(..) if element.bits() < 32 => self.extend(address, element),
            address @ Operand::Address(..) if element.is_float() => self.cast(address, Type::F32),
            address @ Operand::Address(..) => self.resize(address, element.bits() == 64, element),
            value if is_predicate => self.cast(value, Type::I32),
            value => return self.lane_of_register(value, element, k),
        };
        let operand = if is_predicate {
            self.by(Binary::Ne, operand, 0)
        } else {
            operand
        };
        Scalar {
            operand,
            is_exact: true,
        }
    }

    fn lane_of_register(&mut self, register: Operand, element: DataType, k: u32) -> Scalar {
        let (bits, size) = (element.bits(), self.type_of(register).bits());
        let mut is_exact = false;
        let operand = match bits {
            128 if size <= 32 => self.cast(register, Type::I32),
            _ if k * bits >= size => constant(element, 0),
            _ if k == 0 && (size <= 32 || bits >= 32) => register,
            64 => {
                let limbs = self.cast(register, LIMBS.into());
                let halves = [2, 3].map(|limb| self.extract(limbs, limb));
                self.join(halves)
            }
            _ => {
                let shape = Lanes::new(size / bits, bits).expect("it has this lane");
                let vector = self.cast(register, shape.into());
                is_exact = !element.is_signed();
                self.extract(vector, k)
            }
        };
        let operand = match bits {
            128 if size <= 32 => operand,
            _ => self.cast(operand, scalar_type(element)),
        };
        Scalar { operand, is_exact }
    }

    pub fn join(&mut self, halves: [Operand; 2]) -> Operand {
        let [low, high] = halves.map(|half| self.cast(half, Type::I64));
        let high = self.by(Binary::Shl, high, 32);
        self.binary(Binary::Or, low, high)
    }

    fn choose(&mut self, condition: Operand, [a, b]: [Scalar; 2]) -> Scalar {
        let [first, second] = self.alike([a.operand, b.operand]);
        Scalar {
            operand: self.select(condition, first, second),
            is_exact: a.is_exact && b.is_exact,
        }
    }

    /// Two words in one form.
    pub fn alike(&mut self, sides: [Operand; 2]) -> [Operand; 2] {
        match self.type_of(sides[0]) == self.type_of(sides[1]) {
            true => sides,
            false => sides.map(|side| self.cast(side, LIMBS.into())),
        }
    }

    fn any_bits(&mut self, word: Operand) -> Operand {
        let any = Op::Vector(VectorOp::Reduce(Binary::Or));
        self.compute(any, &[word], Type::I32)
    }

    /// Gives an `I32`.
    fn compare(&mut self, comparison: Comparison, a: NodeId, b: NodeId, k: u32) -> Operand {
        let (element, sides) = (self.element(a), [a, b].map(|side| self.exact(side, k)));
        if element.is_float() {
            return self.compare_floats(comparison, sides);
        }
        let [a, b] = self.alike(sides);
        let op = Binary::of(Operator::Compare(comparison), element.is_signed());
        let op = op.expect("the IR has every comparison");
        if self.type_of(a).is_scalar() {
            return self.binary(op, a, b);
        }
        let differences = self.binary(Binary::Xor, a, b);
        let differences = self.any_bits(differences);
        self.binary(op, differences, Operand::ZERO)
    }

    /// An exact integer, in the type that holds an integer or a word of at least its size.
    fn resize(&mut self, operand: Operand, signed: bool, to: DataType) -> Operand {
        match (self.type_of(operand), scalar_type(to)) {
            (Type::I32, Type::I64) => self.compute(Op::Convert { signed }, &[operand], Type::I64),
            (Type::I32, Type::Vector(_)) if !signed => operand,
            (_, Type::Vector(_)) if signed => {
                let long = self.resize(operand, true, DataType::int(true, 64));
                let limbs = [0, 32, 63, 63].map(|count| {
                    let shifted = self.by(Binary::ShrS, long, count);
                    self.cast(shifted, Type::I32)
                });
                self.build(&limbs, LIMBS)
            }
            (_, ty) => self.cast(operand, ty),
        }
    }

    fn convert(&mut self, source: NodeId, to: DataType, k: u32) -> Scalar {
        let from = self.element(source);
        let convert = |signed| Op::Convert { signed };
        let (operand, is_exact) = match (from.is_float(), to.is_float()) {
            _ if from == to => return self.lane(source, k),
            (_, true) => {
                let integer = self.exact(source, k);
                let op = convert(from.is_signed());
                (self.compute(op, &[integer], Type::F32), true)
            }
            (true, _) => {
                let float = self.exact(source, k);
                let whole = self.compute(convert(to.is_signed()), &[float], scalar_type(to));
                (self.saturate(whole, to.is_signed(), to), true)
            }
            _ if from.bits() >= to.bits() => {
                let lane = self.lane(source, k).operand;
                (self.cast(lane, scalar_type(to)), false)
            }
            _ => {
                let lane = self.exact(source, k);
                let is_exact = to.is_signed() || !from.is_signed();
                (self.resize(lane, from.is_signed(), to), is_exact)
            }
        };
        Scalar { operand, is_exact }
    }

    fn reduce(&mut self, op: BinaryOp, source: NodeId) -> Scalar {
        let (element, count) = (self.element(source), self.lane_count(source));
        if let DataType::Int { signed, .. } = element
            && let Some(shape) = Lanes::new(count, element.bits())
            && let Some(op) = Binary::of(Operator::Binary(op), signed).filter(|it| it.can_reduce())
        {
            let vector = self.vector(source, shape);
            return Scalar {
                operand: self.compute(Op::Vector(VectorOp::Reduce(op)), &[vector], Type::I32),
                is_exact: op.is_signed() == signed,
            };
        }
        (1..count).fold(self.lane(source, 0), |total, k| {
            let next = self.lane(source, k);
            self.scalar_binary(op, element, [total, next])
        })
    }

    /// The operand, once any division by zero that the first `count` lanes of a root evaluate has faulted.
    pub fn after_faults(&mut self, operand: Operand, id: NodeId, count: u32) -> Operand {
        if !self.defers_faults {
            return operand;
        }
        let faults = self.any_faults((0..count).map(|k| (id, k)));
        let is_safe = self.by(Binary::Eq, faults, 0);
        let one = self.binary(Binary::DivU, number(1), is_safe);
        self.select(one, operand, Operand::Const(self.type_of(operand), 0))
    }

    fn any_faults(&mut self, lanes: impl Iterator<Item = (NodeId, u32)>) -> Operand {
        lanes.fold(Operand::ZERO, |any, (id, k)| {
            let faults = self.faults_of(id, k);
            self.either(any, faults)
        })
    }

    fn either(&mut self, a: Operand, b: Operand) -> Operand {
        match (a, b) {
            (Operand::ZERO, only) | (only, Operand::ZERO) => only,
            _ => self.binary(Binary::Or, a, b),
        }
    }

    /// An `I32` that is not 0 if evaluating the lane divides by zero.
    fn faults_of(&mut self, id: NodeId, k: u32) -> Operand {
        if let Some(&known) = self.faults.get(&(id, k)) {
            return known;
        }
        let expr = self.meaning.node(id).expr;
        let (own, below) = match expr {
            Expr::Select(condition, a, b) => {
                let [a, b] = [a, b].map(|side| self.faults_of(side, k));
                let holds = self.condition(condition, k);
                let chosen = if a == b { a } else { self.select(holds, a, b) };
                (chosen, self.faults_of(condition, k))
            }
            Expr::Extract(source, index) => {
                let (named, mut chosen) = (self.index(source, index, k), Operand::ZERO);
                for lane in 0..self.lane_count(source) {
                    let faults = self.faults_of(source, lane);
                    if faults != Operand::ZERO {
                        let is_named = self.by(Binary::Eq, named, lane.into());
                        chosen = self.select(is_named, faults, chosen);
                    }
                }
                (chosen, self.faults_of(index, k))
            }
            Expr::Reduce(_, source) => {
                let lanes = (0..self.lane_count(source)).map(|k| (source, k));
                (Operand::ZERO, self.any_faults(lanes))
            }
            _ => {
                let below = self.any_faults(expr.children().map(|child| (child, k)));
                match expr {
                    Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor)
                        if !self.element(id).is_float() =>
                    {
                        let divisor = self.exact(divisor, k);
                        (self.by(Binary::Eq, divisor, 0), below)
                    }
                    _ => (Operand::ZERO, below),
                }
            }
        };
        let faults = self.either(own, below);
        self.faults.insert((id, k), faults);
        faults
    }
}

/// An exact lane with the low bits of these.
fn constant(element: DataType, bits: u64) -> Operand {
    match element {
        DataType::Word => number(bits as u32),
        _ => Operand::constant(
            scalar_type(element),
            element.to_register(bits.into()) as u64,
        ),
    }
}
