//! What an operation does: assignments to storage, and at most one action on the world.
//!
//! Both are written over a graph of expressions, which is stored flat. An expression describes one
//! lane. Every node has an element type and wraps to it, so a graph of nodes computes just what the
//! same graph of separate instructions would.

use crate::{BinaryOp, Comparison, DataType, Name, StateId, Table, UnaryOp};

#[derive(Clone, Debug, PartialEq)]
pub struct Meaning {
    /// As the ISA file writes it: a line for each statement, and then for each function that it calls.
    pub text: Name,
    /// One for each operand.
    pub parameters: Table<Parameter>,
    /// Children come before their parents. A node may have several parents, so the tree below a
    /// node can be exponentially larger than this list.
    pub nodes: Table<Node>,
    /// That for the result register comes first, if there is one. The others are the *destinations*,
    /// for each of which an instruction names a register.
    pub results: Table<Assignment>,
    pub action: Behaviour,
}

impl Meaning {
    #[inline]
    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[usize::from(id)]
    }

    pub fn destinations(&self) -> &[Assignment] {
        match &*self.results {
            [first, rest @ ..] if first.storage == Storage::Result => rest,
            all => all,
        }
    }

    /// The one result of a meaning that has no action and no destination.
    pub fn computation(&self) -> Option<&Assignment> {
        match (&*self.results, &self.action) {
            ([only], Behaviour::None) if only.storage == Storage::Result => Some(only),
            _ => None,
        }
    }

    /// The address of a meaning that is `load(address)` and nothing more.
    pub fn plain_load(&self) -> Option<NodeId> {
        match (&*self.results, &self.action) {
            ([only], Behaviour::Load(access))
                if only.storage == Storage::Result
                    && self.node(only.value).expr == Expr::Response
                    && access.is_plain() =>
            {
                Some(access.address)
            }
            _ => None,
        }
    }

    /// The address and the value of a meaning that is `store(address, value)` and nothing more.
    pub fn plain_store(&self) -> Option<(NodeId, NodeId)> {
        match self.action {
            Behaviour::Store { access, value } if self.results.is_empty() && access.is_plain() => {
                Some((access.address, value))
            }
            _ => None,
        }
    }

    /// The condition of a meaning that is `branch(condition, label)` and nothing more.
    pub fn plain_branch(&self) -> Option<NodeId> {
        match self.action {
            Behaviour::Branch {
                condition,
                target: BranchTarget::Label(_),
            } if self.results.is_empty() => Some(condition),
            _ => None,
        }
    }

    pub fn access(&self) -> Option<MemoryAccess> {
        match self.action {
            Behaviour::Load(access) | Behaviour::Store { access, .. } => Some(access),
            _ => None,
        }
    }

    pub fn is_volatile(&self) -> bool {
        self.nodes.iter().any(|it| it.expr.is_volatile())
    }

    /// Whether a node's value depends on what the action gives.
    pub fn reads_response(&self, id: NodeId) -> bool {
        let mut reads: Vec<bool> = Vec::new();
        for node in &self.nodes[..=usize::from(id)] {
            let below = node.expr.children().any(|it| reads[usize::from(it)]);
            reads.push(below || node.expr == Expr::Response);
        }
        reads[usize::from(id)]
    }

    /// How many nodes the tree below a node has if no node is shared.
    pub fn tree_size(&self, id: NodeId) -> u32 {
        let mut sizes: Vec<u32> = Vec::new();
        for node in &self.nodes[..=usize::from(id)] {
            let children = node.expr.children().map(|it| sizes[usize::from(it)]);
            sizes.push(children.fold(1, u32::saturating_add));
        }
        sizes[usize::from(id)]
    }
}

/// How an operand is read.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: Name,
    pub element: Element,
    /// Every lane sees the operand's low bits, as with an address, rather than a lane of its own.
    pub scalar: bool,
    /// One lane if it is `scalar`.
    pub lanes: LaneCount,
}

impl Parameter {
    /// The operand's type in an instruction of type `own`.
    #[inline]
    pub fn data_type(&self, own: DataType) -> DataType {
        (self.element.resolve(own)).with_lanes(self.lanes.resolve(own))
    }
}

