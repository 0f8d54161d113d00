//! Turns the expressions of a meaning, at one type, into a circuit.

use super::bits::{Bit, Bits, Signal, ZERO, constant, resized, slice, value_of, wires};
use super::circuit::{Circuit, Lanes};
use bowyer_model::{Behaviour, BinaryOp, DataType, Expr, MOST_SEQUENCERS, Meaning, NodeId};
use std::collections::HashMap;

pub struct Lowering<'a> {
    pub circuit: Circuit,
    meaning: &'a Meaning,
    data_type: DataType,
    /// Each operand's register contents.
    operands: Vec<Bits>,
    return_address: Bits,
    /// By node and the numbers of its lanes.
    values: HashMap<(NodeId, Vec<usize>), Lanes>,
    /// By node and how many of its first lanes.
    faults: HashMap<(NodeId, usize), Bits>,
}

impl<'a> Lowering<'a> {
    pub fn new(
        meaning: &'a Meaning,
        data_type: DataType,
        operands: Vec<Bits>,
        return_address: Bits,
    ) -> Self {
        Lowering {
            circuit: Circuit::default(),
            meaning,
            data_type,
            operands,
            return_address,
            values: HashMap::new(),
            faults: HashMap::new(),
        }
    }

    pub fn element(&self, id: NodeId) -> DataType {
        self.meaning.node(id).element.resolve(self.data_type)
    }

    fn lanes(&self, id: NodeId) -> usize {
        self.meaning.node(id).lanes.resolve(self.data_type) as usize
    }

    /// The low 32 bits of a node's lane 0.
    pub fn word(&mut self, id: NodeId) -> Bits {
        resized(&self.value(id, 1)[0], 32, self.element(id).is_signed())
    }

    /// For each of a node's first lanes, whether it is not 0.
    pub fn holds(&mut self, id: NodeId, count: usize) -> Bits {
        let lanes = self.value(id, count);
        self.circuit.nonzero(&lanes)
    }

    /// The first lanes of a node.
    pub fn value(&mut self, id: NodeId, count: usize) -> Lanes {
        self.at(id, &Vec::from_iter(0..count))
    }

    /// The lanes with these numbers.
    fn at(&mut self, id: NodeId, lanes: &[usize]) -> Lanes {
        let key = (id, lanes.to_vec());
        if !self.values.contains_key(&key) {
            let value = if lanes.is_empty() {
                Lanes::new()
            } else {
                self.compute(id, lanes)
            };
            self.values.insert(key.clone(), value);
        }
        self.values[&key].clone()
    }

    fn compute(&mut self, id: NodeId, lanes: &[usize]) -> Lanes {
        let element = self.element(id);
        let size = element.bits() as usize;
        let each = |lane: &dyn Fn(usize) -> Bits| lanes.iter().map(|&k| lane(k)).collect();
        let all = |bits: &[Bit]| vec![slice(bits, 0, size); lanes.len()];
        let operand = |index: usize, k| {
            let first = if self.meaning.parameters[index].scalar {
                0
            } else {
                k * size
            };
            slice(&self.operands[index], first, size)
        };
        match self.meaning.node(id).expr {
            Expr::Operand(index) => each(&|k| operand(index.into(), k)),
            Expr::Gather(first) => each(&|k| operand(usize::from(first) + k, k)),
            Expr::Constant(bits) if element == DataType::Word => all(&constant(bits.into(), 32)),
            Expr::Constant(bits) => all(&constant(bits.into(), size)),
            Expr::Lane => each(&|k| constant(k as u128, size)),
            Expr::Cycle => all(&wires(Signal::Cycle, 0, 64)),
            Expr::Fetching => all(&wires(Signal::Fetching, 0, 1)),
            Expr::Flags(flag) => all(&wires(Signal::Flags(flag), 0, MOST_SEQUENCERS.into())),
            Expr::ReturnAddress => all(&self.return_address),
            Expr::Response => self.response(size, lanes),
            Expr::Unary(op, a) => {
                let a = self.at(a, lanes);
                self.circuit.unary(op, element, &a)
            }
            Expr::Binary(op, a, b) => {
                let [a, b] = [a, b].map(|it| self.at(it, lanes));
                self.circuit.binary(op, element, &a, &b)
            }
            Expr::Compare(op, a, b) => {
                let (compared, [a, b]) = (self.element(a), [a, b].map(|it| self.at(it, lanes)));
                let flags = self.circuit.compare(op, compared, &a, &b).into_iter();
                flags.map(|it| resized(&[it], size, false)).collect()
            }
            Expr::Select(condition, a, b) => {
                let condition = self.at(condition, lanes);
                let [a, b] = [(a, true), (b, false)]
                    .map(|(id, holds)| self.side(id, lanes, &condition, holds));
                self.circuit.select(&condition, &a, &b)
            }
            Expr::Convert(a) => {
                let (from, a) = (self.element(a), self.at(a, lanes));
                self.circuit.convert(from, element, &a)
            }
            Expr::Reduce(op, a) => {
                let vector = self.value(a, self.lanes(a));
                all(&self.circuit.reduce(op, element, vector))
            }
            Expr::Extract(vector, index) => {
                let (vector, index) = (
                    self.value(vector, self.lanes(vector)),
                    self.at(index, lanes),
                );
                self.circuit.extract(&vector, &index)
            }
        }
    }

