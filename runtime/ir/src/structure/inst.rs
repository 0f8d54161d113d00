//! An instruction: an operation with its operands and results.

use crate::{Access, Footprint, FunctionId, Location, Op, Operand, Restrictions, Symbol, Value};
use smallvec::SmallVec;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    pub args: SmallVec<[Operand; 2]>,
    /// Only a call or an operation of the tile has more than one result.
    pub results: SmallVec<[Value; 1]>,
    pub location: Location,
    /// The memory that a load or a store may touch, which the last pass of `-O2` works out. It
    /// holds only within this block.
    pub footprint: Option<Arc<Footprint>>,
    /// For a load or a store. They hold only of the bytes that it touches in the source.
    pub restrictions: Restrictions,
}

/// The parts of a load or a store, guarded or not.
#[derive(Clone, Copy, Debug)]
pub struct MemoryOp {
    pub access: Access,
    pub guard: Option<Operand>,
    /// `None` for a load.
    pub stored: Option<Operand>,
    /// The base and the offset, which are the instruction's last two operands.
    pub address: [Operand; 2],
}

impl Inst {
    pub fn new(op: Op, args: &[Operand], result: Option<Value>, location: Location) -> Self {
        Self {
            op,
            args: args.into(),
            results: result.into_iter().collect(),
            location,
            footprint: None,
            restrictions: Restrictions::default(),
        }
    }

    pub fn result(&self) -> Option<Value> {
        self.results.first().copied()
    }

    pub fn memory_op(&self) -> Option<MemoryOp> {
        let (access, guard, stored) = match (&self.op, &self.args[..]) {
            (&Op::Load(access), _) => (access, None, None),
            (&Op::Store(access), &[value, ..]) => (access, None, Some(value)),
            (&Op::GuardedLoad(access), &[guard, ..]) => (access, Some(guard), None),
            (&Op::GuardedStore(access), &[guard, value, ..]) => (access, Some(guard), Some(value)),
            _ => return None,
        };
        let address = *self.args.last_chunk()?;
        Some(MemoryOp {
            access,
            guard,
            stored,
            address,
        })
    }

    /// Makes this instruction the given load or store. It keeps its result, and its restrictions
    /// unless it grows.
    pub fn set_memory_op(&mut self, parts: MemoryOp) {
        if (self.memory_op()).is_some_and(|old| (1..parts.access.bytes).contains(&old.access.bytes))
        {
            self.restrictions = Restrictions::default();
        }
        self.op = match (parts.guard, parts.stored) {
            (None, None) => Op::Load(parts.access),
            (None, Some(_)) => Op::Store(parts.access),
            (Some(_), None) => Op::GuardedLoad(parts.access),
            (Some(_), Some(_)) => Op::GuardedStore(parts.access),
        };
        let first = parts.guard.into_iter().chain(parts.stored);
        self.args = first.chain(parts.address).collect();
    }

    /// The symbol and the offset that an unguarded load or a store accesses, if both are fixed.
    pub fn fixed_address(&self) -> Option<(Symbol, i32)> {
        use Operand::{Address, Const};
        match (&self.op, &self.args[..]) {
            (
                Op::Load(_) | Op::Store(_),
                &[.., Address(symbol, offset), Const(_, more)]
                | &[.., Const(_, more), Address(symbol, offset)],
            ) => Some((symbol, offset.wrapping_add(more as i32))),
            _ => None,
        }
    }

    /// An instruction to replace this load, when the low bytes of `held` are those that it would read.
    pub fn reading(&self, held: Value) -> Self {
        let op = match self.memory_op().map(|parts| parts.access) {
            Some(Access {
                bytes: bytes @ (1 | 2),
                signed,
                ..
            }) => Op::Extend {
                signed,
                bits: bytes * 8,
            },
            _ => Op::Bitcast,
        };
        Self::new(op, &[held.into()], self.result(), self.location)
    }

    /// The function that this instruction calls directly.
    pub fn callee(&self) -> Option<FunctionId> {
        match (&self.op, self.args.first()) {
            (Op::Call, Some(&Operand::Address(Symbol::Function(callee), 0))) => Some(callee),
            _ => None,
        }
    }
}
