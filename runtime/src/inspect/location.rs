//! A source line that is known.

use bowyer_ir as ir;

/// A line of one of the program's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub file: usize,
    /// From 1.
    pub line: u32,
}

impl Location {
    pub(super) fn known(ir::Location { file, line, .. }: ir::Location) -> Option<Self> {
        let file = file as usize;
        (line > 0).then_some(Location { file, line })
    }
}
