//! A scheduled function: what issues where and when, and which registers it reads.

use super::{Block, Width};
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
