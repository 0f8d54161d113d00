//! Builds a cone and an instruction's meaning as circuits on the same leaves, to prove them equal.

use super::bindings::Binding;
use super::cone::{Arg, Cone, Goal, Leaf};
use super::forms::{Form, Role};

use crate::prove::{Bit, Netlist, Word, constant, resize};
use bowyer_ir::{Binary, Op, Type, VectorOp};
use bowyer_model::{DataType, Expr, NodeId, Operator};
use rustc_hash::FxHashMap;

/// Whether the instruction is proved to meet the cone's goal, with a binding for each slot.
pub fn prove(cone: &Cone, form: &Form, bindings: &[Binding], steps: &mut usize) -> bool {
    let mut netlist = Netlist::new();
    let leaves = Vec::from_iter(cone.leaves.iter().map(|&it| leaf(&mut netlist, it)));
    let contents = |(slot, binding): (_, &Binding)| match *binding {
        Binding::Leaf(index) => resize(&leaves[usize::from(index)], 128, false),
        Binding::Constant(number) => constant(form.contents(slot, number) as i128, 128),
    };
    let slots = form.slots.iter().zip(bindings).map(contents).collect();
    let Some(wanted) = cone_circuit(&mut netlist, cone, &leaves) else {
        return false;
    };
    let mut circuit = MeaningCircuit {
        netlist: &mut netlist,
        form,
        slots,
        lanes: FxHashMap::default(),
    };
    let Some(given) = circuit.register() else {
        return false;
    };
    let bits = cone.goal_bits() as usize;
    let [wanted, given] = [wanted, given].map(|word| resize(&word, bits, false));
    let lane = if form.result_type.lanes() > 1 {
        form.result_type.bits() as usize
    } else {
        bits
    };
    (wanted.chunks(lane).zip(given.chunks(lane))).all(|(a, b)| netlist.proves_equal(a, b, steps))
}

fn leaf(netlist: &mut Netlist, Leaf { ty, range }: Leaf) -> Word {
    if !matches!(ty, Type::I32 | Type::I64) {
        return (0..ty.bits()).map(|_| netlist.unknown()).collect();
    }
    let bounds = [range.min.into(), range.max.into()];
    netlist.bounded(ty.bits() as usize, bounds, |netlist, k| {
        match (range.possible >> k & 1, range.certain >> k & 1) {
            (1, 0) => netlist.unknown(),
            (_, bit) => Bit::from(bit == 1),
        }
    })
}

fn cone_circuit(netlist: &mut Netlist, cone: &Cone, leaves: &[Word]) -> Option<Word> {
    let mut results: Vec<Word> = Vec::new();
    for step in &cone.steps {
        let read = |&arg: &Arg| match arg {
            Arg::Leaf(index) => leaves[usize::from(index)].clone(),
            Arg::Step(index) => results[usize::from(index)].clone(),
            Arg::Constant(ty, bits) => constant(bits.into(), ty.bits() as usize),
        };
        let args = Vec::from_iter(step.args.iter().map(read));
        results.push(operation(
            netlist,
            &step.op,
            &args,
            cone.type_of(step.args[0]),
            step.ty,
        )?);
    }
    let result = results.pop()?;
    Some(match cone.goal {
        Goal::Branch { if_zero: true } => vec![!netlist.any(&result)],
        Goal::Branch { if_zero: false } => vec![netlist.any(&result)],
        _ => result,
    })
}

fn operation(netlist: &mut Netlist, op: &Op, args: &[Word], from: Type, to: Type) -> Option<Word> {
    let (a, width) = (&args[0], to.bits() as usize);
    let lane_bits = |ty: Type| {
        ty.lanes()
            .map_or(ty.bits() as usize, |lanes| lanes.bits.into())
    };
    Some(match *op {
        Op::Unary(op) => {
            let lanes = a
                .chunks(lane_bits(to))
                .map(|it| netlist.unary(op.operator(), false, it));
            lanes.collect::<Option<Vec<_>>>()?.concat()
        }
        Op::Binary(op) => resize(&binary(netlist, op, a, &args[1])?, width, false),
        Op::Extend { signed, bits } => resize(&a[..bits.into()], width, signed),
        Op::Convert { signed } => resize(a, width, signed),
        Op::Bitcast => resize(a, width, false),
        Op::Select => {
            let [then, otherwise] = [1, 2].map(|side| resize(&args[side], width, false));
            let condition = netlist.any(a);
            netlist.choose(condition, &then, &otherwise)
        }
        Op::Vector(ref op) => {
            let (from, to) = (lane_bits(from), lane_bits(to));
            let lanes = Vec::from_iter(args.iter().flat_map(|it| it.chunks(from)));
            let lane = |k| {
                Some(resize(
                    &vector_lane(netlist, op, args, &lanes, k)?,
                    to,
                    is_signed(op),
                ))
            };
            (0..width / to)
                .map(lane)
                .collect::<Option<Vec<_>>>()?
                .concat()
        }
        _ => return None,
    })
}

/// Whether the operation extends a lane of its result by the sign.
fn is_signed(op: &VectorOp) -> bool {
    match *op {
        VectorOp::Widen { signed, .. } => signed,
        VectorOp::Reduce(op) => op.is_signed(),
        _ => false,
    }
}

