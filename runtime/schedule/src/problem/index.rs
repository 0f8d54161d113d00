//! The types of the indices into the problem's tables.

pub use bowyer_machine::lir::Block;
use cranelift_entity::{EntityRef, PrimaryMap};

macro_rules! index_types {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name);
    )*};
}
pub(crate) use index_types;

index_types! {
    /// Somewhere that values lie: a unit's result register, a bus, a register file, a state, or memory.
    Place;
    /// One of the tile's move instructions.
    TransferId;
    /// What instructions need some of in a cycle: a subunit, a bus, or the fields for long immediates.
    Resource;
    /// The values that can use the same places and transfers.
    ValueClass;
    /// The places that one operand can be read from.
    InputsId;
    /// A value's number within one block. The values that are live on entry come first.
    Local;
    /// An operation's position in its block.
    TaskId;
    /// One of the ways to run a task.
    ChoiceId;
    /// A set of values that phis join.
    Web;
}

impl ValueClass {
    pub const FIRST: ValueClass = ValueClass(0);
}

/// A table of `length` equal entries.
pub fn filled<K: EntityRef, V: Clone>(length: usize, value: V) -> PrimaryMap<K, V> {
    vec![value; length].into()
}
