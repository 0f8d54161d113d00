//! Seeded random programs and tiles, as text. Nothing here knows how a program is compiled.

pub mod c;
pub mod host;
pub mod loops;
pub mod mir;
pub mod tile;
pub mod unstructured;

mod choice;
mod input;
mod sample;
mod sweep;

pub use choice::pick;
pub use input::{Input, arguments};
pub use sample::Sample;
pub use sweep::{parse_seeds, seeds, stride, sweep, thorough};
