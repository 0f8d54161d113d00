//! Finds the tile's operations that put scalars into lanes or take one out, whatever their meanings
//! look like.
//!
//! Once its immediates are fixed, such an operation makes each bit of its result an *or* of constants
//! and of bits of its operands. That is read off its meaning. A function of this kind is known
//! wholly from its values at 0 and at each single bit, so trying those proves what it does.

use bowyer_ir::{Cost, Lanes};
use bowyer_machine::lir::{Alternative, Operand};
use bowyer_model::{BinaryOp, DataType, Expr, Opcode, OperandKind, Operation, Target};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::LazyCell;

/// With more operands than this that are not inputs, there are too many immediates to try.
const MOST_FIXED: usize = 2;

/// An operation with immediates for all its operands but the inputs.
#[derive(Clone)]
pub struct LaneMove {
    opcode: Opcode,
    data_type: DataType,
    slots: Vec<Slot>,
    pub cost: Cost,
}

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Input(usize),
    Number(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Wanted {
    /// A scalar in the lanes whose bits this mask has, and zeros in the others.
    Place(u16),
    /// The *or* of two vectors.
    Join,
    /// A scalar for each lane.
    Gather,
    /// One lane, extended with zeros.
    Take(u8),
}

/// Each is looked for when it is first asked for.
pub struct LaneMoves<'t> {
    target: &'t Target,
    found: FxHashMap<(Wanted, Lanes), Option<LaneMove>>,
}

impl LaneMove {
    pub fn on(&self, inputs: &[Operand]) -> Alternative {
        let operand = |slot: &Slot| match *slot {
            Slot::Input(index) => inputs[index],
            Slot::Number(number) => Operand::Immediate(number),
        };
        Alternative {
            opcode: self.opcode,
            data_type: self.data_type,
            operands: self.slots.iter().map(operand).collect(),
        }
    }
}

impl<'t> LaneMoves<'t> {
    pub fn new(target: &'t Target) -> Self {
        let found = FxHashMap::default();
        LaneMoves { target, found }
    }

    pub fn placer(&mut self, shape: Lanes, mask: u16) -> Option<LaneMove> {
        self.find(Wanted::Place(mask), shape)
    }

    pub fn joiner(&mut self, shape: Lanes) -> Option<LaneMove> {
        self.find(Wanted::Join, shape)
    }

    pub fn gatherer(&mut self, shape: Lanes) -> Option<LaneMove> {
        self.find(Wanted::Gather, shape)
    }

    pub fn taker(&mut self, shape: Lanes, lane: u8) -> Option<LaneMove> {
        self.find(Wanted::Take(lane), shape)
    }

    /// An instruction that gives a constant of this type from an immediate for each lane.
    pub fn constant(&self, bits: u128, wanted: DataType) -> Option<Alternative> {
        let (target, isa) = (self.target, &self.target.isa);
        let at_type = |opcode: Opcode, data_type: DataType| {
            let operation = isa.operation(opcode);
            let result = operation.result_type(data_type);
            let takes_number =
                |it: &OperandKind| matches!(it, OperandKind::Any | OperandKind::Immediate);
            let shape = Lanes::new(result.lanes(), result.bits()).filter(|it| {
                usize::from(it.count) == operation.operands.len()
                    && result.bytes() == wanted.bytes()
                    && operation.operands.iter().all(takes_number)
                    && target.placements(opcode, data_type).next().is_some()
            })?;
            let lanes = (0..shape.count).map(|k| Operand::Immediate(shape.get(bits, k) as u32));
            let orders = [lanes.clone().collect(), lanes.rev().collect()];
            let mut forms = orders.into_iter().map(|operands| Alternative {
                opcode,
                data_type,
                operands,
            });
            forms.find(|it| it.constant(isa) == Some(bits) && it.can_fit_bundle(target))
        };
        let mut opcodes = isa.opcodes().filter(|&it| !isa.operation(it).listings_only);
        opcodes.find_map(|it| {
            isa.operation(it)
                .types
                .iter()
                .find_map(|&ty| at_type(it, ty))
        })
    }

    fn find(&mut self, wanted: Wanted, shape: Lanes) -> Option<LaneMove> {
        let target = self.target;
        let search = || {
            let forms = target.isa.opcodes().flat_map(|opcode| {
                let operation = target.isa.operation(opcode);
                let candidates = LazyCell::new(move || arrangements(operation, wanted, shape));
                let is_sized = move |it: &&DataType| {
                    operation.result_type(**it).bytes() == wanted.result_bytes(shape)
                };
                operation
                    .types
                    .iter()
                    .filter(is_sized)
                    .filter_map(move |&data_type| {
                        let cost = Cost::of_placements(target.placements(opcode, data_type))?;
                        let slots = (candidates.iter())
                            .find(|it| does(operation, data_type, it, wanted, shape))?;
                        Some(LaneMove {
                            cost,
                            opcode,
                            data_type,
                            slots: slots.clone(),
                        })
                    })
            });
            forms.min_by(|a, b| {
                (a.cost.work.cmp(&b.cost.work)).then(a.cost.interval.total_cmp(&b.cost.interval))
            })
        };
        self.found
            .entry((wanted, shape))
            .or_insert_with(search)
            .clone()
    }
}

impl Wanted {
    fn result_bytes(self, shape: Lanes) -> u32 {
        match self {
            Wanted::Take(_) => 4,
            _ => shape.total_bits() / 8,
        }
    }