    /// One side of a choice. It is computed only in the lanes that may take it, and is 0 in the others.
    fn side(&mut self, id: NodeId, lanes: &[usize], condition: &[Bits], holds: bool) -> Lanes {
        let may_take = |condition: &Bits| value_of(condition).is_none_or(|it| (it != 0) == holds);
        let taking = lanes.iter().zip(condition).filter(|it| may_take(it.1));
        let mut computed = self
            .at(id, &Vec::from_iter(taking.map(|it| *it.0)))
            .into_iter();
        let zero = vec![ZERO; self.element(id).bits() as usize];
        let lane = |it| {
            may_take(it)
                .then(|| computed.next())
                .flatten()
                .unwrap_or_else(|| zero.clone())
        };
        condition.iter().map(lane).collect()
    }

    fn response(&mut self, size: usize, lanes: &[usize]) -> Lanes {
        let whole = match self.meaning.action {
            Behaviour::Load(_) => wires(Signal::Loaded, 0, 8 * self.data_type.bytes() as usize),
            Behaviour::Ticket { .. } => wires(Signal::Ticket, 0, 32),
            _ => wires(Signal::Answer, 0, 32),
        };
        let loaded = Lanes::from_iter(lanes.iter().map(|k| slice(&whole, k * size % 128, size)));
        match self.meaning.access().and_then(|it| it.guard) {
            // Memory gives 0 where nothing is loaded, which is enough for one lane.
            Some(guard) if lanes != [0] || self.data_type.lanes() > 1 => {
                let guard = self.at(guard, lanes);
                self.circuit
                    .select(&guard, &loaded, &vec![vec![ZERO; size]; lanes.len()])
            }
            _ => loaded,
        }
    }

    /// Whether computing a node's first lanes divides by 0.
    pub fn divides_by_zero(&mut self, id: NodeId, count: usize) -> Bit {
        let lanes = self.fault(id, count);
        self.circuit.any(&lanes)
    }

    /// A bit for each lane. As in the simulator, what is not chosen cannot fault.
    fn fault(&mut self, id: NodeId, count: usize) -> Bits {
        if let Some(known) = self.faults.get(&(id, count)) {
            return known.clone();
        }
        let is_clear = |bits: &Bits| bits.iter().all(|&it| it == ZERO);
        let as_lanes =
            |bits: &Bits| Lanes::from_iter(bits.iter().map(|&it| resized(&[it], 8, false)));
        let as_bits = |lanes: Lanes| Bits::from_iter(lanes.iter().map(|it| it[0]));
        let causes: Vec<Bits> = match self.meaning.node(id).expr {
            Expr::Binary(BinaryOp::Div | BinaryOp::Rem, a, b) if !self.element(id).is_float() => {
                let is_zero = self.holds(b, count).into_iter().map(|it| !it).collect();
                vec![self.fault(a, count), self.fault(b, count), is_zero]
            }
            Expr::Select(condition, a, b) => {
                let ([a, b], own) = (
                    [a, b].map(|it| self.fault(it, count)),
                    self.fault(condition, count),
                );
                let condition = self.value(condition, count);
                vec![
                    own,
                    as_bits(
                        self.circuit
                            .select(&condition, &as_lanes(&a), &as_lanes(&b)),
                    ),
                ]
            }
            Expr::Reduce(_, a) => vec![vec![self.divides_by_zero(a, self.lanes(a)); count]],
            Expr::Extract(vector, index) => {
                let (lanes, own) = (
                    self.fault(vector, self.lanes(vector)),
                    self.fault(index, count),
                );
                match is_clear(&lanes) {
                    true => vec![own],
                    false => {
                        let index = self.value(index, count);
                        vec![
                            own,
                            as_bits(self.circuit.extract(&as_lanes(&lanes), &index)),
                        ]
                    }
                }
            }
            expr => expr.children().map(|it| self.fault(it, count)).collect(),
        };
        let either = |all: Bits, cause: Bits| self.circuit.logic(BinaryOp::Or, &all, &cause);
        let fault = causes.into_iter().fold(vec![ZERO; count], either);
        self.faults.insert((id, count), fault.clone());
        fault
    }
}
