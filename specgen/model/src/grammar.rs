//! The tree grammar that instruction selection covers programs with.
//!
//! Its trees compute on 32-bit scalars and on vectors. A narrow scalar is a 32-bit one under an
//! [`Operator::Extend`].

use crate::{BinaryOp, Comparison, DataType, Name, Opcode, Table, UnaryOp};
use std::fmt;

/// What an instruction costs besides its latency: a slot, and a register for its result.
pub const ISSUE_COST: u16 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grammar {
    /// Of two rules that are equally good, the earlier wins.
    pub rules: Table<Rule>,
    pub joint: Table<JointRule>,
}

/// An operation, at one type, that covers several trees at once or writes to a file or a state.
#[derive(Clone, Debug, PartialEq)]
pub struct JointRule {
    pub opcode: Opcode,
    pub data_type: DataType,
    pub cost: u16,
    /// Its action, if it has one, and then each result that the action does not give.
    pub parts: Table<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// Which of the meaning's results the tree's value is.
    pub result: Option<u8>,
    /// Each has one type. A variable stands for the same operand in every part.
    pub rules: Table<Rule>,
}

/// One production, for each of several types.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// What a term with no type of its own may stand for, best first.
    pub types: Table<DataType>,
    /// The names of the pattern's variables.
    pub variables: Table<Name>,
    pub pattern: Tree,
    pub production: Production,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Production {
    Instruction {
        opcode: Opcode,
        operands: Table<RuleOperand>,
        /// `None` if the tile has no unit for it. The pattern then says what to lower it to.
        cost: Option<u16>,
    },
    /// An equal tree, which other rules then cover, for `least_cost` or so at best.
    Rewrite { tree: Tree, least_cost: u16 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleOperand {
    Variable(u8),
    Zero,
    Target,
}

/// Terms in prefix order: each operator is followed by its [`Operator::arity`] subtrees.
pub type Tree = Table<Term>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    pub symbol: Symbol,
    /// The type that an operator works at, or that a variable is read as. `None` is the rule's.
    pub data_type: Option<DataType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbol {
    Operator(Operator),
    /// This number in every lane.
    Constant(u32),
    /// A variable that takes a register or an immediate.
    Any(u8),
    /// A variable that takes an immediate.
    Immediate(u8),
    /// A variable that takes the logarithm of an immediate power of two.
    PowerOfTwo(u8),
}

/// The grammar's terminals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// One that counts or moves bits.
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// Its type is that of its operands.
    Compare(Comparison),
    /// `condition, then, otherwise`
    Select,
    /// The low bits of a register, as many as its integer type has, extended to 32.
    Extend,
    /// From its type, an integer, to a float.
    ToFloat,
    /// From a float to its type, an integer.
    FromFloat,
    /// Puts an immediate in a register.
    Move,
    /// `address`
    Load,
    /// `value, address`
    Store,
    /// `condition`
    Branch,
    /// `scalar`: a vector with it in every lane.
    Splat,
    /// `vector, indices`: in each lane, the vector's lane that the index there names.
    Lookup,
    /// `vector`: each lane extended by its type's sign, or truncated, to this many bits.
    Resize(u8),
    /// `vector`: all lanes combined, as a scalar of the element type.
    Reduce(BinaryOp),
}

impl Operator {
    pub fn arity(self) -> usize {
        match self {
            Operator::Select => 3,
            Operator::Binary(_) | Operator::Compare(_) | Operator::Store | Operator::Lookup => 2,
            _ => 1,
        }
    }

    /// An arithmetic operator or a comparison on the bit patterns of one lane. `None` for a
    /// division by zero, and for every other kind of terminal.
    #[inline]
    pub fn apply(self, element: DataType, a: u64, b: u64) -> Option<u64> {
        match self {
            Operator::Binary(op) => op.apply(element, a, b),
            Operator::Compare(comparison) => Some(comparison.holds(element, a, b).into()),
            _ => None,
        }
    }

    /// One type for all those at which the operator does the same thing.
    pub fn canonical(self, data_type: DataType) -> DataType {
        let unsigned = |lanes: u32, bits: u32| DataType::int(false, bits as u8).with_lanes(lanes);
        let (lanes, bits, bytes) = (data_type.lanes(), data_type.bits(), data_type.bytes());
        match self {
            Operator::Branch => DataType::None,
            Operator::Load if lanes == 1 && bits < 32 => data_type,
            Operator::Load | Operator::Store if bytes > 4 => unsigned(bytes / 4, 32),
            Operator::Load | Operator::Store => unsigned(1, bytes * 8),
            _ if data_type == DataType::Word => data_type,
            Operator::Extend if bits == 32 => DataType::U32,
            Operator::Move | Operator::Splat | Operator::Lookup | Operator::Unary(_) => {
                unsigned(lanes, bits)
            }
            _ if data_type.is_float() => data_type,
            Operator::Binary(op) if op.ignores_sign() => unsigned(lanes, bits),
            Operator::Resize(to) if u32::from(to) < bits => unsigned(lanes, bits),
            Operator::Compare(Comparison::Eq | Comparison::Ne) | Operator::Select => {
                unsigned(lanes, bits)
            }
            _ => data_type,
        }
    }

    /// The operator that gives the same result with its two operands exchanged.
    pub fn mirrored(self, data_type: DataType) -> Option<Operator> {
        match self {
            Operator::Binary(op) => op.is_commutative(data_type).then_some(self),
            Operator::Compare(comparison) => Some(Operator::Compare(comparison.swapped())),
            _ => None,
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = match self {
            Operator::Unary(UnaryOp::LeadingZeros) => "clz".to_owned(),
            Operator::Unary(UnaryOp::TrailingZeros) => "ctz".to_owned(),
            Operator::Unary(UnaryOp::BitReverse) => "bit_reverse".to_owned(),
            Operator::Unary(UnaryOp::ByteSwap) => "byte_swap".to_owned(),
            Operator::Unary(op) => format!("{op:?}"),
            Operator::Binary(op) => format!("{op:?}"),
            Operator::Compare(comparison) => format!("{comparison:?}"),
            Operator::Resize(bits) => format!("resize{bits}"),
            Operator::Reduce(op) => format!("reduce_{op:?}"),
            other => format!("{other:?}"),
        };
        f.write_str(&name.to_lowercase())
    }
}