    /// How many inputs there are, and the bits of each.
    fn inputs(self, shape: Lanes) -> (usize, u32) {
        match self {
            Wanted::Place(_) => (1, 32),
            Wanted::Join => (2, shape.total_bits()),
            Wanted::Gather => (shape.count.into(), 32),
            Wanted::Take(_) => (1, shape.total_bits()),
        }
    }

    fn result(self, shape: Lanes, inputs: &[u128]) -> u128 {
        match self {
            Wanted::Place(mask) => {
                shape.pack((0..16).map(|k| u64::from(mask >> k & 1) * inputs[0] as u64))
            }
            Wanted::Join => inputs[0] | inputs[1],
            Wanted::Gather => shape.pack(inputs.iter().map(|&it| it as u64)),
            Wanted::Take(lane) => shape.get(inputs[0], lane).into(),
        }
    }

    /// The immediates that are worth trying.
    fn numbers(self, shape: Lanes) -> [u32; 4] {
        let (lane, mask) = match self {
            Wanted::Place(mask) => (mask.trailing_zeros(), mask.into()),
            Wanted::Take(lane) => (lane.into(), 1 << lane),
            _ => (0, u32::MAX),
        };
        [0, mask, lane, lane * u32::from(shape.bits)]
    }
}

/// The ways to give the operation the inputs, in order or reversed, and immediates.
fn arrangements(operation: &Operation, wanted: Wanted, shape: Lanes) -> Vec<Vec<Slot>> {
    let (count, kinds) = (wanted.inputs(shape).0, &operation.operands);
    let is_plain = kinds
        .iter()
        .all(|it| matches!(it, OperandKind::Any | OperandKind::Immediate))
        && operation.meaning.computation().is_some()
        && !operation.listings_only;
    if !is_plain || !(count..=count + MOST_FIXED).contains(&kinds.len()) {
        return Vec::new();
    }
    let mut all = vec![(Vec::new(), 0)];
    for &kind in kinds.iter() {
        let extend = |(slots, inputs): (Vec<Slot>, usize)| {
            let has_room = slots.len() - inputs < kinds.len() - count;
            let numbers = wanted.numbers(shape).into_iter().filter(move |_| has_room);
            let input = (kind == OperandKind::Any && inputs < count)
                .then_some((Slot::Input(inputs), inputs + 1));
            let next = numbers
                .map(move |it| (Slot::Number(it), inputs))
                .chain(input);
            next.map(move |(slot, inputs)| ([&slots[..], &[slot]].concat(), inputs))
        };
        all = all.into_iter().flat_map(extend).collect();
    }
    let reverse = |slot: &Slot| match *slot {
        Slot::Input(index) => Slot::Input(count - 1 - index),
        number => number,
    };
    let routing = all
        .into_iter()
        .map(|it| it.0)
        .filter(|slots| only_routes(operation, slots));
    let both = routing.flat_map(|slots| [slots.iter().map(reverse).collect(), slots]);
    both.rev().collect()
}

/// Whether each bit of the result is an *or* of constants and of bits of the inputs.
fn only_routes(operation: &Operation, slots: &[Slot]) -> bool {
    #[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
    enum Kind {
        Fixed,
        Routed,
        Computed,
    }
    let mut kinds: Vec<Kind> = Vec::new();
    for node in operation.meaning.nodes.iter() {
        let of = |id: u16| kinds[usize::from(id)];
        let worst = node.expr.children().map(of).max().unwrap_or(Kind::Fixed);
        let is_float = |id: u16| {
            let element = operation.meaning.node(id).element;
            operation
                .types
                .iter()
                .any(|&own| element.resolve(own).is_float())
        };
        let routes = match node.expr {
            Expr::Binary(BinaryOp::Or, ..) => true,
            Expr::Convert(a) => !is_float(a) && !is_float(kinds.len() as u16),
            Expr::Binary(BinaryOp::And, a, b) => of(a).min(of(b)) == Kind::Fixed,
            Expr::Binary(BinaryOp::Shl | BinaryOp::Shr, _, fixed)
            | Expr::Extract(_, fixed)
            | Expr::Select(fixed, ..) => of(fixed) == Kind::Fixed,
            _ => false,
        };
        kinds.push(match node.expr {
            Expr::Operand(index) if matches!(slots[usize::from(index)], Slot::Input(_)) => {
                Kind::Routed
            }
            Expr::Gather(_) => Kind::Routed,
            _ if routes || worst == Kind::Fixed => worst,
            _ => Kind::Computed,
        });
    }
    kinds[usize::from(operation.meaning.results[0].value)] == Kind::Routed
}

fn does(
    operation: &Operation,
    data_type: DataType,
    slots: &[Slot],
    wanted: Wanted,
    shape: Lanes,
) -> bool {
    let (count, bits) = wanted.inputs(shape);
    let agrees = |set: Option<(usize, u32)>| {
        let mut inputs: SmallVec<[u128; 4]> = smallvec::smallvec![0; count];
        set.into_iter()
            .for_each(|(index, bit)| inputs[index] = 1 << bit);
        let contents = slots
            .iter()
            .enumerate()
            .map(|(position, slot)| match *slot {
                Slot::Input(index) => Some(inputs[index]),
                Slot::Number(number) => Some(operation.immediate(data_type, position, number)),
            });
        let contents: SmallVec<[_; 4]> = contents.collect();
        operation.compute(data_type, &contents) == Some(Ok(Some(wanted.result(shape, &inputs))))
    };
    let singles = (0..bits).flat_map(|bit| (0..count).map(move |index| Some((index, bit))));
    singles.chain([None]).all(agrees)
}
