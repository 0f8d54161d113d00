//! Seeded random programs and tiles, as text. Nothing here knows how a program is compiled.

pub mod c;
pub mod control;
pub mod exercise;
pub mod host;
pub mod isa;
pub mod kernels;
pub mod loops;
pub mod mapped;
pub mod mir;
pub mod nests;
pub mod tile;
pub mod unstructured;

mod choice;
mod features;
mod input;
mod sample;
mod sweep;
mod template;

pub use choice::pick;
pub use features::{Feature, Features};
pub use input::{Input, arguments};
pub use sample::Sample;
pub use sweep::{parse_seeds, seeds, stride, sweep, thorough};
