//! The lane graph: a computation with each scalar replaced by a row of lanes.
//!
//! A node stands for a *pack* of like scalars, its members, in each of several iterations. Lane
//! `k * members + m` is member `m` in iteration `k`. Most packs of a loop have one member, and
//! straight code has one iteration. How many iterations go together is not part of the graph.

use crate::analysis::polynomial::Polynomial;
use crate::analysis::range::Range;
use bowyer_ir::{Access, Binary, Block, Location, Op, Operand, TileOp, Type, Value};
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);
entity_impl!(NodeId);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StreamId(u32);
entity_impl!(StreamId);

pub const HIGH_SHIFT: u32 = 16;
/// With more terms than this, the two reductions of a 64-bit sum could wrap.
pub const MOST_WIDE_TERMS: u32 = (1 << 15) - 1;

pub type Pack = SmallVec<[Operand; 2]>;

#[derive(Clone, Default)]
pub struct Graph {
    /// A node comes after its arguments, unless it carries a value round a loop.
    pub nodes: PrimaryMap<NodeId, Node>,
    pub stores: Vec<Store>,
    pub reductions: Vec<Reduction>,
    pub selections: Vec<Selection>,
    /// What the edges of an outer loop's body pass: the source, the edge's index, the phi and its argument.
    pub passes: Vec<(Block, usize, NodeId, NodeId)>,
    /// The scalars whose last lanes are needed after the loop.
    pub outputs: Vec<(Operand, NodeId)>,
    /// For each stream, the index of an access whose address the others are counted from.
    pub anchors: FxHashMap<StreamId, usize>,
}

#[derive(Clone)]
pub struct Node {
    pub kind: Kind,
    pub args: SmallVec<[NodeId; 3]>,
    pub members: usize,
    pub ty: Type,
    pub range: Range,
    pub block: Block,
    pub location: Location,
    /// How many low bits its users need. 0 if it has none.
    pub demand: u32,
    /// The bytes of a lane, or `None` if each lane is a scalar of its own. If a lane has fewer bits
    /// than are demanded, the value fits it.
    pub width: Option<u8>,
    /// How such a lane is extended.
    pub signed: bool,
    pub fused: Option<Fused>,
}

#[derive(Clone)]
pub enum Kind {
    /// The same scalars in each iteration.
    Uniform(Pack),
    /// These scalars in the first iteration, and a step more in each.
    Strided(Pack, Polynomial),
    /// The number of the source's iteration.
    Iteration,
    Load(Elements),
    /// A load from a base and an offset, which are its arguments, with a guard before them if it has one.
    Gather(Access),
    Op(Op),
    /// Its argument in the iteration before, or at first this scalar.
    Previous(Operand),
    /// Each lane starts as this scalar, and then takes that lane of its argument.
    Variable(Operand),
    /// A parameter of a block within the loop. Its arguments are what the edges pass.
    Phi,
}

/// Where a pack's accesses lie in their stream.
#[derive(Clone)]
pub struct Elements {
    pub stream: StreamId,
    pub offsets: SmallVec<[i32; 2]>,
    pub access: Access,
}

/// An instruction of the tile that computes a node, or adds it to a total, from nodes further down.
#[derive(Clone)]
pub struct Fused {
    pub op: TileOp,
    pub inputs: Vec<Input>,
    /// The bytes of its operands' lanes.
    pub width: u8,
    pub result: Type,
}

#[derive(Clone, Copy)]
pub enum Input {
    Lanes(NodeId),
    Scalar(Operand),
    Total,
}

#[derive(Clone)]
pub struct Store {
    pub target: Target,
    pub value: NodeId,
    pub guard: Option<NodeId>,
    pub block: Block,
    pub location: Location,
}

#[derive(Clone)]
pub enum Target {
    Stream(Elements),
    /// A base and an offset for each lane.
    Scatter(Access, [NodeId; 2]),
}

