//! Operands, instructions and terminators.

use super::{Block, FrameId, FunctionId, GlobalId, Location, Value};
use crate::{Binary, FloatBinary, Footprint, Type, VectorOp};
use bowyer_model::DataType;
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operand {
    Value(Value),
    /// A bit pattern, zero-extended. To a [`TileOp`] it is an immediate, which fills every lane.
    Const(Type, u64),
    /// A symbol's address plus an offset: an `I32`.
    Address(Symbol, i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Global(GlobalId),
    /// A number other than 0, good only for calling and comparing.
    Function(FunctionId),
    Frame(FrameId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    pub op: Op,
    pub args: SmallVec<[Operand; 2]>,
    /// Only a call has more than one.
    pub results: SmallVec<[Value; 1]>,
    pub location: Location,
    /// Of a load or a store, from the last pass of `-O2`. It holds only within this block.
    pub footprint: Option<Arc<Footprint>>,
}

/// An operation. Its types are those of the instruction's operands and result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `[x]`: a `const` if `x` is not a value.
    Copy,
    /// `[a, b]`, both `I32` or both `I64`, shift counts too. A comparison gives an `I32`, 1 or 0.
    Binary(Binary),
    /// `[x]`: the low `bits` (8 or 16) of an `I32`, extended to 32 again.
    Extend { signed: bool, bits: u8 },
    /// `[condition, a, b]`: `a` if the `I32` condition is not 0.
    Select,
    /// `[a, b]`, both `F32` or both `F64`. A comparison gives an `I32`.
    Float(FloatBinary),
    /// `[x]`, to the result's type, keeping the number. Integers are extended or truncated; floats
    /// round to nearest, or towards zero to an integer. `signed` describes the integer side.
    Convert { signed: bool },
    /// `[x]`, to the result's type, keeping the bits: zero-extended or truncated.
    Bitcast,
    Vector(VectorOp),
    /// `[base, offset]`
    Load(Access),
    /// `[value, base, offset]`
    Store(Access),
    /// `[guard, base, offset]`: a load if the `I32` guard is not 0. Otherwise it cannot fault, and
    /// gives any value that a load of its kind could. Not for `I64` or `F64`.
    GuardedLoad(Access),
    /// `[guard, value, base, offset]`: a store if the `I32` guard is not 0. Not for `I64` or `F64`.
    GuardedStore(Access),
    /// `[size]`: the address of that many bytes, aligned to 16, which last until the function
    /// returns or restores an earlier stack mark.
    Alloca,
    /// `[]`: a stack mark.
    StackSave,
    /// `[mark]`
    StackRestore,
    /// `[callee, arguments..]`: direct if the callee is a function's address.
    Call,
    /// `[]`: `sync()`. No access or print moves across it, and fetches from common memory end first.
    Fence,
    /// The operands as the instruction set lists them. None is an `I64` or an `F64`.
    Tile(TileOp),
}

/// An access to local memory. It faults unless the address is a multiple of `bytes`, or of 4 for
/// an `I64` or an `F64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The value's size; or 1 or 2 for an `I32`; or any smaller power of two for a word. A
    /// vector of 2 bytes is accessed as an `I32` and bitcast.
    pub bytes: u8,
    /// Whether a load of 1 or 2 bytes into an `I32` extends the sign. Otherwise false.
    pub signed: bool,
    pub volatile: bool,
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

/// An operation of the tile, by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TileOp {
    pub name: Arc<str>,
    pub data_type: DataType,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Terminator {
    Jump(Edge),
    /// To `then` if the `I32` condition is not 0.
    Branch {
        condition: Operand,
        then: Edge,
        otherwise: Edge,
    },
    /// A branch of the tile. `args` leaves out the target. One that is always taken has no `next`.
    TileBranch {
        op: TileOp,
        args: Vec<Operand>,
        taken: Edge,
        next: Option<Edge>,
    },
    /// On an `I32` or an `I64`. The cases are distinct, zero-extended bit patterns.
    Switch {
        value: Operand,
        cases: Vec<(u64, Edge)>,
        default: Edge,
    },
    Return(Vec<Operand>),
    /// Ends the program from any function, with this `I32` as its result in place of the entry
    /// point's.
    Exit(Operand),
    /// Faults.
    Trap,
    /// Never reached by a correct program, so any code will do.
    #[default]
    Unreachable,
}

/// Several edges of one terminator may lead to the same block, with different arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub args: Vec<Operand>,
}

impl Operand {
    pub const ZERO: Self = Self::i32(0);

    pub const fn i32(number: i32) -> Self {
        Self::Const(Type::I32, number as u32 as u64)
    }

    /// The constant with as many of the low `bits` as the type has.
    pub fn constant(ty: Type, bits: u64) -> Self {
        Self::Const(ty, bits & u64::MAX >> 64u32.saturating_sub(ty.bits()))
    }

