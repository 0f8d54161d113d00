//! A scheduled function: what issues where and when, and which registers it reads.

use super::{Block, Value, Width};
use bowyer_model::{CopyKind, Register, UnitId};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionCode {
    pub blocks: PrimaryMap<Block, BlockCode>,
    /// The function's own spill slots, which [`Location::Slot`] indexes.
    pub slots: Vec<Width>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BlockCode {
    /// The number of bundles, possibly 0. Every latency ends within it.
    pub length: u32,
    /// In order of cycle.
    pub steps: Vec<Step>,
    pub pipeline: Option<PipelineCode>,
    /// For a block that repeats, what limits it.
    pub outcome: Option<LoopOutcome>,
}

/// A pipelined loop is one block with branches inside. It is entered at its first bundle and left
/// after its last, with nothing in flight at either. Along any path, an operation's nth issue belongs
/// to the nth iteration. Those that are pure and cannot fault may run ahead of the branch that
/// decides whether their iteration happens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PipelineCode {
    pub hops: Vec<Hop>,
    /// Where the last iteration's values, parameters included, are when the block ends.
    pub outputs: Vec<(Value, Location)>,
}

/// A branch within a pipelined block, with cycles counted from the block's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hop {
    /// The loop's own branch, which is among the steps, goes on to the next iteration.
    Branch { cycle: u32, to: u32 },
    /// The loop's [`super::Repeat::jump`], which is not among the steps, ends an early epilogue.
    Leave { cycle: u32, unit: UnitId, to: u32 },
}

/// The bounds on the cycles per iteration of a loop. Operations go by their index in the block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopOutcome {
    /// The initiation interval, if the loop is pipelined. Otherwise it is the block's length.
    pub interval: Option<u32>,
    pub resource_bound: u32,
    pub busiest_units: Vec<UnitId>,
    /// The operations that only those units can run.
    pub their_operations: Vec<u32>,
    pub recurrence_bound: u32,
    /// The cycle of dependences that sets that bound; empty if it is 1.
    pub recurrence: Vec<Precedence>,
    /// The recurrence bound if every result reached every unit at once.
    pub unrouted_recurrence_bound: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Precedence {
    pub from: u32,
    pub to: u32,
    /// In iterations.
    pub distance: u32,
    /// It keeps two effects in order. Otherwise it passes a value, or waits for the branch.
    pub through_memory: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub cycle: u32,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// One of the block's operations. A pure one or a load may issue on several units at once.
    Issue {
        operation: u32,
        alternative: u8,
        unit: UnitId,
        /// One register for each of the alternative's value operands.
        sources: SmallVec<[Register; 3]>,
    },
    /// A move that the scheduler added. It keeps all the bits that its slot or register holds.
    Move {
        kind: CopyKind,
        from: Location,
        to: Location,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Location {
    Register(Register),
    Slot(u32),
}

impl BlockCode {
    pub fn hops(&self) -> &[Hop] {
        self.pipeline.as_ref().map_or(&[], |it| &it.hops)
    }

    /// Where a branch in this cycle leads, if it stays within a pipelined block.
    pub fn hop_at(&self, cycle: u32) -> Option<u32> {
        let hop = self.hops().iter().find(|hop| hop.ends().0 == cycle)?;
        Some(hop.ends().1)
    }
}

impl Hop {
    /// Its cycle and its target.
    pub fn ends(self) -> (u32, u32) {
        let (Hop::Branch { cycle, to } | Hop::Leave { cycle, to, .. }) = self;
        (cycle, to)
    }
}
