//! What the `restrict` pointers of inlined functions and of local variables promise about an access.
//!
//! Such a promise holds only within one execution of the pointer's scope. So two accesses may be
//! compared by it only where they are sure to belong to the same execution: anywhere in a function
//! for the pointers in [`Function::restrict_once`](crate::Function::restrict_once), and within one
//! run of a loop for those in [`LoopHints::restrict`](crate::LoopHints::restrict).

/// A set of a function's `restrict` pointers, with a bit for each.
pub type RestrictSet = u64;

/// Both sets hold only pointers in whose scope the access lies. The default promises nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Restrictions {
    /// The pointers that the address is sure to be derived from.
    pub through: RestrictSet,
    /// The pointers that it is sure not to be derived from.
    pub avoids: RestrictSet,
}

impl Restrictions {
    /// Whether neither access touches a byte that the other writes.
    pub fn separates(self, other: Self) -> bool {
        self.through & other.avoids | self.avoids & other.through != 0
    }

    /// What holds of one access that does the work of both.
    pub fn common(self, other: Self) -> Self {
        Restrictions {
            through: self.through & other.through,
            avoids: self.avoids & other.avoids,
        }
    }

    pub fn limited_to(self, pointers: RestrictSet) -> Self {
        Restrictions {
            through: self.through & pointers,
            avoids: self.avoids & pointers,
        }
    }
}
