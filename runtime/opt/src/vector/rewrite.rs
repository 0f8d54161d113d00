//! Adds operations to the lane graph, in forms that suit narrow lanes.

use super::graph::{Graph, Kind, Node, NodeId, bits_to_hold};
use super::machine::Machine;
use crate::analysis::range::Range;
use bowyer_ir::Binary::{self, *};
use bowyer_ir::{Block, Function, Inst, Location, Op, Operand, Type, VectorOp};

pub type Place = (Block, Location);

/// Whether a vector can do it for each lane, and it cannot fault.
pub fn is_lanewise(inst: &Inst, function: &Function) -> bool {
    let computes = match inst.op {
        Op::Binary(op) if op.is_division() => inst.args[1].as_const().is_some_and(|it| it != 0),
        Op::Binary(_)
        | Op::Unary(_)
        | Op::Float(_)
        | Op::Select
        | Op::Extend { .. }
        | Op::Convert { .. }
        | Op::Bitcast => true,
        _ => false,
    };
    computes
        && inst.args.iter().all(|&it| function.type_of(it).is_scalar())
        && function.values[inst.results[0]].is_scalar()
}

pub fn add(graph: &mut Graph, mut node: Node, machine: Machine) -> NodeId {
    let place = (node.block, node.location);
    let rewritten = match (&node.kind, &node.args[..]) {
        (Kind::Op(Op::Copy), &[only]) => Some(only),
        _ if node.ty != Type::I32 || machine.size == 0 => None,
        (Kind::Op(Op::Binary(MaxS)), &[a, b]) => {
            let magnitude = [(a, b), (b, a)]
                .into_iter()
                .find(|&(x, negated)| is_negation(graph, negated, x));
            magnitude.and_then(|(x, _)| {
                node.range = at_least_zero(graph.nodes[x].range).unwrap_or(node.range);
                absolute_difference(graph, x, place)
            })
        }
        (&Kind::Op(Op::Binary(op @ (DivS | DivU))), &[a, b]) => {
            let divisor = graph.nodes[b]
                .constant()
                .filter(|it| (2..1 << 30).contains(it));
            divisor.and_then(|it| quotient(graph, op, a, it, place, machine))
        }
        _ => None,
    };
    if let (None, Kind::Op(op)) = (rewritten, &node.kind) {
        // The rewritten operands may have tighter ranges than the scalars had.
        let derived = Range::of_result(op, node.ty, |index| graph.nodes[node.args[index]].range);
        node.range = node.range.satisfying(Eq, derived);
    }
    rewritten.unwrap_or_else(|| graph.nodes.push(node))
}

fn as_binary(graph: &Graph, node: NodeId, wanted: Binary) -> Option<[NodeId; 2]> {
    let node = &graph.nodes[node];
    matches!(node.kind, Kind::Op(Op::Binary(op)) if op == wanted)
        .then(|| [node.args[0], node.args[1]])
}

fn is_negation(graph: &Graph, negated: NodeId, x: NodeId) -> bool {
    as_binary(graph, negated, Sub).is_some_and(|[a, b]| {
        b == x && graph.nodes[a].constant() == Some(0) || as_binary(graph, x, Sub) == Some([b, a])
    })
}

/// The range of the magnitudes, unless one of them wraps.
fn at_least_zero(range: Range) -> Option<Range> {
    let most = range.max.max(-range.min);
    let [zero, most] = [0, u64::try_from(most).ok().filter(|&it| it < 1 << 31)?]
        .map(|it| Range::constant(Type::I32, it));
    Some(
        Range::full(Type::I32)
            .satisfying(GeS, zero)
            .satisfying(LeS, most),
    )
}

/// The greater less the lesser needs no bit for a sign.
fn absolute_difference(graph: &mut Graph, difference: NodeId, place: Place) -> Option<NodeId> {
    let sides = as_binary(graph, difference, Sub)?;
    (bits_to_hold(
        graph.nodes[sides[0]]
            .range
            .union(graph.nodes[sides[1]].range),
    ) <= 16)
        .then_some(())?;
    let ends = [MaxS, MinS].map(|op| graph.operation(Op::Binary(op), &sides, place));
    let distance = graph.operation(Op::Binary(Sub), &ends, place);
    graph.nodes[distance].range = at_least_zero(graph.nodes[difference].range)?;
    Some(distance)
}

/// By shifts or by a product that cannot wrap, on a tile that does not divide vectors.
fn quotient(
    graph: &mut Graph,
    op: Binary,
    x: NodeId,
    divisor: u64,
    place: Place,
    machine: Machine,
) -> Option<NodeId> {
    let (words, range) = (machine.shape(4).into(), graph.nodes[x].range);
    if machine.is_single(Op::Vector(VectorOp::Binary(op)), &[words; 2], words) {
        return None;
    } else if op == DivS && divisor.is_power_of_two() {
        let sign = graph.with_constant(
            ShrS,
            x,
            (bits_to_hold(range) - u32::from(range.min < 0)).into(),
            place,
        );
        let rounding = graph.with_constant(And, sign, divisor - 1, place);
        let rounded = graph.operation(Op::Binary(Add), &[x, rounding], place);
        return Some(graph.with_constant(ShrS, rounded, divisor.ilog2().into(), place));
    }
    let most = u64::try_from(range.max).ok().filter(|_| range.min >= 0)?;
    let reciprocals = (1..32).map(|shift| (shift, (1u64 << shift).div_ceil(divisor)));
    let mut exact = reciprocals
        .filter(|&(shift, factor)| (factor * divisor - (1 << shift)) * most < 1 << shift);
    let (shift, factor) = exact
        .next()
        .filter(|&(_, factor)| factor * most < 1 << 31)?;
    let product = graph.with_constant(Mul, x, factor, place);
    Some(graph.with_constant(ShrU, product, shift, place))
}

impl Graph {
    /// An operation on integers or a choice, which has the type of its last operand or is a comparison.
    pub fn operation(&mut self, op: Op, args: &[NodeId], place: Place) -> NodeId {
        let last = &self.nodes[args[args.len() - 1]];
        let ty = if op.binary().is_some_and(Binary::is_comparison) {
            Type::I32
        } else {
            last.ty
        };
        let range = Range::of_result(&op, ty, |index| self.nodes[args[index]].range);
        let node = Node {
            args: args.into(),
            members: last.members,
            ..Node::new(Kind::Op(op), ty, range, place)
        };
        self.nodes.push(node)
    }

    pub fn low_word(&mut self, wide: NodeId, place: Place) -> NodeId {
        let op = Op::Convert { signed: true };
        let range = Range::of_result(&op, Type::I32, |_| self.nodes[wide].range);
        self.nodes.push(Node {
            args: [wide][..].into(),
            members: self.nodes[wide].members,
            ..Node::new(Kind::Op(op), Type::I32, range, place)
        })
    }

    pub fn with_constant(&mut self, op: Binary, a: NodeId, number: u64, place: Place) -> NodeId {
        let b = self.constant_like(a, Operand::constant(self.nodes[a].ty, number));
        self.operation(Op::Binary(op), &[a, b], place)
    }

    /// The constant in as many lanes as the other node has.
    pub fn constant_like(&mut self, other: NodeId, constant: Operand) -> NodeId {
        let Node {
            members,
            block,
            location,
            ..
        } = self.nodes[other];
        let Operand::Const(ty, bits) = constant else {
            unreachable!("it is a constant")
        };
        let kind = Kind::Uniform(std::iter::repeat_n(constant, members).collect());
        self.nodes.push(Node {
            members,
            ..Node::new(kind, ty, Range::constant(ty, bits), (block, location))
        })
    }
}
