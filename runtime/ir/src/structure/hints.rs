//! What the source or an earlier pass says about a loop.

use crate::{FrameId, Function, RestrictSet};

/// Some of a function's first 32 frame objects, with a bit for each.
pub type FrameSet = u32;

pub fn frame_bit(id: FrameId) -> FrameSet {
    FrameSet::unbounded_shl(1, id.as_u32())
}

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
    /// A promise, which holds while `safe_distance` is [`Self::INDEPENDENT`]: iterations may run at once.
    pub is_parallel: bool,
    /// The frame objects whose contents may pass from one iteration to the next, if that is known.
    pub live_objects: Option<FrameSet>,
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
    /// It only waits for another stream.
    Wait,
}

impl LoopHints {
    /// The safe distance of a loop that carries no dependence.
    pub const INDEPENDENT: u16 = u16::MAX;

    /// What holds of a loop that has a back edge with each. They may come from two loops that have
    /// come to share a header.
    pub fn common(self, other: Self) -> Self {
        let restrict = self.restrict & other.restrict;
        let live_objects = self
            .live_objects
            .zip(other.live_objects)
            .map(|(a, b)| a | b);
        let [own, other] = [self, other].map(|it| Self {
            restrict,
            live_objects,
            ..it
        });
        match own == other {
            true => own,
            false => Self {
                restrict,
                live_objects,
                ..Self::default()
            },
        }
    }

    /// Whether an iteration may inherit a frame object's contents. `None` if its scope is not known.
    pub fn keeps(self, function: &Function, object: FrameId) -> Option<bool> {
        let live = self
            .live_objects
            .filter(|_| function.scoped & frame_bit(object) != 0)?;
        Some(live & frame_bit(object) != 0)
    }
}