/// Combines all the lanes of its terms, in any order.
#[derive(Clone)]
pub struct Reduction {
    /// The header's parameter, or in straight code the result. One of 64 bits has two reductions:
    /// of its terms' low words, and of those words' bits from [`HIGH_SHIFT`] up. If a term takes more
    /// than a word, a third is of the high words.
    pub total: Value,
    pub op: Binary,
    pub terms: Vec<Term>,
    /// How many low bits of the total count.
    pub demand: u32,
    pub location: Location,
}

#[derive(Clone)]
pub struct Term {
    pub node: NodeId,
    pub is_negated: bool,
    pub fused: Option<Fused>,
}

/// Values that are kept from the iteration with the best key, or else from the last that meets a condition.
#[derive(Clone)]
pub struct Selection {
    /// The header's parameter for the best key, its variable, and whether that is a minimum or a maximum.
    pub key: Option<(Value, NodeId, Binary)>,
    /// Whether the first of equal keys wins.
    pub keeps_first: bool,
    /// The variable with the iteration that each lane last chose, or -1.
    pub when: NodeId,
    pub payloads: Vec<(Value, NodeId)>,
}

impl Node {
    pub fn new(kind: Kind, ty: Type, range: Range, (block, location): (Block, Location)) -> Self {
        Node {
            kind,
            args: SmallVec::new(),
            members: 1,
            ty,
            range,
            block,
            location,
            demand: 0,
            width: None,
            signed: false,
            fused: None,
        }
    }

    /// What it is computed from.
    pub fn inputs(&self) -> SmallVec<[NodeId; 3]> {
        self.fused
            .as_ref()
            .map_or_else(|| self.args.clone(), |it| it.nodes().collect())
    }

    /// The number in all its lanes, if that is known.
    pub fn constant(&self) -> Option<u64> {
        match &self.kind {
            Kind::Uniform(pack) if pack.iter().all(|&it| it == pack[0]) => pack[0].as_const(),
            _ => None,
        }
    }

    /// Whether it can be had in lanes of any width at the same cost.
    pub fn is_flexible(&self) -> bool {
        matches!(
            self.kind,
            Kind::Uniform(_) | Kind::Strided(..) | Kind::Iteration
        )
    }
}

impl Fused {
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.inputs.iter().filter_map(|it| match *it {
            Input::Lanes(node) => Some(node),
            _ => None,
        })
    }
}

impl Store {
    pub fn access(&self) -> Access {
        match self.target {
            Target::Stream(Elements { access, .. }) | Target::Scatter(access, _) => access,
        }
    }
}

impl Elements {
    /// From the start of the first to the end of the last.
    pub fn bytes(&self) -> std::ops::Range<i32> {
        let offsets = self.offsets.iter().copied();
        offsets.clone().min().unwrap_or(0)
            ..offsets.max().unwrap_or(0) + i32::from(self.access.bytes)
    }
}

impl Graph {
    /// Those of its vectors, in registers and in memory.
    pub fn widths(&self) -> impl Iterator<Item = u8> {
        let computed = self
            .live_nodes()
            .filter(|it| !it.1.is_flexible())
            .filter_map(|it| it.1.width);
        let stored = self
            .stores
            .iter()
            .filter(|it| self.nodes[it.value].width.is_some());
        let terms = self
            .reductions
            .iter()
            .flat_map(|it| &it.terms)
            .filter_map(|it| self.nodes[it.node].width);
        computed
            .chain(terms)
            .chain(stored.map(|it| it.access().bytes.min(4)))
    }

    pub fn live_nodes(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.nodes.iter().filter(|it| it.1.demand > 0)
    }
}

/// The fewest bits that hold each member of the range, with a sign if one is negative.
pub fn bits_to_hold(range: Range) -> u32 {
    let magnitude = |number: i64| 64 - (number ^ number >> 63).leading_zeros();
    (magnitude(range.min).max(magnitude(range.max)) + u32::from(range.min < 0)).max(1)
}
