//! Everything that can be written from a target. Each emitter only prints what expansion made.

mod listing;
pub(crate) mod manual;
mod notes;
pub(crate) mod omissions;
pub(crate) mod rust;
mod specsgen;
pub(crate) mod svg;
mod text;
pub(crate) mod tile;
pub(crate) mod verilog;

use crate::grammar;
use bowyer_model::Target;

/// What [`emit`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The target as static tables.
    Rust,
    /// The name of every expanded instruction, one a line.
    Instructions,
    /// Every register class with its registers, one a line.
    Classes,
    /// The tile file, in its explicit form.
    Tile,
    /// The instructions as the YAML that Unison's `specsgen` reads.
    Specsgen,
    /// A drawing of the datapath.
    Svg,
    /// The tree grammar for instruction selection.
    Grammar,
    /// The tile's hardware, whose top module is `tile`.
    Verilog,
    /// The tile's reference manual, as one HTML page.
    Manual,
}

/// A target in one of its generated forms. The same tile always gives the same text.
pub fn emit(target: &Target, format: Format) -> String {
    match format {
        Format::Rust => rust::source(&[target]),
        Format::Instructions => listing::instructions(target),
        Format::Classes => listing::classes(target),
        Format::Tile => tile::TileFile::of(target).plain(),
        Format::Specsgen => specsgen::description(target),
        Format::Svg => svg::drawing(target),
        Format::Grammar => grammar::print(target),
        Format::Verilog => verilog::source(target),
        Format::Manual => manual::page(target),
    }
}
