//! Constants in registers, and lanes taken from and put into vectors.
//!
//! Where the grammar has no better way, lanes pass through sixteen bytes of scratch memory.

use super::Selector;
use super::rules::in_lane;
use bowyer_ir::{self as ir, Lanes, Op, Symbol};
use bowyer_machine::lir::{Operand, Value};
use bowyer_model::{DataType, Operator};
use rustc_hash::FxHashMap;

const WHOLE: Lanes = Lanes { count: 4, bits: 32 };

#[derive(Default)]
pub struct Vectors {
    /// The words that are constant, though too wide for the IR to say so.
    known: FxHashMap<ir::Value, u128>,
    /// The insertions whose only user is the next one, which builds the vector for all of them.
    deferred: FxHashMap<ir::Value, Insertions>,
    in_scratch: Option<Operand>,
}

struct Insertions {
    base: ir::Operand,
    lanes: Vec<Option<ir::Operand>>,
}

impl Vectors {
    pub fn forget_scratch(&mut self) {
        self.in_scratch = None;
    }
}

pub fn unsigned(lanes: Lanes) -> DataType {
    DataType::Int {
        lanes: lanes.count,
        signed: false,
        bits: lanes.bits,
    }
}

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
        let whole = unsigned(WHOLE);
        let node = match (u32::try_from(bits), as_immediate(bits, whole)) {
            (Ok(number), _) => {
                self.add(Operator::Move, DataType::U32, &[Operand::Immediate(number)])
            }
            (_, Some(lane)) if self.forest.can_cover(Operator::Move, whole) => {
                self.add(Operator::Move, whole, &[Operand::Immediate(lane)])
            }
            _ => {
                let address = Operand::Immediate(self.layout.constant(bits));
                self.add(Operator::Load, whole, &[address])
            }
        };
        self.constants.insert(bits, node);
        node
    }

    /// A vector loaded from a constant global may turn out to serve as an immediate.
    pub(super) fn note_constant_load(&mut self, load: &ir::Inst, access: ir::Access) {
        if let [ir::Operand::Address(Symbol::Global(id), start), offset] = load.args[..]
            && let Some(offset) = offset.as_const()
            && let global = &self.around.program.globals[id]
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

    pub(super) fn extract(&mut self, word: ir::Operand, lanes: Lanes, lane: u8) -> Operand {
        let element = DataType::int(false, lanes.bits);
        if let Some(bits) = self.known(word) {
            let lane = element.to_register(bits >> (lane * lanes.bits));
            return Operand::Immediate(lane as u32);
        }
        let word = Operand::Value(self.register(word));
        let lowest = if lane == 0 {
            word
        } else if self.forest.can_cover(Operator::Lookup, unsigned(lanes)) {
            let inputs = [word, Operand::Immediate(lane.into())];
            self.node(Operator::Lookup, unsigned(lanes), &inputs)
        } else {
            if self.vectors.in_scratch.replace(word) != Some(word) {
                self.store_in_scratch(word, unsigned(WHOLE), 0);
            }
            let address = self.layout.scratch() + u32::from(lane) * element.bytes();
            return self.node(Operator::Load, element, &[Operand::Immediate(address)]);
        };
        self.node(Operator::Extend, element, &[lowest])
    }

    /// Gives no node if a later insertion will build the vector.
    pub(super) fn insert(&mut self, inst: &ir::Inst, lanes: Lanes, lane: u8) -> Operand {
        let (word, result) = (inst.args[0], inst.results[0]);
        let earlier = word
            .as_value()
            .and_then(|v| self.vectors.deferred.remove(&v));
        let mut chain = earlier.unwrap_or_else(|| Insertions {
            base: word,
            lanes: vec![None; lanes.count.into()],
        });
        chain.lanes[usize::from(lane)] = Some(inst.args[1]);
        if let Some((user, 0)) = self.uses[result].only_instruction()
            && matches!(user.op, Op::InsertLane(same, _) if same == lanes)
        {
            self.vectors.deferred.insert(result, chain);
            return Operand::Target;
        }
        if let Some(bits) = self.constant_vector(&chain, lanes) {
            self.vectors.known.insert(result, bits);
            return Operand::Value(self.constant(bits));
        }

        // Bits above a vector's last lane are 0, so setting every lane leaves nothing of the base.
        let complete = lanes.count.is_power_of_two() && chain.lanes.iter().all(Option::is_some);
        if let Some(first) = chain.lanes[0]
            && chain.lanes.iter().all(|&other| other == Some(first))
            && let Some(splat) = self.splat(first, lanes)
        {
            return splat;
        }
        let vector = unsigned(lanes);
        if !complete {
            let base = Operand::Value(self.register(chain.base));
            self.store_in_scratch(base, unsigned(WHOLE), 0);
        }
        for (k, scalar) in (0..).zip(chain.lanes) {
            if let Some(scalar) = scalar {
                let element = vector.element();
                self.store_in_scratch(self.scalar(scalar), element, k * element.bytes());
            }
        }
        self.vectors.forget_scratch();
        let address = Operand::Immediate(self.layout.scratch());
        let loaded = if complete { vector } else { unsigned(WHOLE) };
        self.node(Operator::Load, loaded, &[address])
    }

    fn splat(&mut self, scalar: ir::Operand, lanes: Lanes) -> Option<Operand> {
        let (vector, scalar) = (unsigned(lanes), Operand::Value(self.register(scalar)));
        if self.forest.can_cover(Operator::Splat, vector) {
            Some(self.node(Operator::Splat, vector, &[scalar]))
        } else if self.forest.can_cover(Operator::Lookup, vector) {
            Some(self.node(Operator::Lookup, vector, &[scalar, Operand::Immediate(0)]))
        } else {
            None
        }
    }

    fn constant_vector(&self, chain: &Insertions, lanes: Lanes) -> Option<u128> {
        let complete = chain.lanes.iter().all(Option::is_some);
        let mut word = if complete { 0 } else { self.known(chain.base)? };
        for (lane, scalar) in (0..).zip(&chain.lanes) {
            if let Some(scalar) = scalar {
                let inputs = [word, self.known(*scalar)?];
                word =
                    Op::InsertLane(lanes, lane).compute(ir::Type::Word, ir::Type::Word, &inputs)?;
            }
        }
        Some(word)
    }

    fn store_in_scratch(&mut self, value: Operand, data_type: DataType, offset: u32) {
        let address = Operand::Immediate(self.layout.scratch() + offset);
        let store = self.add(Operator::Store, data_type, &[value, address]);
        self.required.insert(store);
    }
}
