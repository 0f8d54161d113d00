//! Expands the YAML of a tile into a target, at run time ([`Spec`]) or at build time ([`build`]).
//!
//! ```
//! use bowyer_specgen::{Format, Spec, emit};
//!
//! let text = "{name: small, isa: black-arrow-0.5, buses: 1, registers: 3,
//!              neighbours: all, units: [BR, MEM, ALU, SHIFT]}";
//! let spec = Spec::parse(text, "small.yaml")?;
//! assert!(emit(spec.target(), Format::Instructions).contains("iadd.1s32_i_reg_ALU_2_main"));
//! # Ok::<(), bowyer_specgen::Error>(())
//! ```
//!
//! `load` reads and checks the tile and ISA files. From them `expand` derives the register classes
//! and resources, and `grammar` the patterns for instruction selection. `emit` prints the result in
//! several formats. Nothing here knows how a program is compiled.

mod build;
mod clusters;
mod emit;
mod encoding;
mod error;
mod expand;
mod grammar;
#[doc(hidden)]
pub mod hardware;
mod links;
mod load;
mod resize;
mod variation;
mod warnings;
#[doc(hidden)]
pub mod yaml;

pub use build::build;
pub use emit::{Format, emit};
pub use error::Error;
pub use load::Spec;

/// Making tiles and describing their files, for Bowyer's other crates.
#[doc(hidden)]
pub mod design {
    pub use crate::emit::manual::html;
    pub use crate::emit::omissions::type_names;
    pub use crate::emit::svg::escaped;
    pub use crate::emit::tile::TileFile;
    pub use crate::emit::verilog::{
        LIBRARY, MemoryArray, common_arrays, memory_arrays, of_sequencer, operator_instance,
        register_path, unit_instance,
    };
    pub use crate::encoding::{constant_bytes, most_constants};
    pub use crate::links::LinkRule;
    pub use crate::load::TypeSets;
    pub use crate::load::format::{
        BANKS, BUSES, CODE_MEMORY, DEFAULT_BANK_BYTES, LATENCY, MEMORY, REGISTERS,
    };
    pub use crate::load::format::{InstructionSet as IsaSchema, Tile as TileSchema};
    pub use crate::resize::{enlarged, with_code_memory};
    pub use crate::variation::Variation;
    pub use crate::warnings::warnings;
}
