//! A target as plain tables: what specgen produces and the runtime consumes.
//!
//! These items are public so that generated code can name them. They are an interface between
//! Bowyer's own crates, which pin each other's exact version, and not one for other programs.

mod datapath;
mod isa;
mod tables;

pub use datapath::*;
pub use isa::*;
pub use tables::*;

use std::borrow::Cow;

/// Borrowed in generated code, owned when loaded from YAML.
pub type Table<T> = Cow<'static, [T]>;
/// Borrowed in generated code, owned when loaded from YAML.
pub type Name = Cow<'static, str>;

/// Everything that the compiler and the simulator know about one tile.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: Name,
    pub isa: Isa,
    /// The tile as declared. The checker and the simulator read this.
    pub datapath: Datapath,
    /// The tile as expanded. The schedulers read this.
    pub tables: Tables,
}
