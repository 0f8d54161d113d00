//! What an operation does, as an expression tree stored flat.
//!
//! An expression describes one lane. Every node has an element type and wraps to it, so a tree of
//! nodes computes just what the same tree of separate instructions would.

use crate::{BinaryOp, Comparison, DataType, Name, Table, UnaryOp};

#[derive(Clone, Debug, PartialEq)]
pub struct Meaning {
    /// As the ISA file writes it.
    pub text: Name,
    /// One for each operand.
    pub parameters: Table<Parameter>,
    /// Children come before their parents, and each has one parent.
    pub nodes: Table<Node>,
    pub action: Behaviour,
}

impl Meaning {
    #[inline]
    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[usize::from(id)]
    }
}

/// How an operand is read.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: Name,
    pub element: Element,
    /// Every lane sees the operand's low bits, as with an address, rather than a lane of its own.
    pub scalar: bool,
}

/// The type of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// That of the instruction's data type. An operation's types are all floats, or none is.
    Own,
    Int {
        signed: bool,
        bits: u8,
    },
    /// Single precision.
    Float,
}

impl Element {
    pub const ADDRESS: Element = Element::Int {
        signed: false,
        bits: 32,
    };

    /// The scalar type that this stands for in an instruction of type `own`.
    #[inline]
    pub fn resolve(self, own: DataType) -> DataType {
        match self {
            Element::Own => own.element(),
            Element::Int { signed, bits } => DataType::int(signed, bits),
            Element::Float => DataType::F32,
        }
    }
}

/// Index into [`Meaning::nodes`].
pub type NodeId = u16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    pub expr: Expr,
    /// The type of the node's value.
    pub element: Element,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expr {
    /// The operand with this index.
    Operand(u8),
    /// The bits of a constant, which wrap to the node's type.
    Constant(u32),
    /// The number of the lane being computed.
    Lane,
    /// The cycle counter. Only prints and branches read it.
    Cycle,
    /// 1 while a fetch from common memory is in flight. Only prints and branches read it.
    Fetching,
    Unary(UnaryOp, NodeId),
    /// Both sides have the node's type.
    Binary(BinaryOp, NodeId, NodeId),
    /// 1 or 0, always an integer. Both sides have one type, which decides how they compare.
    Compare(Comparison, NodeId, NodeId),
    /// `condition ? then : otherwise`. The side not chosen is not evaluated.
    Select(NodeId, NodeId, NodeId),
    /// To the node's type, as a C cast does; a float that is out of range saturates.
    Convert(NodeId),
    /// All the lanes of a node, combined from lane 0 up.
    Reduce(BinaryOp, NodeId),
    /// The lane of the first node that the second names, modulo the number of lanes.
    Extract(NodeId, NodeId),
    /// In lane k, the operand whose index is this one plus k.
    Gather(u8),
}

/// The root of a meaning.
#[derive(Clone, Debug, PartialEq)]
pub enum Behaviour {
    /// Gives a result: one lane if `scalar`, as for a reduction, else as many as the type has.
    Compute {
        value: NodeId,
        scalar: bool,
    },
    /// Gives what local memory holds, as the instruction's type.
    Load {
        address: NodeId,
    },
    Store {
        address: NodeId,
        value: NodeId,
    },
    /// Goes to the operand with index `target` unless the condition is 0.
    Branch {
        condition: NodeId,
        target: u8,
    },
    Print(Table<PrintItem>),
    /// Sends two words to the host, in order with the prints, and gives the word that it answers.
    Host {
        request: NodeId,
        argument: NodeId,
    },
    /// Copies from common memory to local memory.
    Fetch {
        local: NodeId,
        common: NodeId,
        bytes: NodeId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrintItem {
    /// Lane 0, in decimal.
    Number(NodeId),
    /// Every lane in decimal, with spaces between.
    Lanes(NodeId),
    /// The low byte of lane 0.
    Byte(NodeId),
    Literal(u8),
}