/// Lane `k` of the result, not yet at its width. `lanes` has those of all operands in turn.
fn vector_lane(
    netlist: &mut Netlist,
    op: &VectorOp,
    args: &[Word],
    lanes: &[&[Bit]],
    k: usize,
) -> Option<Word> {
    let count = args[0].len() / lanes[0].len();
    let lane = |index: usize| Some(lanes[index].to_vec());
    match *op {
        VectorOp::Splat => lane(0),
        VectorOp::Insert(at) if usize::from(at) == k => Some(args[1].clone()),
        VectorOp::Build | VectorOp::Insert(_) | VectorOp::Narrow => lane(k),
        VectorOp::Extract(first) | VectorOp::Widen { first, .. } => lane(usize::from(first) + k),
        VectorOp::Shuffle(ref picks) => lane(picks[k].into()),
        VectorOp::Binary(op) => binary(netlist, op, lanes[k], lanes[count + k]),
        VectorOp::Select => {
            let condition = netlist.any(lanes[k]);
            Some(netlist.choose(condition, lanes[count + k], lanes[2 * count + k]))
        }
        VectorOp::Permute => Some(netlist.pick(
            (0..count).map(lane).collect::<Option<_>>()?,
            lanes[count + k],
        )),
        VectorOp::Reduce(op) => {
            (lanes[1..].iter()).try_fold(lane(0)?, |total, it| binary(netlist, op, &total, it))
        }
        VectorOp::Float(_) => None,
    }
}

/// A comparison gives one bit.
fn binary(netlist: &mut Netlist, op: Binary, a: &[Bit], b: &[Bit]) -> Option<Word> {
    match op.operator() {
        (Operator::Binary(op), signed) => netlist.binary(op, signed, a, b),
        (Operator::Compare(it), signed) => Some(vec![netlist.compare(it, signed, a, b)]),
        _ => None,
    }
}

struct MeaningCircuit<'a> {
    netlist: &'a mut Netlist,
    form: &'a Form<'a>,
    /// Each as a whole register.
    slots: Vec<Word>,
    lanes: FxHashMap<(NodeId, u32), Word>,
}

impl MeaningCircuit<'_> {
    /// The register that the instruction gives or stores, or whether it branches.
    fn register(&mut self) -> Option<Word> {
        let Form {
            node,
            result_type,
            role,
            ..
        } = *self.form;
        let first = self.lane(node, 0)?;
        Some(match result_type.lanes() {
            _ if role == Role::Branches => vec![self.netlist.any(&first)],
            1 => resize(&first, first.len().max(32), result_type.is_signed()),
            count => (0..count)
                .map(|k| self.lane(node, k))
                .collect::<Option<Vec<_>>>()?
                .concat(),
        })
    }

    fn element(&self, id: NodeId) -> DataType {
        self.form
            .operation
            .meaning
            .node(id)
            .element
            .resolve(self.form.data_type)
    }

    fn all_lanes(&mut self, id: NodeId) -> Option<Vec<Word>> {
        let count = self
            .form
            .operation
            .meaning
            .node(id)
            .lanes
            .resolve(self.form.data_type);
        (0..count).map(|k| self.lane(id, k)).collect()
    }

    fn input(&self, operand: Option<u8>, width: usize, k: u32) -> Option<Word> {
        let index = self
            .form
            .slots
            .iter()
            .position(|slot| slot.operand == operand)?;
        let parameters = &self.form.operation.meaning.parameters;
        let is_scalar = operand.is_some_and(|it| parameters[usize::from(it)].scalar);
        let lane = self.slots[index]
            .chunks(width)
            .nth(if is_scalar { 0 } else { k as usize });
        lane.map(<[Bit]>::to_vec)
    }

    fn lane(&mut self, id: NodeId, k: u32) -> Option<Word> {
        if let Some(known) = self.lanes.get(&(id, k)) {
            return Some(known.clone());
        }
        let word = self.build(id, k)?;
        self.lanes.insert((id, k), word.clone());
        Some(word)
    }

    fn build(&mut self, id: NodeId, k: u32) -> Option<Word> {
        let (width, signed) = (
            self.element(id).bits() as usize,
            self.element(id).is_signed(),
        );
        let expr = self.form.operation.meaning.node(id).expr;
        Some(match expr {
            Expr::Operand(index) => self.input(Some(index), width, k)?,
            Expr::Gather(first) => self.input(Some(first + k as u8), width, k)?,
            Expr::Response => self.input(None, width, k)?,
            Expr::Constant(bits) => constant(bits.into(), width),
            Expr::Lane => constant(k.into(), width),
            Expr::Unary(op, a) => {
                let a = self.lane(a, k)?;
                self.netlist.unary(op, signed, &a)?
            }
            Expr::Binary(op, a, b) => {
                let (a, b) = (self.lane(a, k)?, self.lane(b, k)?);
                self.netlist.binary(op, signed, &a, &b)?
            }
            Expr::Compare(comparison, a, b) => {
                let (signed, a, b) = (
                    self.element(a).is_signed(),
                    self.lane(a, k)?,
                    self.lane(b, k)?,
                );
                resize(
                    &[self.netlist.compare(comparison, signed, &a, &b)],
                    width,
                    false,
                )
            }
            Expr::Select(condition, a, b) => {
                let (condition, a, b) =
                    (self.lane(condition, k)?, self.lane(a, k)?, self.lane(b, k)?);
                let condition = self.netlist.any(&condition);
                self.netlist.choose(condition, &a, &b)
            }
            Expr::Convert(a) => resize(&self.lane(a, k)?, width, self.element(a).is_signed()),
            Expr::Reduce(op, a) => {
                let lanes = self.all_lanes(a)?;
                let combine = |total: Word, it: &Word| self.netlist.binary(op, signed, &total, it);
                lanes[1..].iter().try_fold(lanes[0].clone(), combine)?
            }
            Expr::Extract(vector, index) => {
                let (lanes, index) = (self.all_lanes(vector)?, self.lane(index, k)?);
                self.netlist.pick(lanes, &index)
            }
            Expr::Cycle | Expr::Fetching | Expr::Flags(_) | Expr::ReturnAddress => return None,
        })
    }
}
