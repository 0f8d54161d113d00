//! Registers that an instruction set declares, such as accumulators, predicates and loop counters.

/// Index into [`Isa::states`](crate::Isa::states).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StateId(pub u8);

/// The registers of one state that some units use together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StateFile {
    pub state: StateId,
    /// The unit whose own they are, or `None` if the tile shares them.
    pub owner: Option<u16>,
}