    pub fn type_in(self, values: &PrimaryMap<Value, Type>) -> Type {
        match self {
            Self::Value(value) => values[value],
            Self::Const(ty, _) => ty,
            Self::Address(..) => Type::I32,
        }
    }

    pub fn as_value(self) -> Option<Value> {
        match self {
            Self::Value(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_const(self) -> Option<u64> {
        match self {
            Self::Const(_, bits) => Some(bits),
            _ => None,
        }
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl Inst {
    pub fn new(op: Op, args: &[Operand], result: Option<Value>, location: Location) -> Self {
        Self {
            op,
            args: args.into(),
            results: result.into_iter().collect(),
            location,
            footprint: None,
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

    /// Makes this instruction the given load or store. It keeps its result.
    pub fn set_memory_op(&mut self, parts: MemoryOp) {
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

    /// What stands for this load if the low bytes of `held` are what memory holds.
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

impl Op {
    /// Whether this constant would mean something else than a value that holds it, because it
    /// would be an immediate: one of 32 bits, which fills every lane.
    pub fn needs_register_for(&self, constant: Operand) -> bool {
        let is_long = constant.as_const().is_some_and(|bits| bits >> 32 != 0);
        matches!(self, Op::Tile(op) if op.data_type.lanes() > 1 || is_long)
    }
}

impl Access {
    /// An ordinary access that extends no sign.
    pub const fn plain(bytes: u8) -> Self {
        Self {
            bytes,
            signed: false,
            volatile: false,
        }
    }
}

impl TileOp {
    pub fn new(name: &str, data_type: DataType) -> Self {
        Self {
            name: name.into(),
            data_type,
        }
    }
}

impl Edge {
    /// An edge without arguments.
    pub fn to(to: Block) -> Self {
        Self {
            to,
            args: Vec::new(),
        }
    }
}

impl Terminator {
    /// In the order of the fields.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = &Edge> {
        let (cases, pair): (&[_], _) = match self {
            Self::Jump(edge) => (&[], [Some(edge), None]),
            Self::Branch {
                then, otherwise, ..
            } => (&[], [Some(then), Some(otherwise)]),
            Self::TileBranch { taken, next, .. } => (&[], [Some(taken), next.as_ref()]),
            Self::Switch { cases, default, .. } => (cases, [Some(default), None]),
            _ => (&[], [None, None]),
        };
        cases
            .iter()
            .map(|(_, edge)| edge)
            .chain(pair.into_iter().flatten())
    }

    pub fn edges_mut(&mut self) -> impl Iterator<Item = &mut Edge> {
        let (cases, pair): (&mut [_], _) = match self {
            Self::Jump(edge) => (&mut [], [Some(edge), None]),
            Self::Branch {
                then, otherwise, ..
            } => (&mut [], [Some(then), Some(otherwise)]),
            Self::TileBranch { taken, next, .. } => (&mut [], [Some(taken), next.as_mut()]),
            Self::Switch { cases, default, .. } => (cases, [Some(default), None]),
            _ => (&mut [], [None, None]),
        };
        cases
            .iter_mut()
            .map(|(_, edge)| edge)
            .chain(pair.into_iter().flatten())
    }

    /// The edge that a `Branch` or a `Switch` takes when its operand has these bits.
    pub fn edge_for(&self, bits: u64) -> Option<&Edge> {
        match self {
            Self::Branch {
                then, otherwise, ..
            } => Some(if bits != 0 { then } else { otherwise }),
            Self::Switch { cases, default, .. } => Some(
                cases
                    .iter()
                    .find(|case| case.0 == bits)
                    .map_or(default, |case| &case.1),
            ),
            _ => None,
        }
    }

    /// With repeats.
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.edges().map(|edge| edge.to)
    }

    /// What the terminator itself reads, without its edges' arguments.
    pub fn operands(&self) -> &[Operand] {
        match self {
            Self::Branch { condition: one, .. }
            | Self::Switch { value: one, .. }
            | Self::Exit(one) => std::slice::from_ref(one),
            Self::TileBranch { args, .. } | Self::Return(args) => args,
            _ => &[],
        }
    }

    /// Rewrites the operands and the edges' arguments.
    pub fn map_operands(&mut self, mut map: impl FnMut(Operand) -> Operand) {
        match self {
            Self::Branch { condition: one, .. }
            | Self::Switch { value: one, .. }
            | Self::Exit(one) => {
                *one = map(*one);
            }
            Self::TileBranch { args, .. } | Self::Return(args) => {
                args.iter_mut().for_each(|arg| *arg = map(*arg));
            }
            _ => {}
        }
        for arg in self.edges_mut().flat_map(|edge| &mut edge.args) {
            *arg = map(*arg);
        }
    }
}
