//! The streams that loops may be mapped to.

use crate::analysis::Settings;
use bowyer_ir::TileOp;

/// What a tile offers to mapped loops.
pub struct Streams<'a> {
    pub count: u32,
    /// For code that runs on one cluster.
    pub settings: Settings<'a>,
    pub ticket: TileOp,
    /// Whether every cluster can store a byte or two without touching their neighbours.
    pub has_narrow_stores: bool,
    /// No loop is refused for being slower on streams.
    pub is_eager: bool,
}

/// Completes "It is not mapped to streams: ".
pub type Refusal = String;