/// One result of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub storage: Storage,
    pub value: NodeId,
    pub lanes: LaneCount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// The unit's result register.
    Result,
    /// A register of the unit's own file.
    File,
    /// A register of this state.
    State(StateId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LaneCount {
    /// That of the instruction's data type.
    Own,
    Fixed(u8),
}

impl LaneCount {
    pub const ONE: LaneCount = LaneCount::Fixed(1);

    #[inline]
    pub fn resolve(self, own: DataType) -> u32 {
        match self {
            LaneCount::Own => own.lanes(),
            LaneCount::Fixed(count) => count.into(),
        }
    }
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
    /// For how many lanes it is computed. Only a reduction or an extraction differs in this from a child.
    pub lanes: LaneCount,
    /// It has children, and several parents.
    pub is_shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// The operand with this index.
    Operand(u8),
    /// The bits of a constant, which wrap to the node's type. A word takes the low 32.
    Constant(u64),
    /// The number of the lane being computed.
    Lane,
    /// The cycle counter. Only prints and branches read it.
    Cycle,
    /// 1 while a fetch from common memory is in flight. Only prints and branches read it.
    Fetching,
    /// One of the [flags](crate::Isa::flags), with a bit for each sequencer. Only prints and branches read it.
    Flags(u8),
    /// The address of the next bundle. Only an operation that branches reads it.
    ReturnAddress,
    /// What the action gives: the loaded value, the host's answer or the ticket. A lane that is not loaded is 0.
    Response,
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
    /// The lane of the first node that the second names, modulo the first's number of lanes.
    Extract(NodeId, NodeId),
    /// In lane k, the operand whose index is this one plus k.
    Gather(u8),
}

impl Expr {
    /// Whether it reads a part of the machine that changes as time passes.
    pub fn is_volatile(self) -> bool {
        matches!(self, Expr::Cycle | Expr::Fetching | Expr::Flags(_))
    }

    pub fn children(self) -> impl Iterator<Item = NodeId> {
        let children = match self {
            Expr::Unary(_, a) | Expr::Convert(a) | Expr::Reduce(_, a) => [Some(a), None, None],
            Expr::Binary(_, a, b) | Expr::Compare(_, a, b) | Expr::Extract(a, b) => {
                [Some(a), Some(b), None]
            }
            Expr::Select(condition, a, b) => [Some(condition), Some(a), Some(b)],
            _ => [None; 3],
        };
        children.into_iter().flatten()
    }

    pub fn map_children(self, mut map: impl FnMut(NodeId) -> NodeId) -> Expr {
        match self {
            Expr::Unary(op, a) => Expr::Unary(op, map(a)),
            Expr::Convert(a) => Expr::Convert(map(a)),
            Expr::Reduce(op, a) => Expr::Reduce(op, map(a)),
            Expr::Binary(op, a, b) => Expr::Binary(op, map(a), map(b)),
            Expr::Compare(op, a, b) => Expr::Compare(op, map(a), map(b)),
            Expr::Extract(a, b) => Expr::Extract(map(a), map(b)),
            Expr::Select(condition, a, b) => Expr::Select(map(condition), map(a), map(b)),
            leaf => leaf,
        }
    }
}

/// What an operation does besides giving results.
#[derive(Clone, Debug, PartialEq)]
pub enum Behaviour {
    None,
    Load(MemoryAccess),
    Store {
        access: MemoryAccess,
        value: NodeId,
    },
    /// Goes to the target unless the condition is 0.
    Branch {
        condition: NodeId,
        target: BranchTarget,
    },
    Print(Table<PrintItem>),
    /// Sends two words to the host, in order with the prints, and gets a word back.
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
    /// Calls the grid at the end of the cycle. The tile stalls while it waits.
    Grid {
        action: crate::GridAction,
        operands: Table<NodeId>,
    },
    /// Sends the sequencers that have a bit in the mask to the `label` operand with this index, where
    /// they are one stream. The lowest of them branches for all.
    Fork {
        mask: NodeId,
        label: u8,
    },
    /// Sets the bit of the unit's sequencer unless the value is 0, and else clears it.
    SetFlag {
        flag: u8,
        value: NodeId,
    },
    /// Gives the tile's ticket counter, and adds to it. The units of one cycle draw in their order.
    Ticket {
        step: NodeId,
    },
}

/// An access to local memory, at the instruction's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    pub address: NodeId,
    /// Only the lanes in which this is not 0 are accessed. If there are none, nothing can fault.
    pub guard: Option<NodeId>,
    /// The address need not be a multiple of the size.
    pub is_unaligned: bool,
    /// A load from a bad or undefined address gives 0.
    pub never_faults: bool,
}

impl MemoryAccess {
    pub fn is_plain(self) -> bool {
        self.guard.is_none() && !self.is_unaligned && !self.never_faults
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchTarget {
    /// The `label` operand with this index.
    Label(u8),
    /// The bundle whose address this node gives.
    Computed(NodeId),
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
