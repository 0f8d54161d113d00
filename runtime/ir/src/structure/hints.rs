//! What the source or an earlier pass says about a loop.

use crate::RestrictSet;

/// It rides on the edges that lead back to the loop's header. So it goes when the loop does, and
/// cannot pass to the loop around it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LoopHints {
    pub unrolling: Unrolling,
    pub vectorising: Vectorising,
    /// A promise. If a load reads what a store wrote in an earlier iteration, and the store's
    /// address varies, then at least this many iterations lie between them. 0 promises nothing.
    pub safe_distance: u16,
    /// The `restrict` pointers for which each run of the loop lies within one execution of the scope.
    pub restrict: RestrictSet,
    pub role: LoopRole,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unrolling {
    #[default]
    Auto,
    Never,
    /// In full, if the count is a constant.
    Full,
    /// So many iterations at a time.
    By(u16),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Vectorising {
    #[default]
    Auto,
    Never,
    /// The source expects a gain.
    Wanted,
    /// So many iterations at a time.
    By(u16),
}

/// Which part of a source loop's work this loop does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LoopRole {
    #[default]
    Whole,
    /// Each iteration does so many of the source's.
    Widened(u16),
    /// It runs what a widened loop leaves: its last iterations, a short run, or one whose arrays overlap.
    Remainder,
}

impl LoopHints {
    /// The safe distance of a loop that carries no dependence.
    pub const INDEPENDENT: u16 = u16::MAX;

    /// What holds of a loop that has a back edge with each. They may come from two loops that have
    /// come to share a header.
    pub fn common(self, other: Self) -> Self {
        let restrict = self.restrict & other.restrict;
        let [own, other] = [self, other].map(|it| Self { restrict, ..it });
        match own == other {
            true => own,
            false => Self {
                restrict,
                ..Self::default()
            },
        }
    }
}
